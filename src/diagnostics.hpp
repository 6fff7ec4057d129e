// What the library says when something is wrong.
#pragma once

#include <string>

#include "dcgn/detail/failure.hpp"

namespace dcgn::detail {

/// One line on standard error, written whole.
void printError(const std::string& message);
void warn(const std::string& message);

/// The call, what went wrong and the limit.
std::string explain(const FailureRecord& failure, bool onSlot);
/// Such as "recv (peer 3, tag 7)".
std::string describeWait(Call call, int peer, int tag);

}  // namespace dcgn::detail

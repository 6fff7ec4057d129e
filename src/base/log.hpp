// What the library says when something is wrong.
#pragma once

#include <stdexcept>
#include <string>

#include "dcgn/detail/state/failure.hpp"

namespace dcgn::detail {

/// Thrown on the comm thread to end the job.
struct JobFailure : std::runtime_error {
  JobFailure(const std::string& message, int exitStatus) : std::runtime_error(message), status(exitStatus) {}
  int status;
};

/// One line on standard error, written whole.
void printError(const std::string& message);
void warn(const std::string& message);

const char* nameOf(Call call);
std::string explainBadSlot(std::int64_t slot, std::int64_t count);
/// The call, what went wrong and the limit.
std::string explain(const FailureRecord& failure, int rank, bool onSlot);
/// Such as "recv (peer 3, tag 7)".
std::string describeWait(Call call, int peer, int tag);
std::string describeCall(Call call, const std::string& peer, int tag);

}  // namespace dcgn::detail

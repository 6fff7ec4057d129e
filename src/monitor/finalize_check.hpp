#pragma once

#include "transport/router.hpp"

namespace dcgn::detail {

/// Warns of messages that this process's ranks never received, and of requests that they never completed.
/// No rank runs any more.
void checkAtFinalize(Router& router);

}  // namespace dcgn::detail

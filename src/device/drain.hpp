// All that the progress thread and the progress kernel need of the message engine. The caller has the rank
// to itself.
#pragma once

#include "dcgn/detail/collectives/actions.hpp"

namespace dcgn::detail {

/// Whether the rank has a posted receive, a request with the comm thread or a nonblocking collective.
DCGN_INLINE bool needsProgress(const Endpoint& self) { return hasTraffic(self); }

/// Deals with a bounded number of the cells that have arrived, and advances the nonblocking collectives. All
/// of the group's threads call it. Traces show it as `call`.
template <class Group>
DCGN_INLINE void drain(Endpoint& self, Call call = Call::test) {
  recordCall<Group>(self, call, false);
  Group::sync(self);
  Progress<Group>::await(self, Goal::of(call, 0, true), nil);
  recordCall<Group>(self, call, true);
}

}  // namespace dcgn::detail

// All that the progress thread and the progress kernel need of the message engine. The caller has the rank
// to itself.
#pragma once

#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

/// Whether the rank has a posted receive, a request with the comm thread or a nonblocking collective.
DCGN_INLINE bool needsProgress(const Endpoint& self) { return hasTraffic(self); }

/// Whether a drain would do anything. A collective may have a step to take without any cell, since a
/// neighbour completes its sends with a store.
DCGN_INLINE bool hasWorkWaiting(Endpoint& self) {
  return Reader(self).watch(fromInbox).seesCell(self) || Reader(self).watch(fromDownlink).seesCell(self) ||
         readySchedule(self) != nullptr;
}

/// Deals with a bounded number of the cells that have arrived, and advances the nonblocking collectives. All
/// of the group's threads call it. Traces show it as `call`.
template <class Group>
DCGN_INLINE void drain(Endpoint& self, Call call = Call::test) {
  recordCall<Group>(self, call, false);
  Calls<Group>::drain(self, call);
  recordCall<Group>(self, call, true);
}

}  // namespace dcgn::detail

// What the progress engine knows of nonblocking collectives. Each that is running has two records side by
// side, and goes on when both are done.
#pragma once

#include "dcgn/detail/p2p/requests.hpp"

namespace dcgn::detail {

/// Runs them; see collectives/actions.hpp.
template <class Group>
class Schedules;

/// Whether there is an alert that the engine must act on first.
DCGN_INLINE bool stopsSchedules(const Endpoint& self) {
  return (self.alerts & (hasFailed | hasClaimed)) != 0;
}

/// The first record of the first that can go on, or nil.
DCGN_INLINE u32 readySchedule(Endpoint& self) {
  u32 first = stopsSchedules(self) ? nil : self.runningSchedules;
  DCGN_NO_UNROLL
  while (first != nil && !(isDone(self, first) && isDone(self, first + 1))) first = self.records[first].next;
  return first;
}

}  // namespace dcgn::detail

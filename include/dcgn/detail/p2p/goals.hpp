// Whether a goal is reached, and with what result. For the leader.
#pragma once

#include "dcgn/detail/p2p/matching.hpp"
#include "dcgn/detail/p2p/requests.hpp"

namespace dcgn::detail {

// Endpoint::result of a wait for any request, where it is no index.
inline constexpr u32 noneComplete = ~0U - 1, allNull = ~0U;

/// The first request of the goal's list that is complete, or else that is not. A bad handle counts as
/// complete, so that retiring it reports the error.
DCGN_INLINE u32 findRequest(Endpoint& self, bool complete) {
  const auto* const list = static_cast<const Request*>(self.goal.watched);
  u32 found = allNull;
  DCGN_NO_UNROLL
  for (u32 i = 0; i < self.goal.value && found >= noneComplete; ++i) {
    if (list[i].handle == 0) continue;
    const u32 index = recordOf(self, list[i].handle);
    found = (index == nil || isDone(self, index)) == complete ? i : noneComplete;
  }
  return found;
}

DCGN_INLINE bool findsMessage(Endpoint& self) {
  const u32 entry = findUnexpected(self, self.goal.amount, self.goal.peer, self.goal.tag);
  if (entry == nil) return false;
  const Cell& envelope = self.domain.entries[entry].cell;
  self.statuses[0] = {envelope.origin, envelope.tag, envelope.length(), Error::none};
  return true;
}

DCGN_OUTLINE bool isGoalReached(Endpoint& self) {
  Goal& goal = self.goal;
  if (goal.until == Goal::record) return isDone(self, goal.value);
  if (goal.until == Goal::anyRequest || goal.until == Goal::allRequests) {
    const bool any = goal.until == Goal::anyRequest;
    const u32 found = self.result = findRequest(self, any);
    goal.continues = any ? found != allNull : goal.value != 0;  // to retire them
    return any ? found != noneComplete : found >= noneComplete;
  }
  switch (goal.until) {
    case Goal::match: return postedCount(self) != goal.value;
    case Goal::entry:
      return ((load<Scope::system>(static_cast<const u32*>(goal.watched)) ^ goal.value) & 1) == 0;
    case Goal::joined: return self.joined != nullptr;
    case Goal::scratch: return self.scratch.bytes >= goal.amount;
    case Goal::message: return findsMessage(self);
    default: return true;
  }
}

}  // namespace dcgn::detail

// The requests that a call waits for, as the leader's warp holds them: one in each lane.
#pragma once

#include "dcgn/detail/p2p/requests.hpp"
#include "dcgn/detail/ring/reader.hpp"

namespace dcgn::detail {

/// Endpoint::result where no request is open.
inline constexpr u32 allNull = ~0U;

template <class Group>
class AwaitedRequests {
  using Warp = typename Group::Warp;

 public:
  DCGN_INLINE AwaitedRequests(const Endpoint& self, const Warp& warp) { load(self, warp); }

  /// A longer list than the warp is searched a part at a time.
  DCGN_INLINE bool areComplete(Endpoint& self, const Warp& warp) {
    const bool wantsOne = self.goal.until == Goal::oneRetired;
    const u32 count = self.goal.list != nullptr ? self.goal.value : 1;
    DCGN_NO_UNROLL
    for (u32 earlier = 0, next = 0;; next += warp.size()) {
      if (DCGN_RARELY(next != first_)) {
        first_ = next;
        load(self, warp);
      }
      pending_ = warp.vote(~0U, [&](u32 lane) { return !isDone(self, indexAt(lane)); });
      if (wantsOne && complete(warp) != 0) return true;
      earlier |= pending_;
      if (DCGN_USUALLY(anyOf(next + warp.size() >= count, allOf(!wantsOne, earlier != 0))))
        return earlier == 0;
    }
  }

  DCGN_INLINE u32 pendingCount() const { return pending_ != 0 ? bitCount(pending_) : 1; }

  /// For the report of a long wait.
  DCGN_INLINE void showFirstPending(Endpoint& self, const Warp& warp) {
    warp.each(pending_ & (0 - pending_), [&](u32 lane) { self.goal.shown = indexAt(lane); });
  }

  /// The rings by which the cells for the pending requests may come.
  DCGN_INLINE u32 rings(const Endpoint& self, const Warp& warp) {
    return warp.unite(pending_, [&](u32 lane) {
      const RequestRecord& record = self.records[indexAt(lane)];
      return record.state >= RequestState::posted       ? ringsFrom(self.domain, record.peer)
             : record.state == RequestState::awaitsHost ? u32{fromDownlink}
                                                        : 0;
    });
  }

  /// Frees the records that the goal asks for, and leaves their statuses in Endpoint::statuses. Returns the
  /// first error, as a Step has it.
  DCGN_INLINE u32 retire(Endpoint& self, const Warp& warp) {
    const Goal& goal = self.goal;
    if (goal.until < Goal::allRetired) return 0;
    u32 lanes = lanesBelow(goal.list != nullptr ? lesser(goal.value, requestsPerWait) : 1), first = 0;
    if (goal.until == Goal::oneRetired) {
      const u32 found = complete(warp);
      first = found != 0 ? lowestBit(found) : 0;
      lanes = 1U << first;
      warp.set([&] { self.result = found != 0 ? first_ + first : allNull; });
    }
    // These are bits of the window. That of nil stands for what the lanes cannot do side by side.
    const u32 freed = warp.unite(lanes, [&](u32 lane) {
      const u32 index = indexAt(lane);
      RequestRecord& record = self.records[index];
      const CommStatus status = self.statuses[lane - first] = statusOf(record, handles_[lane]);
      if (anyOf(status.error != Error::none, record.needsKernel, index >= windowSize)) return 1U;
      if (index != nil) record.handle = 0;
      return 1U << index & ~1U;
    });
    warp.set([&] { self.freeInWindow |= freed & ~1U; });
    u32 error = 0;
    DCGN_NO_UNROLL
    for (; DCGN_RARELY(allOf((freed & 1) != 0, lanes != 0)); lanes &= lanes - 1) {
      const u32 handle = warp.from(handles_, lowestBit(lanes));
      const Error own = self.statuses[lowestBit(lanes) - first].error;
      error = error != 0 ? error : static_cast<u32>(own);
      warp.set([&] {
        if (const u32 index = recordOf(self, handle)) freeRecord(self, index);
        if (own == Error::badRequest) reject(self, goal.call, own);  // any other has been rejected before
      });
    }
    return error << errorShift;
  }

 private:
  DCGN_INLINE u32 indexAt(u32 lane) { return namesRecord(handles_[lane]) ? handles_[lane] & indexMask : nil; }

  DCGN_INLINE u32 complete(const Warp& warp) {
    return warp.vote(~pending_, [&](u32 lane) { return handles_[lane] != 0; });
  }

  /// The requests from `first_` on. A handle that names no open request, or one that an earlier lane is to
  /// retire, is complete with an error.
  DCGN_INLINE void load(const Endpoint& self, const Warp& warp) {
    const Goal& goal = self.goal;
    u32 repeats = 0;
    warp.each(~0U,
              [&](u32 lane) { handles_[lane] = allOf(goal.list == nullptr, lane == 0) ? goal.value : 0; });
    if (goal.until == Goal::ownRecord) return;
    if (goal.list != nullptr) {
      warp.spread(handles_, goal.list + first_, goal.value - first_, Group::isReplicated(goal.list));
      if (goal.until == Goal::allRetired) repeats = warp.repeats(handles_);
    }
    warp.each(~0U, [&](u32 lane) {
      u32& handle = handles_[lane];
      if (allOf(namesRecord(handle), anyOf((repeats >> lane & 1) != 0, recordOf(self, handle) == nil)))
        handle = settledHandle(Error::badRequest);
    });
  }

  typename Warp::template Each<u32> handles_{};
  u32 first_ = 0, pending_ = 0;
};

}  // namespace dcgn::detail

// The progress engine, in which every call waits. The leader's warp moves all of the rank's traffic until the
// call's goal is reached: each lane loads an envelope, a vote finds the receive for each, and the lanes
// deliver them at once. All of the rank's threads share the copies that result.
#pragma once

#include "dcgn/detail/p2p/awaited.hpp"
#include "dcgn/detail/p2p/schedule.hpp"
#include "dcgn/detail/p2p/sending.hpp"
#include "dcgn/detail/p2p/window.hpp"

namespace dcgn::detail {

DCGN_INLINE bool hasTraffic(const Endpoint& self) {
  return (self.window | self.queuedCount | self.relayedCount | self.runningSchedules) != 0;
}

/// Whether the leader has work that must come before its warp takes any cell.
DCGN_INLINE bool isLeaderBusy(const Endpoint& self) {
  return anyOf(isFailed(self), self.runningSchedules != 0, hasLeftBehind(self));
}

/// Whether a drain would do anything. A collective may have a step to take without any cell, since a
/// neighbour completes its sends with a store.
DCGN_OUTLINE bool hasWorkWaiting(Endpoint& self) {
  const bool looksDown = anyOf(self.domain.domainCount != 1, self.relayedCount != 0);
  return anyOf(Reader(self).watch(fromInbox).seesCell(self),
               Reader(self).watch(looksDown ? fromDownlink : fromInbox).seesCell(self)) ||
         readySchedule(self) != nil;
}

DCGN_INLINE bool mayBlock(const Endpoint& self) {
  return anyOf(self.holds != 0, allOf(self.goal.blocks, !self.goal.drains));
}

/// After a poll that found nothing. It slows down, and in time notices an abort and publishes the wait.
DCGN_INLINE u32 backOff(Endpoint& self, u32 step) {
  // A poll of pinned memory crosses the bus, so such a downlink is read rarely unless a cell is expected.
  constexpr u32 coldPollPeriod = 16;
  Goal& goal = self.goal;
  const bool blocks = mayBlock(self);
  if (!blocks && goal.drains) return goal.drains = 0;
  if (!blocks && (self.alerts & isTraced)) self.traceBuffer->isFruitless = true;
  if (blocks && self.domain.sectorStrided && ++self.polls % coldPollPeriod == 0) self.alerts |= owesTurn;
  if (goal.spins == 0) withdrawWaitRecord(self);  // something has moved since that
  if (++goal.spins == self.domain.spinLimit || (step & hasSpun)) goal.isSelective = 0;
  sleepAfter(self.domain, goal.spins);
  if (blocks ? goal.spins % spinsPerCheck == 0 : ++self.fruitlessTests % testsPerCheck == 0)
    reportWait(self, blocks && goal.spins == spinsPerCheck);
  return blocks ? 0 : u32{isOver};
}

/// Nested calls add up their registers. So the wait's state is in Endpoint::goal, and the warp holds little
/// across a call.
template <class Group>
class Progress {
  using Requests = AwaitedRequests<Group>;
  using Handles = typename Requests::Handles;
  using Warp = typename Group::Warp;

 public:
  /// For all of the rank's threads. Returns the last Step, with all of them synced since any data has moved.
  /// They stop here once the leader has noticed that the job is ending.
  static DCGN_INLINE u32 await(Endpoint& self, Goal goal, const Handles& handles) {
    if (Group::threadRank(self) == 0) storeApart(self.goal, goal);
    DCGN_NO_UNROLL
    for (;;) {
      const u32 step = callTogether<Group, advance>(self, handles);
      if (step & (workItems | stopsRank)) share(self, step);
      if (DCGN_USUALLY(step & isOver)) return step;
      if (DCGN_RARELY(step & runsSchedules)) Schedules<Group>::run(self);
    }
  }

  /// For one of the library's records.
  static DCGN_INLINE u32 await(Endpoint& self, Goal goal, u32 record) {
    return await(self, goal, Requests::one(self, record));
  }

  /// The part of a step that needs all of the rank's threads. It ends with a sync.
  static DCGN_INLINE void share(Endpoint& self, u32 step) { callTogether<Group, doShared>(self, step); }

 private:
  static DCGN_INLINE void doShared(Endpoint& self, u32 step) {
    if (DCGN_RARELY(!(step & workItems))) stopThread();
    Work<Group>::complete(self, step);
  }

  /// The leader's part of a step. Nonblocking collectives wait for the step's copies, which may be theirs.
  DCGN_OUTLINE u32 attend(Endpoint& self, u32 step) {
    failOnLeftBehind(self);
    if (step & arrivals) step = serveArrivals(self, step);
    if (step & foundNothing) step = backOff(self, step);
    if (!(step & (workItems | isOver)) && readySchedule(self) != nil) step |= runsSchedules;
    if (anyOf(isFailed(self), (step & (isOver | workItems)) != 0)) withdrawWaitRecord(self);
    if (!isFailed(self)) return step & ~needsLeader;
    if (self.failure.what != Failure::none) postFailure(self, self.failure);
    return stopsRank;
  }

  /// The leader's warp runs until the wait is over, or the other threads are needed.
  static DCGN_INLINE u32 advance(Endpoint& self, Handles handles) {
    return Group::announce(self, [&] {
      Group::warpOf(self).sync();
      Requests requests(self, Group::warpOf(self), handles);
      u32 step = anyOf(isLeaderBusy(self), self.goal.searches) ? u32{needsLeader} : 0;
      DCGN_NO_UNROLL
      do {
        if (DCGN_RARELY(step & needsLeader)) {
          if (endsBatch(self)) releaseBatches<Group>(self);
          step = byLeader(Group::warpOf(self), [&] { return attend(self, step); });
          if (step & (stopsRank | runsSchedules | isOver)) break;
          if (self.goal.searches) Requests::search(self);
        }
        step = makePasses(self, requests, step);
      } while (DCGN_RARELY(step & needsLeader));
      return step;
    });
  }

  /// Takes cells for as long as the warp can do that alone.
  static DCGN_INLINE u32 makePasses(Endpoint& self, Requests& requests, u32 step) {
    const Warp warp = Group::warpOf(self);
    DCGN_NO_UNROLL
    for (u32 left = 0;;) {
      // No call ends while the comm thread holds the rank.
      const bool isClaimed = (self.alerts & hasClaimed) != 0,
                 mayEnd = allOf(self.holds == 0, !self.goal.drains, !isClaimed);
      const u32 pending = requests.findPending(self, warp);
      if (allOf(pending == 0, mayEnd)) {
        step |= isOver | isReached | requests.retire(self, warp);
        return step | (anyOf(isFailed(self), (self.waitSerial & 1) != 0) ? u32{needsLeader} : 0);
      }
      // Each item needs a lane for its receipt.
      if (step & (needsWholeTile | (warp.size() < mostWorkItems ? workItems : lastWorkItem))) return step;
      if (DCGN_RARELY(endsBatch(self))) return step | needsLeader;

      const u32 used = highestBit(2 * (step & workItems) + 1);
      Handles receives{};
      u32 taken = 1;
      if (DCGN_RARELY(isClaimed)) {
        receives = Requests::one(self, self.arrivedFor[0]);
        warp.set([&] { self.alerts ^= hasClaimed; });
      } else if (const u32 reason = takeCells(self, warp, requests.rings(self, warp), pending, used, left,
                                              taken, receives)) {
        warp.each(1U << lowestBit(requests.findPending(self, warp) | 1U << 31),
                  [&](u32 lane) { self.goal.shown = requests.indexAt(lane); });
        return step != 0 ? step : reason;
      }
      step |= warp.unite(taken, [&](u32 lane) { return deliver<Group>(self, used + lane, receives[lane]); });
      warp.sync();
      if (DCGN_RARELY(anyOf((step & arrivals) != 0, self.runningSchedules != 0, self.goal.searches)))
        return step | needsLeader;
    }
  }

  /// One pass: loads cells to Endpoint::arrived from `used` on, and matches them. Returns 0, or the Step for
  /// having found none.
  static DCGN_INLINE u32 takeCells(Endpoint& self, const Warp& warp, u32 awaited, u32 pending, u32 used,
                                   u32& left, u32& taken, Handles& receives) {
    // A call that does not block makes no more passes than both rings have cells, so a flood cannot keep it.
    constexpr u32 mostPasses = 2 * ringCells;
    // At first a wait attends to its own requests: it polls only the rings that they need, and leaves other
    // messages in the inbox, where their receives will find them.
    const bool isSelective = allOf(self.goal.isSelective != 0, (self.runningSchedules | self.holds) == 0);
    const bool spins = allOf(isSelective, awaited != 0, !(self.alerts & owesTurn));
    u32 most = self.domain.spinLimit;
    left = isSelective ? left : 0;
    if (DCGN_RARELY(!spins)) {
      if (self.goal.passes >= mostPasses && !mayBlock(self)) return needsLeader | foundNothing;
      most = bitCount(awaited = ringsInUse(self, warp, awaited));
    }
    const u32 wanted = allOf(spins, left == 0) ? bitCount(pending) : mostWorkItems;
    const u32 width = lesser(wanted, lesser(mostWorkItems - used, warp.size() < 4 ? 1 : warp.size() / 4));
    Reader reader(self, left);
    Window<Warp> window(self, warp);
    const u32 seen = reader.watch(awaited, !spins).loadCells(self, warp, most, width, self.arrived + used);
    if (DCGN_RARELY(seen == 0)) return needsLeader | foundNothing | (spins ? u32{hasSpun} : 0);

    const u32 fresh = seen & ~reader.takenAhead();
    const u32 matched = window.matchEach(self, warp, self.arrived + used, fresh, receives);
    taken = allOf(isSelective, reader.canPass()) ? matched : fresh;
    reader.advance(seen, taken);
    reader.catchUp();
    left = reader.left();
    warp.set([&] {
      reader.save(self);
      if (taken != 0) self.goal.spins = 0;
      if (!spins) ++self.goal.passes;
      if (reader.isClogged()) self.goal.isSelective = 0;
    });
    return 0;
  }

  /// Every ring that may have a cell; but see backOff.
  static DCGN_INLINE u32 ringsInUse(Endpoint& self, const Warp& warp, u32 awaited) {
    const bool isOwed = (self.alerts & owesTurn) != 0;
    if (isOwed) warp.set([&] { self.alerts ^= owesTurn; });
    if (allOf(self.domain.domainCount == 1, (self.relayedCount | self.holds) == 0)) return fromInbox;
    return anyOf(!self.domain.sectorStrided, isOwed, !mayBlock(self), self.goal.searches,
                 (self.runningSchedules | self.holds) != 0)
               ? u32{fromBoth}
               : fromInbox | awaited;
  }
};

}  // namespace dcgn::detail

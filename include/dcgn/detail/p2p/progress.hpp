// The progress engine's general loop. The leader moves all of the rank's traffic until its goal is reached,
// and whenever there is a copy to make, the rank's threads share it. Most waits start and end before it: see
// blocking_receive.hpp and warp_wait.hpp.
#pragma once

#include "dcgn/detail/p2p/goals.hpp"
#include "dcgn/detail/p2p/schedule.hpp"
#include "dcgn/detail/p2p/together.hpp"
#include "dcgn/detail/ring/reader.hpp"

namespace dcgn::detail {

/// A slot that expects nothing from a downlink in pinned memory looks there this rarely.
inline constexpr u32 coldPollPeriod = 16;
/// A nonblocking call, or a drain, takes no more cells than both rings hold, so a flood cannot keep it.
inline constexpr u32 mostCells = 2 * ringCells;

DCGN_INLINE bool hasTraffic(const Endpoint& self) {
  return (self.window | self.queuedCount | self.relayedCount | self.activeSchedules) != 0;
}

/// Whether the leader has work that must come before its warp takes any cell.
DCGN_INLINE bool isLeaderBusy(const Endpoint& self) {
  return anyOf((self.alerts | self.activeSchedules | self.holds) != 0, hasLeftBehind(self));
}

/// A poll of pinned memory crosses the bus, so such a downlink is read rarely unless a cell is expected
/// there.
DCGN_INLINE bool watchesDownlink(Endpoint& self) {
  if (allOf(self.domain.domainCount == 1, (self.relayedCount | self.holds) == 0)) return false;
  if (!self.domain.sectorStrided) return true;
  const Goal& goal = self.goal;
  const bool relayed = goal.until == Goal::record ? self.records[goal.value].state == RequestState::awaitsHost
                                                  : self.relayedCount != 0;
  return anyOf(relayed, self.holds != 0, !goal.blocks, goal.drains, (self.alerts & owesTurn) != 0,
               self.activeSchedules != 0, ++self.polls % coldPollPeriod == 0) ||
         (goal.peer >= 0 ? self.domain.findInbox(goal.peer) == nullptr : self.lastCameDown != 0);
}

/// Moves the next cell to `self.arrived[0]`, if there is one. The rings take turns.
DCGN_OUTLINE bool pollRings(Endpoint& self) {
  Reader reader(self);
  reader.watch(watchesDownlink(self) ? fromBoth : fromInbox, true);
  if (DCGN_RARELY(self.alerts & owesTurn)) self.alerts ^= owesTurn;
  RawCell raw;
  DCGN_NO_UNROLL
  for (u32 polls = 1;
       !reader.poll(self, polls, [&](auto placeOf) { return loadCell<Scope::system>(placeOf(0), raw); });
       ++polls)
    if (!reader.turn(2)) return false;
  self.goal.spins = 0;
  acquirePayload(self.arrived[0] = raw.decoded());
  reader.afterNext().save(self);
  return true;
}

/// Call after a poll that found nothing. It backs off, and in time notices an abort and publishes the wait.
/// Returns whether the call goes on.
DCGN_OUTLINE bool backOff(Endpoint& self) {
  Goal& goal = self.goal;
  const bool blocks = self.holds != 0 || allOf(goal.blocks, !goal.drains);
  if (!blocks && goal.drains) {
    goal.drains = false;
    return true;
  }
  if (blocks || !onGpu) sleepAfter(self.domain, ++goal.spins);
  if (blocks ? goal.spins % spinsPerCheck == 0 : ++self.fruitlessTests % testsPerCheck == 0)
    reportWait(self, blocks && goal.spins == spinsPerCheck);
  return blocks;
}

DCGN_OUTLINE u32 endWait(Endpoint& self, u32 step) {
  withdrawWaitRecord(self);
  if (allOf((self.alerts & isTraced) != 0, (step & isOver) != 0,
            !(self.goal.continues && (step & isReached))))
    recordCallEnd(self, (step & isReached) != 0);
  if (!isFailed(self)) return step;
  if (self.failure.what != Failure::none) postFailure(self, self.failure);
  return stopsRank;
}

/// Nested calls add up their registers, so these loops hold little, and call functions that call few others.
template <class Group>
class Progress {
 public:
  /// Waits for the goal that the leader has set since the last sync. Returns the last Step, with all threads
  /// synced since any data has moved. They stop here once the leader has noticed that the job is ending.
  static DCGN_INLINE u32 await(Endpoint& self) { return callTogether<Group, serve>(self); }

 private:
  static DCGN_INLINE u32 serve(Endpoint& self) {
    DCGN_NO_UNROLL
    for (;;) {
      const u32 step = Group::tell(self, Group::threadRank(self) == 0 ? advance(self) : 0);
      if (DCGN_USUALLY(!(step & (workItems | stopsRank | releasesBatch)))) return step;
      if (DCGN_RARELY(step & stopsRank)) stopThread();
      if ((step & releasesBatch) && Group::inWarp(self)) releaseBatches<Group>(self);
      Work<Group>::run(self, step);
      Group::sync(self);
      DCGN_NO_UNROLL
      while (Group::threadRank(self) == 0 && self.pendingWork != 0)
        if (Work<Group>::finishNext(self)) postKept(self);
      if (step & isOver) return step;
    }
  }

  /// Runs until the wait is over, or the rank's other threads are needed.
  DCGN_OUTLINE u32 advance(Endpoint& self) {
    failOnLeftBehind(self);
    if (DCGN_RARELY(self.alerts & isTraced)) recordCallStart(*self.traceBuffer);
    u32 step = 0;
    DCGN_NO_UNROLL
    while ((step = takeTurn(self)) == 0) {
    }
    return DCGN_RARELY((self.alerts & (hasFailed | isTraced)) | (self.waitSerial & 1)) ? endWait(self, step)
                                                                                       : step;
  }

  static DCGN_INLINE u32 takeTurn(Endpoint& self) {
    if ((self.alerts | self.activeSchedules) != 0) {
      if (self.alerts & hasClaimed) {
        takeUnexpected(self);
        deliverKept<Group>(self);
      }
      if (self.alerts >> arrivalsShift != 0) serveArrivals(self);
      if (isFailed(self)) return stopsRank;
      if (Schedule* const ready = self.pendingWork == 0 ? readySchedule(self) : nullptr) {
        if (startTransfer(self, stepSchedule(self, *ready))) postKept(self);
        return 0;
      }
    }
    // No call ends while the comm thread holds the rank.
    if (allOf(self.holds == 0, !self.goal.drains) && isGoalReached(self))
      return self.pendingWork | isOver | isReached;
    if (self.pendingWork != 0) return self.pendingWork;
    const bool isBounded = self.holds == 0 && (!self.goal.blocks || self.goal.drains);
    if (DCGN_RARELY(endsBatch(self))) return releasesBatch;
    if ((isBounded && ++self.goal.cells > mostCells) || !pollRings(self))
      return backOff(self) ? 0 : u32{isOver};
    if ((self.arrivedFor[0] = self.arrived[0].kind == Kind::message ? claimPosted(self) : nil) != nil)
      deliverKept<Group>(self);
    else
      self.alerts |= 1U << arrivalsShift;
    return 0;
  }
};

}  // namespace dcgn::detail

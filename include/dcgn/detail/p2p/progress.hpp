// The leader's loop: it drives all of the rank's traffic until the call's goal is reached, or until
// the rank's threads are needed.
#pragma once

#include "dcgn/detail/p2p/completion.hpp"
#include "dcgn/detail/p2p/schedule.hpp"

namespace dcgn::detail {

/// A poll of pinned memory crosses the bus, so a slot that expects nothing there looks this rarely.
inline constexpr u32 coldPollPeriod = 16;

/// A nonblocking call, or a drain, reads no more cells than both lanes hold, so a flood cannot keep it.
inline constexpr u32 mostPasses = 2 * ringCells;

/// Takes at most one cell. `expected` spends four loads on a poll, to save a trip when it succeeds.
DCGN_OUTLINE bool readLane(Endpoint& self, bool down, bool expected) {
  const Place<const u64> place = nextPlace(self, down);
  if (!expected && !cellBegun<Scope::system>(place)) return false;
  if (!loadCell<Scope::system>(place, self.arrived)) return false;
  if (self.arrived.kind == Kind::message) self.lastCameDown = down;
  if (down) consumeDownlink(self);
  return true;
}

DCGN_INLINE bool readInbox(Endpoint& self, bool expected) {
  if (!readLane(self, false, expected)) return false;
  consumeInbox(self);  // outside readLane, whose registers it would add to
  return true;
}

DCGN_INLINE void obeyHost(Endpoint& self, const Cell& cell) {
  acquire<Scope::system>();  // pairs with the release in Port::post
  if (cell.kind == Kind::copy) {
    self.job = {
        toAddress(cell.body[2]), toAddress(cell.body[1]), cell.body[0], cell.body[3], nil, Job::tellHost, 0};
    self.holds += static_cast<u32>(cell.tag);
    return;
  }
  --self.relayedCount;
  if (cell.kind == Kind::complete)
    setState(self.records[cell.request], done);
  else if (cell.kind == Kind::joined)
    self.joined = reinterpret_cast<Member*>(toAddress(cell.body[0]));
  else
    (cell.request == 0 ? self.scratch : self.schedules[cell.request].scratch) =
        Scratch{toAddress(cell.body[1]), cell.body[0]};
}

/// Deals with the cell that arrived. Returns the receive that is to accept it, or nil.
DCGN_OUTLINE u32 dispatch(Endpoint& self) {
  if (self.arrived.kind != Kind::message) {
    obeyHost(self, self.arrived);
    return nil;
  }
  const u32 receive = claimPosted(self, self.arrived);
  if (receive == nil) keepUnexpected(self, self.arrived);
  return receive;
}

DCGN_INLINE bool expectsHost(const Endpoint& self) {
  const Goal& goal = self.goal;
  if (!onGpu || (self.relayedCount | self.holds) != 0) return true;
  if (self.domain.domainCount == 1) return false;
  if (!goal.blocks || goal.starts == Goal::drain ||
      self.activeSchedules > (goal.until == Goal::schedule ? 1U : 0U) || !self.domain.sectorStrided)
    return true;
  return goal.peer >= 0 ? self.domain.mappingOf(goal.peer) == nullptr : self.lastCameDown;
}

DCGN_INLINE bool readDownlink(Endpoint& self, bool eager) {
  const bool hot = expectsHost(self);
  if (!hot && (self.domain.domainCount == 1 || self.polls % coldPollPeriod != 0)) return false;
  return readLane(self, true, eager && hot);
}

/// Returns whether anything happened. The inbox is cheaper and goes first, but not every time, so
/// that it cannot starve the downlink.
DCGN_INLINE bool poll(Endpoint& self, bool eager) {
  const bool downFirst = ++self.polls % coldPollPeriod == 0;
  if (!(downFirst && readDownlink(self, eager)) && !readInbox(self, eager) &&
      (downFirst || !readDownlink(self, eager)))
    return false;
  if (const u32 receive = dispatch(self); receive != nil) accept(self, receive);
  return true;
}

/// The rank's threads have made the job's copy.
DCGN_INLINE void finishJob(Endpoint& self) {
  const Job& job = self.job;
  const Job::Then then = job.then;
  self.job.then = Job::none;
  if (then == Job::postBounced) {
    finishBounce(self);
  } else if (then == Job::tellHost) {
    release<Scope::system>();  // publishes the copy; pairs with the acquire in UplinkReader::take
    tellHost(self, Kind::copied, self.rank, nil, job.token);
  } else if (then == Job::completeReceive || then == Job::acknowledge) {
    setState(self.records[job.request], done);
    if (then == Job::acknowledge)
      acknowledge(self, self.records[job.request].peer, job.flags, static_cast<u32>(job.token), job.from);
  }
}

/// Spins on the words in the GPU's own memory that can end the wait, which notices them far sooner
/// than the whole loop would.
DCGN_OUTLINE void watch(const Endpoint& self) {
  const Place<const u64> inbox = nextPlace(self, false),
                         downlink = nextPlace(self, !self.domain.sectorStrided);
  const u32* watched = self.goal.watched;
  const u32 awaited = self.goal.until == Goal::entry ? self.goal.value : done;
  DCGN_NO_UNROLL
  for (u32 spins = 0; spins < 16; ++spins) {
    const u32 state = watched != nullptr ? load<Scope::system>(watched) : moving;
    const bool fromHost = cellBegun<Scope::system>(downlink), fromNeighbour = cellBegun<Scope::system>(inbox);
    if (fromHost || fromNeighbour || state == awaited) return;
  }
}

/// Returns false once the call has a result.
DCGN_INLINE bool work(Endpoint& self) {
  Goal& goal = self.goal;
  if (goal.starts & Goal::askScratch) {
    goal.starts &= ~Goal::askScratch;
    askScratch(self, 0, goal.scratchBytes);
  }
  const bool held = self.holds != 0, draining = !held && goal.starts == Goal::drain,
             waits = held || goal.blocks;
  if (!held && !draining && goal.scratchBytes <= self.scratch.bytes) {
    Schedule* const schedule = goal.starts == 0 && self.activeSchedules != 0 ? readySchedule(self) : nullptr;
    if (goal.starts != 0 || schedule != nullptr) {
      const u32 record = schedule != nullptr ? advanceSchedule(self, *schedule) : startNext(self);
      if (record != nil) startRecord(self, record);
      self.idleSpins = 0;
      return true;
    }
    if (reached(self)) return false;
  }
  const bool mayPoll = (waits && !draining) || goal.passes++ < mostPasses;
  if (mayPoll && poll(self, self.idleSpins < self.domain.spinLimit)) {
    self.idleSpins = 0;
    return true;
  }
  if (draining) {
    goal.starts = 0;
    return true;
  }
  if (!waits) {
    giveWay(self);
    return false;
  }
  if (onGpu && self.idleSpins < self.domain.spinLimit && !(self.domain.sectorStrided && expectsHost(self)))
    watch(self);
  backOff(self);
  return true;
}

DCGN_OUTLINE void stopRank(Endpoint& self) {
  if (self.failure.what != Failure::none) postFailure(self, self.failure);
  self.result.what = Step::aborted;
}

/// Leaves in `self.result` what the rank's threads do next.
DCGN_OUTLINE void advance(Endpoint& self) {
  self.result = Step::finishedWith(0);
  if (self.traceBuffer != nullptr) recordCallStart(*self.traceBuffer);
  if (self.job.then != Job::none) finishJob(self);
  failOnLeftBehind(self);
  self.idleSpins = 0;
  DCGN_NO_UNROLL
  while (!self.failed && self.job.then == Job::none && work(self)) {
  }
  withdrawWaitRecord(self);
  if (self.job.then != Job::none)
    self.result.what = self.job.then == Job::reduceInCall ? Step::applyOp : Step::job;
  else if (self.traceBuffer != nullptr)
    recordCallEnd(self);
  if (self.failed) stopRank(self);
}

}  // namespace dcgn::detail

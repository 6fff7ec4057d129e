// A straight-line attempt at a blocking sweep whose data rides with the ballots, as in shortcuts.hpp. It
// sends the same messages as schedule.hpp, and where one does not come or go at once, leaves the sweep in
// the phase from which the leader's loop goes on.
#pragma once

#include "dcgn/detail/p2p/schedule.hpp"
#include "dcgn/detail/p2p/shortcuts.hpp"

namespace dcgn::detail {

DCGN_INLINE Operation ballotMessage(const Sweep& sweep, int peer, Ballot& ballot) {
  return {sweep.member->context | collectiveContext,
          reinterpret_cast<char*>(&ballot),
          sizeof ballot,
          peer,
          sweep.tag,
          0,
          false};
}

DCGN_OUTLINE bool hearAtOnce(Endpoint& self, int peer, Ballot& ballot) {
  // A message that is no ballot shows a disagreement, which the loop reports.
  bool reopens = false;
  const auto note = [&](const RawCell&, bool endsBatch) { reopens = endsBatch; };
  const auto take = [&](const RawCell& cell, const Reach&) {
    ballot = bitCast<Ballot>(cell.body());
    acknowledge(self, peer, cell.flags(), cell.request(), nullptr);
    if (reopens) reopenInbox(self, {0, 1});
  };
  return tryReceiveAtOnce<Wanted::ballot>(self, {0, 1}, ballotMessage(*self.sweeps, peer, ballot), note,
                                          take);
}

DCGN_OUTLINE bool tellAtOnce(Endpoint& self, int peer) {
  if (!findsCredit(self, sizeof(Ballot), Call::send)) return false;
  postOnCredit(self, reachOf(self, peer), ballotMessage(*self.sweeps, peer, self.sweeps->own));
  return true;
}

DCGN_OUTLINE void takeIntoBallot(Endpoint& self, Sweep& sweep, int child) {
  compareBallots(self, sweep.own, sweep.heard, child);
  if (!sweep.heard.carries || self.failed) return;
  if (sweep.own.carries)
    foldBuiltIn(sweep.plan.how, reinterpret_cast<char*>(sweep.own.payload),
                reinterpret_cast<const char*>(sweep.heard.payload), static_cast<u32>(sweep.plan.bytes), 0, 1);
  else
    sweep.own = sweep.heard;
}

DCGN_INLINE void loadPayload(Ballot& own, const SweepPlan& plan) {
  const Body body = readInline(plan.in, static_cast<u32>(lesser<u64>(plan.bytes, ballotPayload)));
  copyAligned(own.payload, body.words, ballotPayload);
}

/// For a sweep that has just begun. If this finishes it, any result is the payload of its own ballot.
DCGN_INLINE bool trySweepAtOnce(Endpoint& self) {
  Sweep& sweep = *self.sweeps;
  const SweepPlan& plan = sweep.plan;
  if (!ridesByCode(plan) || self.activeSweeps != 1 || self.domain.plainRanks == 0) return false;
  sweep.own.carries = carriesOwn(self, plan);
  if (sweep.own.carries) loadPayload(sweep.own, plan);

  const Branch& branch = sweep.member->byPlace;
  sweep.phase = Sweep::hear;
  DCGN_NO_UNROLL
  for (sweep.child = plan.firstChild; sweep.child < branch.childCount; ++sweep.child) {
    if (!hearAtOnce(self, branch.children[sweep.child], sweep.heard)) return false;
    takeIntoBallot(self, sweep, branch.children[sweep.child]);
    if (self.failed) return false;
  }
  if (branch.parent != noRank) {
    orderIfBarrier(self, sweep);
    if (!tellAtOnce(self, branch.parent)) return false;
    sweep.phase = Sweep::awaitVerdict;
    if (!hearAtOnce(self, branch.parent, sweep.own)) return false;
  }
  sweep.phase = Sweep::tell;
  orderIfBarrier(self, sweep);
  DCGN_NO_UNROLL
  for (; sweep.child != plan.firstChild; --sweep.child)
    if (!tellAtOnce(self, branch.children[sweep.child - 1])) return false;
  endSweep(self, sweep);
  return true;
}

}  // namespace dcgn::detail

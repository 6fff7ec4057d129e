// A straight-line attempt at a blocking schedule whose data rides with the headers, as in shortcuts.hpp. It
// sends the same messages as schedule.hpp, and where one does not come or go at once, leaves the schedule in
// the phase from which the leader's loop goes on.
#pragma once

#include "dcgn/detail/p2p/schedule.hpp"
#include "dcgn/detail/p2p/shortcuts.hpp"

namespace dcgn::detail {

DCGN_INLINE Operation headerMessage(const Schedule& schedule, int peer, Header& header) {
  return {schedule.member->context | collectiveContext,
          reinterpret_cast<char*>(&header),
          sizeof header,
          peer,
          schedule.tag,
          0,
          false};
}

DCGN_OUTLINE bool hearAtOnce(Endpoint& self, int peer, Header& header) {
  // A message that is no header shows a disagreement, which the loop reports.
  bool reopens = false;
  const auto note = [&](const RawCell&, bool endsBatch) { reopens = endsBatch; };
  const auto take = [&](const RawCell& cell, const InboxRange&) {
    header = bitCast<Header>(cell.body());
    acknowledge(self, peer, cell.flags(), cell.request(), nullptr);
    if (reopens) reopenInbox(self, {0, 1});
  };
  return tryReceiveAtOnce<Wanted::header>(self, {0, 1}, headerMessage(*self.schedules, peer, header), note,
                                          take);
}

DCGN_OUTLINE bool tellAtOnce(Endpoint& self, int peer) {
  if (!findsCredit(self, sizeof(Header), Call::send)) return false;
  postOnCredit(self, rangeOf(self, peer), headerMessage(*self.schedules, peer, self.schedules->own));
  return true;
}

DCGN_OUTLINE void takeIntoHeader(Endpoint& self, Schedule& schedule, int child) {
  compareHeaders(self, schedule.own, schedule.heard, child);
  if (!schedule.heard.carries || self.failed) return;
  if (schedule.own.carries)
    reduceBuiltIn(schedule.plan.how, reinterpret_cast<char*>(schedule.own.payload),
                  reinterpret_cast<const char*>(schedule.heard.payload),
                  static_cast<u32>(schedule.plan.bytes), 0, 1);
  else
    schedule.own = schedule.heard;
}

DCGN_INLINE void loadPayload(Header& own, const SchedulePlan& plan) {
  const Body body = readInline(plan.in, static_cast<u32>(lesser<u64>(plan.bytes, headerPayloadBytes)));
  copyAligned(own.payload, body.words, headerPayloadBytes);
}

/// For a schedule that has just begun. If this finishes it, any result is the payload of its own header.
DCGN_INLINE bool tryScheduleAtOnce(Endpoint& self) {
  Schedule& schedule = *self.schedules;
  const SchedulePlan& plan = schedule.plan;
  if (!fitsHeaderWithCode(plan) || self.activeSchedules != 1 || self.domain.plainRanks == 0) return false;
  schedule.own.carries = carriesOwn(self, plan);
  if (schedule.own.carries) loadPayload(schedule.own, plan);

  const Branch& branch = schedule.member->byPlace;
  schedule.phase = Schedule::hear;
  DCGN_NO_UNROLL
  for (schedule.child = plan.firstChild; schedule.child < branch.childCount; ++schedule.child) {
    if (!hearAtOnce(self, branch.children[schedule.child], schedule.heard)) return false;
    takeIntoHeader(self, schedule, branch.children[schedule.child]);
    if (self.failed) return false;
  }
  if (branch.parent != noRank) {
    orderIfBarrier(self, schedule);
    if (!tellAtOnce(self, branch.parent)) return false;
    schedule.phase = Schedule::awaitResult;
    if (!hearAtOnce(self, branch.parent, schedule.own)) return false;
  }
  schedule.phase = Schedule::tell;
  orderIfBarrier(self, schedule);
  DCGN_NO_UNROLL
  for (; schedule.child != plan.firstChild; --schedule.child)
    if (!tellAtOnce(self, branch.children[schedule.child - 1])) return false;
  endSchedule(self, schedule);
  return true;
}

}  // namespace dcgn::detail

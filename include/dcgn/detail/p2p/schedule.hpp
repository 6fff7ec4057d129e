// A nonblocking collective: a pass over the communicator's tree, as phases that the progress engine advances
// inside any call.
//
// It checks that all ranks agree, and may then reduce and broadcast. The check always uses the same tree,
// whatever the ranks believe the collective or its root to be, so a parent finds any disagreement. Each
// element is reduced once, so every rank gets the same bits.
#pragma once

#include "dcgn/detail/p2p/work.hpp"

namespace dcgn::detail {

/// What a phase has to send or receive; `peer` is noRank if nothing.
struct Message {
  int peer = noRank;
  const void* buffer = nullptr;
  u64 bytes = 0;
  bool receives = false, isPrivate = false;
};

DCGN_INLINE void copyThen(Endpoint& self, void* to, const void* from, u64 bytes) {
  self.work[0] = {static_cast<char*>(to), static_cast<const char*>(from), bytes};
  self.hasScheduledWork = bytes != 0;
}

DCGN_INLINE void reduceThen(Endpoint& self, BuiltIn how, void* left, const void* right, u64 bytes) {
  self.work[0] = {static_cast<char*>(left), static_cast<const char*>(right), bytes, bitCast<u32>(how),
                  WorkItem::reduce};
  self.hasScheduledWork = true;
}

/// Schedules are numbered from 1, and 0 stands for the rank's own scratch.
DCGN_INLINE void askScratch(Endpoint& self, Call call, u32 schedule, u64 bytes) {
  if (schedule == 0) expectAnswer(self, RequestState::awaitsHost);
  ++self.relayedCount;
  release<Scope::system>();  // the old scratch goes to another rank; pairs with the acquire in acquirePayload
  tellHost(self, Kind::scratch, self.rank, schedule, bytes, static_cast<u8>(call));
}

/// Messages order no other memory, so a barrier fences between hearing and telling. The release
/// pairs with the acquire in the rank that is told.
DCGN_INLINE void orderIfBarrier(const Endpoint& self, Call call) {
  if (call != Call::barrier && call != Call::ibarrier) return;
  acquire<Scope::system>();
  self.domain.domainCount == 1 ? release<Scope::domain>() : release<Scope::system>();
}

DCGN_INLINE void compareHeaders(Endpoint& self, const Header& own, const Header& heard, int other) {
  const auto differ = [&](Aspect aspect, auto mine, auto theirs) {
    if (mine != theirs)
      fail(self, own.call, Failure::disagreement, static_cast<u64>(mine), static_cast<u64>(theirs), other,
           static_cast<int>(aspect));
  };
  // The last difference is the one reported.
  differ(own.op == OpCode::none ? Aspect::locality : Aspect::element, own.variant, heard.variant);
  differ(Aspect::operation, own.op, heard.op);
  differ(Aspect::count, own.bytes, heard.bytes);
  differ(Aspect::root, own.root, heard.root);
  differ(Aspect::collective, own.call, heard.call);
}

DCGN_INLINE Message checkStep(Endpoint& self, Schedule& schedule) {
  const SchedulePlan& plan = schedule.plan;
  const Branch& branch = schedule.member->byPlace;
  auto &own = schedule.own, &heard = schedule.heard;
  const bool fits = plan.bytes <= scheduledValueBytes, reduces = plan.how.op != OpCode::none;
  // A broadcast needs no word from the top: its data crosses only edges whose two ends have been compared,
  // so what arrives is right. A rank votes at once, and one broadcast can overlap the next.
  const bool checksEdgesOnly = !fits && !reduces;
  switch (schedule.phase) {
    case Schedule::begin:
      schedule.child = 0;
      schedule.phase = Schedule::hear;
      return {checksEdgesOnly ? branch.parent : noRank, &own, sizeof own};
    case Schedule::hear:
      if (schedule.child < branch.childCount) {
        schedule.phase = Schedule::compare;
        return {branch.children[schedule.child], &heard, sizeof heard, true};
      }
      orderIfBarrier(self, own.header.call);
      // Data that comes down from the top, after the headers have gone up, says as much as a result.
      schedule.phase = fits ? Schedule::awaitResult : reduces ? Schedule::prepare : Schedule::fanOut;
      return {checksEdgesOnly ? noRank : branch.parent, &own, sizeof own};
    case Schedule::compare:
      compareHeaders(self, own.header, heard.header, branch.children[schedule.child++]);
      schedule.phase = Schedule::hear;
      if (!heard.header.carries || isFailed(self)) return {};
      own.header.carries ? reduceThen(self, plan.how, own.value, heard.value, plan.bytes) : void(own = heard);
      return {};
    case Schedule::awaitResult:
      schedule.phase = Schedule::tell;
      return {branch.parent, &own, sizeof own, true};
    default:
      if (schedule.child == branch.childCount) orderIfBarrier(self, own.header.call);
      if (schedule.child != 0) return {branch.children[--schedule.child], &own, sizeof own};
      copyThen(self, plan.out, own.value, plan.bytes);
      schedule.phase = Schedule::end;
      return {};
  }
}

/// The scratch holds the running total, then the piece to reduce into it. A leaf sends from its input.
DCGN_INLINE Message reduceStep(Endpoint& self, Schedule& schedule) {
  const SchedulePlan& plan = schedule.plan;
  const Branch& branch = schedule.member->byPlace;
  const bool leaf = branch.childCount == 0 && branch.parent != noRank;
  // A piece is a power of two, and so is an element.
  const u64 piece = lesser<u64>(self.domain.pieceBytes, plan.bytes),
            bytes = lesser(piece, plan.bytes - schedule.offset);
  char* const total = schedule.scratch.data;
  switch (schedule.phase) {
    case Schedule::prepare:
      schedule.offset = 0;
      schedule.phase = Schedule::load;
      if (!leaf) schedule.scratchWanted = 2 * piece;
      return {};
    case Schedule::load:
      if (!leaf) copyThen(self, total, plan.in + schedule.offset, bytes);
      schedule.child = 0;
      schedule.phase = Schedule::gather;
      return {};
    case Schedule::applyOp:
      reduceThen(self, plan.how, total, total + piece, bytes);
      schedule.phase = Schedule::gather;
      return {};
    default:
      if (schedule.child < branch.childCount) {
        schedule.phase = Schedule::applyOp;
        return {branch.children[schedule.child++], total + piece, bytes, true};
      }
      const u64 offset = schedule.offset;
      schedule.offset += bytes;
      schedule.phase = schedule.offset < plan.bytes ? Schedule::load : Schedule::fanOut;
      if (branch.parent == noRank) copyThen(self, plan.out + offset, total, bytes);
      return {branch.parent, leaf ? plan.in + offset : total, bytes, false, leaf && plan.inPrivate};
  }
}

/// The neighbour in the tree on whose side the source is, or noRank at the source.
DCGN_INLINE int towards(const Endpoint& self, const Member& member, int source) {
  if (source == self.rank) return noRank;
  if (source < self.rank || source > member.lastBelow) return member.byPlace.parent;
  int child = member.byPlace.childCount - 1;
  while (member.byPlace.children[child] > source) --child;
  return member.byPlace.children[child];
}

/// The data passes each edge of the tree once, away from the source, and to the largest parts first.
DCGN_INLINE Message broadcastStep(Endpoint& self, Schedule& schedule) {
  const SchedulePlan& plan = schedule.plan;
  const Branch& branch = schedule.member->byPlace;
  switch (schedule.phase) {
    case Schedule::fanOut:
      schedule.phase = Schedule::broadcast;
      schedule.child = branch.childCount + 1;
      schedule.from = towards(self, *schedule.member, plan.source);
      return {schedule.from, plan.out, plan.bytes, true, plan.outPrivate};
    case Schedule::stage:
      copyThen(self, schedule.scratch.data, plan.out, plan.bytes);
      schedule.phase = Schedule::unstage;
      return {};
    case Schedule::unstage:
      copyThen(self, plan.out, schedule.scratch.data, plan.bytes);
      schedule.phase = Schedule::end;
      return {};
    default:
      if (schedule.child != 0) {
        const int next = branch.neighbour(--schedule.child);
        return {next != schedule.from ? next : noRank, plan.out, plan.bytes, false, plan.outPrivate};
      }
      // The source's other threads get the leader's value as well.
      schedule.phase = schedule.from == noRank && plan.outReplicated ? Schedule::stage : Schedule::end;
      if (schedule.phase == Schedule::stage) schedule.scratchWanted = plan.bytes;
      return {};
  }
}

/// The comm thread frees a communicator's table when its last user in the domain has left.
DCGN_INLINE void leave(Endpoint& self, Member& member) {
  if (--member.users != 0) return;
  release<Scope::system>();  // the memory goes to others; pairs with the acquire in acquirePayload
  tellHost(self, Kind::leave, self.rank, nil, toWord(&member));
}

DCGN_INLINE bool lacksScratch(const Schedule& schedule) {
  return schedule.scratchWanted > schedule.scratch.bytes;
}

DCGN_INLINE Schedule& scheduleOf(const Endpoint& self, u32 number) { return self.schedules[number - 1]; }

/// Has the communicator's oldest waiting schedule run, if there is room for it.
DCGN_INLINE void admitSchedule(Endpoint& self, Member& member) {
  const u32 number = member.firstWaiting;
  if (number == nil || member.running == mostRunning) return;
  ++member.running;
  member.firstWaiting = scheduleOf(self, number).next;
  scheduleOf(self, number).next = self.runningSchedules;
  self.runningSchedules = number;
}

DCGN_INLINE void endSchedule(Endpoint& self, Schedule& schedule) {
  u32* link = &self.runningSchedules;
  DCGN_NO_UNROLL
  while (&scheduleOf(self, *link) != &schedule) link = &scheduleOf(self, *link).next;
  const u32 number = *link;
  *link = schedule.next;
  schedule.next = self.freeSchedules;
  self.freeSchedules = number;
  self.records[schedule.request].state = RequestState::done;
  --schedule.member->running;
  admitSchedule(self, *schedule.member);
  leave(self, *schedule.member);
}

/// Takes one step, and starts its message if it has one. Returns the Step for the rank's threads.
DCGN_OUTLINE u32 stepSchedule(Endpoint& self, Schedule& schedule) {
  self.hasScheduledWork = false;
  schedule.transfer = nil;
  if (schedule.phase == Schedule::end) {
    endSchedule(self, schedule);
    return 0;
  }
  const Message next = schedule.phase < Schedule::prepare  ? checkStep(self, schedule)
                       : schedule.phase < Schedule::fanOut ? reduceStep(self, schedule)
                                                           : broadcastStep(self, schedule);
  const Call call = schedule.own.header.call;
  const auto number = static_cast<u32>(&schedule - self.schedules) + 1;
  if (next.peer == noRank) {
    if (lacksScratch(schedule)) askScratch(self, call, number, schedule.scratchWanted);
    return self.hasScheduledWork ? 1 | needsWholeTile : 0;
  }
  self.scheduledSend = schedule.transfer = self.domain.recordsEach - number;
  // A send never writes its buffer.
  char* const buffer = const_cast<char*>(static_cast<const char*>(next.buffer));
  fill(self.records[schedule.transfer],
       {schedule.member->context | collectiveContext, buffer, next.bytes, next.peer, schedule.tag, 0}, call,
       next.receives, memoryOf(next.isPrivate), next.receives ? RequestState::posted : RequestState::done);
  if (!next.receives) return postsSend;
  postReceive(self, schedule.transfer);
  return 0;
}

/// The first schedule that can take a step, or null.
DCGN_INLINE Schedule* readySchedule(Endpoint& self) {
  DCGN_NO_UNROLL
  for (u32 number = self.runningSchedules; number != nil;) {
    Schedule& schedule = scheduleOf(self, number);
    if (schedule.transfer != nil ? isDone(self, schedule.transfer) : !lacksScratch(schedule))
      return &schedule;
    number = schedule.next;
  }
  return nullptr;
}

}  // namespace dcgn::detail

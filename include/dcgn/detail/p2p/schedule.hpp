// A pass over a communicator's tree, as phases. A blocking collective takes them in its call, and the
// progress engine advances a nonblocking one inside any call.
//
// It checks that all ranks agree, reduces, and broadcasts, or does only some of these. The check always
// uses the same tree, whatever the ranks believe the collective or its root to be, so a parent
// finds any disagreement. Each element is reduced once, so every rank gets the same bits.
#pragma once

#include "dcgn/detail/p2p/work.hpp"

namespace dcgn::detail {

DCGN_INLINE bool isBlocking(const Endpoint& self, const Schedule& schedule) {
  return &schedule == self.schedules;
}

DCGN_INLINE const Scratch& scratchOf(const Endpoint& self, const Schedule& schedule) {
  return isBlocking(self, schedule) ? self.scratch : schedule.scratch;
}

/// What a phase has to send or receive; `peer` is noRank if nothing.
struct Message {
  int peer = noRank;
  const void* buffer = nullptr;
  u64 bytes = 0;
  bool receives = false, isPrivate = false, bulk = false;
};

DCGN_INLINE void copyThen(Endpoint& self, void* to, const void* from, u64 bytes) {
  self.work[0] = {static_cast<char*>(to), static_cast<const char*>(from), bytes};
  self.hasScheduledWork = bytes != 0;
}

/// A plan without a code reduces with the call's own functor.
DCGN_INLINE void reduceThen(Endpoint& self, const Schedule& schedule, void* left, const void* right,
                            u64 bytes) {
  const BuiltIn how = schedule.plan.how;
  self.work[0] = {static_cast<char*>(left), static_cast<const char*>(right), bytes, bitCast<u32>(how),
                  how.op == OpCode::none ? WorkItem::reduceInCall : WorkItem::reduceByCode};
  self.hasScheduledWork = true;
}

DCGN_INLINE void loadPayload(Header& own, const SchedulePlan& plan) {
  const Body body = readInline(plan.in, static_cast<u32>(lesser<u64>(plan.bytes, headerPayloadBytes)), true);
  own.payload[0] = body.words[0];
  own.payload[1] = body.words[1];
}

/// Schedule number 0 stands for the rank's own scratch.
DCGN_INLINE void askScratch(Endpoint& self, Call call, u32 schedule, u64 bytes) {
  if (schedule == 0) expectAnswer(self, RequestState::awaitsHost);
  ++self.relayedCount;
  release<Scope::system>();  // the old scratch goes to another rank; pairs with the acquire in acquirePayload
  tellHost(self, Kind::scratch, self.rank, schedule, bytes, static_cast<u8>(call));
}

DCGN_INLINE bool isBarrier(const Header& header) {
  return header.call == Call::barrier || header.call == Call::ibarrier;
}

/// Messages order no other memory, so a barrier fences between hearing and telling. The release
/// pairs with the acquire in the rank that is told.
DCGN_INLINE void orderIfBarrier(const Endpoint& self, const Schedule& schedule) {
  if (!isBarrier(schedule.own)) return;
  acquire<Scope::system>();
  if (self.domain.domainCount == 1 && onGpu)
    release<Scope::domain>();
  else
    release<Scope::system>();
}

DCGN_INLINE bool fitsHeader(const SchedulePlan& plan) {
  return (plan.parts & SchedulePlan::checks) && plan.bytes <= headerPayloadBytes && !plan.ordered;
}

/// The same, and with no need of the call's functor.
DCGN_INLINE bool fitsHeaderWithCode(const SchedulePlan& plan) {
  return fitsHeader(plan) &&
         (!(plan.parts & SchedulePlan::reduces) || plan.bytes == 0 || plan.how.op != OpCode::none);
}

DCGN_INLINE bool carriesOwn(const Endpoint& self, const SchedulePlan& plan) {
  return plan.bytes != 0 && ((plan.parts & SchedulePlan::reduces) || plan.source == self.rank);
}

/// MPI's collectives must start in the same order everywhere, which only the world's blocking ones ensure.
DCGN_INLINE bool broadcastsByMpi(const Endpoint& self, const Schedule& schedule) {
  return schedule.plan.bytes >= self.domain.bulkBytes && schedule.member == &self.world &&
         isBlocking(self, schedule);
}

/// A broadcast needs no word from the top: its data crosses only edges whose two ends have been compared,
/// so what arrives is right. A rank votes at once, and one broadcast can overlap the next.
DCGN_INLINE bool checksEdgesOnly(const Endpoint& self, const Schedule& schedule) {
  return schedule.plan.parts == (SchedulePlan::checks | SchedulePlan::broadcasts) &&
         !fitsHeader(schedule.plan) && !broadcastsByMpi(self, schedule);
}

/// Data that comes down from the top, after the headers have gone up, says as much as a result.
DCGN_INLINE bool needsResult(const Endpoint& self, const Schedule& schedule) {
  const SchedulePlan& plan = schedule.plan;
  if (fitsHeader(plan) || !(plan.parts & SchedulePlan::broadcasts) || plan.ordered) return true;
  // A broadcast by MPI that some process never joins would look like work in progress for ever.
  return broadcastsByMpi(self, schedule);
}

DCGN_INLINE void compareHeaders(Endpoint& self, const Header& own, const Header& heard, int child) {
  const auto differ = [&](Aspect aspect, auto mine, auto theirs) {
    if (mine != theirs)
      fail(self, own.call, Failure::disagreement, static_cast<u64>(mine), static_cast<u64>(theirs), child,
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
  Header& own = schedule.own;
  switch (schedule.phase) {
    case Schedule::begin:
      own.carries = fitsHeader(plan) && carriesOwn(self, plan);
      if (own.carries) loadPayload(own, plan);
      schedule.child = plan.firstChild;
      schedule.phase = Schedule::hear;
      return {checksEdgesOnly(self, schedule) ? branch.parent : noRank, &own, sizeof(Header)};
    case Schedule::hear:
      if (schedule.child < branch.childCount) {
        schedule.phase = Schedule::compare;
        return {branch.children[schedule.child], &schedule.heard, sizeof(Header), true};
      }
      if (checksEdgesOnly(self, schedule)) {
        schedule.phase = Schedule::fanOut;
        return {};
      }
      orderIfBarrier(self, schedule);
      schedule.phase = needsResult(self, schedule) ? Schedule::awaitResult : Schedule::prepare;
      return {branch.parent, &own, sizeof(Header)};
    case Schedule::compare:
      compareHeaders(self, own, schedule.heard, branch.children[schedule.child++]);
      schedule.phase = Schedule::hear;
      if (!schedule.heard.carries || isFailed(self)) return {};
      if (own.carries)
        reduceThen(self, schedule, own.payload, schedule.heard.payload, plan.bytes);
      else
        own = schedule.heard;
      return {};
    case Schedule::awaitResult:
      schedule.phase = Schedule::tell;
      return {branch.parent, &own, sizeof(Header), true};
    default:
      if (schedule.child == branch.childCount) orderIfBarrier(self, schedule);
      if (schedule.child != plan.firstChild) return {branch.children[--schedule.child], &own, sizeof(Header)};
      if (own.carries && plan.out != nullptr) copyThen(self, plan.out, own.payload, plan.bytes);
      schedule.phase = fitsHeader(plan) ? Schedule::end : Schedule::prepare;
      return {};
  }
}

/// The scratch holds the running total, then the piece to reduce into it. A leaf sends from its input.
DCGN_INLINE Message reduceStep(Endpoint& self, Schedule& schedule) {
  const SchedulePlan& plan = schedule.plan;
  const Branch& branch = plan.ordered ? schedule.member->byRank : schedule.member->byPlace;
  const bool leaf = branch.childCount == 0 && branch.parent != noRank;
  const u64 piece = lesser<u64>(plan.pieceBytes, plan.bytes),
            bytes = lesser(piece, plan.bytes - schedule.offset);
  char* const total = scratchOf(self, schedule).data;
  switch (schedule.phase) {
    case Schedule::prepare:
      schedule.offset = 0;
      schedule.phase = (plan.parts & SchedulePlan::reduces) ? Schedule::load : Schedule::fanOut;
      if (schedule.phase == Schedule::load && !leaf) schedule.scratchWanted = 2 * piece;
      return {};
    case Schedule::load:
      if (!leaf) copyThen(self, total, plan.in + schedule.offset, bytes);
      schedule.child = 0;
      schedule.phase = Schedule::gather;
      return {};
    case Schedule::applyOp:
      reduceThen(self, schedule, total, total + piece, bytes);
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
      if (branch.parent == noRank && plan.out != nullptr) copyThen(self, plan.out + offset, total, bytes);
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
/// A broadcast by MPI replaces the edges between the processes' first ranks.
DCGN_INLINE Message broadcastStep(Endpoint& self, Schedule& schedule) {
  const SchedulePlan& plan = schedule.plan;
  const Branch& branch = schedule.member->byPlace;
  const bool byMpi = broadcastsByMpi(self, schedule);
  switch (schedule.phase) {
    case Schedule::fanOut:
      schedule.phase = (plan.parts & SchedulePlan::broadcasts) ? Schedule::broadcast : Schedule::end;
      if (schedule.phase == Schedule::end) return {};
      schedule.child = branch.childCount + 1;
      schedule.from = towards(self, *schedule.member, plan.source);
      if (byMpi && schedule.from != noRank && !self.domain.inProcess(schedule.from))
        return {plan.source, plan.out, plan.bytes, true, plan.outPrivate, true};
      return {schedule.from, plan.out, plan.bytes, true, plan.outPrivate};
    case Schedule::stage:
      copyThen(self, scratchOf(self, schedule).data, plan.out, plan.bytes);
      schedule.phase = Schedule::unstage;
      return {};
    case Schedule::unstage:
      copyThen(self, plan.out, scratchOf(self, schedule).data, plan.bytes);
      schedule.phase = Schedule::end;
      return {};
    default:
      if (schedule.child != 0) {
        const bool upwards = --schedule.child == branch.childCount;
        if (byMpi && upwards && self.rank == self.domain.processFirst && self.domain.inProcess(plan.source))
          return {plan.source, plan.out, plan.bytes, false, plan.outPrivate, true};
        const int next = upwards ? branch.parent : branch.children[schedule.child];
        if (next == schedule.from || (byMpi && !self.domain.inProcess(next))) return {};
        return {next, plan.out, plan.bytes, false, plan.outPrivate};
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

DCGN_INLINE bool lacksScratch(const Endpoint& self, const Schedule& schedule) {
  return schedule.scratchWanted > scratchOf(self, schedule).bytes;
}

/// Takes one step. Returns a record that describes a message to send or receive, or nil.
DCGN_OUTLINE u32 stepSchedule(Endpoint& self, Schedule& schedule) {
  self.hasScheduledWork = false;
  schedule.transfer = nil;
  if (schedule.phase == Schedule::end) {
    schedule.phase = Schedule::idle;
    --self.activeSchedules;
    self.records[schedule.request].state = RequestState::done;
    leave(self, *schedule.member);
    return nil;
  }
  const Message next = schedule.phase < Schedule::prepare  ? checkStep(self, schedule)
                       : schedule.phase < Schedule::fanOut ? reduceStep(self, schedule)
                                                           : broadcastStep(self, schedule);
  const auto number = static_cast<u32>(&schedule - self.schedules);
  if (next.peer == noRank) {
    if (lacksScratch(self, schedule)) askScratch(self, schedule.own.call, number, schedule.scratchWanted);
    return nil;
  }
  schedule.transfer = isBlocking(self, schedule) ? blockingSend : self.domain.recordsEach - number;
  // A send never writes its buffer.
  const Operation operation{next.bulk ? bulkContext : schedule.member->context | collectiveContext,
                            const_cast<char*>(static_cast<const char*>(next.buffer)),
                            next.bytes,
                            next.peer,
                            schedule.tag,
                            0};
  fill(self.records[schedule.transfer], operation, schedule.own.call, next.receives, memoryOf(next.isPrivate),
       RequestState::done);
  return schedule.transfer;
}

/// Starts the record that a nonblocking schedule's step has filled, if any. Returns the Step for the rest.
DCGN_INLINE u32 startTransfer(Endpoint& self, u32 index) {
  if (index == nil) return self.hasScheduledWork ? 1 | needsWholeTile : 0;
  self.scheduledSend = index;
  if (!self.records[index].isReceive) return postsSend;
  self.records[index].state = RequestState::posted;
  postReceive(self, index);
  return 0;
}

/// The first nonblocking schedule that can take a step, or null.
DCGN_INLINE Schedule* readySchedule(Endpoint& self) {
  Schedule* schedule = self.schedules + 1;
  DCGN_NO_UNROLL
  for (u32 left = self.activeSchedules; left != 0; ++schedule) {
    if (schedule->phase == Schedule::idle) continue;
    --left;
    if (schedule->transfer != nil ? isDone(self, schedule->transfer) : !lacksScratch(self, *schedule))
      return schedule;
  }
  return nullptr;
}

/// A schedule without a check belongs to the collective before it, and keeps its tag.
DCGN_INLINE void beginSchedule(Schedule& schedule, Member& member, const SchedulePlan& plan) {
  const bool checks = plan.parts & SchedulePlan::checks;
  if (checks) schedule.tag = static_cast<int>(member.sequence++ & maxTag);
  schedule.plan = plan;
  schedule.member = &member;
  schedule.transfer = nil;
  schedule.scratchWanted = 0;
  schedule.phase = checks ? Schedule::begin : Schedule::prepare;
}

/// For a nonblocking collective. Null, and the job ends, at a limit.
DCGN_INLINE Schedule* takeSchedule(Endpoint& self, Call call) {
  const u32 request = takeRecord(self, call) & indexMask;
  if (request == nil) return nullptr;
  u32 index = 1;
  while (index <= self.domain.mostSchedules && self.schedules[index].phase != Schedule::idle) ++index;
  if (index > self.domain.mostSchedules) {
    fail(self, call, Failure::tooManyCollectives, self.domain.mostSchedules);
    return nullptr;
  }
  Schedule& schedule = self.schedules[index];
  schedule.request = request;
  ++self.activeSchedules;
  fill(self.records[request], {0, nullptr, 0, noRank, anyTag, 0}, call, false, 0,
       RequestState::awaitsSchedule);
  return &schedule;
}

}  // namespace dcgn::detail

// A pass over a communicator's tree, as phases that the leader's loop advances inside any call.
//
// It checks that all ranks agree, reduces, and spreads, or does only some of these. The check always
// uses the same tree, whatever the ranks believe the collective or its root to be, so a parent
// finds any disagreement. Each element is reduced once, so every rank gets the same bits.
#pragma once

#include "dcgn/detail/p2p/starting.hpp"

namespace dcgn::detail {

DCGN_INLINE bool isBlocking(const Endpoint& self, const Sweep& sweep) { return &sweep == self.sweeps; }

DCGN_INLINE const Scratch& scratchOf(const Endpoint& self, const Sweep& sweep) {
  return isBlocking(self, sweep) ? self.scratch : sweep.scratch;
}

/// What a phase has to send or receive; `peer` is noRank if nothing.
struct Message {
  int peer = noRank;
  const void* buffer = nullptr;
  u64 bytes = 0;
  bool receives = false, isPrivate = false, bulk = false;
};

DCGN_INLINE void copyThen(Endpoint& self, void* to, const void* from, u64 bytes) {
  if (bytes != 0)
    self.job = {static_cast<char*>(to), static_cast<const char*>(from), bytes, 0, nil, Job::goOn, 0};
}

/// A plan without a code folds with the call's own functor.
DCGN_INLINE void foldThen(Endpoint& self, const Sweep& sweep, void* left, const void* right, u64 bytes) {
  self.job = {static_cast<char*>(left),
              static_cast<const char*>(right),
              bytes,
              bitCast<u32>(sweep.plan.how),
              nil,
              sweep.plan.how.op == OpCode::none ? Job::foldInCall : Job::foldByCode,
              0};
}

DCGN_INLINE bool isBarrier(const Ballot& ballot) {
  return ballot.call == Call::barrier || ballot.call == Call::ibarrier;
}

/// Messages order no other memory, so a barrier fences between hearing and telling. The release
/// pairs with the acquire in the rank that is told.
DCGN_INLINE void orderIfBarrier(const Endpoint& self, const Sweep& sweep) {
  if (!isBarrier(sweep.own)) return;
  acquire<Scope::system>();
  if (self.domain.domainCount == 1 && onGpu)
    release<Scope::domain>();
  else
    release<Scope::system>();
}

DCGN_INLINE bool ridesBallots(const SweepPlan& plan) {
  return (plan.parts & SweepPlan::checks) && plan.bytes <= ballotPayload && !plan.ordered;
}

/// The same, and with no need of the call's functor.
DCGN_INLINE bool ridesByCode(const SweepPlan& plan) {
  return ridesBallots(plan) &&
         (!(plan.parts & SweepPlan::reduces) || plan.bytes == 0 || plan.how.op != OpCode::none);
}

DCGN_INLINE bool carriesOwn(const Endpoint& self, const SweepPlan& plan) {
  return plan.bytes != 0 && ((plan.parts & SweepPlan::reduces) || plan.source == self.rank);
}

/// MPI's collectives must start in the same order everywhere, which only the world's blocking ones ensure.
DCGN_INLINE bool spreadsByMpi(const Endpoint& self, const Sweep& sweep) {
  return sweep.plan.bytes >= self.domain.bulkBytes && sweep.member == &self.world && isBlocking(self, sweep);
}

/// A broadcast needs no word from the top: its data crosses only edges whose two ends have been compared,
/// so what arrives is right. A rank votes at once, and one broadcast can overlap the next.
DCGN_INLINE bool checksEdgesOnly(const Endpoint& self, const Sweep& sweep) {
  return sweep.plan.parts == (SweepPlan::checks | SweepPlan::spreads) && !ridesBallots(sweep.plan) &&
         !spreadsByMpi(self, sweep);
}

/// Data that comes down from the top, after the ballots have gone up, says as much as a verdict.
DCGN_INLINE bool needsVerdict(const Endpoint& self, const Sweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  if (ridesBallots(plan) || !(plan.parts & SweepPlan::spreads) || plan.ordered) return true;
  // A broadcast by MPI that some process never joins would look like work in progress for ever.
  return spreadsByMpi(self, sweep);
}

DCGN_INLINE void compareBallots(Endpoint& self, const Ballot& own, const Ballot& heard, int child) {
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

DCGN_INLINE Message checkStep(Endpoint& self, Sweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  const Branch& branch = sweep.member->byPlace;
  Ballot& own = sweep.own;
  switch (sweep.phase) {
    case Sweep::begin:
      own.carries = ridesBallots(plan) && carriesOwn(self, plan);
      if (own.carries) copyThen(self, own.payload, plan.in, plan.bytes);
      sweep.child = plan.firstChild;
      sweep.phase = Sweep::hear;
      return {checksEdgesOnly(self, sweep) ? branch.parent : noRank, &own, sizeof(Ballot)};
    case Sweep::hear:
      if (sweep.child < branch.childCount) {
        sweep.phase = Sweep::compare;
        return {branch.children[sweep.child], &sweep.heard, sizeof(Ballot), true};
      }
      if (checksEdgesOnly(self, sweep)) {
        sweep.phase = Sweep::descend;
        return {};
      }
      orderIfBarrier(self, sweep);
      sweep.phase = needsVerdict(self, sweep) ? Sweep::awaitVerdict : Sweep::prepare;
      return {branch.parent, &own, sizeof(Ballot)};
    case Sweep::compare:
      compareBallots(self, own, sweep.heard, branch.children[sweep.child++]);
      sweep.phase = Sweep::hear;
      if (!sweep.heard.carries || self.failed) return {};
      if (own.carries)
        foldThen(self, sweep, own.payload, sweep.heard.payload, plan.bytes);
      else
        own = sweep.heard;
      return {};
    case Sweep::awaitVerdict: sweep.phase = Sweep::tell; return {branch.parent, &own, sizeof(Ballot), true};
    default:
      if (sweep.child == branch.childCount) orderIfBarrier(self, sweep);
      if (sweep.child != plan.firstChild) return {branch.children[--sweep.child], &own, sizeof(Ballot)};
      if (own.carries && plan.out != nullptr) copyThen(self, plan.out, own.payload, plan.bytes);
      sweep.phase = ridesBallots(plan) ? Sweep::end : Sweep::prepare;
      return {};
  }
}

/// The scratch holds the running total, then the piece to fold into it. A leaf sends from its input.
DCGN_INLINE Message reduceStep(Endpoint& self, Sweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  const Branch& branch = plan.ordered ? sweep.member->byRank : sweep.member->byPlace;
  const bool leaf = branch.childCount == 0 && branch.parent != noRank;
  const u64 piece = lesser<u64>(plan.pieceBytes, plan.bytes),
            bytes = lesser(piece, plan.bytes - sweep.offset);
  char* const total = scratchOf(self, sweep).data;
  switch (sweep.phase) {
    case Sweep::prepare:
      sweep.offset = 0;
      sweep.phase = (plan.parts & SweepPlan::reduces) ? Sweep::load : Sweep::descend;
      if (sweep.phase == Sweep::load && !leaf) sweep.scratchWanted = 2 * piece;
      return {};
    case Sweep::load:
      if (!leaf) copyThen(self, total, plan.in + sweep.offset, bytes);
      sweep.child = 0;
      sweep.phase = Sweep::gather;
      return {};
    case Sweep::fold:
      foldThen(self, sweep, total, total + piece, bytes);
      sweep.phase = Sweep::gather;
      return {};
    default:
      if (sweep.child < branch.childCount) {
        sweep.phase = Sweep::fold;
        return {branch.children[sweep.child++], total + piece, bytes, true};
      }
      const u64 offset = sweep.offset;
      sweep.offset += bytes;
      sweep.phase = sweep.offset < plan.bytes ? Sweep::load : Sweep::descend;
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
DCGN_INLINE Message spreadStep(Endpoint& self, Sweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  const Branch& branch = sweep.member->byPlace;
  const bool byMpi = spreadsByMpi(self, sweep);
  switch (sweep.phase) {
    case Sweep::descend:
      sweep.phase = (plan.parts & SweepPlan::spreads) ? Sweep::spread : Sweep::end;
      if (sweep.phase == Sweep::end) return {};
      sweep.child = branch.childCount + 1;
      sweep.from = towards(self, *sweep.member, plan.source);
      if (byMpi && sweep.from != noRank && !self.domain.inProcess(sweep.from))
        return {plan.source, plan.out, plan.bytes, true, plan.outPrivate, true};
      return {sweep.from, plan.out, plan.bytes, true, plan.outPrivate};
    case Sweep::stage:
      copyThen(self, scratchOf(self, sweep).data, plan.out, plan.bytes);
      sweep.phase = Sweep::unstage;
      return {};
    case Sweep::unstage:
      copyThen(self, plan.out, scratchOf(self, sweep).data, plan.bytes);
      sweep.phase = Sweep::end;
      return {};
    default:
      if (sweep.child != 0) {
        const bool upwards = --sweep.child == branch.childCount;
        if (byMpi && upwards && self.rank == self.domain.processFirst && self.domain.inProcess(plan.source))
          return {plan.source, plan.out, plan.bytes, false, plan.outPrivate, true};
        const int next = upwards ? branch.parent : branch.children[sweep.child];
        if (next == sweep.from || (byMpi && !self.domain.inProcess(next))) return {};
        return {next, plan.out, plan.bytes, false, plan.outPrivate};
      }
      // The source's other threads get the leader's value as well.
      sweep.phase = sweep.from == noRank && plan.outReplicated ? Sweep::stage : Sweep::end;
      if (sweep.phase == Sweep::stage) sweep.scratchWanted = plan.bytes;
      return {};
  }
}

/// Takes one step, and leaves in `sweep.transfer` a record to start, if any.
DCGN_OUTLINE void stepSweep(Endpoint& self, Sweep& sweep) {
  const Message next = sweep.phase < Sweep::prepare   ? checkStep(self, sweep)
                       : sweep.phase < Sweep::descend ? reduceStep(self, sweep)
                                                      : spreadStep(self, sweep);
  sweep.transfer = nil;
  if (next.peer == noRank) return;
  sweep.transfer = self.domain.recordsEach - static_cast<u32>(&sweep - self.sweeps);
  if (isBlocking(self, sweep)) {
    sweep.transfer = next.receives ? blockingReceive : blockingSend;
    self.goal.peer = next.peer;
    self.goal.watched = next.receives ? nullptr : &self.records[blockingSend].state;
  }
  // A send never writes its buffer.
  const Operation operation{next.bulk ? bulkContext : sweep.member->context | collectiveContext,
                            const_cast<char*>(static_cast<const char*>(next.buffer)),
                            next.bytes,
                            next.peer,
                            sweep.tag,
                            0,
                            next.isPrivate};
  fill(self.records[sweep.transfer], operation, sweep.own.call, next.receives);
}

/// The first sweep that can take a step, or null.
DCGN_OUTLINE Sweep* readySweep(Endpoint& self) {
  Sweep* sweep = self.sweeps;
  DCGN_NO_UNROLL
  for (u32 left = self.activeSweeps; left != 0; ++sweep) {
    if (sweep->phase == Sweep::idle) continue;
    --left;
    if (sweep->transfer != nil ? isDone(self.records[sweep->transfer])
                               : sweep->scratchWanted <= scratchOf(self, *sweep).bytes)
      return sweep;
  }
  return nullptr;
}

/// The comm thread frees a communicator's table when its last user in the domain has left.
DCGN_INLINE void leave(Endpoint& self, Member& member) {
  if (--member.users != 0) return;
  release<Scope::system>();  // the memory goes to others; pairs with the acquire in obeyHost
  tellHost(self, Kind::leave, self.rank, nil, toWord(&member));
}

DCGN_INLINE void endSweep(Endpoint& self, Sweep& sweep) {
  sweep.phase = Sweep::idle;
  --self.activeSweeps;
  if (isBlocking(self, sweep)) return;
  setState(self.records[sweep.request], done);
  leave(self, *sweep.member);
}

/// Returns the record that the step has filled, or nil.
DCGN_INLINE u32 advanceSweep(Endpoint& self, Sweep& sweep) {
  if (sweep.phase == Sweep::end) {
    endSweep(self, sweep);
    return nil;
  }
  stepSweep(self, sweep);
  if (sweep.scratchWanted > scratchOf(self, sweep).bytes)
    askScratch(self, static_cast<u32>(&sweep - self.sweeps), sweep.scratchWanted);
  return sweep.transfer;
}

/// A sweep without a check belongs to the collective before it, and keeps its tag.
DCGN_INLINE void beginSweep(Endpoint& self, Sweep& sweep, Member& member, const SweepPlan& plan) {
  const bool checks = plan.parts & SweepPlan::checks;
  if (checks) sweep.tag = static_cast<int>(member.sequence++ & maxTag);
  sweep.plan = plan;
  sweep.member = &member;
  sweep.transfer = nil;
  sweep.scratchWanted = 0;
  sweep.phase = checks ? Sweep::begin : Sweep::prepare;
  ++self.activeSweeps;
}

/// For a nonblocking collective. Null, and the job ends, at a limit.
DCGN_INLINE Sweep* takeSweep(Endpoint& self) {
  const u32 request = takeRecord(self);
  if (request == nil) return nullptr;
  u32 index = 1;
  while (index <= self.domain.mostSweeps && self.sweeps[index].phase != Sweep::idle) ++index;
  if (index > self.domain.mostSweeps) {
    fail(self, self.goal.call, Failure::tooManyCollectives, self.domain.mostSweeps);
    return nullptr;
  }
  Sweep& sweep = self.sweeps[index];
  sweep.request = request;
  fill(self.records[request], {0, nullptr, 0, noRank, anyTag, 0, false}, self.goal.call, false);
  setState(self.records[request], moving);
  return &sweep;
}

}  // namespace dcgn::detail

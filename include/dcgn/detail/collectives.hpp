// Barrier, broadcast and allReduce, as phases that the leader's loop advances. Contributions climb
// the tree and are folded in rank order; the root's result then spreads down it, so every rank gets
// the same bits.
#pragma once

#include "dcgn/detail/starting.hpp"
#include "dcgn/detail/tree.hpp"

namespace dcgn::detail {

/// allReduce works in pieces of about this size, which bounds its scratch memory.
inline constexpr u64 reducePieceBytes = 1 << 20;

DCGN_INLINE void transfer(Endpoint& self, Goal::Start side, int peer, const char* buffer, u64 bytes,
                          bool isPrivate) {
  const Collective& state = self.collective;
  const int tag = side == Goal::send ? state.tag : anyTag;
  // A send never writes its buffer.
  (side == Goal::send ? self.outgoing : self.incoming) = {
      state.context, const_cast<char*>(buffer), bytes, peer, tag, isPrivate};
  self.goal.starts = side;
  self.goal.peer = peer;
}

DCGN_INLINE void copyThen(Endpoint& self, char* to, const char* from, u64 bytes) {
  if (bytes != 0) self.job = {to, from, bytes, 0, nil, Job::goOn, 0};
}

/// Messages order no other memory, so a barrier fences between hearing and telling. The release
/// pairs with the acquire in the rank that is told.
DCGN_INLINE void orderIfBarrier(const Endpoint& self) {
  if (self.goal.call != Call::barrier) return;
  acquire<Scope::system>();
  if (self.domain.domainCount == 1 && onGpu)
    release<Scope::domain>();
  else
    release<Scope::system>();
}

DCGN_INLINE bool isLeaf(const Collective& state) { return state.childCount == 0 && state.parent != noRank; }

DCGN_INLINE void beginCollective(Endpoint& self) {
  Collective& state = self.collective;
  const Call call = self.goal.call;
  if (!checkRank(self, state.root) || !checkBuffer(self, state.in, state.bytes) ||
      !checkBuffer(self, state.out, state.bytes))
    return;
  // The tag sums up the arguments on which all ranks must agree.
  const u64 summary = state.bytes << 24 ^ static_cast<u64>(state.root) << 5 ^ static_cast<u64>(call);
  state.tag = static_cast<int>(summary * 0x9e3779b97f4a7c15 >> 33);
  const Tree tree(self, state.root);
  state.parent = tree.parent(self);
  state.childCount = tree.childCount(self);
  state.offset = 0;
  state.phase = call == Call::broadcast ? Collective::descend : Collective::load;
  state.pieceBytes = lesser(state.pieceBytes, state.bytes);
  if (call == Call::allReduce && !isLeaf(state)) needScratch(self, 2 * state.pieceBytes);
}

/// The phases on the way up. The scratch holds the running total, then the piece to fold into it.
DCGN_INLINE void reduceStep(Endpoint& self) {
  Collective& state = self.collective;
  const u64 bytes = lesser(state.pieceBytes, state.bytes - state.offset);
  if (state.phase == Collective::load) {
    if (!isLeaf(state)) copyThen(self, self.scratch, state.in + state.offset, bytes);
    state.child = 0;
    state.phase = Collective::gather;
  } else if (state.phase == Collective::fold) {
    self.result.what = Step::fold;
    self.result.bytes = bytes;
    state.phase = Collective::gather;
  } else if (state.child < state.childCount) {
    const int child = Tree(self, state.root).child(self, state.child++);
    transfer(self, Goal::receive, child, self.scratch + state.pieceBytes, bytes, false);
    if (bytes != 0) state.phase = Collective::fold;
  } else {
    orderIfBarrier(self);
    if (state.parent == noRank)
      copyThen(self, state.out + state.offset, self.scratch, bytes);
    else if (isLeaf(state))
      transfer(self, Goal::send, state.parent, state.in + state.offset, bytes, state.inPrivate);
    else
      transfer(self, Goal::send, state.parent, self.scratch, bytes, false);
    state.offset += bytes;
    state.phase = state.offset < state.bytes ? Collective::load : Collective::descend;
  }
}

/// The phases on the way down.
DCGN_INLINE void spreadStep(Endpoint& self) {
  Collective& state = self.collective;
  if (state.phase == Collective::descend) {
    if (state.parent != noRank)
      transfer(self, Goal::receive, state.parent, state.out, state.bytes, state.outPrivate);
    state.child = state.childCount;
    state.phase = Collective::spread;
  } else if (state.phase == Collective::stage) {
    copyThen(self, self.scratch, state.out, state.bytes);
    state.phase = Collective::unstage;
  } else if (state.phase == Collective::unstage) {
    copyThen(self, state.out, self.scratch, state.bytes);
    state.phase = Collective::end;
  } else {
    if (state.child == state.childCount) orderIfBarrier(self);
    if (state.child != 0) {
      const int child = Tree(self, state.root).child(self, --state.child);
      return transfer(self, Goal::send, child, state.out, state.bytes, state.outPrivate);
    }
    // The root's other threads get the leader's value as well.
    const bool replicate = self.goal.call == Call::broadcast && state.parent == noRank && state.outReplicated;
    if (replicate) needScratch(self, state.bytes);
    state.phase = replicate ? Collective::stage : Collective::end;
  }
}

/// Takes the next step once the last has completed. True when the rank's threads are to hear of it.
DCGN_OUTLINE bool continueCollective(Endpoint& self) {
  const Collective::Phase phase = self.collective.phase;
  self.goal.value = 0;
  self.goal.watched = nullptr;
  if (phase == Collective::begin)
    beginCollective(self);
  else if (phase < Collective::descend)
    reduceStep(self);
  else if (phase != Collective::end)
    spreadStep(self);
  return phase == Collective::end || phase == Collective::fold;
}

}  // namespace dcgn::detail

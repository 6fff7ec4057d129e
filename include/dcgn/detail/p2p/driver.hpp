// How all of a rank's threads run the leader's loop: they meet, the leader decides, and they copy or reduce
// what it tells them to.
#pragma once

#include "dcgn/detail/group/groups.hpp"
#include "dcgn/detail/p2p/progress.hpp"

namespace dcgn::detail {

DCGN_INLINE void setGoal(Endpoint& self, Call call, Goal::Until until, bool blocks, u32 starts = 0,
                         u32 value = 0, int peer = noRank, int tag = anyTag) {
  self.goal = {until, static_cast<u8>(starts), call, blocks, value, peer, tag, 0, nullptr, 0, Error::none};
}

template <class Group>
struct Driver {
  static DCGN_INLINE bool leads(const Endpoint& self) { return Group::threadRank(self) == 0; }

  /// The leader's warp, or the leader alone. Other threads have an index past the size.
  static DCGN_INLINE Tile lanesOf(const Endpoint& self) {
    return {static_cast<u32>(Group::threadRank(self)), Group::hasWarp(self) ? 32U : 1U};
  }

  /// The same for Group::front, whose warp may be short of lanes.
  static DCGN_INLINE Tile frontOf(const Endpoint& self) {
    // Where a grid's blocks are smaller than a warp, its first 32 threads are in several.
    const bool alone = Group::front == Front::leader || (Group::spansBlocks && !Group::hasWarp(self));
    return {static_cast<u32>(Group::threadRank(self)), alone ? 1U : 32U};
  }

  /// For callers that have no registers to spare for another nested call.
  static DCGN_INLINE void copyInline(Endpoint& self, char* to, const char* from, u64 bytes) {
    Group::copy(self, to, from, bytes);
    Group::sync(self);
  }

  DCGN_OUTLINE void copy(Endpoint& self, char* to, const char* from, u64 bytes) {
    copyInline(self, to, from, bytes);
  }

  static DCGN_INLINE void pack(Endpoint& self, char* buffer, const char* from, u32 bytes, u32 epoch,
                               u32 extent) {
    const Tile tile = Group::tileOf(self, buffer, from);
    if (tile.size != 0) tilePack(tile, buffer, from, bytes, epoch, packetsIn(extent));
    Group::sync(self);
  }

  static DCGN_INLINE void unpack(Endpoint& self, char* to, const char* buffer, u32 bytes, u32 epoch) {
    const Tile tile = Group::tileOf(self, to, buffer);
    if (tile.size != 0 && !tileUnpack(tile, to, buffer, bytes, epoch, [&] { return isAborted(self); }))
      store<Scope::domain>(&self.abandoned, 1U);
    Group::sync(self);
    if (DCGN_RARELY(self.abandoned != 0)) stopThread();
  }

  DCGN_OUTLINE void markedJob(Endpoint& self) {
    const Job& job = self.job;
    const auto bytes = static_cast<u32>(job.bytes);
    if (job.then != Job::postBounced) return unpack(self, job.to, job.from, bytes, job.epoch());
    const bool clears = job.epoch() == 0 && self.largestMarked > bytes;  // see Bounce::isWorn
    pack(self, job.to, job.from, bytes, job.epoch(), clears ? self.largestMarked : bytes);
  }

  DCGN_OUTLINE void reduceJob(Endpoint& self) {
    const Job& job = self.job;
    reduceBuiltIn(bitCast<BuiltIn>(static_cast<u32>(job.token)), job.to, job.from,
                  static_cast<u32>(job.bytes), static_cast<u32>(Group::threadRank(self)),
                  static_cast<u32>(Group::threadCount(self)));
    Group::sync(self);
  }

  /// Runs the goal that the leader has set, unless it has set the result. The threads stop here
  /// once the leader has noticed that the job is ending.
  static DCGN_INLINE Step drive(Endpoint& self, bool hasResult = false) {
    if (leads(self) && !hasResult) advance(self);
    Group::sync(self);
    DCGN_NO_UNROLL
    while (self.result.what == Step::job) {
      const Job& job = self.job;
      if (job.then == Job::reduceByCode)
        reduceJob(self);
      else if (job.flags & marked)
        markedJob(self);
      else
        copy(self, job.to, job.from, job.bytes);
      if (leads(self)) advance(self);
      Group::sync(self);
    }
    if (self.result.what == Step::aborted) stopThread();
    return self.result;  // it stays put until the rank's threads next sync
  }

  /// The leader alone runs `begin`, which sets the goal.
  template <class Begin>
  static DCGN_INLINE Step run(Endpoint& self, Begin begin) {
    Group::sync(self);
    if (leads(self)) begin();
    return drive(self);
  }
};

}  // namespace dcgn::detail

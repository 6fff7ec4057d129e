// The posted receives of the window, as the leader's warp holds them: one in each lane, so that a vote
// matches an envelope.
#pragma once

#include "dcgn/detail/group/warp.hpp"
#include "dcgn/detail/p2p/matching.hpp"

namespace dcgn::detail {

template <class Warp>
class Window {
  template <class T>
  using Each = typename Warp::template Each<T>;

 public:
  DCGN_INLINE Window(const Endpoint& self, const Warp& warp) : posted_(self.window) {
    warp.each(posted_, [&](u32 lane) { keys_[lane] = keyOf(self.records[lane]); });
  }

  /// False only if no receive takes the envelope.
  DCGN_INLINE bool mayTake(const Endpoint& self, const Warp& warp, const Key& envelope) {
    if (DCGN_USUALLY(posted_ == 0)) return false;
    return Warp::isWide ? anyOf(!fits(warp), takers(warp, envelope) != 0) : find(self, warp, envelope) != 0;
  }

  /// The oldest receive that takes the envelope, as a set; or 0.
  DCGN_INLINE u32 find(const Endpoint& self, const Warp& warp, const Key& envelope) {
    if (DCGN_RARELY(!fits(warp))) return 1U << oldestAmong(self, posted_, envelope) & ~1U;
    u32 found = takers(warp, envelope);
    DCGN_NO_UNROLL
    while (DCGN_RARELY(found & (found - 1))) {
      const u64 order = self.records[lowestBit(found)].order;
      const u32 older = warp.vote(found, [&](u32 lane) { return self.records[lane].order < order; });
      found = older != 0 ? older : found & (0 - found);
    }
    return found;
  }

  /// Gives each of those lanes in turn the posted receive that takes its cell, which is then no longer
  /// posted. Returns the lanes that got one.
  DCGN_INLINE u32 matchEach(Endpoint& self, const Warp& warp, const Cell* cells, u32 lanes,
                            Each<u32>& receives) {
    DCGN_NO_UNROLL
    for (; lanes != 0; lanes &= lanes - 1) {
      const u32 next = lowestBit(lanes);
      const Key key = keyOf(cells[next]);
      if (DCGN_RARELY(cells[next].kind != Kind::message)) continue;
      const u32 holder = find(self, warp, key);
      posted_ ^= holder;
      u32 index = highestBit(holder | 1);
      if (DCGN_RARELY(holder == 0) && self.queuedCount != 0)
        index = byLeader(warp, [&] { return claimQueued(self, key); });
      warp.each(~0U, [&](u32 lane) { receives[lane] = lane == next ? index : receives[lane]; });
    }
    warp.each(1, [&](u32) { self.window = posted_; });
    return warp.vote(~0U, [&](u32 lane) { return receives[lane] != nil; });
  }

 private:
  /// A lone thread, or a warp that is short of lanes, cannot hold them all.
  DCGN_INLINE bool fits(const Warp& warp) const { return Warp::isWide && u64{posted_} >> warp.size() == 0; }

  DCGN_INLINE u32 takers(const Warp& warp, const Key& envelope) {
    return posted_ & warp.vote(~0U, [&](u32 lane) { return matches(envelope, keys_[lane]); });
  }

  u32 posted_;
  Each<Key> keys_{};
};

}  // namespace dcgn::detail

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
    return Warp::isWide ? anyOf(!fits(warp), takers(warp, envelope) != 0)
                        : oldestInWindow(self, envelope) != nil;
  }

  /// False only if no receive takes any envelope that this one takes.
  DCGN_INLINE bool mayCompete(const Warp& warp, const Key& receive) {
    return posted_ != 0 &&
           (!fits(warp) || warp.vote(posted_, [&](u32 lane) { return overlap(receive, keys_[lane]); }) != 0);
  }

  /// Gives each of those lanes in turn the posted receive that takes its cell, which is then no longer
  /// posted. Returns the lanes that got one.
  DCGN_INLINE u32 matchEach(Endpoint& self, const Warp& warp, const Cell* cells, u32 lanes,
                            Each<u32>& receives) {
    const auto give = [&](u32 taker, u32 index) {
      warp.each(~0U, [&](u32 lane) { receives[lane] = lane == taker ? index : receives[lane]; });
    };
    const auto served = [&] { return warp.vote(~0U, [&](u32 lane) { return receives[lane] != nil; }); };
    const bool votes = fits(warp);
    DCGN_NO_UNROLL
    for (u32 left = votes ? lanes : 0; left != 0; left &= left - 1) {
      const Cell& cell = cells[lowestBit(left)];
      const u32 holder =
          oldest(self, warp, takers(warp, keyOf(cell)) & (cell.kind == Kind::message ? ~0U : 0));
      posted_ ^= holder;
      give(lowestBit(left), highestBit(holder | 1));
    }
    warp.each(votes ? 1 : 0, [&](u32) { self.window = posted_; });
    if (DCGN_USUALLY(allOf(votes, self.queuedCount == 0))) return served();
    DCGN_NO_UNROLL
    for (u32 left = lanes & ~served(); left != 0; left &= left - 1)
      give(lowestBit(left), byLeader(warp, [&] { return claimPosted(self, cells[lowestBit(left)]); }));
    return served();
  }

 private:
  static DCGN_INLINE u32 oldest(const Endpoint& self, const Warp& warp, u32 lanes) {
    DCGN_NO_UNROLL
    while (DCGN_RARELY(lanes & (lanes - 1))) {
      const u64 order = self.records[lowestBit(lanes)].order;
      const u32 older = warp.vote(lanes, [&](u32 lane) { return self.records[lane].order < order; });
      lanes = older != 0 ? older : lanes & (0 - lanes);
    }
    return lanes;
  }

  /// A lone thread, or a warp that is short of lanes, cannot hold them all.
  DCGN_INLINE bool fits(const Warp& warp) const { return Warp::isWide && u64{posted_} >> warp.size() == 0; }

  DCGN_INLINE u32 takers(const Warp& warp, const Key& envelope) {
    return posted_ & warp.vote(~0U, [&](u32 lane) { return matches(envelope, keys_[lane]); });
  }

  u32 posted_;
  Each<Key> keys_{};
};

}  // namespace dcgn::detail

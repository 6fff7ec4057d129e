// The posted receives of the window, as the leader's warp holds them: one in each lane, so that a vote
// matches an envelope.
#pragma once

#include "dcgn/detail/group/warp.hpp"
#include "dcgn/detail/p2p/matching.hpp"

namespace dcgn::detail {

inline constexpr u32 blockingLane = 1U << nil;

template <class Warp>
class Window {
 public:
  DCGN_INLINE Window(const Endpoint& self, const Warp& warp) : posted_(self.window) {
    if constexpr (Warp::isWide)
      warp.each(posted_, [&](u32 lane) { keys_[lane] = keyOf(self.records[lane]); });
  }

  /// A warp that is short of lanes may not hold them all. A lone thread looks them up instead.
  static DCGN_INLINE bool fits(const Endpoint& self, const Warp& warp) {
    return !Warp::isWide || u64{self.window} >> warp.size() == 0;
  }

  /// Lane 0 has no record, so it can hold the blocking receive. That is only for `find`.
  DCGN_INLINE void addBlocking(const Warp& warp, const Key& receive) {
    posted_ |= blockingLane;
    warp.each(blockingLane, [&](u32 lane) { keys_[lane] = receive; });
  }

  DCGN_INLINE u32 posted() const { return posted_; }

  /// Some of the receives that take the envelope, and the oldest among them.
  DCGN_INLINE u32 find(const Endpoint& self, const Warp& warp, const Key& envelope) {
    const u32 held = posted_ & warp.vote(~0U, [&](u32 lane) { return matches(envelope, keys_[lane]); });
    const u32 others = Warp::isWide ? 0 : posted_ & ~blockingLane;
    return DCGN_USUALLY(others == 0) ? held : held | ((1U << oldestAmong(self, others, envelope)) & others);
  }

  /// Takes out the oldest receive that takes the envelope, and returns its lane as a set; or 0.
  DCGN_INLINE u32 take(const Endpoint& self, const Warp& warp, const Key& envelope) {
    u32 found = find(self, warp, envelope);
    DCGN_NO_UNROLL
    while (DCGN_RARELY(found & (found - 1))) {
      const u64 order = self.records[lowestBit(found)].order;
      const u32 older = warp.vote(found, [&](u32 lane) { return self.records[lane].order < order; });
      found = older != 0 ? older : found & (0 - found);
    }
    posted_ ^= found;
    return found;
  }

 private:
  u32 posted_;
  typename Warp::template Each<Key> keys_{};
};

}  // namespace dcgn::detail

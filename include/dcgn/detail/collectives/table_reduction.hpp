// Reduces a table's values. For the leader's warp.
//
// Ranks reduce for themselves, all in one order: up to five columns at an even spacing in turn, and then
// those totals pairwise. A whole warp has a lane for each total, and takes several words at once if it has
// lanes to spare. Any other has its first lane work out the totals in turn, and stack them in the scratch
// until they pair up.
#pragma once

#include "dcgn/detail/collectives/elements.hpp"
#include "dcgn/detail/collectives/one_shot.hpp"

namespace dcgn::detail {

/// Of the spacing for that many columns.
DCGN_INLINE u32 spacingShift(u32 columns) { return highestBit((columns - 1) / tableDepth * 2 + 1); }

template <class Group, class Code>
class TableReduction {
  using Warp = typename Group::Warp;

 public:
  DCGN_INLINE TableReduction(const Warp& warp, const TableSlot& slot, const SmallValue& value, Code code)
      : warp_(warp),
        slot_(slot),
        code_(code),
        bytes_(value.bytes),
        columns_(value.prefix != 0 ? value.prefix : slot.count),
        shift_(spacingShift(columns_)),
        totals_(wordsIn(bytes_) / wordsEach() << shift_),
        lanes_(warp.size() == 32 ? 32 : 1) {}

  /// The first loads, which may wait together with the counter. Returns whether they, and `also()`, have
  /// succeeded.
  template <class Also>
  DCGN_INLINE bool tryLoad(Also also) {
    return warp_.vote(~0U, [&](u32 lane) {
      const bool isThere = also();
      rows_[lane].load(rowOf(lesser(lane, lanes_ - 1), 0));
      return !allOf(rows_[lane].areOf(slot_), isThere);
    }) == 0;
  }

  /// In its place, once the ranks have come.
  DCGN_INLINE void load(const Endpoint& self) {
    warp_.each(active(), [&](u32 lane) { rows_[lane].load(rowOf(lane, 0)); });
    complete(self, 0);
  }

  /// After either. `result` has room for whole words.
  DCGN_INLINE void run(Endpoint& self, u64* result) {
    const u32 spacing = 1U << shift_;
    DCGN_NO_UNROLL
    for (u32 first = 0;; complete(self, first)) {
      const bool isLast = first + lanes_ >= totals_;
      typename Warp::template Each<Words> totals{};
      warp_.each(active(), [&](u32 lane) {
        Loaded<tableDepth>&low = rows_[lane], high{};
        if (wordsEach() == 2) {
          high.load(rowOf(first + lane, 1));
          high.complete(self, slot_, rowOf(first + lane, 1));
        }
        totals[lane] = {{low.word(0), high.word(0)}};
        DCGN_UNROLL
        for (u32 i = 1; i < tableDepth; ++i)
          if (hasColumn(first + lane, i)) totals[lane] = combine(totals[lane], {{low.word(i), high.word(i)}});
        if (!isLast) low.load(rowOf(first + lanes_ + lane, 0));  // while the lanes pair up
      });
      warp_.sync();
      if (DCGN_USUALLY(lanes_ == 32)) {
        DCGN_NO_UNROLL
        for (u32 distance = 1; distance < spacing; distance *= 2) {
          auto left = warp_.before(totals, distance);
          warp_.each(~0U, [&](u32 lane) { totals[lane] = combine(left[lane], totals[lane]); });
        }
      } else {
        warp_.each(1, [&](u32 lane) {
          Words* stack = reinterpret_cast<Words*>(self.scratch.data);
          DCGN_NO_UNROLL
          for (u32 before = first & (spacing - 1); before % 2 != 0; before /= 2)
            totals[lane] = combine(*stack++, totals[lane]);
          *stack = totals[lane];
        });
      }
      warp_.each(~0U, [&](u32 lane) {
        const u32 total = first + lane;
        if (!allOf(lane < lanes_, total < totals_, ((total + 1) & (spacing - 1)) == 0)) return;
        const Words settled = code_.settle(totals[lane]);
        result[wordOf(total)] = settled.words[0];
        if (wordsEach() == 2) result[wordOf(total) + 1] = settled.words[1];
      });
      if (isLast) break;
      first += lanes_;
    }
  }

 private:
  DCGN_INLINE Words combine(const Words& left, const Words& right) const {
    return code_.combineWords(left, right, bytes_);
  }
  DCGN_INLINE u32 active() const { return lanes_ == 32 ? ~0U : 1; }
  DCGN_INLINE u32 wordsEach() const { return code_.how().stride > sizeof(u64) ? 2 : 1; }
  DCGN_INLINE u32 wordOf(u32 total) const { return (total >> shift_) * wordsEach(); }
  DCGN_INLINE u32 columnOf(u32 total) const { return total & ((1U << shift_) - 1); }
  DCGN_INLINE bool hasColumn(u32 total, u32 i) const { return columnOf(total) + (i << shift_) < columns_; }

  /// Lanes past the last total repeat that one, and those past the last column their first.
  DCGN_INLINE auto rowOf(u32 total, u32 half) const {
    const Packet* const first = packetAt(slot_, columnOf(total), wordOf(lesser(total, totals_ - 1)) + half);
    return
        [this, first, total](u32 i) { return first + (hasColumn(total, i) ? i * columnStep << shift_ : 0); };
  }

  DCGN_INLINE void complete(const Endpoint& self, u32 first) {
    warp_.each(active(), [&](u32 lane) { rows_[lane].complete(self, slot_, rowOf(first + lane, 0)); });
  }

  Warp warp_;
  TableSlot slot_;
  Code code_;
  u32 bytes_;
  u32 columns_;
  u32 shift_;   ///< of the spacing
  u32 totals_;  ///< for all words
  u32 lanes_;
  typename Warp::template Each<Loaded<tableDepth>> rows_{};  ///< the first word of each element
};

/// Into Endpoint::own, once the table's ranks have come.
template <class Group, class Code>
DCGN_INLINE void reduceTable(Endpoint& self, const TableSlot& slot, const SmallValue& value, Code code) {
  TableReduction<Group, Code> reduction(Group::warpOf(self), slot, value, code);
  reduction.load(self);
  reduction.run(self, self.own.value);
  Group::warpOf(self).sync();
}

}  // namespace dcgn::detail

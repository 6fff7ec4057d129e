// The copies that a rank's threads make at once: within the segment, or between a message and the buffers of
// the segment's ranks.
#pragma once

#include "dcgn/detail/collectives/pull.hpp"

namespace dcgn::detail {

/// A part that goes to another segment, or comes from one.
struct ListedPart : Part {
  u32 at;  ///< where it starts among the packed parts; of a long one, its pair's number in the batch
};

struct PartList {
  PartWay way;
  Call call;
  u32 count;
  const Member* member;
  const Posted* posted;
  u64 usual, longest;
  u64 leastHelped;  ///< longer copies are left to messages

  // Within the segment, for the Pull.
  Range others = {};
  bool rotates = false;

  // For a message.
  const ListedPart* listed = nullptr;
  u64 origin = 0;  ///< the address from which their `at` counts
};

/// A nonblocking collective never rotates, since that code would be in every kernel.
template <class Group, bool mayRotate>
struct ListedCopies {
  using Copies = PartCopies<Group>;

  DCGN_OUTLINE PartCopy at(Endpoint& self, const PartList& list, u32 index) {
    if (list.way < PartWay::pack)
      return Pull<Group, true, mayRotate>(*list.member, list.posted, list.others, list.way, list.rotates)
          .at(self, index);
    const ListedPart& part = list.listed[index];
    char* const packed = toAddress(list.origin + part.at);
    const bool packs = list.way == PartWay::pack;
    return {packs ? packed : part.data, packs ? part.data : packed, part.bytes, nullptr};
  }

  /// For all of the rank's threads. A sync must follow. Returns false if the job is ending.
  static DCGN_INLINE bool run(Endpoint& self, const PartList& list) {
    DCGN_NO_UNROLL
    for (u32 turn = begin(self, list); turn != noTurn;) turn = make(self, list, turn);
    return !Copies::failsOnMismatch(self, *list.member, list.call);
  }

 private:
  static constexpr u32 noTurn = ~0U;

  static DCGN_INLINE typename Copies::Tiling tilingOf(const Endpoint& self, const PartList& list) {
    return {self, list.count, list.usual};
  }

  /// The tiles share out the turns below `count`, for the copies that suit them. If there are longer ones,
  /// all threads then take as many turns again.
  static DCGN_INLINE u32 turnFrom(u32 turn, bool isForAll, const PartList& list, u64 mostOfTile) {
    if (isForAll) return turn < 2 * list.count ? turn : noTurn;
    return turn < list.count ? turn : list.longest > mostOfTile ? list.count : noTurn;
  }

  // These are calls, so that the loop above holds few registers while they copy.

  /// Returns the caller's first turn.
  DCGN_OUTLINE u32 begin(Endpoint& self, const PartList& list) {
    const auto tiling = tilingOf(self, list);
    const u32 first = unhoisted(turnFrom(tiling.firstCopy(), false, list, tiling.most()));
    tiling.prefetch([&](u32 index) { return at(self, list, index); });
    return first;
  }

  /// Returns the caller's next turn.
  DCGN_OUTLINE u32 make(Endpoint& self, const PartList& list, u32 turn) {
    const PartCopy copy = at(self, list, turn < list.count ? turn : turn - list.count);
    const bool isForAll = turn >= list.count;
    const auto tiling = tilingOf(self, list);
    const u32 next =
        unhoisted(turnFrom(turn + (isForAll ? 1 : tiling.tiles()), isForAll, list, tiling.most()));
    if (copy.bytes != 0 && (copy.bytes > tiling.most()) == isForAll && !copy.isHelped(list.leastHelped))
      Copies::template make<mayRotate>(self, copy, isForAll ? Work<Group>::everyone(self) : tiling.tile());
    return next;
  }
};

}  // namespace dcgn::detail

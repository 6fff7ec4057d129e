// The copies that a rank's threads make at once: within the segment, or between a batch and the buffers of
// the segment's ranks.
#pragma once

#include "dcgn/detail/collectives/batches.hpp"
#include "dcgn/detail/collectives/pull.hpp"

namespace dcgn::detail {

struct PartList {
  enum Way : u8 { fromSenders, fromHead, pack, unpack };

  Way way;
  Call call;
  u32 count;
  const Member* member;
  const Posted* posted;
  u64 usual, longest;
  u64 leastHelped;  ///< longer copies are left to messages
  Flow flow;        ///< within the segment, only its senders
  bool rotates = false;

  char* batch = nullptr;
  u32 stride = 0;
  u32 firstRow = 0, firstColumn = 0;  ///< of the flow's pairs
};

/// A nonblocking collective never rotates, since that code would be in every kernel.
template <class Group, bool mayRotate>
struct ListedCopies {
  using Copies = PartCopies<Group>;

  DCGN_OUTLINE PartCopy at(Endpoint& self, const PartList& list, u32 index) {
    const Member& member = *list.member;
    const Flow& flow = list.flow;
    if (list.way < PartList::pack)
      return Pull<Group, true, mayRotate>(member, list.posted, flow.senders, list.way == PartList::fromHead,
                                          list.rotates)
          .at(self, index);
    const bool packs = list.way == PartList::pack;
    const u32 rows = (list.firstColumn + index) / flow.rowLength();
    const auto row = static_cast<int>(list.firstRow + rows),
               column = static_cast<int>(list.firstColumn + index - rows * flow.rowLength());
    const int sender = flow.senderAt(row, column), receiver = flow.receiverAt(row, column);
    const Posted& near = list.posted[(packs ? sender : receiver) - member.firstPlace];
    const Part part = partOf(packs ? near.in : near.out, member.rankAt(packs ? receiver : sender));
    char* const packed = list.batch + index * list.stride;
    u64* const length = reinterpret_cast<u64*>(packed + list.stride) - 1;
    if (packs) {
      store<Scope::domain>(length, part.bytes);
      return {packed, part.data, part.bytes, nullptr};
    }
    return *length == part.bytes ? PartCopy{part.data, packed, part.bytes, nullptr}
                                 : Copies::noteMismatch(self, {receiver, sender, part.bytes, *length});
  }

  /// For all of the rank's threads. A sync must follow. Returns false if the job is ending.
  static DCGN_INLINE bool run(Endpoint& self, const PartList& list) {
    DCGN_NO_UNROLL
    for (u32 index = begin(self, list); index < list.count;) index = make(self, list, index, false);
    if (Copies::failsOnMismatch(self, *list.member, list.call)) return false;
    DCGN_NO_UNROLL
    for (u32 index = list.longest > tilingOf(self, list).most() ? 0 : list.count;
         DCGN_RARELY(index < list.count);)
      index = make(self, list, index, true);
    return true;
  }

 private:
  static DCGN_INLINE typename Copies::Tiling tilingOf(const Endpoint& self, const PartList& list) {
    return {self, list.count, list.usual};
  }

  // These are calls, so that the loops above hold few registers while they copy.

  /// Returns the caller's first copy.
  DCGN_OUTLINE u32 begin(Endpoint& self, const PartList& list) {
    const auto tiling = tilingOf(self, list);
    tiling.prefetch([&](u32 index) { return at(self, list, index); });
    return tiling.firstCopy();
  }

  /// Makes the copy if it suits a tile, or else if it `isForAll` threads. Returns the next.
  DCGN_OUTLINE u32 make(Endpoint& self, const PartList& list, u32 index, bool isForAll) {
    const PartCopy copy = at(self, list, index);
    const auto tiling = tilingOf(self, list);
    const u32 next = unhoisted(index + (isForAll ? 1 : tiling.tiles()));
    if (copy.bytes != 0 && (copy.bytes > tiling.most()) == isForAll && !copy.isHelped(list.leastHelped))
      Copies::template make<mayRotate>(self, copy, isForAll ? Work<Group>::everyone(self) : tiling.tile());
    return next;
  }
};

}  // namespace dcgn::detail

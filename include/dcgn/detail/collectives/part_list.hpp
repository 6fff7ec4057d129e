// The copies that a rank's threads make at once: within the segment, between a batch's messages and the
// buffers of the segment's ranks, or out of the scratch.
#pragma once

#include "dcgn/detail/collectives/batch_messages.hpp"
#include "dcgn/detail/collectives/exchange_plan.hpp"

namespace dcgn::detail {

struct PartList {
  PartWay way;
  Call call;
  u32 count;
  const Member* member;
  const Posted* posted;
  u64 usual, longest;
  u64 leastHelped = impossibleBytes;  ///< longer copies are left to messages

  // Within the segment, for the Pull.
  Range others = {};
  bool rotates = false;

  const ListedCopy* listed = nullptr;
  char* output = nullptr;  ///< to unstage
};

/// Of the copies that a CopyList has, none of which is longer than `longest`.
template <class Extent>
DCGN_INLINE PartList listedParts(Call call, const Member& member, const ListedCopy* copies,
                                 const Extent& extent, u64 longest) {
  PartList list{PartWay::listed, call, extent.count, &member, nullptr, extent.usual(), longest};
  list.listed = copies;
  return list;
}

/// Of the copies within the segment, whose ranks have posted their buffers in that row.
DCGN_INLINE PartList pulledParts(const Endpoint& self, const Member& member, const Posted* row,
                                 const Exchange& x, bool isFromHead) {
  const Range others = isFromHead ? x.pattern.senders : x.nearOthers(member);
  return {isFromHead ? PartWay::fromHead : x.nearWay(),
          x.header.call,
          static_cast<u32>(others.size()),
          &member,
          row,
          x.usual,
          x.longest,
          leastHelpedBytes(self),
          others,
          x.isAllToAll()};
}

/// A nonblocking collective never rotates, since that code would be in every kernel.
template <class Group, bool mayRotate>
struct ListedCopies {
  using Copies = PartCopies<Group>;

  DCGN_OUTLINE PartCopy at(Endpoint& self, const PartList& list, u32 index) {
    if (list.way < PartWay::listed)
      return Pull<Group, true, mayRotate>(*list.member, list.posted, list.others, list.way, list.rotates)
          .at(self, index);
    if (list.way == PartWay::listed) {
      const ListedCopy& copy = inGlobalMemory(list.listed)[index];
      return {copy.to, copy.from, copy.bytes, nullptr};
    }
    const Parts& staged = list.posted[list.member->index()].out;
    const Part part = partOf(staged, static_cast<int>(index));
    char* own = list.output;
    Group::tileOf(self, own, staged.data);
    return {own + (part.data - staged.data), part.data, part.bytes, nullptr};
  }

  /// For all of the rank's threads. A sync must follow. Returns false if the job is ending.
  ///
  /// Tiles share out the copies that suit them, and mark the longer ones, which all threads then make
  /// together.
  static DCGN_INLINE bool run(Endpoint& self, const PartList& list) {
    DCGN_NO_UNROLL
    for (u32 index = begin(self, list); index < list.count;) index = make(self, list, index, false);
    DCGN_NO_UNROLL
    for (u32 index = beginMarked(self, list); index < list.count;) index = make(self, list, index, true);
    const bool fails = Copies::failsOnMismatch(self, *list.member, list.call);
    if (Calls<Group>::leads(self)) store<Scope::domain>(&self.markedCopies, 0U);
    return !fails;
  }

 private:
  static DCGN_INLINE typename Copies::Tiling tilingOf(const Endpoint& self, const PartList& list) {
    char* output = list.output;
    return {self, list.count, list.usual,
            list.way == PartWay::unstage ? Group::tileOf(self, output, self.scratch.data)
                                         : Work<Group>::everyone(self)};
  }

  /// From that one on. Every 32nd copy has the same mark.
  static DCGN_INLINE u32 nextMarked(const Endpoint& self, u32 index) {
    const u64 marks = load<Scope::domain>(&self.markedCopies);
    return marks == 0 ? ~0U : index + lowestBit(static_cast<u32>((marks << 32 | marks) >> index % 32));
  }

  // These are calls, so that the loops above hold few registers while they copy. Each returns the caller's
  // next copy.

  DCGN_OUTLINE u32 begin(Endpoint& self, const PartList& list) {
    const auto tiling = tilingOf(self, list);
    const u32 first = unhoisted(tiling.firstCopy());
    tiling.prefetch([&](u32 index) { return at(self, list, index); });
    return first;
  }

  DCGN_OUTLINE u32 beginMarked(Endpoint& self, const PartList& list) {
    if (list.longest <= tilingOf(self, list).most()) return ~0U;
    Group::sync(self);
    return nextMarked(self, 0);
  }

  DCGN_OUTLINE u32 make(Endpoint& self, const PartList& list, u32 index, bool isForAll) {
    const PartCopy copy = at(self, list, index);
    const auto tiling = tilingOf(self, list);
    const u32 next = unhoisted(isForAll ? nextMarked(self, index + 1) : index + tiling.tiles());
    if (copy.bytes == 0 || copy.isHelped(list.leastHelped)) return next;
    if ((copy.bytes > tiling.most()) == isForAll)
      Copies::template make<mayRotate>(self, copy, isForAll ? tiling.all() : tiling.tile());
    else if (!isForAll && tiling.tile().index == 0)
      setBits(&self.markedCopies, 1U << index % 32);
    return next;
  }
};

/// The same as a step of a blocking collective.
template <class Group>
DCGN_OUTLINE void moveParts(Blocking<Group> c, const PartList& list) {
  if (!ListedCopies<Group, true>::run(c.self, list)) Calls<Group>::await(c.self, list.call);
  c.sync();
}

}  // namespace dcgn::detail

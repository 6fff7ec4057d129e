// The copies and reductions that all of a rank's threads share, and what follows them.
#pragma once

#include "dcgn/detail/group/groups.hpp"
#include "dcgn/detail/p2p/receiving.hpp"

namespace dcgn::detail {

DCGN_OUTLINE void reduceByCode(BuiltIn how, char* left, const char* right, u32 bytes, Tile tile) {
  reduceBuiltIn(how, left, right, bytes, tile.index, tile.size);
}

template <class Group>
struct Work {
  static DCGN_INLINE Tile everyone(const Endpoint& self) {
    return {static_cast<u32>(Group::threadRank(self)), static_cast<u32>(Group::threadCount(self))};
  }

  /// The caller's part of a copy from the leader's `from` to every thread's `to`.
  DCGN_OUTLINE void copy(Endpoint& self, char* to, const char* from, u64 bytes) {
    if (const Tile tile = Group::tileOf(self, to, from); tile.size != 0) Group::copy(tile, to, from, bytes);
  }

  /// The caller's part.
  DCGN_OUTLINE void pack(Endpoint& self, char* to, const char* from, u32 bytes, u32 epoch) {
    Tile tile = Group::tileOf(self, to, from);
    // The leader's warp has the envelope to post, so it gets the last packets.
    constexpr u32 first = Group::warpThreads;
    if (tile.size > first) tile.index += tile.index < first ? tile.size - first : 0 - first;
    if (tile.size != 0) tilePack(tile, to, from, bytes, epoch);
  }

  DCGN_OUTLINE void unpack(Endpoint& self, char* to, const char* from, u32 bytes, u32 epoch) {
    const Tile tile = Group::tileOf(self, to, reinterpret_cast<const char*>(&self));
    unpackBy(self, tile, to, from, bytes, epoch);
  }

  /// Does the items of a step that all unpack a small payload. They go to different warps, so that all are in
  /// flight at once.
  DCGN_OUTLINE void unpackApart(Endpoint& self, u32 items) {
    constexpr u32 each = Group::warpThreads;
    const Tile all = everyone(self);
    const u32 shift =
        items == 1 ? 0 : lesser(highestBit(highestBit(items)) + 1, highestBit(all.size / each | 1));
    const Tile tile = shift == 0 ? all
                                 : Tile{(all.index / each >> shift) * each + all.index % each,
                                        (all.size / each >> shift) * each};
    // The warps form 1, 2, 4 or 8 tiles, and each takes every item, every second one, and so on.
    items &= (0x011155ffU >> 8 * shift & 0xff) << (all.index / each & lanesBelow(shift));
    DCGN_NO_UNROLL
    for (; items != 0; items &= items - 1) {
      const WorkItem item = self.work[lowestBit(items)];
      unpackBy(self, tile, item.to, item.from, static_cast<u32>(item.bytes), item.epoch);
    }
  }

  /// Does the step's items one after another. A sync must follow.
  template <bool onlyReceives = false>
  static DCGN_INLINE void run(Endpoint& self, u32 step) {
    DCGN_NO_UNROLL
    for (u32 items = step & workItems; items != 0; items &= items - 1) {
      const WorkItem& item = self.work[lowestBit(items)];
      if (item.how == WorkItem::copy)
        copy(self, item.to, item.from, item.bytes);
      else if (onlyReceives || item.how == WorkItem::unpack)
        unpack(self, item.to, item.from, static_cast<u32>(item.bytes), item.epoch);
      else if (item.how == WorkItem::pack)
        pack(self, item.to, item.from, static_cast<u32>(item.bytes), item.epoch);
      else if (item.how == WorkItem::reduceByCode)
        reduceItem(self);
    }
  }

  /// For the leader's warp, after items that only neighbours are to hear of.
  static DCGN_INLINE void finishTogether(Endpoint& self, u32 step) {
    const auto warp = Group::warpOf(self);
    warp.each(lanesBelow(mostWorkItems), [&](u32 lane) {
      DCGN_NO_UNROLL
      for (u32 i = lane; i < mostWorkItems; i += warp.size())
        if (step >> i & 1) tellNeighbour(self.work[i]);
    });
  }

  /// For the leader, after `run`. Returns whether the envelope in `self.arrived[0]` is to be posted now.
  DCGN_OUTLINE bool finishNext(Endpoint& self) {
    const u32 items = self.pendingWork & workItems;
    const WorkItem& item = self.work[lowestBit(items)];
    const Cell& cell = self.arrived[lowestBit(items)];
    self.pendingWork = items & (items - 1);
    if (item.then == WorkItem::postSend) return true;
    tellNeighbour(item);
    if (item.then == WorkItem::tellSender) tellSender(self, cell);
    if (item.then == WorkItem::tellHost) {
      release<Scope::system>();  // publishes the copy; pairs with the acquire in UplinkReader::take
      tellHost(self, Kind::copied, self.rank, nil, cell.body[3]);
    }
    return false;
  }

 private:
  DCGN_OUTLINE void reduceItem(Endpoint& self) {
    const WorkItem& item = self.work[0];
    const Tile all = everyone(self);
    // Each turn loads the item again, since what the compiler would work out before the loop takes a dozen
    // registers.
    DCGN_NO_UNROLL
    for (u32 element = all.index;; element += all.size) {
      const auto how = bitCast<BuiltIn>(item.epoch);
      const u32 at = element * how.stride;
      if (at >= static_cast<u32>(item.bytes)) return;
      reduceElement(how, item.to + at, item.from + at);
    }
  }

  static DCGN_INLINE void unpackBy(Endpoint& self, Tile tile, char* to, const char* from, u32 bytes,
                                   u32 epoch) {
    // The sender is inside its call until it has stored every packet, so this wait is long only if that has
    // died.
    constexpr u32 mostSpinsWhenEnding = 1 << 20;
    Backoff backoff;
    if (tile.index < tile.size)
      tileUnpack(tile, to, from, bytes, epoch, [&] {
        if (!backoff.pause(self) && backoff.spins() >= mostSpinsWhenEnding) stopKernel();
      });
  }

  static DCGN_INLINE void tellNeighbour(const WorkItem& item) {
    if (item.then == WorkItem::tellNeighbour)
      sendReceipt({item.word, item.bits}, item.how == WorkItem::unpack);
  }
};

}  // namespace dcgn::detail

// The copies that all of a rank's threads share, and what follows them.
#pragma once

#include "dcgn/detail/group/groups.hpp"
#include "dcgn/detail/p2p/receiving.hpp"
#include "dcgn/detail/platform/ll_packets.hpp"

namespace dcgn::detail {

/// Answers those of the work items that came by the downlink.
DCGN_OUTLINE u32 tellHostOf(Endpoint& self, u32 items) {
  DCGN_NO_UNROLL
  for (bool isReleased = false; items != 0; items &= items - 1) {
    const Cell& cell = self.arrived[lowestBit(items)];
    const Receipt& receipt = self.work[lowestBit(items)].receipt;
    if (receipt.word != nullptr || receipt.bits == 0) continue;
    // The copies are over. This pairs with the acquire in UplinkReader::take; but see sendReceipt.
    if (!isReleased && (isReleased = !(cell.flags & (inlined | packed)))) release<Scope::system>();
    cell.kind == Kind::copy ? tellHost(self, Kind::copied, cell.body[3]) : tellSender(self, cell);
  }
  return 0;
}

template <class Group>
struct Work {
  static DCGN_INLINE Tile everyone(const Endpoint& self) {
    return {static_cast<u32>(Group::threadRank(self)), static_cast<u32>(Group::threadCount(self))};
  }

  /// The caller's part of a copy from the leader's `from` to every thread's `to`, unless a `tile` makes it.
  DCGN_OUTLINE void copy(Endpoint& self, char* to, const char* from, u64 bytes, Tile tile = {}) {
    if (tile.size == 0) tile = Group::tileOf(self, to, from);
    if (tile.index < tile.size) Group::copy(tile, to, from, bytes);
  }

  /// The same from packets.
  static DCGN_INLINE void unpack(Endpoint& self, WorkItem item, Tile tile) {
    if (tile.size == 0) tile = Group::tileOf(self, item.to, inGlobalMemory(item.from));
    if (tile.index >= tile.size) return;
    Backoff backoff;
    tileUnpack(tile, item.to, item.from, static_cast<u32>(item.bytes), item.epoch,
               [&] { backoff.pauseForPacket(self); });
  }

  /// An item that is in registers, for a call that has only that one. It ends with a sync. A receipt with no
  /// word has been composed for the uplink.
  static DCGN_INLINE void unpackAlone(Endpoint& self, char* to, const char* packets, u32 bytes, u32 epoch,
                                      Receipt receipt) {
    unpack(self, {to, packets, bytes, epoch}, {});
    Group::sync(self);
    if (Group::threadRank(self) == 0)
      DCGN_USUALLY(receipt.word != nullptr) ? sendReceipt(receipt, true) : postUp(self);
  }

  /// The caller's part of the step's items. Small ones go to different warps, so that all are in flight at
  /// once.
  static DCGN_INLINE void run(Endpoint& self, u32 step) {
    constexpr u32 each = Group::warpThreads;
    u32 items = step & workItems;
    Tile tile{};
    if (const Tile all = everyone(self); allOf(!(step & needsWholeTile), items != 1, all.size >= 2 * each)) {
      // The warps form 2, 4 or 8 tiles, and each takes every second item, every fourth, or one.
      const u32 shift = lesser(highestBit(highestBit(items)) + 1, highestBit(all.size / each));
      tile = {(all.index / each >> shift) * each + all.index % each, (all.size / each >> shift) * each};
      items &= (0x011155ffU >> 8 * shift & 0xff) << (all.index / each & lanesBelow(shift));
    }
    DCGN_NO_UNROLL
    for (; items != 0; items &= items - 1) {
      const WorkItem item = self.work[lowestBit(items)];
      if (DCGN_USUALLY(allOf(!Group::onHost, item.epoch != 0)))
        unpack(self, item, tile);
      else
        copy(self, item.to, item.from, item.bytes, tile);
    }
  }

  /// The same, and then a sync and the receipts.
  static DCGN_INLINE void complete(Endpoint& self, u32 step) {
    run(self, step);
    const auto warp = Group::warpOf(self);
    const u32 items = Group::inWarp(self) ? step & workItems : 0;
    typename Group::Warp::template Each<Receipt> receipts{};
    typename Group::Warp::template Each<u32> epochs{};
    warp.each(items, [&](u32 lane) {
      receipts[lane] = self.work[lane].receipt;
      epochs[lane] = self.work[lane].epoch;
    });
    Group::sync(self);
    warp.each(items, [&](u32 lane) {
      if (receipts[lane].word != nullptr) sendReceipt(receipts[lane], epochs[lane] != 0);
    });
    if (DCGN_RARELY(step & answersHost) && items != 0)
      byLeader(warp, [&] { return tellHostOf(self, step & workItems); });
  }
};

}  // namespace dcgn::detail

// A table is ranks that share memory and check a blocking collective in one step: each posts its header, and
// reads those of all the others. This file is the format, and table_exchange.hpp the steps.
//
// Rounds use two sets of entries in turn. A rank posts for the round after next only when all have come to
// the next, so nobody can still be reading what it overwrites.
#pragma once

#include "dcgn/detail/p2p/schedule.hpp"

namespace dcgn::detail {

/// A header as four words that are each stored atomically: 32 bits of its value above a stamp, which has the
/// lap in its low bits. The first pair says all about a collective of up to 8 bytes.
struct TableEntry {
  u64 words[4];

  DCGN_INLINE u32 stamp(int word) const { return static_cast<u32>(words[word]); }
};

/// A rank that has left a barrier by the counter has not read its entries, and so may yet see those from two
/// laps before. The next barrier's fences rule out older ones.
inline constexpr u32 lapBits = 2, lapMask = (1U << lapBits) - 1;

DCGN_INLINE u32 lapOf(u32 round) { return (round / 2 + 1) & lapMask; }

DCGN_INLINE u64 valueIn(u64 low, u64 high) { return low >> 32 | high >> 32 << 32; }

inline constexpr u32 sequenceShift = 24;

DCGN_INLINE TableEntry entryOf(const Header& header, u32 sequence, u32 round) {
  const u32 stamps[4] = {static_cast<u32>(header.call) << lapBits | static_cast<u32>(header.op) << 8 |
                             u32{header.variant} << 12 |
                             static_cast<u32>(lesser<u64>(header.bytes, 15)) << 20 |
                             sequence << sequenceShift,
                         static_cast<u32>(header.root) << lapBits, static_cast<u32>(header.bytes) << lapBits,
                         static_cast<u32>(header.bytes >> (32 - lapBits)) << lapBits};
  TableEntry entry;
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i)
    entry.words[i] = header.payload[i / 2] >> (i % 2 * 32) << 32 | stamps[i] | lapOf(round);
  return entry;
}
static_assert(static_cast<u32>(Call::duplicate) < 64 && static_cast<u32>(OpCode::MaxLoc) < 16);

DCGN_INLINE Header headerIn(const TableEntry& entry) {
  const u32 first = entry.stamp(0);
  return {entry.stamp(2) >> lapBits | u64{entry.stamp(3) >> lapBits} << (32 - lapBits),
          static_cast<int>(entry.stamp(1) >> lapBits),
          static_cast<Call>(first >> lapBits & 63),
          static_cast<OpCode>(first >> 8 & 15),
          false,
          static_cast<u8>(first >> 12),
          {valueIn(entry.words[0], entry.words[1]), valueIn(entry.words[2], entry.words[3])}};
}

/// Where a pair of an entry's words lies, from the start of the table.
DCGN_INLINE u32 pairAt(const TableSlot& tableSlot, u32 index, u32 round, u32 pair) {
  return 2 * ((2 * pair + round % 2) * tableStride(tableSlot.count) + index);
}

DCGN_INLINE void storeEntry(u64* table, const TableSlot& tableSlot, u32 index, u32 round,
                            const TableEntry& entry) {
  storePair<Scope::system>(table + pairAt(tableSlot, index, round, 0), entry.words[0], entry.words[1]);
  storePair<Scope::system>(table + pairAt(tableSlot, index, round, 1), entry.words[2], entry.words[3]);
}

/// Posting the same entry twice does no harm.
DCGN_INLINE void postEntry(const Endpoint& self, const TableSlot& tableSlot, const TableEntry& entry) {
  DCGN_NO_UNROLL
  for (int peer = tableSlot.amongPeers ? self.domain.peerCount : 0; peer-- != 0;)
    storeEntry(self.domain.peers[peer].table, tableSlot, tableSlot.index, tableSlot.round, entry);
  storeEntry(tableSlot.table, tableSlot, tableSlot.index, tableSlot.round, entry);
}

/// False until all of the entry has arrived.
DCGN_INLINE bool loadEntry(const TableSlot& tableSlot, u32 index, u32 round, TableEntry& entry) {
  loadPair<Scope::system>(tableSlot.table + pairAt(tableSlot, index, round, 0), entry.words[0],
                          entry.words[1]);
  loadPair<Scope::system>(tableSlot.table + pairAt(tableSlot, index, round, 1), entry.words[2],
                          entry.words[3]);
  u32 stale = 0;
  DCGN_UNROLL
  for (int i = 3; i >= 0; --i) stale = withDifference(stale, entry.stamp(i), lapOf(round));
  return (stale & lapMask) == 0;
}

// Slots that all poll all entries slow the L2 cache down. So in a barrier each also adds to a counter, whose
// total shows that all have come. Rounds use two in turn, as they do entries.

DCGN_INLINE u64* counterOf(const TableSlot& tableSlot) {
  return tableSlot.table - counterBytes / sizeof(u64) + tableSlot.round % 2;
}

/// What a slot adds. The sums of 1, x and x * x are `count` times its own only if all have come with the same
/// x, which is as much of the sequence as an entry has.
DCGN_INLINE u64 weightOf(u32 sequence) {
  const u32 x = sequence << sequenceShift >> sequenceShift;
  return u64{1} << 40 | x * x << 16 | x;
}
static_assert(sequenceShift == 24 && mostInTable <= 256);

DCGN_INLINE Header barrierHeader() { return {0, 0, Call::barrier, OpCode::none, false, 0, {}}; }

DCGN_INLINE bool agree(const TableEntry& a, const TableEntry& b) {
  u64 difference = 0;
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) difference |= a.words[i] ^ b.words[i];
  return static_cast<u32>(difference) == 0;
}

}  // namespace dcgn::detail

// A row is ranks that share memory and check a blocking collective in one step: each posts its ballot, and
// reads those of all the others. This file is the format, and table_exchange.hpp the steps.
//
// Rounds use two sets of entries in turn. A rank posts for the round after next only when all have come to
// the next, so nobody can still be reading what it overwrites.
#pragma once

#include "dcgn/detail/p2p/schedule.hpp"

namespace dcgn::detail {

/// A ballot as four words that are each stored atomically: 32 bits of its value above a stamp, which has the
/// lap mark in its low bit. The first pair says all about a collective of up to 8 bytes.
struct RowEntry {
  u64 words[4];

  DCGN_INLINE u32 stamp(int word) const { return static_cast<u32>(words[word]); }
};

DCGN_INLINE u32 lapMark(u32 round) { return (round & 2) ? 0 : 1; }

DCGN_INLINE u64 valueIn(u64 low, u64 high) { return low >> 32 | high >> 32 << 32; }

inline constexpr u32 sequenceShift = 24;

DCGN_INLINE RowEntry entryOf(const Ballot& ballot, u32 sequence, u32 round) {
  const u32 mark = lapMark(round);
  const u32 stamps[4] = {
      static_cast<u32>(ballot.call) << 1 | static_cast<u32>(ballot.op) << 7 | u32{ballot.variant} << 11 |
          static_cast<u32>(lesser<u64>(ballot.bytes, 31)) << 19 | sequence << sequenceShift,
      static_cast<u32>(ballot.root) << 1, static_cast<u32>(ballot.bytes) << 1,
      static_cast<u32>(ballot.bytes >> 31) << 1};
  RowEntry entry;
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) entry.words[i] = ballot.payload[i / 2] >> (i % 2 * 32) << 32 | stamps[i] | mark;
  return entry;
}
static_assert(static_cast<u32>(Call::duplicate) < 64 && static_cast<u32>(OpCode::MaxLoc) < 16);

DCGN_INLINE Ballot ballotIn(const RowEntry& entry) {
  const u32 first = entry.stamp(0);
  return {entry.stamp(2) >> 1 | u64{entry.stamp(3) >> 1} << 31,
          static_cast<int>(entry.stamp(1) >> 1),
          static_cast<Call>(first >> 1 & 63),
          static_cast<OpCode>(first >> 7 & 15),
          false,
          static_cast<u8>(first >> 11),
          {valueIn(entry.words[0], entry.words[1]), valueIn(entry.words[2], entry.words[3])}};
}

/// Where a pair of an entry's words lies, from the start of the row.
DCGN_INLINE u32 pairAt(const RowSeat& seat, u32 index, u32 round, u32 pair) {
  return 2 * ((2 * pair + round % 2) * rowStride(seat.count) + index);
}

DCGN_INLINE void storeEntry(u64* row, const RowSeat& seat, u32 index, u32 round, const RowEntry& entry) {
  storePair<Scope::system>(row + pairAt(seat, index, round, 0), entry.words[0], entry.words[1]);
  storePair<Scope::system>(row + pairAt(seat, index, round, 1), entry.words[2], entry.words[3]);
}

/// Posting the same entry twice does no harm.
DCGN_INLINE void postEntry(const Endpoint& self, const RowSeat& seat, const RowEntry& entry) {
  DCGN_NO_UNROLL
  for (int peer = seat.amongPeers ? self.domain.peerCount : 0; peer-- != 0;)
    storeEntry(self.domain.peers[peer].row, seat, seat.index, seat.round, entry);
  storeEntry(seat.row, seat, seat.index, seat.round, entry);
}

/// False until all of the entry has arrived.
DCGN_INLINE bool loadEntry(const RowSeat& seat, u32 index, u32 round, RowEntry& entry) {
  loadPair<Scope::system>(seat.row + pairAt(seat, index, round, 0), entry.words[0], entry.words[1]);
  loadPair<Scope::system>(seat.row + pairAt(seat, index, round, 1), entry.words[2], entry.words[3]);
  u32 stale = 0;
  DCGN_UNROLL
  for (int i = 3; i >= 0; --i) stale = withDifference(stale, entry.stamp(i), lapMark(round));
  return (stale & 1) == 0;
}

// Slots that all poll all entries slow the L2 cache down. So in a barrier each also adds to a counter, whose
// total shows that all have come. Rounds use two in turn, as they do entries.

DCGN_INLINE u64* counterOf(const RowSeat& seat) {
  return seat.row - counterBytes / sizeof(u64) + seat.round % 2;
}

/// What a slot adds. The sums of 1, x and x * x are `count` times its own only if all have come with the same
/// x, which is as much of the sequence as an entry has.
DCGN_INLINE u64 weightOf(u32 sequence) {
  const u32 x = sequence << sequenceShift >> sequenceShift;
  return u64{1} << 40 | x * x << 16 | x;
}
static_assert(sequenceShift == 24 && mostInRow <= 256);

DCGN_INLINE Ballot barrierBallot() { return {0, 0, Call::barrier, OpCode::none, false, 0, {}}; }

DCGN_INLINE bool agree(const RowEntry& a, const RowEntry& b) {
  u64 difference = 0;
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) difference |= a.words[i] ^ b.words[i];
  return static_cast<u32>(difference) == 0;
}

}  // namespace dcgn::detail

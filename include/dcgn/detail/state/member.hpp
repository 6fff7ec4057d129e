// A rank's entry in a communicator. The comm thread builds one table of these for each communicator
// and domain, with the runs and the lists of children behind them.
#pragma once

#include "dcgn/detail/platform/primitives.hpp"

namespace dcgn::detail {

/// From `first` on, the communicator's ranks are `world`, `world + stride`, and so on.
struct RankRun {
  int first, world, stride;
};

/// A rank's place in a tree of three levels: within a domain, within a process, between processes.
/// These are world ranks.
struct Branch {
  const int* children;  ///< their subtrees follow this rank, and one another, in the tree's order
  int childCount;
  int parent;  ///< noRank at the top
};

/// A warp reads a row in one trip.
inline constexpr u32 rowColumns = 32, mostInRow = 5 * rowColumns;
/// Three levels within a domain, and the row of the GPUs.
inline constexpr u32 mostSeats = 4;

/// Pairs of words from one part of a row's entries to the next: whole cache lines, with room for a verdict.
constexpr DCGN_INLINE u32 rowStride(u32 count) { return (count + 8) / 8 * 8; }
constexpr DCGN_INLINE u32 rowBytes(u32 count) {
  return 4 * rowStride(count) * 2 * static_cast<u32>(sizeof(u64));
}
/// A line for the counters of barriers lies before a row that is a whole communicator within a domain.
inline constexpr u32 counterBytes = 128;
/// An even lap, and short of the wrap, so that every test crosses it.
inline constexpr u32 firstRound = 0U - 8;

/// A rank's place in a row; see table.hpp. The first ranks of a domain's rows form the rows of the next
/// level.
struct alignas(16) RowSeat {
  u64* row;
  u32 round;  ///< the leader writes this and `verdicts`
  u8 index, count;
  bool spans;       ///< the row and those below it are the whole communicator
  bool amongPeers;  ///< each peer has a copy, at Site::row
  const int* ranks;
  u32 spacing;  ///< of the row's world ranks in that list
  u32 verdicts;

  DCGN_INLINE int rankAt(u32 place) const { return ranks[place * spacing]; }
};

/// Where one row is a whole communicator.
enum class SoleRow : u8 { none, withinDomain, amongPeers };

struct alignas(32) Member {
  RowSeat seats[mostSeats];
  u64 totals[2];  ///< what the counters come to with the rank's last barriers; the leader writes them
  u64 context;
  const RankRun* runs;
  int runCount;
  int rank, size;
  int top;         ///< the communicator's rank at the top of `byPlace`
  Branch byPlace;  ///< in the order of the world's ranks, so that data enters each domain once
  Branch byRank;   ///< in the communicator's order, for operations that do not commute
  int lastBelow;   ///< the highest world rank in this rank's subtree of `byPlace`
  bool shuffled;   ///< the two orders differ
  bool spanned;    ///< some row `spans`
  bool headsDomain;
  u8 seatCount;
  u8 nearChildren;  ///< those in `byPlace` that share its domain; they come first

  // Only the rank's leader writes these.
  bool released;
  bool counted;  ///< in the barrier that it is making
  u32 sequence;  ///< of its next collective
  u32 users;     ///< the program, and each nonblocking collective

  DCGN_INLINE SoleRow soleRow() const {
    if (seatCount != 1 || !seats[0].spans) return SoleRow::none;
    return seats[0].amongPeers ? SoleRow::amongPeers : SoleRow::withinDomain;
  }
};

DCGN_OUTLINE int worldRankOf(const Member& member, int rank) {
  int low = 0;
  for (int high = member.runCount; high - low > 1;) {
    const int middle = (low + high) / 2;
    (member.runs[middle].first <= rank ? low : high) = middle;
  }
  const RankRun& run = member.runs[low];
  return run.world + (rank - run.first) * run.stride;
}

}  // namespace dcgn::detail

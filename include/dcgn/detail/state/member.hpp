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

/// A warp reads a table in one trip.
inline constexpr u32 tableColumns = 32, mostInTable = 5 * tableColumns;
/// Three levels within a domain, and the table of the GPUs.
inline constexpr u32 mostLevels = 4;

/// Pairs of words from one part of a table's entries to the next: whole cache lines, with room for a result.
constexpr DCGN_INLINE u32 tableStride(u32 count) { return (count + 8) / 8 * 8; }
constexpr DCGN_INLINE u32 tableBytes(u32 count) {
  return 4 * tableStride(count) * 2 * static_cast<u32>(sizeof(u64));
}
/// A line for the counters of barriers lies before a table that is a whole communicator within a domain.
inline constexpr u32 counterBytes = 128;
/// Its lap is odd, unlike that of zeroed memory. It is short of the wrap, so that every test crosses it.
inline constexpr u32 firstRound = 0U - 8;

/// A rank's place in a table; see table.hpp. The first ranks of a domain's tables form the tables of the next
/// level.
struct alignas(16) TableSlot {
  u64* table;
  u32 round;  ///< the leader writes this and `results`
  u8 index, count;
  bool spans;       ///< the table and those below it are the whole communicator
  bool amongPeers;  ///< each peer has a copy, at PeerMapping::table
  const int* ranks;
  u32 spacing;  ///< of the table's world ranks in that list
  u32 results;

  DCGN_INLINE int rankAt(u32 place) const { return ranks[place * spacing]; }
};

/// Where one table is a whole communicator.
enum class SoleTable : u8 { none, withinDomain, amongPeers };

struct alignas(32) Member {
  TableSlot tables[mostLevels];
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
  bool spanned;    ///< some table `spans`
  bool headsDomain;
  u8 tableCount;
  u8 nearChildren;  ///< those in `byPlace` that share its domain; they come first

  // Only the rank's leader writes these.
  bool released;
  bool counted;  ///< in the barrier that it is making
  u32 sequence;  ///< of its next collective
  u32 users;     ///< the program, and each nonblocking collective

  DCGN_INLINE SoleTable soleTable() const {
    if (tableCount != 1 || !tables[0].spans) return SoleTable::none;
    return tables[0].amongPeers ? SoleTable::amongPeers : SoleTable::withinDomain;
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

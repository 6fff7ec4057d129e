// A rank's entry in a communicator. The comm thread builds one table of these for each communicator
// and domain, with all that they point to behind them.
//
// A rank's place is its position among the communicator's ranks in the world's order. The ranks of one domain
// have consecutive places, and are a segment. The first of them is its head.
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

  /// The children, and then the parent.
  DCGN_INLINE int neighbour(int which) const { return which == childCount ? parent : children[which]; }
};

/// A warp reads a word of value from each rank of a table in one trip.
inline constexpr u32 tableDepth = 5, mostInTable = 32 * tableDepth;
/// Three levels within a domain, and the table of the GPUs.
inline constexpr u32 mostLevels = 4;
/// A value of up to this size travels with its collective's header.
inline constexpr u32 oneShotBytes = 64, oneShotWords = oneShotBytes / sizeof(u64);

/// The start of a table. Two rounds of packets follow it, and then two of stamps; see table.hpp.
struct alignas(128) TableStart {
  u64 counters[2];
  Packet complaint[3];
};

/// One for each rank, and one for the result.
constexpr DCGN_INLINE u32 tableColumns(u32 count) { return (count + 2) / 2 * 2; }

constexpr DCGN_INLINE u32 tableBytes(u32 count) {
  constexpr u32 line = sizeof(TableStart), column = 2 * (oneShotWords * sizeof(Packet) + sizeof(u32));
  return line + (tableColumns(count) * column + line - 1) / line * line;
}

/// From PeerMapping::table on, a GPU has the peers' table for blocking collectives, the one for nonblocking
/// ones, and then its slots' outboxes; see outbox.hpp.
inline constexpr u32 peersTableBytes = tableBytes(mostInTable), outboxesOffset = 2 * peersTableBytes;
/// Each slot has that many outboxes. The slots share those bytes for each.
inline constexpr u32 outboxesEach = 3, outboxBytesOfGpu = 16 << 20;

/// A rank's position in a table. The first ranks of a domain's tables form the tables of the next level.
struct alignas(16) TableSlot {
  /// With the tables below it, as bits of a set. One that spans all ranks and not the segment has a copy in
  /// each of the peers.
  enum Span : u32 { segment = 1, all = 2 };

  TableStart* table;
  u64 round;         ///< the leader writes this
  u32 index, count;  ///< the count is 0 above the rank's highest table
  u32 spans;
  u32 reach;  ///< the number of places that it and those below it cover

  DCGN_INLINE bool isAmongPeers() const { return spans == all; }
};

struct Segment {
  int firstPlace;
  int head;  ///< a world rank
};

/// How a communicator's ranks lie in domains, processes and nodes, for its meshes. A rank's position is its
/// index in an order that keeps each of those together. That is the communicator's own, unless `isReordered`.
struct Nesting {
  static constexpr int levels = 3;

  /// For domains, processes and nodes: the largest number that divides the count of ranks in each of them.
  int ranksIn[levels];
  int isReordered;

  /// The rank at each position, and then the position of each rank, follow this record. Null if they are
  /// equal.
  DCGN_INLINE const int* order() const {
    return isReordered != 0 ? reinterpret_cast<const int*>(this + 1) : nullptr;
  }
};

/// A buffer, and how it is divided among the communicator's ranks.
struct Parts {
  static constexpr u64 varying = ~u64{0};

  char* data;
  u64 bytes;  ///< of each part, or of an element if they vary
  u64 step;   ///< from one part to the next; 0 if one part serves all ranks; or `varying`
  const std::size_t *counts, *offsets;
};

/// What a rank shows its segment during a collective.
struct alignas(16) Posted {
  Parts in, out;
  char* batches = nullptr;  ///< a head's room for the messages to and from other segments
};

struct alignas(32) Member {
  TableSlot tables[mostLevels];
  u64 context;
  u32 sequence;  ///< of its next collective; only the leader writes this and what follows, up to `released`
  u32 users;     ///< the program, and each nonblocking collective
  u32 lastSchedule;  ///< the newest of the latter, if any is in progress
  bool released;
  u8 nearChildren;  ///< those in `byPlace` that share its domain; they come first
  bool meetsPeers;  ///< it is a head, and its table at `peersLevel` has all of the heads
  u8 peersLevel;
  int rank, size, place;
  int mostOnPeer;  ///< the ranks of its largest segment, if it has several and they are peers; else 0

  int firstPlace, segmentSize;  ///< of its own segment
  int segment, segmentCount;
  const Segment* segments;  ///< and one more, which starts at `size`
  Posted* posted;    ///< one for each rank of its segment, and then as many for nonblocking collectives
  const int* order;  ///< the rank at each place, then the place of each rank; null if they are equal

  const int* tableRanks[mostLevels];  ///< of the world
  const RankRun* runs;
  int runCount;
  int lastBelow;   ///< the highest world rank in this rank's subtree of `byPlace`
  Branch byPlace;  ///< in the order of the places, so that data enters each domain once
  Branch byRank;   ///< in the communicator's order, for operations that do not commute
  const Nesting* nesting;
  /// Like `tables`, for nonblocking collectives. A rank may come to one before or after a blocking one.
  TableSlot scheduleTables[mostLevels];

  DCGN_INLINE int rankAt(int at) const { return order != nullptr ? order[at] : at; }
  DCGN_INLINE int placeOf(int ofRank) const { return order != nullptr ? order[size + ofRank] : ofRank; }
  /// Whether all ranks are in its first table, in the order of their places.
  DCGN_INLINE bool isOneTable() const {
    return allOf((tables[0].spans & TableSlot::all) != 0, tables[0].count == static_cast<u32>(size));
  }
  /// Within its segment.
  DCGN_INLINE int index() const { return place - firstPlace; }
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

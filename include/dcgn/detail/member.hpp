// A rank's entry in a communicator. The comm thread builds one table of these for each communicator
// and domain, with the runs and the lists of children behind them.
#pragma once

#include "dcgn/detail/platform.hpp"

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

struct alignas(32) Member {
  u64 context;
  const RankRun* runs;
  int runCount;
  int rank, size;
  int top;         ///< the communicator's rank at the top of `byPlace`
  Branch byPlace;  ///< in the order of the world's ranks, so that data enters each domain once
  Branch byRank;   ///< in the communicator's order, for operations that do not commute
  int lastBelow;   ///< the highest world rank in this rank's subtree of `byPlace`
  bool shuffled;   ///< the two orders differ

  // Only the rank's leader writes these.
  bool released;
  u32 sequence;  ///< of its next collective
  u32 users;     ///< the program, and each nonblocking collective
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

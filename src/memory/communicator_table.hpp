#pragma once

#include <vector>

#include "base/rank_map.hpp"
#include "dcgn/detail/state/member.hpp"

namespace dcgn::detail {

/// The ranks of a communicator as strided runs, from their world ranks in its order.
std::vector<RankRun> runsOf(const std::vector<int>& worldRanks);

/// A communicator's ranks and collective trees, from which each domain's part is built.
class CommunicatorTable {
 public:
  CommunicatorTable(u64 context, std::vector<int> worldRanks, const RankMap& ranks);

  /// A Member for each of the communicator's ranks in one domain, in the world's order, and what they point
  /// to.
  class DomainTable {
   public:
    const std::vector<int>& worldRanks() const { return worldRanks_; }
    std::size_t bytes() const { return tablesAt() + tableBytes_; }
    /// Writes the table for use at `address`.
    void write(char* to, const char* address) const;

   private:
    friend class CommunicatorTable;

    void assignTableSlots(bool whole);
    std::size_t tablesAt() const;

    std::vector<int> worldRanks_;
    std::vector<Member> members_;  ///< the pointers in their table slots are offsets
    std::vector<RankRun> runs_;
    std::vector<int> children_;  ///< of each member in turn: by place, then by rank
    std::size_t tableBytes_ = 0;
  };

  DomainTable tableFor(int firstRank, int rankCount) const;

 private:
  /// Over a sequence of world ranks. Indices are places in that sequence.
  struct Tree {
    Tree(std::vector<int> sequence, const RankMap& ranks);
    /// Appends the children's world ranks.
    Branch branchAt(int index, std::vector<int>& children) const;

    std::vector<int> world, parent, last;  ///< `last` ends each subtree
  };

  u64 context_;
  std::vector<int> rankAt_;  ///< the communicator's rank at each place of byPlace_
  Tree byRank_, byPlace_;
};

}  // namespace dcgn::detail

#pragma once

#include <vector>

#include "base/rank_map.hpp"
#include "dcgn/detail/state/member.hpp"
#include "dcgn/types.hpp"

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
    std::size_t bytes() const { return image_.size(); }
    /// Writes the table for use at `address`.
    void write(char* to, const char* address) const;

   private:
    friend class CommunicatorTable;

    void assignTableSlots(bool whole);
    /// Appends the values to what follows the members, and returns their offset as a pointer.
    template <class T>
    T* append(const std::vector<T>& values);
    /// The same for zeros, which start a cache line.
    template <class T>
    T* appendZeros(std::size_t bytes);

    std::vector<int> worldRanks_;
    std::vector<Member> members_;  ///< their pointers are offsets
    std::vector<char> image_;      ///< room for those, and what they point to
  };

  DomainTable tableFor(int firstRank, int rankCount, int mostOnPeer = 0) const;
  /// As in a Member.
  const std::vector<Segment>& segments() const { return segments_; }

 private:
  /// Over a sequence of world ranks. Indices are places in that sequence.
  struct Tree {
    Tree(std::vector<int> sequence, const RankMap& ranks);
    /// As world ranks.
    std::vector<int> childrenOf(int index) const;
    int parentOf(int index) const { return parent[index] < 0 ? noRank : world[parent[index]]; }

    std::vector<int> world, parent, last;  ///< `last` ends each subtree
  };

  void findNesting(const RankMap& ranks);

  u64 context_;
  std::vector<int> rankAt_;  ///< the communicator's rank at each place of byPlace_
  Tree byRank_, byPlace_;
  std::vector<Segment> segments_;
  Nesting nesting_{};
  std::vector<int> meshOrder_;  ///< the rank at each position of a mesh; empty if they are equal
};

}  // namespace dcgn::detail

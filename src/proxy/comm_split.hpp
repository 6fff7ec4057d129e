#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "memory/communicator_table.hpp"
#include "transport/router.hpp"

namespace dcgn::detail {

/// The comm thread's part in making and releasing communicators.
///
/// All ranks of the parent write to one process, which sorts them and tells each process of the new
/// communicators that it has ranks in. That one builds a table for each of its domains.
class CommSplit {
 public:
  /// Marks the token of a Kind::copy that fills a table.
  static constexpr u64 tableToken = u64{1} << 63;

  CommSplit(Router& router, BlockPool& staging, const Communicator& world)
      : router_(router), staging_(staging), process_(world.rank()), processCount_(world.size()) {}

  /// A Kind::split from a rank of this process.
  void ask(Cell cell);
  /// A Kind::split at the process that sorts.
  void collect(const Cell& cell);
  /// A Kind::roster: one run of the ranks of a new communicator.
  void handle(const Cell& cell, int process);
  /// A slot has copied its domain's table to the GPU.
  void filled(u64 token);
  /// A Kind::leave.
  void leave(DomainChannel& channel, const Cell& cell);

 private:
  struct Entry {
    int color, key, parentRank, worldRank;
  };
  struct Table {
    std::vector<int> unnotified;  ///< world ranks, until they are told
    std::size_t users;
    char* stage;
  };

  void announce(u64 context, const std::vector<int>& worldRanks);
  void install(DomainChannel& channel, const CommunicatorTable::DomainTable& table);
  void notifyMembers(const char* address, Table& table);

  Router& router_;
  BlockPool& staging_;
  int process_, processCount_;
  u64 sorted_ = 0;
  /// By the parent's context, its tree root (siblings share a context) and the collective's tag.
  std::map<std::tuple<u64, int, int>, std::vector<Entry>> collected_;
  std::unordered_map<int, std::vector<int>> arriving_;  ///< by the process that is sending it
  std::map<char*, Table, std::greater<>> tables_;
  std::unordered_map<int, int> memberships_;  ///< by world rank
};

}  // namespace dcgn::detail

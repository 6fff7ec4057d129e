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
class Splits {
 public:
  /// Marks the token of a Kind::copy that fills a table.
  static constexpr u64 tableToken = u64{1} << 63;

  Splits(Switchboard& switchboard, BlockPool& staging, const Communicator& world)
      : switchboard_(switchboard), staging_(staging), process_(world.rank()), processCount_(world.size()) {}

  /// A Kind::split from a rank of this process.
  void ask(Cell cell);
  /// A Kind::split at the process that sorts.
  void enrol(const Cell& cell);
  /// A Kind::roster.
  void hear(const Cell& cell, int process);
  /// A slot has copied its domain's table to the GPU.
  void filled(u64 token);
  /// A Kind::leave.
  void leave(Port& port, const Cell& cell);

 private:
  struct TraceEvent {
    int color, key, parentRank, worldRank;
  };
  struct Table {
    std::vector<int> newcomers;  ///< world ranks, until they are told
    std::size_t users;
    char* stage;
  };

  void announce(u64 context, const std::vector<int>& worldRanks);
  void install(Port& port, const Roster::Table& table);
  void welcome(const char* address, Table& table);

  Switchboard& switchboard_;
  BlockPool& staging_;
  int process_, processCount_;
  u64 sorted_ = 0;
  /// By the parent's context, its top (siblings share a context) and the collective's tag.
  std::map<std::tuple<u64, int, int>, std::vector<TraceEvent>> enrolled_;
  std::unordered_map<int, std::vector<int>> arriving_;  ///< by the process that is sending it
  std::map<char*, Table, std::greater<>> tables_;
  std::unordered_map<int, int> memberships_;  ///< by world rank
};

}  // namespace dcgn::detail

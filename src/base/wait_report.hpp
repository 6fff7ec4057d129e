// What the library says about ranks that wait.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/rank_map.hpp"
#include "dcgn/detail/state/failure.hpp"

namespace dcgn::detail {

struct Wait {
  int rank;
  Call call;
  int peer, tag;
  int unexpectedSource,
      unexpectedTag;  ///< a message that the rank has not received; the source is noRank if none
};

/// The states of the ranks of some processes: waiting in a call, running outside the library, or not started.
/// Each list is in rank order, and a rank in none of them has no launch.
struct RankStates {
  std::vector<Wait> waits;
  std::vector<int> outside, unstarted;
  /// The first of each slot that is outside the library, where nothing matches messages for it.
  std::vector<Wait> postedReceives;
  std::map<int, std::string> hosts;  ///< by process
  bool hostMayBlock = false;         ///< slots wait while a thread of their process is outside the library
};

std::string thisHost();

// Each result is whole, indented lines. Consecutive ranks in the same state are merged into ranges.
std::string describeStall(const RankStates& where, const RankMap& ranks);
std::string describeDeadlock(const RankStates& where, const RankMap& ranks);

/// Such as "ranks 1 to 5, 8". They are in order.
std::string nameRanks(const std::vector<int>& ranks);
std::string nameCpus(const std::vector<int>& cpus);
std::string nameProcesses(const std::vector<int>& processes);

}  // namespace dcgn::detail

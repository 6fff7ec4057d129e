#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dcgn/config.hpp"

namespace dcgn::detail {

inline constexpr int mostRanks = 1 << 30;

/// The ranks that one process contributes to the job, and their settings.
struct Layout {
  int cpuRanks = 0, gpus = 0, slotsPerGpu = 0;
  int cpuRequests = 0, slotRequests = 0;
  int node = 0;  ///< the first process on its node
  Route route = Route::automatic;
};

/// Which process and domain owns each rank.
class RankMap {
 public:
  /// Throws if the job has no ranks or more than mostRanks.
  explicit RankMap(std::vector<Layout> processes);

  int size() const { return processStarts_.back(); }
  int firstRank(int process) const { return processStarts_[process]; }
  int processOf(int rank) const;
  int domainOf(int rank) const;
  int nodeOf(int process) const { return processes_[process].node; }
  bool hasRanks(int process) const { return firstRank(process) != firstRank(process + 1); }
  bool isSlot(int rank) const;
  bool hasCpuRanks() const;
  bool hasSlots() const;
  /// The number of earlier processes that have ranks, which is this one's index among the non-empty
  /// processes.
  int nonEmptyBefore(int process) const;
  /// Whether large broadcasts use MPI_Ibcast. They do if at least three processes have ranks, and the job
  /// spans nodes or asks for the relay route.
  bool broadcastsByMpi() const;
  int largestDomain() const { return largestDomain_; }
  /// Each domain's first rank, then the job's size.
  const std::vector<int>& domainStarts() const { return domainStarts_; }
  /// The most messages that the job's ranks can have sent and not had matched.
  std::uint64_t mostUnmatched() const { return mostUnmatched_; }
  /// The same for the slots of that slot's node, but for those of its own GPU.
  std::uint64_t mostUnmatchedFromOtherGpus(int slot) const;
  /// Such as "rank 5 (process 1, GPU 0, slot 3)".
  std::string describe(int rank) const { return describe(rank, rank); }
  /// The same for a range within one domain.
  std::string describe(int rank, int last) const;

 private:
  std::vector<Layout> processes_;
  std::vector<int> processStarts_, domainStarts_;
  std::uint64_t mostUnmatched_ = 0;
  int largestDomain_ = 0;
};

/// What one process asks for: Config::gpus and Config::gpuIds.
struct GpuRequest {
  int count = autoGpus;
  std::vector<int> ids;
};

/// The devices of `requests[me]`, among the processes of a node that see the same `visible` devices.
/// Named devices go first, then counts take the least used, and the rest are dealt to `auto`. Throws if
/// this process asks for devices that are not there.
std::vector<int> dealGpus(const std::vector<GpuRequest>& requests, int me, int visible);

}  // namespace dcgn::detail

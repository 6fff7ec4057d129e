#pragma once

#include <optional>

#include "dcgn/detail/state.hpp"
#include "dcgn/slots.hpp"
#include "methods.hpp"
#include "rank_map.hpp"
#include "window.hpp"

namespace dcgn::detail {

struct DomainPlan {
  int firstRank = 0, rankCount = 0;
  int requests = 0, maxUnmatched = 0;
  bool crowded = false, errorsReturned = false;
  GpuDevice* gpu = nullptr;  ///< null for CPU ranks
  Methods methods;
  std::optional<int> pinnedFor;  ///< a GPU of the process, if it has one
};

/// Allocates and lays out the protocol's state for one domain.
class DomainMemory {
 public:
  DomainMemory(const DomainPlan& plan, const RankMap& ranks);

  int firstRank() const { return plan_.firstRank; }
  int rankCount() const { return plan_.rankCount; }
  bool onGpu() const { return plan_.gpu != nullptr; }
  const Methods& methods() const { return plan_.methods; }
  bool spread() const { return onGpu() && methods().downlink == Transfer::hpin; }
  Slots slots() const { return {endpoints_, plan_.rankCount, plan_.firstRank, worldSize_}; }

  const Window& uplink() const { return uplink_; }
  u64& uplinkHead() const { return *uplinkHead_; }
  /// A Downlink for each rank.
  const Window& downlinks() const { return downlinks_; }
  /// For MappedBlocks, if the methods use them.
  const Window& mappedSlab() const { return mappedSlab_; }
  const Report& report(int slot) const { return reports_[slot]; }

  /// More memory of the kind that the ranks' own state is in.
  Allocation allocate(std::size_t bytes) const;

 private:
  enum class Contents { any, zeroed };

  template <class T>
  T* own(std::size_t count, Contents contents);
  template <class T>
  T* ownCopy(const std::vector<T>& values);
  template <class T>
  T* shared(std::size_t count);
  void upload(void* to, const void* from, std::size_t bytes) const;
  Window window(Transfer method, std::size_t bytes) const;
  Domain layOut(const RankMap& ranks);

  DomainPlan plan_;
  int worldSize_;
  std::vector<Allocation> allocations_;
  Endpoint* endpoints_ = nullptr;
  Window uplink_, downlinks_, mappedSlab_;
  u64* uplinkHead_ = nullptr;
  Report* reports_ = nullptr;
};

}  // namespace dcgn::detail

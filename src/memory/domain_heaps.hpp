#pragma once

#include "memory/heap.hpp"

namespace dcgn::detail {

/// The memory that the comm thread hands to a domain's ranks. To pin a slab, or to make or map one for peers,
/// waits while the program is in cudaFree or in a copy to pageable memory. So the first slabs are made and
/// mapped at start-up.
class DomainHeaps {
 public:
  /// Where there may be peers, it also has room for the messages that collectives lend them.
  static constexpr std::size_t firstOwnBytes(bool mayHavePeers) { return (mayHavePeers ? 96 : 32) << 20; }

  struct Plan {
    GpuDevice* gpu;  ///< null for CPU ranks
    std::optional<int> pinnedFor;
    char* firstOwn;  ///< in DomainMemory::siteMemory, or null if there can be no peers
    bool exports;    ///< peers can map the ranks' own memory
    bool relays;     ///< the job has other domains
    bool usesBar;
  };

  explicit DomainHeaps(const Plan& plan);

  /// Of the ranks' own kind.
  Heap& own() { return own_; }
  /// The same for memory that peers need not map, which so grows without waiting.
  Heap::Block takeScratch(std::size_t bytes);
  /// Host memory that all ranks of the process can address.
  Heap& host() { return host_; }
  /// Device memory that the CPU writes through BAR1, or else a block of the `other` heap. Either one's free
  /// room comes before a new slab.
  Heap::Block takeMappedOr(Heap& other, std::size_t bytes);
  /// Memory that the CPU writes and the ranks read.
  Heap::Block takeWritable(std::size_t bytes) { return takeMappedOr(host_, bytes); }

 private:
  bool usesBar_, exports_;
  Heap own_, unshared_, host_, mapped_;
};

}  // namespace dcgn::detail

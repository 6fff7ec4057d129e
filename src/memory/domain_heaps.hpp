#pragma once

#include "memory/heap.hpp"

namespace dcgn::detail {

/// The three kinds of memory that a domain's exchanges and windows have. For CPU ranks they are one.
class DomainHeaps {
 public:
  /// `gpu` is null for CPU ranks. If it `exports`, a peer in another process can map its own memory.
  DomainHeaps(GpuDevice* gpu, std::optional<int> pinnedFor, bool exports, bool usesBar);

  /// Of the ranks' own kind.
  Heap::Block takeOwn(std::size_t bytes) { return (onGpu_ ? device_ : host_).take(bytes); }
  /// Host memory that all ranks of the process can address.
  Heap::Block takeHost(std::size_t bytes) { return host_.take(bytes); }
  /// Device memory that the CPU writes through BAR1. Empty if the methods do not use that, or it is full.
  Heap::Block tryTakeMapped(std::size_t bytes);
  /// The same, or else host memory.
  Heap::Block takeWritable(std::size_t bytes);

 private:
  bool onGpu_, usesBar_;
  Heap device_, host_, mapped_;
};

}  // namespace dcgn::detail

#pragma once

#include "dcgn/detail/state/shared_memory.hpp"
#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// The memory behind a domain's own pool of queue entries, which follows their use. The system sees to that
/// on the host. On a GPU a rank that runs out waits, and the comm thread doubles it.
class EntryMemory {
 public:
  /// `gpu` is null for CPU ranks.
  EntryMemory(GpuDevice* gpu, u32 count, PoolGrowth& growth);

  QueueEntry* entries() const { return reinterpret_cast<QueueEntry*>(memory_.start.get()); }
  PoolGrowth& growth() const { return growth_; }
  /// The entries that have memory.
  u32 ready() const { return ready_; }
  bool isAwaited() const { return load<Scope::system>(&growth_.wanted) >= ready_; }
  /// Throws std::runtime_error if the device has no room.
  void grow();

 private:
  void setReady(std::size_t entries);

  std::size_t mostBytes_, bytes_ = 0;
  GrowingMemory memory_;
  PoolGrowth& growth_;
  u32 ready_ = 0;
};

}  // namespace dcgn::detail

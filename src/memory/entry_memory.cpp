#include "memory/entry_memory.hpp"

#include <algorithm>

#include "device/host_memory.hpp"
#include "memory/heap.hpp"

namespace dcgn::detail {

EntryMemory::EntryMemory(GpuDevice* gpu, u32 count, PoolGrowth& growth)
    : mostBytes_(roundUp(count * sizeof(QueueEntry), devicePageBytes)),
      memory_(gpu != nullptr ? gpu->reserve(mostBytes_) : GrowingMemory{allocateHost(mostBytes_), nullptr}),
      growth_(growth) {
  gpu != nullptr ? grow() : setReady(count);
}

void EntryMemory::grow() {
  const std::size_t bytes = std::clamp(2 * bytes_, devicePageBytes, mostBytes_);
  memory_.grow(bytes);
  bytes_ = bytes;
  setReady(bytes / sizeof(QueueEntry));
}

void EntryMemory::setReady(std::size_t entries) {
  store<Scope::system>(&growth_.ready, ready_ = static_cast<u32>(entries));
}

}  // namespace dcgn::detail

#include "memory/domain_heaps.hpp"

#include "device/host_memory.hpp"

namespace dcgn::detail {

DomainHeaps::DomainHeaps(GpuDevice* gpu, std::optional<int> pinnedFor, bool exports, bool usesBar)
    : onGpu_(gpu != nullptr),
      usesBar_(usesBar),
      device_([gpu, exports](std::size_t bytes) {
        Heap::Slab slab{exports ? gpu->allocateExportable(bytes) : gpu->allocate(bytes)};
        // A peer in this process needs no handle, and any other says that it cannot map the slab.
        if (exports) gpu->exportMemory(slab.device.get(), slab.handle);
        return slab;
      }),
      host_([pinnedFor](std::size_t bytes) {
        const Allocation memory = allocateHost(bytes, pinnedFor);
        return Heap::Slab{memory, memory.get()};
      }),
      mapped_([gpu](std::size_t bytes) {
        const MappedBuffer buffer(*gpu, Transfer::dmap, bytes, MappedBuffer::Contents::any);
        return Heap::Slab{Allocation(Allocation(), buffer.device()), buffer.writable(), buffer};
      }) {}

Heap::Block DomainHeaps::tryTakeMapped(std::size_t bytes) {
  try {
    return usesBar_ ? mapped_.take(bytes) : Heap::Block();
  } catch (const NoRoomToMap&) {
    return {};
  }
}

Heap::Block DomainHeaps::takeWritable(std::size_t bytes) {
  Heap::Block block = tryTakeMapped(bytes);
  return block ? block : takeHost(bytes);
}

}  // namespace dcgn::detail

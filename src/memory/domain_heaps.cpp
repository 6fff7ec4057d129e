#include "memory/domain_heaps.hpp"

#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

/// docs/settings.md lists them.
constexpr std::size_t firstHostBytes = 8 << 20, firstMappedBytes = 8 << 20;

Heap::Slab hostSlab(std::size_t bytes, std::optional<int> pinnedFor) {
  const Allocation memory = allocateHost(bytes, pinnedFor);
  return {memory, memory.get()};
}

Heap::Slab unsharedSlab(GpuDevice& gpu, std::size_t bytes) {
  const GrowingMemory memory = gpu.reserve(bytes);
  memory.grow(bytes);
  return {memory.start};
}

Heap::Slab ownSlab(const DomainHeaps::Plan& plan, std::size_t bytes, bool isFirst) {
  if (plan.gpu == nullptr) return hostSlab(bytes, std::nullopt);
  if (isFirst && plan.firstOwn != nullptr) return {Allocation(Allocation(), plan.firstOwn)};
  if (!plan.exports) return isFirst ? Heap::Slab{plan.gpu->allocate(bytes)} : unsharedSlab(*plan.gpu, bytes);
  Heap::Slab slab{plan.gpu->allocateExportable(bytes)};
  // If this fails, a peer in another process says that it cannot map the slab. Any other needs no handle.
  plan.gpu->exportMemory(slab.device.get(), slab.handle);
  return slab;
}

Heap::Slab mappedSlab(GpuDevice& gpu, std::size_t bytes) {
  const MappedBuffer buffer(gpu, Transfer::dmap, bytes, MappedBuffer::Contents::any);
  return {Allocation(Allocation(), buffer.device()), buffer.writable(), buffer};
}

/// Returns false if BAR1 is full.
bool grows(Heap& mapped, std::size_t bytes) {
  try {
    mapped.grow(bytes);
    return true;
  } catch (const NoRoomToMap&) {
    return false;
  }
}

}  // namespace

DomainHeaps::DomainHeaps(const Plan& plan)
    : usesBar_(plan.usesBar && plan.relays),
      exports_(plan.exports),
      own_([plan, slabs = 0](std::size_t bytes) mutable { return ownSlab(plan, bytes, slabs++ == 0); }),
      unshared_([plan](std::size_t bytes) { return unsharedSlab(*plan.gpu, bytes); }),
      host_([plan](std::size_t bytes) { return hostSlab(bytes, plan.pinnedFor); }),
      mapped_([plan](std::size_t bytes) { return mappedSlab(*plan.gpu, bytes); }) {
  own_.grow(firstOwnBytes(plan.firstOwn != nullptr));
  if (plan.relays) host_.grow(firstHostBytes);
  usesBar_ = usesBar_ && grows(mapped_, firstMappedBytes);
}

Heap::Block DomainHeaps::takeScratch(std::size_t bytes) {
  if (Heap::Block block = own_.tryTake(bytes)) return block;
  return (exports_ ? unshared_ : own_).take(bytes);
}

Heap::Block DomainHeaps::takeMappedOr(Heap& other, std::size_t bytes) {
  for (Heap* const heap : {&mapped_, &other})
    if (Heap::Block block = heap->tryTake(bytes)) return block;
  return (usesBar_ && grows(mapped_, bytes) ? mapped_ : other).take(bytes);
}

}  // namespace dcgn::detail

#include "store.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>
#include <map>
#include <thread>

#include "refuse.hpp"
#include "signal.hpp"

namespace dcgn::flow::detail {
namespace {

constexpr std::size_t spareHostBytes = std::size_t{1} << 30U;
/// In one download, for which their locks are held.
constexpr std::size_t mostFetched = 32;

Pool::Source hostSource(const Devices& devices) {
  if (!devices.empty())
    return [&device = *devices.front()](std::size_t bytes) { return device.allocateHost(bytes); };
  return [](std::size_t bytes) {
    void* const address = std::aligned_alloc(alignment, bytes);
    return address == nullptr ? Memory() : Memory(address, std::free);
  };
}

}  // namespace

BlockState::BlockState(std::shared_ptr<Store> owner, const Template& shape, std::size_t elements, int maker)
    : store(std::move(owner)), layout(shape), count(elements), origin(maker), gpus(store->gpuCount()) {
  ++store->live_;
}

BlockState::~BlockState() {
  for (int gpu = 0; gpu < store->gpuCount(); ++gpu) store->drop(*this, gpu);
  if (host) store->host_.give(std::move(host), bytes());
  --store->live_;
}

Store::GpuMemory::GpuMemory(Device& device, std::size_t budget)
    : pool([&device](std::size_t bytes) { return device.allocate(bytes); }, budget, budget) {}

Store::Store(Devices devices, std::size_t gpuBytes)
    : devices_(std::move(devices)),
      host_(hostSource(devices_), std::numeric_limits<std::size_t>::max(), spareHostBytes) {
  for (const auto& each : devices_)
    gpus_.emplace_back(*each, gpuBytes > 0 ? gpuBytes : each->traits().freeBytes / 5 * 4);
}

Counters Store::counters() const {
  Counters all{bytesToGpu_, bytesToHost_,
               bytesSent,   bytesReceived,
               madeOnGpu_,  migrations_,
               evictions_,  host_.usage().allocations,
               live_,       {}};
  for (const GpuMemory& gpu : gpus_) {
    const Pool::Usage usage = gpu.pool.usage();
    all.allocations += usage.allocations;
    all.gpus.push_back({0, gpu.pool.limit(), usage.used, usage.used + usage.spare});
  }
  return all;
}

BlockPtr Store::make(const Template& layout, std::size_t count, int origin) {
  return std::make_shared<BlockState>(shared_from_this(), layout, count, origin);
}

BlockPtr Store::makeFailed(const Template& layout, std::string message) {
  BlockPtr block = make(layout, 0);
  block->failure = std::make_shared<Failure>(Failure{std::move(message), nullptr});
  return block;
}

void* Store::onHost(BlockState& block) {
  const std::lock_guard lock(block.mutex);
  if (!block.host) addHostCopies({&block});
  return block.host.get();
}

void Store::fetch(std::vector<BlockState*> blocks) {
  std::sort(blocks.begin(), blocks.end(), std::less());
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  for (auto next = blocks.begin(); next != blocks.end();) {
    std::vector<std::unique_lock<std::mutex>> locks;
    std::map<int, std::vector<BlockState*>> byOrigin;
    for (; next != blocks.end() && locks.size() < mostFetched; ++next) {
      locks.emplace_back((*next)->mutex);
      if (!(*next)->host) byOrigin[(*next)->origin].push_back(*next);
    }
    for (const auto& [origin, group] : byOrigin) addHostCopies(group);
  }
}

void Store::addHostCopies(const std::vector<BlockState*>& blocks) {
  const int origin = blocks.front()->origin;
  std::vector<Copy> copies;
  try {
    for (BlockState* block : blocks) {
      block->host = host_.take(block->bytes());
      if (!block->host)
        refuse("the host has no room for a block of {} bytes; use smaller blocks or channels",
               block->bytes());
      if (origin != theHost && block->count > 0)
        copies.push_back({block->host.get(), block->gpus[origin].memory.get(), block->bytes()});
    }
    if (!copies.empty()) device(origin).download(copies);
  } catch (...) {
    for (BlockState* block : blocks) {
      if (block->host) host_.give(std::move(block->host), block->bytes());
    }
    throw;
  }
  for (const Copy& copy : copies) bytesToHost_ += copy.bytes;
}

void Store::keepOnlyOnHost(BlockState& block) {
  const std::lock_guard lock(block.mutex);
  for (int gpu = 0; gpu < gpuCount(); ++gpu) drop(block, gpu);
  block.origin = theHost;
}

void* Store::pinInput(const BlockPtr& block, int gpu, std::vector<Copy>& uploads) {
  if ((block->holders & only(gpu)) != 0) {
    // Only this thread could take the copy away, as the batch shares the block.
    const BlockState::GpuCopy& copy = block->gpus[gpu];
    GpuMemory& memory = gpus_[gpu];
    const Lock lock = acquire(memory.mutex);
    ++copy.resident->pins;
    memory.residents.splice(memory.residents.end(), memory.residents, copy.resident);
    return copy.memory.get();
  }
  const void* const source = onHost(*block);
  void* const address = addPinnedCopy(block, gpu);
  if (block->count > 0) uploads.push_back({address, source, block->bytes()});
  bytesToGpu_ += block->bytes();
  if (block->origin != theHost && block->origin != gpu) ++migrations_;
  return address;
}

void* Store::pinOutput(const BlockPtr& block, int gpu) {
  void* const address = addPinnedCopy(block, gpu);
  ++madeOnGpu_;
  return address;
}

void Store::unpin(BlockState& block, int gpu) {
  const Lock lock = acquire(gpus_[gpu].mutex);
  --block.gpus[gpu].resident->pins;
}

void* Store::addPinnedCopy(const BlockPtr& block, int gpu) {
  GpuMemory& memory = gpus_[gpu];
  Memory room = memory.pool.take(block->bytes());
  for (bool evicted = true; !room; room = memory.pool.take(block->bytes())) {
    // The scheduler keeps what is pinned within the budget, so the card itself is full.
    if (!evicted)
      refuse("GPU {} has no room for a block of {} bytes; set Options::gpuBytes to what is really free", gpu,
             block->bytes());
    evicted = evictOne(gpu);
  }
  const std::lock_guard blockLock(block->mutex);
  const Lock lock = acquire(memory.mutex);
  block->gpus[gpu] = {std::move(room), memory.residents.insert(memory.residents.end(), {block, 1})};
  block->holders |= only(gpu);
  return block->gpus[gpu].memory.get();
}

bool Store::evictOne(int gpu) {
  BlockPtr victim;
  {
    const Lock lock = acquire(gpus_[gpu].mutex);
    const std::list<Resident>& residents = gpus_[gpu].residents;
    const auto idle =
        std::find_if(residents.begin(), residents.end(), [](const Resident& each) { return each.pins == 0; });
    if (idle == residents.end()) return false;
    victim = idle->block.lock();
  }
  if (!victim) {  // its destructor is about to free it
    std::this_thread::yield();
    return true;
  }
  onHost(*victim);
  const std::lock_guard lock(victim->mutex);
  drop(*victim, gpu);
  ++evictions_;
  return true;
}

void Store::drop(BlockState& block, int gpu) {
  BlockState::GpuCopy& copy = block.gpus[gpu];
  if (!copy.memory) return;
  block.holders &= ~only(gpu);
  // Both in one step, so that whoever finds no resident to evict finds the memory.
  const Lock lock = acquire(gpus_[gpu].mutex);
  gpus_[gpu].residents.erase(copy.resident);
  gpus_[gpu].pool.give(std::move(copy.memory), block.bytes());
}

}  // namespace dcgn::flow::detail

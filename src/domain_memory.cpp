#include "domain_memory.hpp"

#include <algorithm>
#include <cstddef>

#include "block_pool.hpp"
#include "host_memory.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t kib = 1024, mib = kib * kib;

/// Bounce buffers shrink as the ranks multiply, to keep their total near the budget.
u32 bounceSize(std::size_t budget, int ranks, std::size_t most) {
  std::size_t size = most;
  while (size > 256 && size * bounceBuffers * ranks > budget) size /= 2;
  return static_cast<u32>(size);
}

}  // namespace

Allocation DomainMemory::allocate(std::size_t bytes) const {
  return onGpu() ? plan_.gpu->allocate(bytes) : allocateHost(bytes);
}

template <class T>
T* DomainMemory::own(std::size_t count, Contents contents) {
  char* memory = allocations_.emplace_back(allocate(count * sizeof(T))).get();
  if (onGpu() && contents == Contents::zeroed) plan_.gpu->zero(memory, count * sizeof(T));
  return reinterpret_cast<T*>(memory);
}

void DomainMemory::upload(void* to, const void* from, std::size_t bytes) const {
  if (onGpu())
    plan_.gpu->upload(static_cast<char*>(to), from, bytes);
  else
    std::memcpy(to, from, bytes);
}

template <class T>
T* DomainMemory::ownCopy(const std::vector<T>& values) {
  T* copy = own<T>(values.size(), Contents::any);
  upload(copy, values.data(), values.size() * sizeof(T));
  return copy;
}

/// Memory that both the ranks and the comm thread address.
template <class T>
T* DomainMemory::shared(std::size_t count) {
  return reinterpret_cast<T*>(
      allocations_.emplace_back(allocateHost(count * sizeof(T), plan_.pinnedFor)).get());
}

Window DomainMemory::window(Transfer method, std::size_t bytes) const {
  return onGpu() ? Window(*plan_.gpu, method, bytes) : Window(bytes, std::nullopt);
}

Domain DomainMemory::layOut(const RankMap& ranks) {
  const auto count = static_cast<std::size_t>(plan_.rankCount);
  Domain domain{};
  domain.firstRank = plan_.firstRank;
  domain.rankCount = plan_.rankCount;
  domain.worldSize = ranks.size();
  domain.index = ranks.domainOf(plan_.firstRank);
  domain.domainCount = static_cast<int>(ranks.domainStarts().size()) - 1;
  domain.firstRanks = ownCopy(ranks.domainStarts());
  domain.inboxes = own<Inbox>(count, Contents::zeroed);
  domain.recordsEach = firstUserRecord + plan_.requests;
  domain.records = own<RequestRecord>(count * domain.recordsEach, Contents::zeroed);
  domain.maxUnmatched = static_cast<u32>(std::min<u64>(ranks.mostUnmatched(), plan_.maxUnmatched));
  domain.nodeCount = static_cast<u32>(1 + domain.maxUnmatched + (count - 1) * cachedNodes);
  domain.nodes = own<Node>(domain.nodeCount, Contents::any);
  domain.counters = own<Counters>(1, Contents::zeroed);
  uplink_ = window(methods().uplink, sizeof(Uplink));
  domain.uplink = reinterpret_cast<Uplink*>(uplink_.device());
  domain.uplinkHead = uplinkHead_ = shared<u64>(1);
  domain.spread = spread();
  // Thousands of slots that poll pinned memory in earnest would fill the bus.
  const std::size_t pollers = spread() ? count : count / 32;
  const bool few = onGpu() ? pollers <= 512 : !plan_.crowded;
  domain.eagerSpins = few ? 128 : 8;
  domain.longestNapNs = static_cast<u32>(std::clamp<std::size_t>(8 * pollers, 500, 200'000));
  domain.crowded = plan_.crowded;
  domain.errorsReturned = plan_.errorsReturned;
  return domain;
}

DomainMemory::DomainMemory(const DomainPlan& plan, const RankMap& ranks)
    : plan_(plan), worldSize_(ranks.size()) {
  const auto count = static_cast<std::size_t>(plan_.rankCount);
  const Domain domain = layOut(ranks);
  const u32 nearBytes = bounceSize(72 * mib, plan_.rankCount, onGpu() ? 256 * kib : 16 * kib);
  const u32 farBytes =
      domain.domainCount > 1 && methods().bouncesUp ? bounceSize(36 * mib, plan_.rankCount, 16 * kib) : 0;
  const std::size_t nearEach = std::size_t{nearBytes} * bounceBuffers,
                    farEach = std::size_t{farBytes} * bounceBuffers;
  char* nearBounces = own<char>(count * nearEach, Contents::any);
  char* farBounces = farEach != 0 ? shared<char>(count * farEach) : nullptr;
  char* scratch = own<char>(count * firstScratchBytes, Contents::any);
  downlinks_ = window(methods().downlink, count * sizeof(Downlink));
  if (methods().usesMapped()) mappedSlab_ = window(Transfer::dmap, BlockPool::slabBytes);
  reports_ = shared<Report>(count);

  std::vector<Endpoint> endpoints(count);
  for (std::size_t slot = 0; slot < count; ++slot) {
    Endpoint& endpoint = endpoints[slot];
    endpoint.rank = plan_.firstRank + static_cast<int>(slot);
    endpoint.domain = domain;
    endpoint.inbox = domain.inboxes + slot;
    endpoint.downlink = reinterpret_cast<Downlink*>(downlinks_.device()) + slot;
    endpoint.report = reports_ + slot;
    endpoint.records = domain.records + slot * domain.recordsEach;
    endpoint.bounces[1] = {nearBounces + slot * nearEach, nearBytes, 0, 0};
    endpoint.bounces[0] = {farBounces + slot * farEach, farBytes, 0, 0};
    endpoint.scratch = scratch + slot * firstScratchBytes;
    endpoint.scratchBytes = firstScratchBytes;
    endpoint.uplinkRoom = uplinkCells;
  }
  endpoints_ = ownCopy(endpoints);
}

}  // namespace dcgn::detail

#include "bootstrap/peer_access.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

template <class T>
std::vector<T> joined(const std::vector<std::vector<T>>& parts) {
  std::vector<T> all;
  for (const std::vector<T>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

std::optional<int> deviceWith(std::uint64_t identity) {
  for (int device = 0; device < gpuSystem().deviceCount(); ++device)
    if (gpuSystem().describe(device).identity == identity) return device;
  return std::nullopt;
}

template <class T>
void moveBy(T*& pointer, u64 distance) {
  pointer = reinterpret_cast<T*>(toAddress(toWord(pointer) + distance));
}

PeerMapping movedBy(PeerMapping mapping, u64 distance) {
  moveBy(mapping.inboxes, distance);
  moveBy(mapping.entries, distance);
  moveBy(mapping.counters, distance);
  moveBy(mapping.table, distance);
  return mapping;
}

}  // namespace

struct PeerAccess::Offer {
  PeerMapping mapping;
  u64 start;  ///< of the allocation that peers map
  std::uint64_t identity;
  int process;
  bool exported, wantsRelay;
  MemoryHandle handle;
};

PeerAccess::Offer PeerAccess::offerOf(const DomainMemory& domain, Route route) const {
  Offer offer{domain.mappingForPeers(),
              toWord(domain.siteMemory()),
              gpuSystem().describe(domain.gpu()->number()).identity,
              node_.rank(),
              false,
              route == Route::relay,
              {}};
  offer.exported = route == Route::automatic && node_.size() > 1 &&
                   domain.gpu()->exportMemory(domain.siteMemory(), offer.handle);
  return offer;
}

/// Returns where the viewer's kernels find the other's allocation, or 0 and the reason.
u64 PeerAccess::map(GpuDevice& viewer, const Offer& own, const Offer& other, const char*& whyNot) {
  const auto unless = [&](u64 start, const char* reason) {
    if (start == 0) whyNot = reason;
    return start;
  };
  const bool sameProcess = own.process == other.process;
  if (&own == &other) return 0;
  if (!sameProcess && (own.wantsRelay || other.wantsRelay)) return unless(0, "--dcgn-route is relay");
  if (!sameProcess && !(own.exported && other.exported)) return unless(0, "CUDA IPC is not offered");
  const std::optional<int> device = deviceWith(other.identity);
  if (!device) return unless(0, "this process does not see that device; check CUDA_VISIBLE_DEVICES");
  if (!viewer.sharesAtomicsWith(*device)) return unless(0, "the link between the devices has no atomics");
  if (sameProcess)
    return unless(viewer.enableAccessTo(*device) ? other.start : 0, "CUDA refuses peer access");
  return unless(toWord(imports_.emplace_back(viewer.importMemory(other.handle)).get()),
                "CUDA refuses to open the other process's memory");
}

std::vector<std::string> PeerAccess::routesOf(int firstRank) const {
  std::vector<std::string> lines;
  for (const auto& [from, line] : routes_)
    if (from == firstRank) lines.push_back(line);
  return lines;
}

PeerAccess::PeerAccess(const MpiSession& mpi, Route route,
                       const std::vector<std::unique_ptr<DomainMemory>>& domains)
    : node_(mpi.node()) {
  std::vector<DomainMemory*> gpus;
  std::vector<Offer> mine;
  mpi.together([&] {
    for (const auto& domain : domains) {
      if (!domain->onGpu()) continue;
      gpus.push_back(domain.get());
      mine.push_back(offerOf(*domain, route));
    }
  });
  const std::vector<Offer> offers = joined(node_.gather(mine));
  std::size_t first = 0;
  while (first < offers.size() && offers[first].process != node_.rank()) ++first;

  std::vector<u64> views;  // a table for each viewer
  std::vector<const char*> reasons;
  mpi.together([&] {
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu)
      for (const Offer& other : offers)
        views.push_back(map(*gpus[gpu]->gpu(), offers[first + gpu], other,
                            reasons.emplace_back("the other side cannot map this one")));
  });
  views = joined(node_.gather(views));

  mpi.together([&] {
    for (std::size_t own = first; own < first + gpus.size(); ++own) {
      for (std::size_t other = 0; other < offers.size(); ++other) {
        const u64 seen = views[own * offers.size() + other], seenAt = views[other * offers.size() + own];
        if (other == own) continue;
        const bool direct = seen != 0 && seenAt != 0;
        const PeerMapping& mapping = offers[other].mapping;
        routes_.emplace_back(
            offers[own].mapping.firstRank,
            fmt::format("to ranks {} to {}: {}{}", mapping.firstRank,
                        mapping.firstRank + mapping.rankCount - 1, direct ? "direct" : "the relay, because ",
                        direct ? "" : reasons[(own - first) * offers.size() + other]));
        if (!direct) continue;
        PeerMapping peer = movedBy(mapping, seen - offers[other].start);
        peer.shift = seenAt - offers[own].start;
        gpus[own - first]->addPeer(peer, offers[other].start);
      }
    }
    // Each GPU sees all but itself.
    const bool allSeen = static_cast<std::size_t>(std::count(views.begin(), views.end(), 0)) == offers.size();
    for (const auto& domain : domains) domain->makeEndpoints(allSeen);
  });
}

PeerAccess::~PeerAccess() {
  imports_.clear();
  // With an exception on its way the job is ending, and the others may never come.
  if (std::uncaught_exceptions() == exceptionsAtStart_ && MPI_Barrier(node_.handle()) != MPI_SUCCESS)
    warn("MPI_Barrier failed");
}

}  // namespace dcgn::detail

#include "base/rank_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {
namespace {

int ownerIn(const std::vector<int>& starts, int rank) {
  return static_cast<int>(std::upper_bound(starts.begin(), starts.end(), rank) - starts.begin()) - 1;
}

std::vector<int> leastUsedFirst(const std::vector<int>& users) {
  std::vector<int> devices(users.size());
  std::iota(devices.begin(), devices.end(), 0);
  std::stable_sort(devices.begin(), devices.end(), [&](int a, int b) { return users[a] < users[b]; });
  return devices;
}

/// A rank has one route to each domain, and so uses one of its bounce pools for it.
u64 mostInFlight(int ranks, int requests) {
  return static_cast<u64>(ranks) * (1 + eagerCredits + bounceChunks + static_cast<u64>(requests));
}

}  // namespace

RankMap::RankMap(std::vector<Layout> processes) : processes_(std::move(processes)) {
  int next = 0;
  const auto addDomain = [&](int ranks, int requests) {
    if (ranks > mostRanks - next)
      throw std::runtime_error(fmt::format("the job has more than {} ranks", mostRanks));
    domainStarts_.push_back(next);
    next += ranks;
    largestDomain_ = std::max(largestDomain_, ranks);
    mostUnmatched_ += mostInFlight(ranks, requests);
  };
  for (const Layout& process : processes_) {
    processStarts_.push_back(next);
    if (process.cpuRanks > 0) addDomain(process.cpuRanks, process.cpuRequests);
    for (int gpu = 0; gpu < process.gpus; ++gpu) addDomain(process.slotsPerGpu, process.slotRequests);
  }
  if (next == 0)
    throw std::runtime_error(
        "the job has no ranks: it has no CPU ranks (--cpu-ranks) and uses no GPU (--gpus)");
  processStarts_.push_back(next);
  domainStarts_.push_back(next);
}

std::uint64_t RankMap::mostUnmatchedFromOtherGpus(int slot) const {
  const Layout& own = processes_[processOf(slot)];
  u64 most = 0;
  for (const Layout& other : processes_)
    if (other.node == own.node)
      most += mostInFlight((other.gpus - (&other == &own ? 1 : 0)) * other.slotsPerGpu, other.slotRequests);
  return most;
}

int RankMap::processOf(int rank) const { return ownerIn(processStarts_, rank); }

int RankMap::domainOf(int rank) const { return ownerIn(domainStarts_, rank); }

bool RankMap::isSlot(int rank) const {
  const int process = processOf(rank);
  return rank - firstRank(process) >= processes_[process].cpuRanks;
}

bool RankMap::hasCpuRanks() const {
  return std::any_of(processes_.begin(), processes_.end(),
                     [](const Layout& process) { return process.cpuRanks != 0; });
}

bool RankMap::hasSlots() const {
  return std::any_of(processes_.begin(), processes_.end(),
                     [](const Layout& process) { return process.gpus != 0; });
}

int RankMap::nonEmptyBefore(int process) const {
  int count = 0;
  for (int other = 0; other < process; ++other) count += hasRanks(other) ? 1 : 0;
  return count;
}

bool RankMap::broadcastsByMpi() const {
  return nonEmptyBefore(static_cast<int>(processes_.size())) >= 3 &&
         std::any_of(processes_.begin(), processes_.end(), [](const Layout& process) {
           return process.node != 0 || process.route == Route::relay;
         });
}

std::string RankMap::describe(int rank, int last) const {
  const auto range = [&](const char* noun, int first) {
    return last == rank ? fmt::format("{} {}", noun, first)
                        : fmt::format("{}s {} to {}", noun, first, first + last - rank);
  };
  const int process = processOf(rank);
  const Layout& layout = processes_[process];
  const int slot = rank - firstRank(process) - layout.cpuRanks;
  if (slot < 0) return fmt::format("{} (process {}, CPU)", range("rank", rank), process);
  return fmt::format("{} (process {}, GPU {}, {})", range("rank", rank), process, slot / layout.slotsPerGpu,
                     range("slot", slot % layout.slotsPerGpu));
}

std::vector<int> dealGpus(const std::vector<GpuRequest>& requests, int me, int visible) {
  const GpuRequest& mine = requests[me];
  for (const int id : mine.ids)
    if (id >= visible)
      throw std::runtime_error(
          fmt::format("--gpu-ids names device {}, but this process sees {} GPU(s)", id, visible));
  if (!mine.ids.empty()) return mine.ids;
  if (mine.count > visible)
    throw std::runtime_error(
        fmt::format("--gpus asks for {}, but this process sees {} GPU(s)", mine.count, visible));
  if (visible == 0) return {};

  std::vector<int> users(visible);
  for (const GpuRequest& request : requests)
    for (const int id : request.ids)
      if (id < visible) ++users[id];
  int automatic = 0, myTurn = 0;
  for (const GpuRequest& request : requests) {
    if (&request == &mine) myTurn = automatic;
    if (!request.ids.empty()) continue;
    if (request.count == autoGpus) {
      ++automatic;
      continue;
    }
    std::vector<int> devices = leastUsedFirst(users);
    devices.resize(std::min(request.count, visible));
    if (&request == &mine) return devices;
    for (const int device : devices) ++users[device];
  }
  const std::vector<int> devices = leastUsedFirst(users);
  const auto spare = static_cast<int>(std::count(users.begin(), users.end(), users[devices.front()]));
  const int first = myTurn * spare / automatic, end = std::max(first + 1, (myTurn + 1) * spare / automatic);
  return {devices.begin() + first, devices.begin() + end};
}

}  // namespace dcgn::detail

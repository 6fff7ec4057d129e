#include "rank_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "dcgn/detail/state.hpp"

namespace dcgn::detail {
namespace {

int ownerIn(const std::vector<int>& starts, int rank) {
  return static_cast<int>(std::upper_bound(starts.begin(), starts.end(), rank) - starts.begin()) - 1;
}

}  // namespace

RankMap::RankMap(std::vector<Layout> processes) : processes_(std::move(processes)) {
  int next = 0;
  const auto addDomain = [&](int ranks, int requests) {
    if (ranks > mostRanks - next)
      throw std::runtime_error(fmt::format("the job has more than {} ranks", mostRanks));
    domainStarts_.push_back(next);
    next += ranks;
    mostUnmatched_ +=
        static_cast<u64>(ranks) * (1 + eagerCredits + 2 * bounceBuffers + static_cast<u64>(requests));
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

int RankMap::processOf(int rank) const { return ownerIn(processStarts_, rank); }

int RankMap::domainOf(int rank) const { return ownerIn(domainStarts_, rank); }

std::string RankMap::describe(int rank) const {
  const int process = processOf(rank);
  const Layout& layout = processes_[process];
  const int slot = rank - firstRank(process) - layout.cpuRanks;
  if (slot < 0) return fmt::format("rank {} (process {}, CPU)", rank, process);
  return fmt::format("rank {} (process {}, GPU {}, slot {})", rank, process, slot / layout.slotsPerGpu,
                     slot % layout.slotsPerGpu);
}

std::vector<int> dealGpus(const Config& config, int visible, int index, int processes) {
  for (const int id : config.gpuIds)
    if (id >= visible)
      throw std::runtime_error(
          fmt::format("--gpu-ids names device {}, but this process sees {} GPU(s)", id, visible));
  if (!config.gpuIds.empty()) return config.gpuIds;
  if (config.gpus > visible)
    throw std::runtime_error(
        fmt::format("--gpus asks for {}, but this process sees {} GPU(s)", config.gpus, visible));
  if (visible == 0) return {};
  const bool automatic = config.gpus == autoGpus;
  const int first = automatic ? index * visible / processes : index * config.gpus;
  const int count = automatic ? std::max(1, (index + 1) * visible / processes - first) : config.gpus;
  std::vector<int> devices(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) devices[i] = (first + i) % visible;
  return devices;
}

}  // namespace dcgn::detail

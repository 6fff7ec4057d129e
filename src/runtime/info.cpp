#include "runtime/info.hpp"

#include <fmt/format.h>

#include "base/wait_report.hpp"

namespace dcgn::detail {

std::string describeRanks(const RankMap& ranks, int process) {
  std::string text = ranks.hasRanks(process) ? "" : "  no ranks\n";
  const std::vector<int>& starts = ranks.domainStarts();
  for (std::size_t domain = 0; domain + 1 < starts.size(); ++domain)
    if (ranks.processOf(starts[domain]) == process)
      text += fmt::format("  {}\n", ranks.describe(starts[domain], starts[domain + 1] - 1));
  return text;
}

std::string describeGpu(const GpuShare& gpu, const DomainMemory& memory, const PeerAccess& peerAccess) {
  const GpuInfo info = gpuSystem().describe(gpu.device);
  std::string text = fmt::format("  device {}: {}, at {}, {}{}\n", gpu.device, info.name, info.pciAddress,
                                 !info.underMps   ? "perhaps under MPS"
                                 : *info.underMps ? "under MPS"
                                                  : "without MPS",
                                 gpu.sharers > 1 ? fmt::format(", shared by {} launches", gpu.sharers) : "");
  const std::string missing = gpu.handle->missingForMapping();
  text += fmt::format("    dma and hpin work\n    dmap and dmaph {}\n",
                      missing.empty() ? "work" : "do not work: " + missing);
  const std::string methods = describe(memory.methods());
  for (std::size_t start = 0, end = 0; start < methods.size(); start = end + 1) {
    end = std::min(methods.find('\n', start), methods.size());
    text += fmt::format("    {}\n", methods.substr(start, end - start));
  }
  for (const std::string& route : peerAccess.routesOf(memory.firstRank()))
    text += fmt::format("    {}\n", route);
  return text + "    to CPU ranks and other nodes: the relay\n";
}

std::string describeThreads(const Config& config, const CpuShare& cpus, int commThread) {
  std::string text =
      fmt::format("  may use {}{}\n", nameCpus(cpus.allowed),
                  cpus.affinity.crowded ? ": fewer than the busy threads, which therefore yield" : "");
  const auto place = [&](int thread) {
    return config.binding == Binding::none
               ? "not pinned"
               : nameCpus(thread < 0 ? cpus.allowed : cpus.affinity.threads[thread]);
  };
  for (int rank = 0; rank < config.cpuRanks; ++rank)
    text += fmt::format("    dcgn-cpu{}: {}\n", rank, place(rank));
  return text + fmt::format("    dcgn-comm: {}\n", place(commThread));
}

}  // namespace dcgn::detail

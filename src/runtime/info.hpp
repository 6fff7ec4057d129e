// What dcgn-info says about one process. Each result is whole lines.
#pragma once

#include "bootstrap/peer_access.hpp"
#include "runtime/startup.hpp"

namespace dcgn::detail {

std::string describeRanks(const RankMap& ranks, int process);
std::string describeGpu(const GpuShare& gpu, const DomainMemory& memory, const PeerAccess& peerAccess);
/// `commThread` is that thread's place among the busy ones, or -1.
std::string describeThreads(const Config& config, const CpuShare& cpus, int commThread);

}  // namespace dcgn::detail

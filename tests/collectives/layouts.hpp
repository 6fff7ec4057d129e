// Which ranks each process has.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <dcgn/dcgn.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "ranks/portable.hpp"

namespace ranks::collectives {

struct Share {
  int cpuRanks = 0;
  int gpus = 0;
  int slotsPerGpu = 0;

  int ranks() const { return cpuRanks + gpus * slotsPerGpu; }
};

// Processes beyond the last share have no ranks.
struct Layout {
  std::vector<Share> shares;

  int size() const {
    int ranks = 0;
    for (const Share& share : shares) ranks += share.ranks();
    return ranks;
  }

  // A process without slots does not open the GPU. All of a process's GPUs are device 0.
  dcgn::Config configOf(int process) const {
    const Share share = process < static_cast<int>(shares.size()) ? shares[process] : Share{};
    dcgn::Config config;
    config.cpuRanks = share.cpuRanks;
    config.kinds = share.gpus == 0 ? dcgn::Kinds::cpuOnly : dcgn::Kinds::both;
    config.gpus = share.gpus;
    config.gpuIds.assign(share.gpus, 0);
    config.slotsPerGpu = larger(share.slotsPerGpu, 1);
    return config;
  }

  std::string text() const {
    std::ostringstream out;
    for (const Share& share : shares) {
      out << (&share == shares.data() ? "" : ",") << share.cpuRanks << '+' << share.gpus << 'x'
          << share.slotsPerGpu;
    }
    return out.str();
  }
};

// Reads DCGN_TEST_LAYOUT, in which each process has CPU ranks + GPUs x slots: "2+1x3,0+2x1".
inline Layout givenLayout() {
  const char* text = std::getenv("DCGN_TEST_LAYOUT");
  Layout layout;
  std::istringstream in(text != nullptr ? text : "");
  char separator = 0;
  for (Share share; in >> share.cpuRanks >> separator >> share.gpus >> separator >> share.slotsPerGpu;
       in >> separator) {
    layout.shares.push_back(share);
  }
  if (text == nullptr || layout.text() != text)
    throw std::runtime_error("set DCGN_TEST_LAYOUT, as in 2+1x3,0+2x1");
  return layout;
}

// As many ranks as processes, dealt unevenly. A process may get none, even the first.
inline Layout randomLayout(std::uint32_t seed, int processes, bool withSlots) {
  Layout layout;
  for (int process = 0; layout.size() < processes; ++process) {
    const std::uint32_t bits = draw(seed, process);
    const int left = processes - layout.size();
    const int ranks = process == processes - 1 ? left : smaller(left, static_cast<int>(bits % 6));
    const int slots = withSlots ? larger(0, ranks - static_cast<int>((bits >> 8) % 3)) : 0;
    const int gpus = slots == 0 ? 0 : slots % 2 == 0 && bits >> 31 != 0 ? 2 : 1;
    layout.shares.push_back({ranks - slots, gpus, slots / larger(gpus, 1)});
  }
  return layout;
}

}  // namespace ranks::collectives

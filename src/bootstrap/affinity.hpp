// Which CPUs the library's busy threads run on.
#pragma once

#include <vector>

namespace dcgn::detail {

/// The system's numbers of some hardware threads, ascending.
using Cpus = std::vector<int>;

/// The CPUs that one process may use and prefers, and its number of busy threads.
struct CpuDemand {
  Cpus allowed;
  Cpus nearGpu;
  int threads = 0;
};

struct Affinity {
  std::vector<Cpus> threads;
  bool crowded = false;  ///< there are more busy threads than CPUs, so they must yield
};

/// Places the threads of `node[me]`. Every process computes the same division, so none overlap.
/// The last thread gets one core, and the others share the rest of the process's part equally.
Affinity planAffinity(const std::vector<Cpus>& cores, const std::vector<CpuDemand>& node, int me);

}  // namespace dcgn::detail

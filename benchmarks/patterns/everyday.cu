#include "harness/launch.cuh"
#include "patterns/everyday.hpp"

template <>
struct bench::Kernels<bench::Everyday> {
  static constexpr bool forGrids = true;
  /// Warps that fill the GPU have too few registers for a kernel that holds all of the patterns.
  static constexpr int mostThreadsForWarps = Everyday::mostThreads;
};

template bench::Times bench::Job::play(const Everyday&, Rounds, int);

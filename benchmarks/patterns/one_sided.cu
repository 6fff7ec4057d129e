// The three have kernels of their own, so that the halos' registers do not slow a put or a sync.
#include "harness/launch.cuh"
#include "patterns/halos.hpp"
#include "patterns/solver_calls.hpp"
#include "patterns/window_access.hpp"

template <>
struct bench::Kernels<bench::Halos> {
  static constexpr bool forGrids = false;
  /// Warps get as many registers as in the everyday halos, which these are compared with.
  static constexpr int mostThreadsForWarps = Halos::mostThreads;
};

template <>
struct bench::Kernels<bench::SolverCalls> {
  static constexpr bool forGrids = true;
  static constexpr int mostThreadsForWarps = SolverCalls::mostThreads;
};

template bench::Times bench::Job::play(const Halos&, Rounds, int);
template bench::Times bench::Job::play(const SolverCalls&, Rounds, int);
template bench::Times bench::Job::play(const WindowAccess&, Rounds, int);

// Job::play. A pattern's .cu file includes this and instantiates it.
#pragma once

#include "harness/job.hpp"

namespace bench {

/// A pattern's .cu file may specialise this.
template <class Pattern>
struct Kernels {
  static constexpr bool forGrids = false;  ///< each kind of slot takes long to compile
  static constexpr int mostThreadsForWarps = 1024;
};

#ifdef __CUDACC__
template <class Comm, class Pattern, int mostThreads>
__global__ void __launch_bounds__(mostThreads, 1)
    playOnSlots(dcgn::Slots slots, Pattern pattern, const Seat* seats) {
  const Comm world(slots);
  if (world && seats[world.slot()].outcome != nullptr) pattern.play(world, seats[world.slot()]);
}
#endif

template <class Pattern>
Times Job::play(const Pattern& pattern, Rounds rounds, [[maybe_unused]] int threads) {
  const std::vector<const Seat*> seats =
      arrange([&](int rank) { return pattern.needs(rank, size()); }, rounds);
#ifdef __CUDACC__
  // Full blocks, and warps that fill the GPU, leave a thread 64 registers. Smaller blocks need not spill for
  // that.
  auto* kernel = options_.warps ? playOnSlots<dcgn::WarpComm, Pattern, Kernels<Pattern>::mostThreadsForWarps>
                 : threads <= 512 ? playOnSlots<dcgn::BlockComm, Pattern, 512>
                                  : playOnSlots<dcgn::BlockComm, Pattern, Pattern::mostThreads>;
  dcgn::Shape shape = options_.warps ? dcgn::perWarp() : dcgn::perBlock(threads);
  if constexpr (Kernels<Pattern>::forGrids) {
    if (options_.grids) {
      kernel = playOnSlots<dcgn::GridComm, Pattern, Pattern::mostThreads>;
      shape = options_.blocks ? dcgn::perGrid(threads, *options_.blocks) : dcgn::perGrid(threads);
    }
  }
  for (std::size_t i = 0; i < runtime_.gpus().size(); ++i)
    runtime_.gpus()[i].launch(kernel, shape, pattern, seats[i + 1]);
#endif
  runtime_.launchCpu([pattern, own = seats.front(), first = runtime_.firstRank()](dcgn::CpuComm& world) {
    const Seat& seat = own[world.rank() - first];
    if (seat.outcome != nullptr) pattern.play(world, seat);
  });
  return collect();
}

}  // namespace bench

// Cannon's algorithm, for CPU ranks and slots alike.
#include "cannon/cannon.hpp"
#include "common/launch.cuh"

#ifdef __CUDACC__
#include "cannon/multiply_gpu.cuh"
#endif

namespace samples {

template <class Comm>
DCGN_RANK void CannonTask::operator()(Comm& world, Progress progress) const {
  const int row = world.rank() / side;
  const int column = world.rank() % side;
  const auto neighbor = [&](int down, int right) {
    return (row + down + side) % side * side + (column + right + side) % side;
  };

  for (int step = 0; step < side; ++step) {
    // The first rotation skews the grid, so that each rank holds a pair A(row, k) and B(k, column).
    // Every later one brings it the next k.
    const int left = step == 0 ? row : 1;
    const int up = step == 0 ? column : 1;
    if (left > 0) world.sendRecvReplace(neighbor(0, -left), neighbor(0, left), blocks.a, blocks.elements());
    if (up > 0) world.sendRecvReplace(neighbor(-up, 0), neighbor(up, 0), blocks.b, blocks.elements());

#ifdef __CUDA_ARCH__
    multiplyOnGpu(blocks, step > 0, world.threadRank() / blockThreads, world.threadCount() / blockThreads,
                  progress.part(step, side));
#else
    multiplyOnCpu(blocks, step > 0, progress.part(step, side));
#endif
  }
}

template double Job::run(const std::vector<CannonTask>&);

}  // namespace samples

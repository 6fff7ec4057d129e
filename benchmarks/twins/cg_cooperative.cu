// Conjugate gradient in one cooperative kernel on one GPU. Its blocks share one array, so it moves no halos,
// and an iteration has just two barriers of the grid.
#include <cooperative_groups.h>

#include <algorithm>

#include "twins/cg_sums.cuh"
#include "twins/twin.hpp"

namespace samples {
namespace {

/// As many as the sample has ranks when it is compared with this.
constexpr int mostBlocks = 128;

/// Every block adds up the blocks' sums for itself, which spares a second barrier.
__device__ Dots sumOfGrid(const Dots& ofThread, Dots* ofBlocks) {
  __shared__ Dots total;
  const Dots ofBlock = sumOfBlock(ofThread);
  if (threadIdx.x == 0) ofBlocks[blockIdx.x] = ofBlock;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x < warpThreads) {
    Dots sum{};
    for (int first = 0; first < mostBlocks; first += warpThreads) sum = sum + ofBlocks[first + threadIdx.x];
    sum = sumOfWarp(sum);
    if (threadIdx.x == 0) total = sum;
  }
  __syncthreads();
  return total;
}

/// `ofBlocks` has `mostBlocks` zeros at first.
__global__ void __launch_bounds__(cgThreads, 1) solveAll(CgTask task, Dots* ofBlocks) {
  const Threads threads = threadsOfGrid();
  const Vectors& v = task.vectors;
  const Residual r(task);
  for (int solve = 0; solve < task.solves; ++solve) {
    beginSolve(threads, v, r);
    for (Recurrence step(task);;) {
      cooperative_groups::this_grid().sync();
      const Dots dots = sumOfGrid(applyStencil(threads, v, r, r.part.own()), ofBlocks);
      if (threads.rank == 0) task.history[step.iterations] = dots.rr;
      if (!step.advance(dots)) break;
      takeStep(threads, v, r, step.alpha, step.beta);
    }
  }
}

}  // namespace

template <>
class TwinOf<CgTask> final : public Twin {
 public:
  TwinOf(const CgTask& task, const Place& place, RankMemory& memory)
      : task_(task),
        blocks_(std::min(mostBlocks, place.multiprocessors)),
        ofBlocks_(memory.upload(place.rank, std::vector<Dots>(mostBlocks))) {}

  /// It moves no data, so the ways are all the same.
  bool isWorthTrying(Way /*way*/) const override { return false; }

  void run(Way /*way*/) override {
    void* arguments[] = {&task_, &ofBlocks_};
    check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(solveAll), blocks_, cgThreads, arguments, 0,
                                      stream_.get()),
          "launching the solver");
    stream_.finish();
  }

 private:
  CgTask task_;
  int blocks_;
  Dots* ofBlocks_;
  Stream stream_;
};

template double Job::measure(const std::vector<CgTask>&, const std::function<void()>&);

std::vector<MeshPlace> placeRanks(Job& job) {
  job.stopIf(job.size() == 1 ? std::nullopt
                             : std::optional(Stop{"this baseline is one process; run it without mpirun"}));
  return {MeshPlace{{1, 1, 1}, {0, 0, 0}}};
}

}  // namespace samples

#include "ranks/backends/kernel.cuh"

namespace ranks {

void launchWarps(dcgn::Gpu& gpu, const Task& task, int /*threads*/) {
  launchCase<dcgn::WarpComm>(gpu, task, dcgn::perWarp());
}

void launchPackedWarps(dcgn::Gpu& gpu, const Task& task, int threads) {
  launchCase<dcgn::WarpComm>(gpu, task, dcgn::perBlock(threads));
}

}  // namespace ranks

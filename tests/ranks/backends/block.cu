#include "ranks/backends/kernel.cuh"

namespace ranks {

void launchBlocks(dcgn::Gpu& gpu, const Task& task, int threads) {
  launchCase<dcgn::BlockComm>(gpu, task, dcgn::perBlock(threads));
}

}  // namespace ranks

#include "ranks/backends/kernel.cuh"

namespace ranks {

void launchGrids(dcgn::Gpu& gpu, const Task& task, int threads) {
  launchCase<dcgn::GridComm>(gpu, task, dcgn::perGrid(threads, 3));
}

void launchFullGrids(dcgn::Gpu& gpu, const Task& task, int threads) {
  launchCase<dcgn::GridComm>(gpu, task, dcgn::perGrid(threads));
}

}  // namespace ranks

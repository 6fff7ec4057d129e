#include "ranks/backends/kernel.cuh"

namespace ranks {

void launchThreads(dcgn::Gpu& gpu, const Task& task, int /*threads*/) {
  launchCase<dcgn::ThreadComm>(gpu, task, dcgn::perThread());
}

void launchPackedThreads(dcgn::Gpu& gpu, const Task& task, int threads) {
  launchCase<dcgn::ThreadComm>(gpu, task, dcgn::perBlock(threads));
}

}  // namespace ranks

#include "ranks/backends/kernel.cuh"

namespace ranks {

void launchThreads(dcgn::Gpu& gpu, const Task& task, int /*threads*/) {
  launchCase<dcgn::ThreadComm>(gpu, task, dcgn::perThread());
}

}  // namespace ranks

// In place of ranks/backends/block.cu. The time that ptxas takes grows faster than a kernel's code, so the
// cases with many types have kernels and files of their own.
#include "ranks/backends/kernel.cuh"

namespace ranks {

using collectives::BlocksFor;
using Which = collectives::Case;

extern template void launchCase<BlocksFor<Which::eachOperation>>(dcgn::Gpu&, const Task&, const dcgn::Shape&);
extern template void launchCase<BlocksFor<Which::halfPrecision>>(dcgn::Gpu&, const Task&, const dcgn::Shape&);

void launchBlocks(dcgn::Gpu& gpu, const Task& task, int threads) {
  const dcgn::Shape shape = dcgn::perBlock(threads);
  switch (static_cast<Which>(task.which)) {
    case Which::eachOperation: return launchCase<BlocksFor<Which::eachOperation>>(gpu, task, shape);
    case Which::halfPrecision: return launchCase<BlocksFor<Which::halfPrecision>>(gpu, task, shape);
    default: return launchCase<dcgn::BlockComm>(gpu, task, shape);
  }
}

}  // namespace ranks

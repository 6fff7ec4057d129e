// The kernel that drains the slots while they have none of the program's.
#include "cuda_parts.hpp"
#include "device/progress_block.hpp"
#include "early_registration.cuh"

namespace dcgn::detail {
namespace {

// Four blocks to a multiprocessor keeps the registers few, so that it finds room beside other kernels.
__global__ void __launch_bounds__(progressThreads, 4)
    drainSlots([[maybe_unused]] ProgressKernelLaunch launch) {
#ifdef __CUDA_ARCH__
  runProgressBlock<InThisFile<BlockGroup>>(launch, blockIdx.x);
#endif
}

}  // namespace

const void* progressKernel() { return reinterpret_cast<const void*>(drainSlots); }

}  // namespace dcgn::detail

#include "cuda_parts.hpp"
#include "dcgn/detail/platform/copy.hpp"
#include "early_registration.cuh"

namespace dcgn::detail {
namespace {

// With so few registers it fits beside most kernels.
__global__ void __maxnreg__(32) runCopyKernel([[maybe_unused]] CopyKernelLaunch launch) {
#ifdef __CUDA_ARCH__
  __shared__ CopyPiece piece;
  __shared__ std::int64_t born;
  if (threadIdx.x == 0) {
    born = nanoseconds();
    piece = nextPiece(launch, born);
  }
  for (syncBlock(); !piece.leaves; syncBlock()) {
    tileCopy<true>({threadIdx.x, blockDim.x}, piece.to, piece.from, piece.bytes);
    syncBlock();
    if (threadIdx.x != 0) continue;
    finishPiece(launch, piece);
    piece = nextPiece(launch, born);
  }
#endif
}

}  // namespace

const void* copyKernelFunction() { return reinterpret_cast<const void*>(runCopyKernel); }

}  // namespace dcgn::detail

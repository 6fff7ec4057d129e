#include "cuda_parts.hpp"
#include "dcgn/detail/copy.hpp"

namespace dcgn::detail {
namespace {

// The bounds hold it to 32 registers, so that it fits beside most kernels.
__global__ void __launch_bounds__(1024, 2) help([[maybe_unused]] HelperLaunch launch) {
#ifdef __CUDA_ARCH__
  __shared__ HelperPiece piece;
  __shared__ std::int64_t born;
  if (threadIdx.x == 0) {
    born = nanoseconds();
    piece = nextPiece(launch, born);
  }
  for (__barrier_sync(0); !piece.leaves; __barrier_sync(0)) {
    crewCopyFrom<true>({threadIdx.x, blockDim.x}, piece.to, piece.from, piece.bytes);
    __barrier_sync(0);
    if (threadIdx.x != 0) continue;
    finishPiece(launch, piece);
    piece = nextPiece(launch, born);
  }
#endif
}

}  // namespace

const void* helperKernel() { return reinterpret_cast<const void*>(help); }

}  // namespace dcgn::detail

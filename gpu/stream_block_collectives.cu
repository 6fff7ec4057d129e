// A StreamComm's collective that one block makes.
#include "early_registration.cuh"
#include "stream_collective.cuh"

namespace dcgn::detail {
namespace {

__global__ void __launch_bounds__(1024) joinAsBlock([[maybe_unused]] StreamCollective call) {
#ifdef __CUDA_ARCH__
  if (call.slot != nullptr) joinCollective<InThisFile<BlockGroup>>(call);
#endif
}

}  // namespace

const void* streamBlockCollectiveKernel() { return reinterpret_cast<const void*>(joinAsBlock); }

}  // namespace dcgn::detail

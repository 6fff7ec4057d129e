// A StreamComm's collective that several blocks make.
#include "early_registration.cuh"
#include "stream_collective.cuh"

namespace dcgn::detail {
namespace {

/// The grid's first share of blocks is the slot's, whichever that is.
__global__ void __launch_bounds__(1024) joinAsGrid([[maybe_unused]] StreamCollective call) {
#ifdef __CUDA_ARCH__
  if (call.slot == nullptr || blockIdx.x >= BlockPlace::among(call.slot->slotCount).count) return;
  joinCollective<InThisFile<GridGroup>>(call);
#endif
}

}  // namespace

const void* streamGridCollectiveKernel() { return reinterpret_cast<const void*>(joinAsGrid); }

}  // namespace dcgn::detail

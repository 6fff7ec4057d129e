#include "cuda_parts.hpp"
#include "early_registration.cuh"

namespace dcgn::detail {
namespace {

__global__ void waitForHost([[maybe_unused]] WaitingKernelFlags* flags,
                            [[maybe_unused]] std::int64_t longestNs) {
#ifdef __CUDA_ARCH__
  constexpr unsigned napNs = 100'000;  // all blocks poll across the bus
  const std::int64_t start = nanoseconds();
  while (threadIdx.x == 0 && load<Scope::system>(&flags->released) == 0) {
    __nanosleep(napNs);
    if (nanoseconds() - start < longestNs) continue;
    store<Scope::system>(&flags->gaveUp, 1U);
    break;
  }
  syncBlock();
#endif
}

}  // namespace

const void* waitingKernel() { return reinterpret_cast<const void*>(waitForHost); }

}  // namespace dcgn::detail

// What the baselines' kernels share.
#pragma once

namespace bench {

/// The threads of a block, as a group for `repeat`.
struct WholeBlock {
  __device__ int threadRank() const { return static_cast<int>(threadIdx.x); }
  __device__ int threadCount() const { return static_cast<int>(blockDim.x); }
  __device__ bool leader() const { return threadIdx.x == 0; }
  __device__ void sync() const { __syncthreads(); }
};

/// Seconds' worth. Counting costs a poll less than reading a clock.
inline constexpr unsigned mostGpuPolls = 1U << 25U;

/// Fails the kernel if `isOver` stays false for too long.
template <class Poll>
__device__ __forceinline__ void pollUntil(const Poll& isOver) {
  for (unsigned polls = 0; !isOver();)
    if (++polls == mostGpuPolls) __trap();
}

}  // namespace bench

// The dot products' sums in the two baselines of conjugate gradient.
#pragma once

#include "cg/sweeps.hpp"

namespace samples {

__device__ inline Threads threadsOfGrid() {
  return {static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x), static_cast<int>(gridDim.x * blockDim.x)};
}

/// Every lane gets it.
__device__ inline Dots sumOfWarp(Dots dots) {
  for (int distance = warpThreads / 2; distance > 0; distance /= 2)
    dots = dots + Dots{__shfl_xor_sync(~0U, dots.rr, distance), __shfl_xor_sync(~0U, dots.rar, distance)};
  return dots;
}

/// The block's first warp gets it. A barrier must come before the next call.
__device__ inline Dots sumOfBlock(Dots dots) {
  __shared__ Dots ofWarps[warpThreads];
  dots = sumOfWarp(dots);
  if (threadIdx.x % warpThreads == 0) ofWarps[threadIdx.x / warpThreads] = dots;
  __syncthreads();
  if (threadIdx.x >= warpThreads) return {};
  return sumOfWarp(threadIdx.x < blockDim.x / warpThreads ? ofWarps[threadIdx.x] : Dots{});
}

}  // namespace samples

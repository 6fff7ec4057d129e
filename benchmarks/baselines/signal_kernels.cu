#include "baselines/signal_kernels.hpp"

#include "baselines/blocks.cuh"
#include "common/cuda_check.hpp"
#include "harness/repeat.hpp"

namespace bench {
namespace {

__device__ void awaitOnGpu(const Flag* flag, Word value) {
  pollUntil([&] { return *flag >= value; });
}

/// The side that keeps the time signals first.
__device__ void bounce(const Seat& seat, const Flag* in, Flag* out) {
  const bool first = seat.stamps != nullptr;
  Word round = 0;
  repeat(OneThread{}, seat, [&](const auto&) {
    ++round;
    if (first) *out = round;
    awaitOnGpu(in, round);
    if (!first) *out = round;
  });
}

__global__ void betweenBlocks(const Seat* seats) {
  const Seat &mine = seats[blockIdx.x], &theirs = seats[gridDim.x - 1 - blockIdx.x];
  if (mine.outcome != nullptr)
    bounce(mine, reinterpret_cast<Flag*>(mine.in), reinterpret_cast<Flag*>(theirs.in));
}

__global__ void withHost(const Seat* seat, const Word* down, Word* up) { bounce(*seat, down, up); }

__global__ void barriers(const Seat* seats) {
  auto* const arrivals = reinterpret_cast<unsigned long long*>(seats[0].in);
  Word expected = 0;
  repeat(OneThread{}, seats[blockIdx.x], [&](const auto&) {
    __threadfence();  // a barrier orders memory
    atomicAdd(arrivals, 1ULL);
    awaitOnGpu(reinterpret_cast<Flag*>(arrivals), expected += gridDim.x);
  });
}

}  // namespace

void launchBetweenBlocks(int blocks, const Seat* seats, cudaStream_t stream) {
  betweenBlocks<<<blocks, 1, 0, stream>>>(seats);
  samples::check(cudaGetLastError(), "a launch");
}

void launchWithHost(const Seat* seat, const Word* down, Word* up, cudaStream_t stream) {
  withHost<<<1, 1, 0, stream>>>(seat, down, up);
  samples::check(cudaGetLastError(), "a launch");
}

void launchBarriers(int blocks, const Seat* seats, cudaStream_t stream) {
  barriers<<<blocks, 1, 0, stream>>>(seats);
  samples::check(cudaGetLastError(), "a launch");
}

}  // namespace bench

// A slot's all-pairs gravity. A thread block takes 128 targets at a time, and every warp holds all of them,
// four to a thread. The warps split each shared-memory tile of sources, so few targets still fill a GPU.
#pragma once

#include "common/arithmetic.hpp"
#include "nbody/nbody.hpp"

namespace samples {
namespace gravity {

constexpr int warps = blockThreads / warpThreads;
constexpr int targetsPerThread = 4;
constexpr int groupTargets = targetsPerThread * warpThreads;
constexpr int sourcesPerWarp = 128;
constexpr int tileSources = warps * sourcesPerWarp;

/// rsqrtf without its test for denormals, which softening rules out.
struct InverseRoot {
  __device__ float operator()(float value) const {
    float result = 0;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
  }
};

__device__ __forceinline__ Field addUp(const Field (&partial)[warps][groupTargets], int target) {
  Field sum{};
#pragma unroll
  for (int warp = 0; warp < warps; ++warp) {
    const Field part = partial[warp][target];
    sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.depth + part.depth};
  }
  return sum;
}

}  // namespace gravity

/// Fills task.fields from task.bodies. All threads of the slot's `blockCount` thread blocks call it.
inline __device__ __noinline__ void gravityOnGpu(const NbodyTask& task, int blockIndex, int blockCount,
                                                 const Progress& progress) {
  using namespace gravity;
  __shared__ Body tile[tileSources];
  __shared__ Field partial[warps][groupTargets];

  const int thread = static_cast<int>(threadIdx.x);
  const int warp = thread / warpThreads;
  const int lane = thread % warpThreads;
  const Body* const bodies = task.bodies;
  const int bodyCount = task.bodyCount;
  const Share own = task.own;

  for (int group = blockIndex * groupTargets; group < own.count; group += blockCount * groupTargets) {
    progress.reached(group, own.count);
    Body targets[targetsPerThread];
    Field fields[targetsPerThread] = {};
#pragma unroll
    for (int t = 0; t < targetsPerThread; ++t) {
      targets[t] = bodies[own.first + min(group + t * warpThreads + lane, own.count - 1)];
    }

    for (int first = 0; first < bodyCount; first += tileSources) {
#pragma unroll
      for (int pass = 0; pass < tileSources; pass += blockThreads) {
        const int source = first + pass + thread;
        Body body{};  // past the end, one without mass
        if (source < bodyCount) body = bodies[source];
        tile[pass + thread] = body;
      }
      __syncthreads();
#pragma unroll 8
      for (int s = 0; s < sourcesPerWarp; ++s) {
        const Body source = tile[warp * sourcesPerWarp + s];
#pragma unroll
        for (int t = 0; t < targetsPerThread; ++t) addPull(source, targets[t], fields[t], InverseRoot{});
      }
      __syncthreads();
    }

#pragma unroll
    for (int t = 0; t < targetsPerThread; ++t) partial[warp][t * warpThreads + lane] = fields[t];
    __syncthreads();  // the tile loop's barriers keep the next group's writes after the reads below
    if (thread < groupTargets && group + thread < own.count)
      task.fields[group + thread] = addUp(partial, thread);
  }
}

}  // namespace samples

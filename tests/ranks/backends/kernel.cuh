// The one kernel that runs every case.
#pragma once

#include "ranks/backends/kernels.hpp"
#include "ranks/run_case.hpp"

namespace ranks {

constexpr std::size_t sharedBytesPerBlock = 40 * 1024;

template <class Comm>
__device__ SharedMemory sharedMemoryOf(const Comm& world) {
  extern __shared__ uint4 dynamicShared[];
  auto* all = reinterpret_cast<unsigned char*>(dynamicShared);
  const int thread = threadIdx.x;
  const int sharers = smaller<int>(world.threadCount(), blockDim.x);
  const std::size_t bytes = sharedBytesPerBlock / (blockDim.x / sharers) / 16 * 16;
  return {all + thread / sharers * bytes, bytes, {thread % sharers, sharers, world.threadRank() < sharers}};
}

// The bound holds it to 64 registers, so that a full GPU of warps is resident.
template <class Comm>
__global__ void __launch_bounds__(1024) caseKernel(dcgn::Slots slots, Task task) {
  const Comm world(slots);
  if (!world) return;
  runCase(world, task, task.params.usesShared ? sharedMemoryOf(world) : SharedMemory{});
}

template <class Comm>
void launchCase(dcgn::Gpu& gpu, const Task& task, const dcgn::Shape& shape) {
  gpu.launch(caseKernel<Comm>, shape.sharedBytes(task.params.usesShared ? sharedBytesPerBlock : 0), task);
}

}  // namespace ranks

// Slots on a real GPU.
#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "ranks/backend.hpp"
#include "ranks/backends/kernels.hpp"

namespace ranks {
namespace {

void check(cudaError_t result, const char* call) {
  if (result != cudaSuccess) throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(result));
}

}  // namespace

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> all = {
      {"grid", launchGrids, 128, {1, 24, 33, 100, 1024}, pastAllThresholds},
      {"full-grid", launchFullGrids, 256, {100, 1024}, pastAllThresholds},
      {"block", launchBlocks, 200, {1, 3, 6, 31, 33, 1000, 1024}, pastAllThresholds},
      {"warp", launchWarps, 32, {}, 270'001},
      {"thread", launchThreads, 1, {}, 33'001},
      {"packed-warp", launchPackedWarps, 128, {}, 70'001},
      {"packed-thread", launchPackedThreads, 32, {}, 17'001}};
  return all;
}

bool isMockGpu() { return false; }

std::shared_ptr<void> allocate(const dcgn::Gpu& gpu, Memory memory, std::size_t bytes) {
  check(cudaSetDevice(gpu.device()), "cudaSetDevice");
  void* data = nullptr;
  switch (memory) {
    case Memory::device: check(cudaMalloc(&data, bytes), "cudaMalloc"); break;
    case Memory::pinned: check(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), "cudaHostAlloc"); break;
    case Memory::managed: check(cudaMallocManaged(&data, bytes), "cudaMallocManaged"); break;
  }
  return {data, memory == Memory::pinned ? cudaFreeHost : cudaFree};
}

void copy(const dcgn::Gpu& gpu, void* to, const void* from, std::size_t bytes) {
  check(cudaSetDevice(gpu.device()), "cudaSetDevice");
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
}

std::optional<std::size_t> freeDeviceBytes(const dcgn::Gpu& gpu) {
  check(cudaSetDevice(gpu.device()), "cudaSetDevice");
  std::size_t available = 0, total = 0;
  check(cudaMemGetInfo(&available, &total), "cudaMemGetInfo");
  return available;
}

}  // namespace ranks

#include "hangs/slots.hpp"

namespace hangs {
namespace {

__device__ char large[largeBytes];

template <class Comm>
__global__ void __launch_bounds__(1024)
    playOnSlots(dcgn::Slots slots, Scene scene, [[maybe_unused]] bool signals) {
#if __CUDA_ARCH__ >= 900
  if (signals) cudaTriggerProgrammaticLaunchCompletion();
#endif
  Comm world(slots);
  if (world) play(world, scene, large);
}

__global__ void holdStream() { compute(2500); }

/// A launch that needs more local memory would wait for the stream, so this reserves that first.
template <class Kernel>
void holdBefore(Kernel kernel, cudaStream_t stream) {
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, kernel) != cudaSuccess ||
      cudaDeviceSetLimit(cudaLimitStackSize, attributes.localSizeBytes) != cudaSuccess)
    std::abort();
  holdStream<<<1, 1, 0, stream>>>();
}

__global__ void neverUsedBefore() {}

void freeWhileSlotsWait() {
  void* memory = nullptr;
  if (cudaMalloc(&memory, 4 << 20) != cudaSuccess || cudaFree(memory) != cudaSuccess) std::abort();
}

/// Returns a thread that is stuck behind the slots' kernel, since the launch queue is full.
std::thread useCudaWhileSlotsWait(dcgn::Gpu& gpu) {
  int zero = 0;
  neverUsedBefore<<<1, 1>>>();
  if (cudaMemcpyToSymbol(large, &zero, sizeof zero) != cudaSuccess) std::abort();
  std::thread launcher([stream = gpu.stream()] {
    for (int i = 0; i < 5000; ++i) neverUsedBefore<<<1, 1, 0, stream>>>();
  });
  compute(100);
  return launcher;
}

}  // namespace

void launchOnSlots(dcgn::Gpu& gpu, Scene scene, const std::string& kind) {
  if (kind == "grid") return gpu.launch(playOnSlots<dcgn::GridComm>, dcgn::perGrid(128), scene, false);
  if (kind == "block") return gpu.launch(playOnSlots<dcgn::BlockComm>, dcgn::perBlock(128), scene, false);
  if (kind == "held") holdBefore(playOnSlots<dcgn::WarpComm>, gpu.stream());
  gpu.launch(playOnSlots<dcgn::WarpComm>, dcgn::perWarp(), scene, kind == "signalling");
}

std::thread useGpuMeanwhile(dcgn::Gpu& gpu, Scene scene) {
  if (scene == Scene::frees || scene == Scene::usesCuda) compute(200);
  if (scene == Scene::frees) freeWhileSlotsWait();
  return scene == Scene::usesCuda ? useCudaWhileSlotsWait(gpu) : std::thread();
}

}  // namespace hangs

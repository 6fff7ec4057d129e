#include <stdexcept>
#include <thread>

#include "movers/platform.hpp"

namespace movers {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

__global__ void __launch_bounds__(1024) kernel(dcgn::Slots slots, Exchange exchange) {
  dcgn::GridComm world(slots);
  __shared__ Word* heap;
  const bool allocates = exchange.buffers == nullptr;
  if (allocates) {
    if (world.leader()) heap = static_cast<Word*>(malloc((2 * exchange.words + 1) * sizeof(Word)));
    world.sync();
    exchange.buffers = heap;
  }
  run(world, exchange);
  world.sync();
  if (allocates && world.leader()) free(heap);
}

}  // namespace

std::shared_ptr<Word> allocate(const dcgn::Gpu& gpu, std::size_t words) {
  check(cudaSetDevice(gpu.device()));
  Word* memory = nullptr;
  check(cudaMalloc(&memory, words * sizeof(Word)));
  return {memory, cudaFree};
}

void launch(dcgn::Gpu& gpu, Room room, const Exchange& exchange) {
  gpu.launch(kernel, room == Room::left ? dcgn::perGrid(256, 1) : dcgn::perGrid(1024), exchange);
}

// cudaFree waits for the kernel, and holds the driver's lock meanwhile.
std::shared_ptr<void> blockQueues(const dcgn::Gpu& gpu) {
  auto* freeing = new std::thread([memory = allocate(gpu, 1 << 20)]() mutable { memory.reset(); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return {freeing, [](std::thread* thread) {
            thread->join();
            delete thread;
          }};
}

}  // namespace movers

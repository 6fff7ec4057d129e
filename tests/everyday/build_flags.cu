// Built with -rdc, --default-stream per-thread, and the flags with which PyTorch switches off __half's
// operators.
#include <cuda_fp16.h>

#include "everyday/cuda.cuh"

namespace {

constexpr int count = 100;

__global__ void __launch_bounds__(1024) sumHalves(dcgn::Slots slots, __half* values) {
  dcgn::BlockComm world(slots);
  values += world.slot() * count;
  if (threadIdx.x < count) values[threadIdx.x] = __float2half(1.5F);
  world.allReduce(values, values, count, dcgn::Sum{});
  world.allReduce(values, values, 1, dcgn::Max{});
  world.scan(values, values + 2 * count, 1, dcgn::Sum{});
  world.allToAll(values, values + 2 * count, 1);
  dcgn::Request requests[] = {world.iallReduce(values, values, 1, dcgn::Max{}),
                              world.iallToAll(values + 1, values + 2 * count, 1)};
  world.waitAll(requests, 2);
  if (__half2float(world.combine(values[threadIdx.x % count], dcgn::Min{})) != 3) world.abort(2);
}

__global__ void awaitFlag(const volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void storeLate(int* word, int value) {
  everyday::spinMicroseconds(2000);
  *word = value;
}

}  // namespace

int main(int argc, char** argv) {
  dcgn::Runtime runtime(argc, argv, everyday::layout(0, 2));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  gpu.launch(sumHalves, dcgn::perBlock(1024), everyday::onDevice<__half>(4 * count));
  runtime.wait();

  // The legacy stream would wait for the other stream's kernel, which waits for this thread.
  int *const words = everyday::onDevice<int>(2), *flag = nullptr;
  CUDA(cudaMallocHost(&flag, sizeof *flag));
  *flag = 0;
  cudaStream_t blocking = nullptr;
  CUDA(cudaStreamCreate(&blocking));
  awaitFlag<<<1, 1, 0, blocking>>>(flag);
  storeLate<<<1, 1>>>(words, 7);
  dcgn::StreamComm(gpu, nullptr).sendRecv(0, words, 1, 0, words + 1, 1);
  REQUIRE(everyday::fetch(words + 1) == 7);
  *static_cast<volatile int*>(flag) = 1;
}

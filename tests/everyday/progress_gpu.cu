// MPI's progress rule, with real kernels.
#include <vector>

#include "everyday/cuda.cuh"

namespace everyday {
namespace {

using dcgn::BlockComm;
using dcgn::perBlock;
using dcgn::Request;
using dcgn::Runtime;
using dcgn::Slots;

constexpr int tag = 5;

__global__ void sendTo(Slots slots, int destination, const char* data, std::size_t bytes) {
  BlockComm(slots).ssend(destination, data, bytes, tag);
}

/// Each slot has `count` requests, and room for as many messages.
__global__ void post(Slots slots, int source, char* data, std::size_t bytes, int count, Request* requests) {
  BlockComm world(slots);
  for (int i = blockIdx.x * count, end = i + count; i < end; ++i) {
    const Request request = world.irecv(source, data + i * bytes, bytes, tag);
    if (threadIdx.x == 0) requests[i] = request;
  }
}

__global__ void finish(Slots slots, int count, Request* requests) {
  BlockComm(slots).waitAll(requests + blockIdx.x * count, count);
}

__global__ void startSum(Slots slots, int* values, std::size_t count, Request* requests) {
  int* const own = values + blockIdx.x * count;
  const Request request = BlockComm(slots).iallReduce(own, own, count, dcgn::Sum{});
  if (threadIdx.x == 0) requests[blockIdx.x] = request;
}

__global__ void increment(int* word) { ++*word; }

EVERYDAY_CASE(kernelSendsToAbsentRank) {
  Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  for (const std::size_t bytes : {8, 5000, 3 << 20}) {
    char *const out = onDevice<char>(bytes), *const inDevice = onDevice<char>(bytes);
    CUDA(cudaMemset(out, 7, bytes));
    std::vector<char> inHost(bytes);
    for (char* const in : {inHost.data(), inDevice}) {
      Request request = world.irecv(1, in, bytes, tag);
      runtime.gpus()[0].launch(sendTo, perBlock(128), 0, out, bytes);
      runtime.wait();
      world.wait(request);
    }
    REQUIRE(inHost.back() == 7 && fetch(inDevice + bytes - 1) == 7);
  }
}

/// Each process's CPU rank sends to the slots of the next.
EVERYDAY_CASE(slotsReceiveBetweenLaunches) {
  constexpr int slots = 3;
  Runtime runtime(layout(1, slots));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  const dcgn::AttachedComm world = runtime.attach();
  const int next = (world.rank() + 1 + slots) % world.size(),
            previous = (world.rank() + world.size() - 1 - slots) % world.size();
  for (const auto& [bytes, count] : {std::pair<std::size_t, int>{8, 200}, {5000, 20}, {3 << 20, 2}}) {
    char* const in = onDevice<char>(slots * count * bytes);
    Request* const requests = onDevice<Request>(slots * count);
    const std::vector<char> out(bytes, 7);
    gpu.launch(post, perBlock(64), previous, in, bytes, count, requests);
    runtime.wait();
    for (int i = 0; i < slots * count; ++i) world.ssend(next + 1 + i % slots, out.data(), bytes, tag);
    world.sendRecv(next, nullptr, 0, previous, nullptr, 0);
    gpu.launch(finish, perBlock(64), count, requests);
    runtime.wait();
    for (int i = 1; i <= slots * count; ++i) REQUIRE(fetch(in + i * bytes - 1) == 7);
  }
}

/// There are more slots than the progress kernel has blocks.
EVERYDAY_CASE(collectiveBetweenLaunches) {
  constexpr int slots = 200, count = 1000;
  Runtime runtime(layout(1, slots));
  int* const values = onDevice<int>(slots * count);
  Request* const requests = onDevice<Request>(slots);
  const dcgn::AttachedComm world = runtime.attach();
  runtime.gpus()[0].launch(startSum, perBlock(32), values, std::size_t{count}, requests);
  runtime.wait();
  std::vector<int> own(count, 3);
  Request request = world.iallReduce(own.data(), own.data(), count, dcgn::Sum{});
  world.wait(request);
  runtime.gpus()[0].launch(finish, perBlock(32), 1, requests);
  runtime.wait();
  REQUIRE(own.back() == 3 && fetch(values + slots * count - 1) == 3);
}

Request* leaveReceive(Runtime& runtime) {
  Request* const request = onDevice<Request>(1);
  runtime.gpus()[0].launch(post, perBlock(32), 0, onDevice<char>(1), std::size_t{1}, 1, request);
  runtime.wait();
  return request;
}

void sendToSlot(Runtime& runtime) {
  runtime.launchCpu([](dcgn::CpuComm& world) { world.ssend(1, "", 1, tag); });
  runtime.wait();
}

EVERYDAY_CASE(captureBesideOpenReceive) {
  Runtime runtime(layout(1, 1));
  int* const word = onDevice<int>(1);
  Request* const request = leaveReceive(runtime);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  increment<<<1, 1, 0, stream>>>(word);
  sleepMilliseconds(50);
  CUDA(cudaStreamEndCapture(stream, &graph));
  sendToSlot(runtime);
  runtime.gpus()[0].launch(finish, perBlock(32), 1, request);
}

EVERYDAY_CASE(resetAfterShortLaunches) {
  Runtime runtime(layout(1, 1));
  CUDA(cudaSetDevice(runtime.gpus()[0].device()));
  for (int round = 0; round < 50; ++round) {
    runtime.gpus()[0].launch(finish, perBlock(32), 0, nullptr);
    runtime.wait();
  }
  CUDA(cudaDeviceReset());
}

EVERYDAY_CASE(resetWithOpenReceive) {
  Runtime runtime(layout(1, 1));
  leaveReceive(runtime);
  sleepMilliseconds(100);
  CUDA(cudaDeviceReset());
  sleepMilliseconds(50);
}

EVERYDAY_CASE(ownKernelLeavesReceive) {
  Runtime runtime(layout(1, 1));
  char* const data = onDevice<char>(1);
  Request* const request = onDevice<Request>(1);
  post<<<1, 32>>>(runtime.gpus()[0].slots(), 0, data, 1, 1, request);
  CUDA(cudaDeviceSynchronize());
  sendToSlot(runtime);
}

}  // namespace
}  // namespace everyday

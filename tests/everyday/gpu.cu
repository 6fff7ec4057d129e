// CUDA's usual idioms around the library's launches and calls.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <dcgn/classic.hpp>
#include <memory>
#include <set>
#include <vector>

#include "everyday/cuda.cuh"
#include "everyday/numbers.hpp"

namespace everyday {
namespace {

using dcgn::BlockComm;
using dcgn::perBlock;
using dcgn::Runtime;
using dcgn::Slots;

__global__ void storeLate(Slots, int* word, int value, int microseconds) {
  spinMicroseconds(microseconds);
  *word = value;
}

__global__ void copyLate(Slots, const int* from, int* to) {
  spinMicroseconds(200);
  *to = *from;
}

/// Sends rank 0's message back to it.
__global__ void echo(Slots slots, int* data, std::size_t count) {
  BlockComm world(slots);
  world.recv(world.rank() - 1, data, count);
  world.send(world.rank() - 1, data, count);
}

EVERYDAY_CASE(laterWork) {
  Runtime runtime(layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  int *const word = onDevice<int>(1), got = 0;
  for (int round = 1; round <= 90; ++round) {
    int* const spare = onDevice<int>(1);
    storeLate<<<1, 1>>>({}, spare, round, 100);
    gpu.launch(copyLate, perBlock(32), spare, word);
    if (round % 3 == 0) {
      CUDA(cudaMemcpyAsync(&got, word, sizeof got, cudaMemcpyDeviceToHost, gpu.stream()));
      CUDA(cudaStreamSynchronize(gpu.stream()));
    } else {
      CUDA(round % 3 == 1 ? cudaDeviceSynchronize() : cudaFree(spare));
      got = fetch(word);
    }
    REQUIRE(got == round);
  }
}

EVERYDAY_CASE(bufferOutOfScope) {
  Runtime runtime(layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  int* const results = onDevice<int>(30);
  for (int round = 0; round < 30; ++round) {
    const dcgn::Buffer<int> input(gpu, 1);
    *input.host() = round + 1;
    input.publish();
    gpu.launch(copyLate, perBlock(32), input.device(), results + round);
  }
  runtime.wait();
  for (int round = 0; round < 30; ++round) REQUIRE(fetch(results + round) == round + 1);
}

/// It makes its window once the host has begun to wait.
__global__ void putToNext(Slots slots, int* got) {
  const BlockComm world(slots);
  spinMicroseconds(20'000);
  const auto window = world.window<int>(1);
  const int rank = world.rank();
  window.putSignal((rank + 1) % world.size(), 0, &rank, 1, 0);
  window.waitSignal(0, 1);
  *got = *window.data();
  window.release();
}

EVERYDAY_CASE(windowBehindCopy) {
  Runtime runtime(layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  int* const got = onDevice<int>(1);
  putToNext<<<1, 32>>>(gpu.slots(), got);
  REQUIRE(fetch(got) == (gpu.firstRank() + runtime.size() - 1) % runtime.size());
}

/// Rank 0 receives nothing until all have sent their last message, by when the host has begun to wait.
__global__ void flood(Slots slots, int* inOrder) {
  constexpr int count = 300;
  const BlockComm world(slots);
  spinMicroseconds(20'000);
  if (world.rank() != 0) {
    dcgn::Request requests[count];
    for (int tag = 0; tag < count; ++tag) requests[tag] = world.isend(0, &tag, 1, tag);
    world.waitAll(requests, count);
    return;
  }
  for (int source = 1; source < world.size(); ++source) world.probe(source, count - 1);
  int right = 0;
  for (int source = 1; source < world.size(); ++source)
    for (int tag = 0, got = -1; tag < count; ++tag)
      right += world.recv(source, &got, 1).tag == tag && got == tag;
  *inOrder = right;
}

// The pool of unexpected messages starts with 26,214 entries.
EVERYDAY_CASE(floodBehindCopy) {
  Runtime runtime(layout(0, 100));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  int* const inOrder = onDevice<int>(1);
  flood<<<gpu.slotCount(), 32>>>(gpu.slots(), inOrder);
  const int got = fetch(inOrder);
  REQUIRE(gpu.firstRank() != 0 || got == 300 * (runtime.size() - 1));
}

// Kernels, events and copies are queued behind the first kernel before its CPU rank starts.
EVERYDAY_CASE(queuedBehind) {
  constexpr int rounds = 24;
  constexpr std::size_t most = 1 << 20;
  const auto countOf = [](int round) { return most >> (round % 4 * 6); };
  Runtime runtime(layout(1, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  int *const slots = onDevice<int>(most), *const own = onDevice<int>(most), *seen = nullptr;
  CUDA(cudaMallocHost(&seen, rounds * sizeof(int)));
  cudaEvent_t event = nullptr;
  CUDA(cudaEventCreate(&event));
  for (int round = 0; round < rounds; ++round) {
    gpu.launch(echo, perBlock(256), slots, countOf(round));
    CUDA(cudaEventRecord(event, gpu.stream()));
    CUDA(cudaMemcpyAsync(seen + round, slots + countOf(round) - 1, sizeof(int), cudaMemcpyDeviceToHost,
                         gpu.stream()));
  }
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    for (int round = 0; round < rounds; ++round) {
      std::vector<int> data(countOf(round), round + 1);
      world.send(world.rank() + 1, data.data(), data.size());
      // A device buffer needs the copy engines.
      world.recv(world.rank() + 1, round % 8 < 4 ? data.data() : own, data.size());
    }
  });
  runtime.wait();
  for (int round = 0; round < rounds; ++round) REQUIRE(seen[round] == round + 1);
  REQUIRE(fetch(own + most - 1) == rounds - 3);
}

__global__ void meet(Slots slots) { BlockComm(slots).barrier(); }

// Each CPU rank has streams of its own, so some of them share a hardware queue with the waiting kernels.
EVERYDAY_CASE(manyStreamsBesideQueue) {
  constexpr int cpuRanks = 12, launches = 3;
  constexpr std::size_t most = 1 << 18;
  Runtime runtime(layout(cpuRanks, 1));
  int* const own = onDevice<int>(2 * cpuRanks * most);
  for (int launch = 0; launch < launches; ++launch) runtime.gpus()[0].launch(meet, perBlock(32));
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    const int me = world.rank();
    int *const out = own + 2 * me * most, *const in = out + most;
    for (int launch = 0; launch < launches; ++launch) {
      for (const std::size_t count : {std::size_t{1}, most / 64, most}) {
        std::vector<int> data(count, me + launch);
        world.sendRecv(me, data.data(), count, me, out, count);
        world.sendRecv(me ^ 1, out, count, me ^ 1, in, count);
        world.sendRecv(me, in, count, me, data.data(), count);
        REQUIRE(data == std::vector<int>(count, (me ^ 1) + launch));
      }
      world.barrier();
    }
  });
}

EVERYDAY_CASE(afterDefaultStream) {
  Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  for (const std::size_t count : {1, 1 << 10, 1 << 20}) {
    int *const words = onDevice<int>(count), *const last = words + count - 1;
    std::vector<int> host(count);
    for (int round = 1; round <= 20; ++round) {
      storeLate<<<1, 1>>>({}, last, round, 500);
      world.sendRecv(0, words, count, 0, host.data(), count);
      REQUIRE(host.back() == round);
      storeLate<<<1, 1>>>({}, last, -1, 500);
      world.sendRecv(0, host.data(), count, 0, words, count);
      REQUIRE(fetch(last) == round);
    }
  }
}

/// Each round's kernel waits for a device buffer that the default stream fills.
void feedOwnKernels(cudaStream_t stream, int microseconds) {
  Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  int *const word = onDevice<int>(1), *const slots = onDevice<int>(1), got = 0;
  for (int round = 1; round <= 50; ++round) {
    storeLate<<<1, 1>>>({}, word, round, microseconds);
    echo<<<1, 64, 0, stream>>>(runtime.gpus()[0].slots(), slots, 1);
    world.send(world.rank() + 1, word, 1);
    world.recv(world.rank() + 1, &got, 1);
    REQUIRE(got == round);
  }
}

EVERYDAY_CASE(ownKernelOnDefaultStream) { feedOwnKernels(nullptr, 3000); }

EVERYDAY_CASE(ownKernelOnAnotherStream) {
  cudaStream_t stream = nullptr;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  feedOwnKernels(stream, 10'000);
}

struct Wrapped {
  Slots slots;
  int* data;
};

__global__ void receiveInto(Wrapped arguments) { BlockComm(arguments.slots).recv(0, arguments.data, 1); }

EVERYDAY_CASE(ownKernelByEachLaunch) {
  Runtime runtime(layout(1, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  const dcgn::AttachedComm world = runtime.attach();
  int *const word = onDevice<int>(1), *const got = onDevice<int>(1);
  const Wrapped kept{gpu.slots(), got};
  Wrapped named{gpu.slots(nullptr), got};
  void* address = &named;
  for (int way = 1; way <= 4; ++way) {
    storeLate<<<1, 1>>>({}, word, way, 20'000);
    if (way == 1) receiveInto<<<1, 32>>>(kept);
    if (way == 2) receiveInto<<<1, 32, 0, cudaStreamPerThread>>>(kept);
    if (way == 3)
      CUDA(cudaLaunchKernel(reinterpret_cast<const void*>(receiveInto), 1, 32, &address, 0, nullptr));
    if (way == 4) dcgn::StreamComm(gpu, nullptr).recv(0, got, 1);
    CUDA(cudaGetLastError());
    world.send(1, word, 1);
    REQUIRE(fetch(got) == way);
  }
}

EVERYDAY_CASE(bufferOfOtherStream) {
  Runtime runtime(layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  cudaStream_t stream = nullptr;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  constexpr int rounds = 100;
  int* const results = onDevice<int>(rounds);
  gpu.slots();
  for (int round = 0; round < rounds; ++round) {
    const dcgn::Buffer<int> input(gpu, 1, dcgn::Transfer::hpin);
    *input.host() = round + 1;
    storeLate<<<1, 1, 0, stream>>>({}, results + round, 0, 3000);
    copyLate<<<1, 1, 0, stream>>>({}, input.device(), results + round);
  }
  runtime.wait();
  for (int round = 0; round < rounds; ++round) REQUIRE(fetch(results + round) == round + 1);
}

__global__ void copyWhenTold(const volatile int* told, const int* from, int* to) {
  while (*told == 0) spinMicroseconds(100);
  *to = *from;
}

// A plain kernel reads the first buffer only at the end. The library asks CUDA about the kernel with slots,
// which must hold up neither new buffers nor copies.
EVERYDAY_CASE(buffersBesideLongKernel) {
  for (const bool isOwnLaunch : {false, true}) {
    Runtime runtime(layout(1, 1));
    dcgn::Gpu& gpu = runtime.gpus()[0];
    const dcgn::AttachedComm world = runtime.attach();
    cudaStream_t own = nullptr, plain = nullptr;
    for (cudaStream_t* stream : {&own, &plain})
      CUDA(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    constexpr std::size_t count = 1 << 18;
    int *const data = onDevice<int>(count), *const result = onDevice<int>(1);
    const dcgn::Buffer<int> told(gpu, 1, dcgn::Transfer::hpin);
    if (isOwnLaunch)
      echo<<<1, 256, 0, own>>>(gpu.slots(), data, count);
    else
      gpu.launch(echo, perBlock(256), data, count);
    for (int round = 0; round < 100; ++round) {
      const dcgn::Buffer<int> buffer(gpu, count, dcgn::Transfer::dma);
      *buffer.host() = round + 1;
      buffer.publish();
      if (round == 0) copyWhenTold<<<1, 1, 0, plain>>>(told.device(), buffer.device(), result);
      if (round != 99) continue;
      world.send(1, buffer.device(), count);
      world.recv(1, buffer.device(), count);
    }
    *told.host() = 1;
    CUDA(cudaStreamSynchronize(plain));
    REQUIRE(fetch(result) == 1);
  }
}

// The next launch is always queued before the last has ended.
EVERYDAY_CASE(buffersOfQueuedLaunches) {
  Runtime runtime(layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus()[0];
  constexpr int rounds = 600;
  const dcgn::Buffer<int> results(gpu, rounds, dcgn::Transfer::hpin);
  const volatile int* const seen = results.host();
  std::set<const int*> allocations;
  for (int round = 0; round < rounds; ++round) {
    while (round >= 8 && seen[round - 8] == 0) std::this_thread::yield();
    const dcgn::Buffer<int> input(gpu, 1, dcgn::Transfer::hpin);
    allocations.insert(input.device());
    *input.host() = round + 1;
    gpu.launch(copyLate, perBlock(1), input.device(), results.device() + round);
  }
  runtime.wait();
  for (int round = 0; round < rounds; ++round) REQUIRE(seen[round] == round + 1);
  int driver = 0;
  CUDA(cudaDriverGetVersion(&driver));
  REQUIRE(allocations.size() <= rounds / 2 || driver < 12050);
}

template <class Comm>
__global__ void __launch_bounds__(256) reduceNumbers(Slots slots, Numbers* buffers, float nan) {
  Comm world(slots);
  if (const int line = checkNumbers(world, buffers[world.slot()], nan)) world.abort(line);
}

EVERYDAY_CASE(numbers) {
  Runtime runtime(layout(0, 5));
  runtime.gpus()[0].launch(reduceNumbers<BlockComm>, perBlock(96), onDevice<Numbers>(5), std::nanf(""));
}

__global__ void leaveReceive(Slots slots, BlockComm* kept) {
  __shared__ int local[64];
  *kept = BlockComm(slots);
  static_cast<void>(kept->irecv(0, local, 64));
}

__global__ void useKept(const BlockComm* kept) { kept->ssend(0, nullptr, 0); }

// Neither the host nor a new communicator comes between the two kernels.
EVERYDAY_CASE(leftForNextKernel) {
  Runtime runtime(layout(0, 1));
  auto* const kept = onDevice<BlockComm>(1);
  leaveReceive<<<1, 1>>>(runtime.gpus()[0].slots(), kept);
  useKept<<<1, 1>>>(kept);
  CUDA(cudaDeviceSynchronize());
  sleepMilliseconds(1000);
  REQUIRE(!"the job has ended");
}

EVERYDAY_CASE(neverMade) {
  Runtime runtime(layout(0, 1));
  runtime.gpus()[0].slots();
  useKept<<<1, 1>>>(onDevice<BlockComm>(1));
}

EVERYDAY_CASE(pastLastSlot) {
  Runtime runtime(layout(1, 1));
  echo<<<2, 32>>>(runtime.gpus()[0].slots(), nullptr, 0);
}

__global__ void allThreadsSend(Slots slots) {
  dcgn::gpu::init(slots);
  dcgn::gpu::send(0, 0, nullptr, 0);
}

EVERYDAY_CASE(twoThreads) {
  Runtime runtime(layout(0, 1));
  runtime.gpus()[0].launch(allThreadsSend, perBlock(32));
}

/// Starts a round trip between the CPU rank and the slot, which takes a while.
void startEcho(Runtime& runtime) {
  runtime.gpus()[0].launch(echo, perBlock(64), onDevice<int>(1000), 1000);
  runtime.launchCpu([](dcgn::CpuComm& world) {
    sleepMilliseconds(100);
    std::vector<int> data(1000, 3), back(1000);
    world.sendRecv(world.rank() + 1, data.data(), 1000, world.rank() + 1, back.data(), 1000);
    REQUIRE(back == data);
    std::puts("the ranks have finished");
  });
}

EVERYDAY_CASE(deviceReset) {
  for (const bool waits : {true, false}) {
    Runtime runtime(layout(1, 1));
    const dcgn::Buffer<int> buffer(runtime.gpus()[0], 1);
    startEcho(runtime);
    if (waits) runtime.wait();
    CUDA(cudaDeviceSynchronize());
    sleepMilliseconds(waits ? 0 : 20);
    CUDA(cudaDeviceReset());
  }
}

EVERYDAY_CASE(launchAfterReset) {
  Runtime runtime(layout(0, 1));
  CUDA(cudaSetDevice(runtime.gpus()[0].device()));  // a reset does nothing on a thread that has no device yet
  CUDA(cudaDeviceReset());
  runtime.gpus()[0].launch(storeLate, perBlock(1), nullptr, 0, 0);
}

EVERYDAY_CASE(launchBlocking) {
  Runtime runtime(layout(1, 1));
  startEcho(runtime);
}

// If the variable is set, this is made before main, and before nvcc has registered this file's kernels.
const std::unique_ptr<Runtime> beforeMain(std::getenv("BEFORE_MAIN") ? new Runtime(layout(1, 1)) : nullptr);
std::unique_ptr<Runtime> global;

EVERYDAY_CASE(madeBeforeMain) {
  REQUIRE(beforeMain->gpus()[0].describeTransfers().find("the helper 0.0") == std::string::npos);
  startEcho(*beforeMain);
}

EVERYDAY_CASE(returnUnderGlobal) {
  global = std::make_unique<Runtime>(layout(1, 1));
  if (fork() == 0) std::exit(0);
  int status = 1;
  REQUIRE(wait(&status) > 0 && status == 0);
  startEcho(*global);
}

EVERYDAY_CASE(exitInRanks) {
  global = std::make_unique<Runtime>(layout(1, 1));
  global->gpus()[0].launch(echo, perBlock(64), nullptr, 0);
  if (global->process() == global->processCount() - 1)
    global->launchCpu([](dcgn::CpuComm&) { std::exit(3); });
  global->wait();
}

EVERYDAY_CASE(exitWhileWriting) {
  Runtime runtime(layout(1, 1));
  const dcgn::Buffer<int> buffer(runtime.gpus()[0], 1, dcgn::Transfer::automatic);
  runtime.launchCpu([](dcgn::CpuComm&) {
    sleepMilliseconds(100);
    std::exit(3);
  });
  for (volatile int* const word = buffer.host();;) *word = 1;
}

}  // namespace
}  // namespace everyday

int main(int argc, char** argv) { return everyday::runCase(argc, argv); }

// The DCGN paper's spelling: its ping-pong between ranks 0 and 1, then the other calls among all ranks.
#include <cstdio>
#include <cstdlib>
#include <dcgn/classic.hpp>
#include <vector>

namespace {

constexpr int words = 100;
constexpr std::size_t bytes = words * sizeof(int);

// What one rank ends up with.
struct Result {
  int ball[words];
  dcgn::CommStatus status;
  int neighbour;
  int announced;
};

std::vector<Result> initialResults(int size) {
  std::vector<Result> results(size);
  for (int i = 0; i < words; ++i) results[0].ball[i] = i;
  return results;
}

// Rank 1 adds one to the last word before it returns the ball.
bool isRight(const Result& result, int rank, int size) {
  bool right = result.neighbour == (rank + size - 1) % size && result.announced == size - 1;
  if (rank < 2) {
    right = right && result.status.source == 1 - rank && result.status.bytes == bytes;
    for (int i = 0; i < words; ++i) right = right && result.ball[i] == (i + 1 < words ? i : words);
  }
  if (!right) std::printf("rank %d has a wrong result\n", rank);
  return right;
}

void onCpu(Result& result) {
  const int rank = dcgn::getRank();
  const int size = dcgn::getSize();
  if (rank == 0) {
    dcgn::send(1, result.ball, bytes);
    dcgn::recv(1, result.ball, bytes, &result.status);
  } else if (rank == 1) {
    dcgn::recv(0, result.ball, bytes, &result.status);
    ++result.ball[words - 1];
    dcgn::send(0, result.ball, bytes);
  }
  dcgn::barrier();
  result.neighbour = result.announced = rank;
  dcgn::sendRecvReplace((rank + 1) % size, (rank + size - 1) % size, &result.neighbour, sizeof(int));
  dcgn::broadcast(size - 1, &result.announced, sizeof(int));
}

#ifdef __CUDACC__
__global__ void onGpu(dcgn::Slots slots, Result* results) {
  dcgn::gpu::init(slots);
  const int slot = blockIdx.x;
  const int rank = dcgn::gpu::getRank(slot);
  const int size = dcgn::gpu::getSize(slot);
  Result& result = results[rank];
  if (threadIdx.x == 0 && rank < 2) {
    dcgn::CommStatus status;
    if (rank == 0) {
      dcgn::gpu::send(slot, 1, result.ball, bytes);
      dcgn::gpu::rcv(slot, 1, result.ball, bytes, &status);
    } else {
      dcgn::gpu::rcv(slot, 0, result.ball, bytes, &status);
      ++result.ball[words - 1];
      dcgn::gpu::send(slot, 0, result.ball, bytes);
    }
    result.status = status;
  }
  __syncthreads();

  // Another thread takes the slot over.
  if (threadIdx.x == 40) {
    dcgn::gpu::barrier(slot);
    result.neighbour = result.announced = rank;
    dcgn::gpu::sendRecvReplace(slot, (rank + 1) % size, (rank + size - 1) % size, &result.neighbour,
                               sizeof(int));
    dcgn::gpu::broadcast(slot, size - 1, &result.announced, sizeof(int));
  }
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::printf("CUDA: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

// Each GPU gets a copy of all results, and hands back those of its slots.
void runSlots(dcgn::Runtime& runtime, std::vector<Result>& results) {
  const std::vector<Result> initial = initialResults(runtime.size());
  std::vector<Result*> copies;
  for (dcgn::Gpu& gpu : runtime.gpus()) {
    check(cudaSetDevice(gpu.device()));
    check(cudaMalloc(&copies.emplace_back(), initial.size() * sizeof(Result)));
    check(cudaMemcpy(copies.back(), initial.data(), initial.size() * sizeof(Result), cudaMemcpyDefault));
  }
  for (std::size_t g = 0; g < copies.size(); ++g)
    runtime.gpus()[g].launch(onGpu, dcgn::perBlock(64), copies[g]);
  runtime.wait();
  for (std::size_t g = 0; g < copies.size(); ++g) {
    const dcgn::Gpu& gpu = runtime.gpus()[g];
    check(cudaMemcpy(&results[gpu.firstRank()], copies[g] + gpu.firstRank(), gpu.slotCount() * sizeof(Result),
                     cudaMemcpyDefault));
    check(cudaFree(copies[g]));
  }
}
#endif

}  // namespace

int main(int argc, char** argv) {
  dcgn::Runtime runtime(argc, argv);
  std::vector<Result> results = initialResults(runtime.size());
  runtime.launchCpu([&results](dcgn::CpuComm&) { onCpu(results[dcgn::getRank()]); });
#ifdef __CUDACC__
  runSlots(runtime, results);
#endif
  runtime.wait();

  int end = runtime.firstRank() + runtime.cpuRanks();
  for (const dcgn::Gpu& gpu : runtime.gpus()) end += gpu.slotCount();
  bool right = runtime.size() >= 2;
  for (int rank = runtime.firstRank(); rank < end; ++rank)
    right = isRight(results[rank], rank, runtime.size()) && right;
  return right ? 0 : 1;
}

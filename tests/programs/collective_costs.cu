// What collectives cost on a GPU full of ranks: scratch memory, and bytes across the bus. Each layout runs
// twice, in separate runtimes, and must give the same bits.
#include <cstdio>
#include <cstring>
#include <dcgn/dcgn.hpp>
#include <vector>

namespace {

constexpr std::size_t words = 5'000;  // a few of the pieces in which thousands of ranks reduce
constexpr std::size_t broadcastBytes = 4 << 20;

__global__ void __launch_bounds__(1024)
    useScratch(dcgn::Slots slots, int* memory, std::size_t* tables, double* sum) {
  dcgn::WarpComm world(slots);
  if (!world) return;
  const int me = world.rank(), size = world.size();
  int *const in = memory + 2 * words * me, *const out = in + words;
  const std::size_t *counts = tables, *offsets = tables + size;
  dcgn::WarpComm shuffled = world.split(0, me * 7919 % size);
  world.allReduce(in, out, words, dcgn::Sum{});
  shuffled.scan(in, out, words, dcgn::Sum{});
  world.reduceScatter(in, out, 1, dcgn::Sum{});
  world.allGatherV(in, 1, out, counts, offsets);
  world.allToAll(in, in, 1);
  dcgn::Request request = shuffled.iallReduce(in, out, words, dcgn::Sum{});
  world.wait(request);

  __nanosleep(static_cast<unsigned>(dcgn::nanoseconds() * me % 100'000));
  // The large terms cancel, and how many of the ones survive depends on the order.
  const int turn = me % 12;
  double value = turn == 0 ? 1e16 : turn == 5 ? -1e16 : 1;
  world.allReduce(&value, &value, 1, dcgn::Sum{});
  double first = value;
  world.broadcast(0, &first, 1);
  if (first != value) world.abort(2);
  if (me == 0 && world.leader()) *sum = value;
}

__global__ void takeBroadcast(dcgn::Slots slots, char* memory) {
  dcgn::BlockComm world(slots);
  world.broadcast(0, memory + world.slot() * broadcastBytes, broadcastBytes);
}

dcgn::Config configFor(int cpuRanks, int slots) {
  dcgn::Config config;
  config.cpuRanks = cpuRanks;
  config.gpus = 1;
  config.slotsPerGpu = slots;
  return config;
}

struct Outcome {
  std::size_t scratch;
  double sum;
};

Outcome runCrowd(int slots) {
  dcgn::Runtime runtime(configFor(0, slots));
  dcgn::Gpu& gpu = runtime.gpus().front();
  const dcgn::Buffer<int> memory(gpu, 2 * words * slots, dcgn::Transfer::dma);
  const dcgn::Buffer<std::size_t> tables(gpu, 2 * slots, dcgn::Transfer::dma);
  const dcgn::Buffer<double> sum(gpu, 1, dcgn::Transfer::hpin);
  for (int rank = 0; rank < slots; ++rank) {
    tables.host()[rank] = 1;
    tables.host()[slots + rank] = slots - 1 - rank;
  }
  tables.publish();
  gpu.launch(useScratch, dcgn::perWarp(), memory.device(), tables.device(), sum.device());
  runtime.wait();
  return {gpu.scratchBytes(), *sum.fetch()};
}

std::size_t bytesAcrossBus() {
  constexpr int slots = 16;
  dcgn::Runtime runtime(configFor(1, slots));
  dcgn::Gpu& gpu = runtime.gpus().front();
  const dcgn::Buffer<char> memory(gpu, slots * broadcastBytes, dcgn::Transfer::dma);
  gpu.launch(takeBroadcast, dcgn::perBlock(256), memory.device());
  runtime.launchCpu([](dcgn::CpuComm& world) {
    world.broadcast(0, std::vector<char>(broadcastBytes).data(), broadcastBytes);
  });
  runtime.wait();
  return gpu.moved().throughHost;
}

}  // namespace

int main() {
  const Outcome few = runCrowd(1056), again = runCrowd(1056), many = runCrowd(4224);
  const std::size_t crossed = bytesAcrossBus();
  std::printf("checked: %zu bytes of scratch for 1056 ranks, and %zu for 4224\n", few.scratch, many.scratch);
  std::printf("checked: sums %.17g and %.17g in two runs\n", few.sum, again.sum);
  std::printf("checked: a broadcast of %zu bytes to 16 slots took %zu across the bus\n", broadcastBytes,
              crossed);
  // Four times the ranks would take sixteen times the memory if it grew with their square.
  const bool linear = few.scratch != 0 && many.scratch <= 5 * few.scratch;
  return linear && std::memcmp(&few.sum, &again.sum, sizeof few.sum) == 0 && crossed == broadcastBytes ? 0
                                                                                                       : 1;
}

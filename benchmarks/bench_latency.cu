// One-way latency between the first rank and the last, as half of a checked ping-pong.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <dcgn/dcgn.hpp>
#include <vector>

namespace {

using Word = std::uint64_t;

constexpr std::size_t mostBytes = std::size_t{4} << 20;
constexpr int batches = 9;
constexpr int blockThreads = 256;

/// Each side adds one to the first word, so a lost, doubled or stale message shows in the total.
template <class Comm>
DCGN_RANK void pingPong(Comm& world, Word* buffer, std::size_t words, int rounds) {
  const bool first = world.rank() == 0;
  const int peer = first ? world.size() - 1 : 0;
  if (world.leader()) buffer[0] = 0;
  for (int round = 0; round < rounds; ++round) {
    if (first) world.send(peer, buffer, words);
    world.recv(peer, buffer, words);
    if (world.leader()) ++buffer[0];
    if (!first) world.send(peer, buffer, words);
  }
  world.sync();
  const bool right = buffer[0] == static_cast<Word>(2 * rounds - (first ? 0 : 1));
  world.sync();
  if (!right) world.abort(2);
}

template <class Comm>
DCGN_RANK double medianMicroseconds(Comm& world, Word* buffer, std::size_t bytes) {
  const int rounds = bytes <= 16384 ? 1000 : 20;
  double times[batches];
  for (int batch = 0; batch < batches; ++batch) {
    const std::int64_t start = dcgn::nanoseconds();
    pingPong(world, buffer, bytes / sizeof(Word), rounds);
    const double time = static_cast<double>(dcgn::nanoseconds() - start) / (2000.0 * rounds);
    int at = batch;
    for (; at > 0 && times[at - 1] > time; --at) times[at] = times[at - 1];
    times[at] = time;
  }
  return times[batches / 2];
}

template <class Comm>
DCGN_RANK void measure(Comm& world, Word* buffer) {
  if (world.rank() != 0 && world.rank() != world.size() - 1) return;
  for (std::size_t bytes = sizeof(Word); bytes <= mostBytes; bytes *= 8) {
    const double time = medianMicroseconds(world, buffer, bytes);
    if (world.rank() == 0 && world.leader())
      printf("%-10llu %12.2f\n", static_cast<unsigned long long>(bytes), time);
  }
}

#ifdef __CUDACC__
// Only the two ends use a buffer, and they may be slots of one device.
__device__ Word deviceBuffers[2][mostBytes / sizeof(Word)];

__global__ void measureOnSlots(dcgn::Slots slots) {
  dcgn::BlockComm world(slots);
  measure(world, deviceBuffers[world.rank() == 0 ? 0 : 1]);
}
#endif

}  // namespace

int main(int argc, char** argv) {
  dcgn::Config defaults;
  defaults.cpuRanks = dcgn::visibleGpus() > 0 ? 0 : 2;
  defaults.slotsPerGpu = 2;
  dcgn::Runtime runtime(argc, argv, defaults);
  if (argc > 1 || runtime.size() < 2) {
    if (runtime.process() == 0)
      printf(
          "One-way latency between the first rank and the last; it needs two ranks or more.\n"
          "A slot is a block of %d threads. Flags:\n%s",
          blockThreads, dcgn::flagsHelp().c_str());
    return argc == 2 && std::string(argv[1]) == "--help" ? 0 : 1;
  }
  if (runtime.process() == 0)
    printf("# one way, rank 0 to rank %d, %d process(es)\n# bytes %15s\n", runtime.size() - 1,
           runtime.processCount(), "median us");
  runtime.launchCpu([](dcgn::CpuComm& world) {
    std::vector<Word> buffer(mostBytes / sizeof(Word));
    measure(world, buffer.data());
  });
#ifdef __CUDACC__
  for (dcgn::Gpu& gpu : runtime.gpus()) gpu.launch(measureOnSlots, dcgn::perBlock(blockThreads));
#endif
}

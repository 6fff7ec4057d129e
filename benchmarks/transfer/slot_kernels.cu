#include "transfer/payload.cuh"
#include "transfer/slot_kernels.hpp"

namespace bench {
namespace {

constexpr int blockThreads = 1024;

__global__ void __launch_bounds__(blockThreads, 1) serve(dcgn::Slots slots, Word* data) {
  const dcgn::BlockComm world(slots);
  __shared__ Order announced;
  __shared__ Word wrong;
  if (world.leader()) wrong = 0;
  for (;;) {
    world.recv(cpuRank, &announced, 1);
    const Order order = announced;
    writePayload(data, order.bytesToHost, order.round, threadIdx.x, blockThreads);
    world.send(cpuRank, &wrong, 1);
    if (order.last) return;

    world.recv(cpuRank, data, order.bytesToGpu / sizeof(Word));
    world.send(cpuRank, data, order.bytesToHost / sizeof(Word));

    const bool differs = payloadDiffers(data, order.bytesToGpu, order.round, threadIdx.x, blockThreads);
    if (__syncthreads_or(differs) && world.leader()) wrong = 1;
  }
}

__global__ void __launch_bounds__(blockThreads, 1) echo(dcgn::Slots slots, Word* words) {
  const dcgn::WarpComm world(slots);
  if (!world) return;
  Word* const word = words + world.slot();
  world.send(cpuRank, word, 0);
  for (;;) {
    world.recv(cpuRank, word, 1);
    if (*word == lastEcho) return;
    world.send(cpuRank, word, 1);
  }
}

}  // namespace

void launchServer(dcgn::Gpu& gpu, Word* data) { gpu.launch(serve, dcgn::perBlock(blockThreads), data); }

void launchEchoes(dcgn::Gpu& gpu, Word* words) { gpu.launch(echo, dcgn::perWarp(), words); }

}  // namespace bench

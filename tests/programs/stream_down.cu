// Streams messages of mixed sizes from CPU ranks to warps, which check every word for staleness and tearing.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dcgn/dcgn.hpp>
#include <vector>

namespace {

using Word = std::uint32_t;
constexpr int senders = 4, receivers = 256;
constexpr Word mostWords = 1024;

DCGN_RANK Word wordOf(int receiver, Word round, Word index) {
  return (receiver * 0x9e3779b9U + round) * 0x85ebca6bU + index * 0xc2b2ae35U;
}

/// Most fit in a cell; one in sixteen is a payload.
DCGN_RANK Word lengthOf(int receiver, Word round) {
  const Word draw = wordOf(receiver, round, 0) >> 12;
  return draw % 16 == 0 ? 9 + draw / 16 % (mostWords - 9) : draw / 16 % 9;
}

__device__ Word buffers[receivers][mostWords];

__global__ void receive(dcgn::Slots slots, Word rounds) {
  dcgn::WarpComm world(slots);
  Word* words = buffers[world.slot()];
  for (Word round = 0; round < rounds; ++round) {
    const Word length = lengthOf(world.slot(), round);
    bool right = world.recv(world.slot() % senders, words, mostWords).count<Word>() == length;
    for (Word i = world.threadRank(); i < length; i += 32)
      right = right && words[i] == wordOf(world.slot(), round, i);
    if (!world.combine(right, dcgn::LogicalAnd{})) world.abort(3);
  }
  world.barrier();
}

}  // namespace

int main(int argc, char** argv) {
  // Where the host reads its request slots across the bus, ten million messages would take minutes.
  const Word rounds = std::getenv("DCGN_TRANSFER") == nullptr ? 40'000 : 1'000;
  dcgn::Config config;
  config.cpuRanks = senders;
  config.gpus = 1;
  config.slotsPerGpu = receivers;
  dcgn::Runtime runtime(argc, argv, config);
  runtime.gpus().front().launch(receive, dcgn::perWarp(), rounds);
  runtime.launchCpu([rounds](dcgn::CpuComm& world) {
    std::vector<Word> words(mostWords);
    for (Word round = 0; round < rounds; ++round) {
      for (int receiver = world.rank(); receiver < receivers; receiver += senders) {
        const Word length = lengthOf(receiver, round);
        for (Word i = 0; i < length; ++i) words[i] = wordOf(receiver, round, i);
        world.send(senders + receiver, words.data(), length);
      }
    }
    world.barrier();
  });
  runtime.wait();
  std::printf("checked: %u messages\n", rounds * receivers);
}

// The slots' side of the experiments on messages. Their peer is the CPU rank.
#pragma once

#include "transfer/payload.hpp"

namespace bench {

constexpr int cpuRank = 0, firstSlot = 1;

/// One round, announced beforehand so that the slot prepares and checks outside the timed part.
struct Order {
  std::size_t bytesToGpu, bytesToHost;
  Word round;
  bool last;  ///< ends the kernel in place of a round
};

/// One slot, a block of 1,024 threads. It answers each Order with a Word that is 0 while all payloads have
/// been right, then receives one message into `data` and sends one from it.
void launchServer(dcgn::Gpu& gpu, Word* data);

constexpr Word lastEcho = ~Word{0};

/// Each slot is a warp, with one of `words`. It sends an empty greeting, and then returns every word that
/// it receives until lastEcho.
void launchEchoes(dcgn::Gpu& gpu, Word* words);

}  // namespace bench

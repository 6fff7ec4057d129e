// What the host shares with the progress kernel, which drains the slots while they have no kernel.
//
// Other work may keep that kernel from starting, and the program's next launch must not wait for that. So a
// block first says that it has entered, and then reads the permit; the host first withdraws the permit, and
// then reads which blocks have entered. With a full fence on each side, either the block leaves the slots
// alone or the host waits for it.
#pragma once

#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {

inline constexpr u32 mostProgressBlocks = 128, progressThreads = 256;

/// A block's word holds the number of its run in the high half, and these bits in the low half.
enum ProgressBits : u32 {
  blockEntered = 1,
  blockLeft = 2,
  blockDrained = 4,    ///< it found something to do
  blockSawTraffic = 8  ///< one of its slots still needs progress
};

/// In pinned memory.
struct ProgressMailbox {
  u64 permit;  ///< the run that may use the slots, or 0; only the host stores it
  alignas(128) u64 blocks[mostProgressBlocks];
};

struct ProgressKernelLaunch {
  ProgressMailbox* mailbox;
  Endpoint* slots;
  u32 slotCount, blocks;
  u32 run;  ///< never 0
};

}  // namespace dcgn::detail

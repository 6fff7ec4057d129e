// The everyday patterns without the library. Block i is rank i, and all blocks must be resident at once.
#pragma once

#include <cuda_runtime_api.h>

#include "patterns/everyday.hpp"

namespace bench {

/// The workspace is zeroed device memory, of the size that the kernel's own function asks for.
using LaunchEveryday = void (*)(const Everyday&, int threads, const Seat* seats, char* workspace,
                                cudaStream_t);

/// Plays what Everyday::playWithNamedPeers does, in blocks of at least a warp.
void launchSketch(const Everyday& pattern, int threads, const Seat* seats, char* workspace,
                  cudaStream_t stream);
std::size_t sketchWorkspaceBytes(const Everyday& pattern);

/// Plays the halos, the shifts and the round trips, in blocks of at least a thread for each link.
void launchBare(const Everyday& pattern, int threads, const Seat* seats, char* workspace,
                cudaStream_t stream);
std::size_t bareWorkspaceBytes(const Everyday& pattern);

}  // namespace bench

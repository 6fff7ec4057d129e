// Launches that a program makes itself.
#pragma once

#include <cuda_runtime_api.h>

#include <dcgn/dcgn.hpp>

namespace embedding {

/// Of many more blocks than fit at once, the first are ranks. Each block counts itself in `results[0]`, and
/// each rank leaves the sum of all ranks in `results[1 + slot]`.
void launchLargeGrid(dcgn::Slots slots, cudaStream_t stream, int blocks, int* results);
/// The first kernel starts a receive from the rank before, and the second sends and completes it.
void launchInTwoParts(dcgn::Slots slots, cudaStream_t stream, dcgn::Request* requests, int* results);
/// Slot 0 sends back what rank 0 sends it.
void launchEcho(dcgn::Slots slots, cudaStream_t stream, int* buffer, std::size_t count);
/// Each slot leaves a communicator of its own in `made[slot]`.
void launchSplitApart(dcgn::Slots slots, cudaStream_t stream, dcgn::BlockComm* made);
/// Slot 0 makes an exchange of these, and leaves its handle.
void launchMakeExchange(dcgn::Slots slots, cudaStream_t stream, const dcgn::Message& send,
                        const dcgn::Message& receive, dcgn::Exchange<dcgn::BlockComm>* made);
/// Adds 1 to each.
void launchIncrement(cudaStream_t stream, int* values, int count);

/// Its ranks are warps, and it does what launchLargeGrid's do.
extern void (*const warpKernel)(dcgn::Slots, int*);

}  // namespace embedding

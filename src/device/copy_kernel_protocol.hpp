// The copy kernel: GPU threads that copy for the comm thread. gpu/ and the tests' mock GPU share this code.
// Printed text and MovedBytes call it the helper kernel.
//
// Each job is cut into as many pieces as the kernel has blocks, and blocks draw tickets for pieces, so any
// one resident block is enough. The kernel alone decides when to exit, and then tells the host the first job
// that it did not take. So it never waits for the host, and the two need no shared atomics.
#pragma once

#include "dcgn/clock.hpp"
#include "dcgn/detail/platform/cell.hpp"

namespace dcgn::detail {

/// The size of the job rings. The host keeps fewer jobs than this unfinished, since the exit notice takes an
/// entry too.
inline constexpr u32 copyKernelJobs = 64;
/// A busy copy kernel exits after this long, in case another kernel is waiting for its multiprocessors.
inline constexpr std::int64_t copyKernelLifeNs = 100'000'000;

/// Shared with the host in pinned memory, and zeroed for each launch. `finished` and `firstNotTaken` hold a
/// job's number plus 1, so that 0 means none.
struct CopyKernelMailbox {
  StoredCell jobs[copyKernelJobs];  ///< a sector-strided ring of Kind::copy
  u32 finished[copyKernelJobs];
  u32 started, firstNotTaken;
};

/// In device memory, and zeroed for each launch. Only one block at a time polls the mailbox, and it posts the
/// job here for the others.
struct CopyKernelQueue {
  StoredCell jobs[copyKernelJobs];
  u64 piecesDone[copyKernelJobs];
  alignas(128) u64 tickets;
};

struct CopyKernelLaunch {
  CopyKernelMailbox* mailbox;
  CopyKernelQueue* queue;
  u32 blocks, threads;
  std::int64_t lingerNs;  ///< how long it waits for a job
};

struct CopyPiece {
  char* to;
  const char* from;
  u64 bytes;
  u32 job;
  bool leaves;
};

DCGN_INLINE Place<u64> placeIn(CopyKernelMailbox& mailbox, u32 job) {
  return placeIn(mailbox.jobs, copyKernelJobs, job, true);
}

DCGN_INLINE void copyKernelPause([[maybe_unused]] u32 spins) {
#ifdef __CUDA_ARCH__
  __nanosleep(100);
#else
  hostPause(spins, true);
#endif
}

DCGN_INLINE void dispatchJob(const CopyKernelLaunch& launch, u32 job, std::int64_t born) {
  if (job == 0) store<Scope::system>(&launch.mailbox->started, 1U);
  const std::int64_t now = nanoseconds();
  Cell cell{};
  bool leaves = now - born > copyKernelLifeNs;
  for (u32 spins = 0; !leaves && !loadCell<Scope::system>(placeIn(*launch.mailbox, job), cell);
       copyKernelPause(++spins))
    leaves = nanoseconds() - now >= launch.lingerNs;
  acquire<Scope::system>();  // pairs with the release in CopyKernel::post
  if (leaves) {
    cell.kind = Kind::abort;
    release<Scope::system>();  // the host clears the mailbox once it sees this
    store<Scope::system>(&launch.mailbox->firstNotTaken, job + 1);
  }
  release<Scope::domain>();  // pairs with the acquire in nextPiece
  storeCell<Scope::domain>(placeIn(launch.queue->jobs, copyKernelJobs, job), cell);
}

/// One thread of a block calls this, and then all of them copy the piece.
DCGN_INLINE CopyPiece nextPiece(const CopyKernelLaunch& launch, std::int64_t born) {
  const u64 ticket = fetchAdd(&launch.queue->tickets, 1);
  const auto job = static_cast<u32>(ticket / launch.blocks), piece = static_cast<u32>(ticket % launch.blocks);
  if (piece == 0) dispatchJob(launch, job, born);
  Cell cell{};
  for (u32 spins = 0; !loadCell<Scope::domain>(placeIn(launch.queue->jobs, copyKernelJobs, job), cell);)
    copyKernelPause(++spins);
  acquire<Scope::system>();
  constexpr u64 grain = 4096;
  const u64 bytes = cell.body[0], each = (bytes / grain / launch.blocks + 1) * grain;
  const u64 offset = lesser(bytes, piece * each);
  return {toAddress(cell.body[2] + offset), toAddress(cell.body[1] + offset), lesser(each, bytes - offset),
          job, cell.kind == Kind::abort};
}

/// The same thread calls this once the block has synced.
DCGN_INLINE void finishPiece(const CopyKernelLaunch& launch, const CopyPiece& piece) {
  if (piece.bytes != 0) release<Scope::system>();  // pairs with the acquire below
  if ((fetchAdd(&launch.queue->piecesDone[piece.job % copyKernelJobs], 1) + 1) % launch.blocks != 0) return;
  acquire<Scope::system>();
  release<Scope::system>();  // pairs with the acquire in CopyKernel::poll
  store<Scope::system>(&launch.mailbox->finished[piece.job % copyKernelJobs], piece.job + 1);
}

}  // namespace dcgn::detail

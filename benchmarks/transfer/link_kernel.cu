#include <algorithm>
#include <cuda/atomic>

#include <dcgn/clock.hpp>
#include "transfer/cuda_support.hpp"
#include "transfer/link_kernel.hpp"
#include "transfer/payload.cuh"

namespace bench {
namespace {

constexpr int linkThreads = 512;
constexpr unsigned pollsPerClockRead = 1024;

/// For one thread. Returns false if the kernel is to end.
__device__ bool awaitRing(const LinkEnd& end, Word round) {
  const cuda::atomic_ref<Word, cuda::thread_scope_system> doorbell(*end.doorbell);
  std::int64_t deadline = 0;
  for (unsigned polls = 1;; ++polls) {
    const Word ring = doorbell.load(cuda::memory_order_acquire);  // pairs with publish in Link::transfer
    if (ring >= ringFor(round, false)) return ring == ringFor(round, false);
    if (polls % pollsPerClockRead != 0) continue;
    const std::int64_t now = dcgn::nanoseconds();
    if (deadline == 0) deadline = now + patienceSeconds * std::int64_t{1'000'000'000};
    if (now > deadline) break;
  }
  end.reply->gaveUp = 1;
  return false;
}

/// For one thread of each block; the last to come answers. The fences pair with the acquire in
/// Link::awaitReply, and are skipped where the block wrote nothing.
__device__ void answer(const LinkEnd& end, Word round, unsigned blocks, bool wrote, bool wrong) {
  volatile Reply* const reply = end.reply;
  if (wrong) reply->wrong = 1;
  if (wrote || wrong) __threadfence_system();
  if (blocks > 1) {
    if (atomicInc(end.arrivals, blocks - 1) != blocks - 1) return;
    if (wrote) __threadfence_system();
  }
  reply->round = round;
}

// Two blocks fit on a multiprocessor, so that two links can each have one on all of them.
__global__ void __launch_bounds__(linkThreads, 2)
    serveLinks(dcgn::Slots, LinkEnd first, LinkEnd second, unsigned blocksEach, bool writes,
               std::size_t bytes) {
  const LinkEnd end = blockIdx.x < blocksEach ? first : second;
  const int thread = blockIdx.x % blocksEach * linkThreads + threadIdx.x, threads = blocksEach * linkThreads;
  const bool leader = threadIdx.x == 0;
  for (Word round = end.firstRound; !__syncthreads_or(leader && !awaitRing(end, round)); ++round) {
    if (writes) writePayload(end.data, bytes, round, thread, threads);
    const bool wrong = __syncthreads_or(!writes && payloadDiffers(end.data, bytes, round, thread, threads));
    if (leader) answer(end, round, blocksEach, writes, wrong);
  }
}

}  // namespace

void launchLinks(dcgn::Gpu& gpu, const std::vector<LinkEnd>& ends, Direction direction, std::size_t bytes) {
  const int wanted = static_cast<int>(bytes / (linkThreads * sizeof(ulonglong2)));
  const int blocksEach = std::clamp(wanted, 1, multiprocessors(gpu));
  gpu.launch(serveLinks, dcgn::perGrid(linkThreads, blocksEach * static_cast<int>(ends.size())), ends.front(),
             ends.back(), static_cast<unsigned>(blocksEach), direction == Direction::toHost, bytes);
}

}  // namespace bench

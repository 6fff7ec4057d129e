// The lower bound: a sender stores straight into its peer's buffer and raises a flag. Nothing is matched, and
// nothing holds a sender back.
#include <cuda/atomic>

#include "baselines/blocks.cuh"
#include "baselines/everyday_kernels.hpp"
#include "common/cuda_check.hpp"

namespace bench {
namespace {

/// It only grows, so a waiter cannot miss a value. Each has its own cache line.
struct alignas(128) Counter {
  unsigned value;

  __device__ auto atomic() { return cuda::atomic_ref<unsigned, cuda::thread_scope_device>(value); }

  /// Pairs with the release that wrote the value.
  __device__ void await(unsigned least) {
    pollUntil([&] { return atomic().load(cuda::memory_order_acquire) >= least; });
  }
};

struct RankFlags {
  Counter rounds[Everyday::mostSides];  ///< the last round that has arrived in each of the rank's buffers
  Counter arrivals;                     ///< at the barrier; only the first rank's is used
};

/// One thread's part in sending on a link, and in receiving the message that travels in the same direction.
/// All addresses are worked out before the rounds.
class Channel {
 public:
  /// The thread is number `index` of the `sharers` that serve this link.
  __device__ Channel(const Links& links, int link, unsigned index, unsigned sharers, const Seat* seats,
                     RankFlags* flags)
      : index_(index), sharers_(sharers) {
    if (link >= links.count) return;  // the threads that are left over only join the block's barriers
    const int peer = links.peer(link), arrival = links.opposite(link);
    from_ = reinterpret_cast<const uint4*>(links.out(link));
    to_ = reinterpret_cast<uint4*>(seats[peer].in + arrival * links.stride);
    vectors_ = static_cast<unsigned>(links.stride / sizeof(uint4));
    theirs_ = &flags[peer].rounds[arrival];
    mine_ = &flags[links.rank].rounds[arrival];
    signals_ = index == 0;
  }

  __device__ void send(unsigned round) const {
    constexpr unsigned inFlight = 4;
    for (unsigned base = index_; base < vectors_; base += inFlight * sharers_) {
      uint4 loaded[inFlight] = {};
#pragma unroll
      for (unsigned i = 0; i < inFlight; ++i)
        if (base + i * sharers_ < vectors_) loaded[i] = from_[base + i * sharers_];
#pragma unroll
      for (unsigned i = 0; i < inFlight; ++i)
        if (base + i * sharers_ < vectors_) to_[base + i * sharers_] = loaded[i];
    }
    __syncthreads();
    if (signals_) theirs_->atomic().store(round, cuda::memory_order_release);  // for the peer's `receive`
  }

  __device__ void receive(unsigned round) const {
    if (signals_) mine_->await(round);
    __syncthreads();
  }

 private:
  unsigned index_, sharers_, vectors_ = 0;
  const uint4* from_ = nullptr;
  uint4* to_ = nullptr;
  Counter *theirs_ = nullptr, *mine_ = nullptr;
  bool signals_ = false;
};

__global__ void __launch_bounds__(Everyday::mostThreads, 1)
    playBare(Everyday pattern, const Seat* seats, RankFlags* flags) {
  const Seat& seat = seats[blockIdx.x];
  if (seat.outcome == nullptr) return;
  const Links links = pattern.linksOf(static_cast<int>(blockIdx.x), seat);

  // Without a barrier between the checked rounds, a sender could overwrite what its peer is still checking.
  unsigned round = 0, arrivals = 0;
  const auto meet = [&] {
    arrivals += pattern.isRoundTrip() ? 2 : gridDim.x;
    __syncthreads();
    if (threadIdx.x == 0) {
      flags->arrivals.atomic().fetch_add(1, cuda::memory_order_release);
      flags->arrivals.await(arrivals);
    }
    __syncthreads();
  };
  const auto play = [&](const auto& communicate) {
    const auto checkedRound = [&](const auto& payloads) {
      links.fill(payloads);
      if (payloads.checks()) __syncthreads();
      ++round;
      communicate();
      links.verify(payloads);
    };
    repeat(WholeBlock{}, seat, checkedRound, meet);
  };
  const auto byWholeBlock = [&](int link) {
    return Channel(links, link, threadIdx.x, blockDim.x, seats, flags);
  };

  if (pattern.isHalo()) {
    const unsigned sharers = blockDim.x / links.count;
    const Channel side(links, static_cast<int>(threadIdx.x / sharers), threadIdx.x % sharers, sharers, seats,
                       flags);
    play([&] {
      side.send(round);
      side.receive(round);
    });
  } else if (pattern.isRoundTrip()) {
    const Channel channel = byWholeBlock(0);
    const bool starts = links.rank == pattern.first;
    play([&] {
      if (starts) channel.send(round);
      channel.receive(round);
      if (!starts) channel.send(round);
    });
  } else {
    const Channel sides[] = {byWholeBlock(0), byWholeBlock(1), byWholeBlock(2), byWholeBlock(3)};
    play([&] {
#pragma unroll
      for (const Channel& side : sides) {
        side.send(round);
        side.receive(round);
      }
    });
  }
}

}  // namespace

std::size_t bareWorkspaceBytes(const Everyday& pattern) { return (pattern.last + 1) * sizeof(RankFlags); }

void launchBare(const Everyday& pattern, int threads, const Seat* seats, char* workspace,
                cudaStream_t stream) {
  playBare<<<pattern.last + 1, threads, 0, stream>>>(pattern, seats, reinterpret_cast<RankFlags*>(workspace));
  samples::check(cudaGetLastError(), "a launch");
}

}  // namespace bench

// The barrier among the blocks of one GridComm rank.
#pragma once

#include "dcgn/detail/group/group_state.hpp"

#ifdef __CUDA_ARCH__

namespace dcgn::detail {

/// `x + size * rest`, hidden from the compiler, which would keep the terms in registers too.
__device__ __forceinline__ u32 linearIndex(u32 x, u32 size, u32 rest) {
  u32 index;
  asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(index) : "r"(size), "r"(rest), "r"(x));
  return index;
}

__device__ __forceinline__ u32 blockInGrid() {
  return linearIndex(blockIdx.x, gridDim.x, blockIdx.y + gridDim.y * blockIdx.z);
}
__device__ __forceinline__ u32 blocksInGrid() { return gridDim.x * gridDim.y * gridDim.z; }

/// A block's place among those of its rank.
struct BlockPlace {
  u32 index, count;

  /// A StreamComm's kernel may have one block, for just one of the slots.
  static __device__ __forceinline__ BlockPlace among(u32 slots) {
    const u32 count = max(blocksInGrid() / slots, 1U);
    return {blockInGrid() % count, count};
  }
};

/// The two divisions are slow, and a call needs their result about ten times. So each thread stores it when a
/// call starts. All store the same, and none needs another's.
__device__ __forceinline__ volatile BlockPlace& blockPlace() {
  __shared__ BlockPlace place;
  return place;
}

/// The compiler can move this form's divisions out of a program's loop, for two registers.
__device__ __forceinline__ void locateBlockInline(u32 slots) {
  const BlockPlace place = BlockPlace::among(slots);
  blockPlace().index = place.index;
  blockPlace().count = place.count;
}

static inline __device__ __noinline__ void locateBlock(u32 slots) { locateBlockInline(slots); }

__device__ __forceinline__ u32 meetingIn(u64 arrivals) {
  return static_cast<u32>(arrivals >> GridMeeting::numberShift) & GridMeeting::numberMask;
}

/// It cannot change until the caller's block has come.
__device__ __forceinline__ u32 nextMeeting(const GroupState& self) {
  return meetingIn(load<Scope::domain>(&self.meeting.arrivals));
}

/// The other blocks may have returned, so a long wait is published. In a job that is ending, blocks that have
/// not come after one more period never will. Returns GridMeeting::arrivals.
__device__ __forceinline__ u64 awaitBlocks(const GroupState& self, u32 meeting) {
  constexpr u32 eagerPolls = 32, period = 1 << 19, ending = 3 * period;
  u32 polls = 0;
  u64 arrivals = 0;
  while (meetingIn(arrivals = load<Scope::domain>(&self.meeting.arrivals)) == meeting) {
    if (++polls <= eagerPolls) continue;
    __nanosleep(200);
    if (polls % period != 0) continue;
    if (polls > ending) __trap();
    polls = isAborted(self) ? ending : period;
    store<Scope::system>(self.longMeeting, meeting << 1 | 1);
  }
  if (polls >= period) store<Scope::system>(self.longMeeting, 0U);
  return arrivals;
}

/// In the result of meetBlocks.
inline constexpr u32 blocksDiffer = 1U << 31;

/// One thread of each block meets the others, and gets this meeting's number. The first block's addition
/// cancels the others' counts, and their hashes if all have its word. So a block can tell that they differ,
/// unless another has gone on to the next meeting already; and none goes on that can tell.
static inline __device__ __noinline__ u32 meetBlocks(GroupState& self, u32 word) {
  const u64 each = u64{word * 0x9e3779b1U >> 8} << GridMeeting::hashShift | 1;
  const u64 share =
      blockPlace().index == 0 ? (u64{1} << GridMeeting::numberShift) - (blockPlace().count - 1) * each : each;
  release<Scope::domain>();  // pairs with the acquire below, in the other blocks
  u64 arrivals = fetchAdd(&self.meeting.arrivals, share);
  const u32 meeting = meetingIn(arrivals);
  const bool wraps = meeting == GridMeeting::numberMask;
  if (meetingIn(arrivals += share) == meeting)
    arrivals = awaitBlocks(self, meeting);
  else if (DCGN_RARELY(wraps))
    add(&self.meeting.arrivals, 0 - (u64{1} << GridMeeting::hashShift));  // the number's carry
  acquire<Scope::domain>();
  const bool isAlone = arrivals % (1U << GridMeeting::numberShift) == 0;
  return meeting | (allOf(isAlone, !wraps, arrivals >> GridMeeting::hashShift != 0) ? blocksDiffer : 0);
}

}  // namespace dcgn::detail

#endif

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

static inline __device__ __noinline__ void locateBlock(const GroupState& self) {
  const BlockPlace place = BlockPlace::among(self.slotCount);
  blockPlace().index = place.index;
  blockPlace().count = place.count;
}

/// The other blocks may have returned, so a long wait is published. In a job that is ending, blocks that have
/// not come after one more period never will.
__device__ __forceinline__ void awaitBlocks(const GroupState& self, u32 meeting) {
  constexpr u32 eagerPolls = 32, period = 1 << 19, ending = 3 * period;
  u32 polls = 0;
  while (load<Scope::domain>(&self.meeting.arrivals) >> 32 == meeting) {
    if (++polls <= eagerPolls) continue;
    __nanosleep(200);
    if (polls % period != 0) continue;
    if (polls > ending) __trap();
    polls = isAborted(self) ? ending : period;
    store<Scope::system>(self.longMeeting, meeting << 1 | 1);
  }
  if (polls >= period) store<Scope::system>(self.longMeeting, 0U);
}

/// One thread of each block meets the others. Their additions sum to 2^32, so the high half of `arrivals`
/// counts meetings whatever the number of blocks. Returns this meeting's number.
static inline __device__ __noinline__ u32 meetBlocks(GroupState& self) {
  const u64 share = blockPlace().index == 0 ? (u64{1} << 32) - (blockPlace().count - 1) : 1;
  release<Scope::domain>();  // pairs with the acquire below, in the other blocks
  const u32 meeting = fetchAdd(&self.meeting.arrivals, share) >> 32;
  awaitBlocks(self, meeting);
  acquire<Scope::domain>();
  return meeting;
}

}  // namespace dcgn::detail

#endif

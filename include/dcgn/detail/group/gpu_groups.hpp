// The four groups of GPU threads; groups.hpp says what a group supplies.
#pragma once

#include "dcgn/detail/group/grid_barrier.hpp"
#include "dcgn/detail/group/groups.hpp"
#include "dcgn/detail/platform/functors.hpp"

namespace dcgn::detail {

#ifdef __CUDA_ARCH__

#define DCGN_GPU __device__ __forceinline__

DCGN_GPU u32 threadInBlock() {
  return linearIndex(threadIdx.x, blockDim.x, threadIdx.y + blockDim.y * threadIdx.z);
}
/// The same as threadInBlock() % 32, but it takes no register between its uses.
DCGN_GPU u32 laneInWarp() {
  u32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
DCGN_GPU u32 threadsPerBlock() { return blockDim.x * blockDim.y * blockDim.z; }
DCGN_GPU int lanesInWarp() { return lesser(32U, threadsPerBlock() - threadInBlock() / 32 * 32); }

/// Lane 0 gets the reduction of the first `lanes` lanes, in order. The warp has just synced, or voted.
template <class T, class Op>
DCGN_GPU T reduceLanes(T value, u32 lanes, Op& op) {
  const u32 lane = laneInWarp();
  DCGN_UNROLL
  for (u32 distance = 1; distance < 32; distance *= 2) {
    const T right = shuffleWords(value, [=](u32 word) { return __shfl_down_sync(allLanes, word, distance); });
    if (lane % (2 * distance) == 0 && lane + distance < lanes)
      assign<T>(value, applyInKernel(op, value, right));
  }
  return value;
}

/// Local memory is per thread: each fills its own copy, and only the leader's is read.
DCGN_GPU Tile tileAmong(Tile all, const char* to, const char* from) {
  const bool fromLocal = __isLocal(from), isAlone = anyOf(fromLocal, __isLocal(to) != 0);
  return {isAlone ? 0 : all.index, allOf(fromLocal, all.index != 0) ? 0 : isAlone ? 1 : all.size};
}

struct ThreadGroup : LoneThread {
  static DCGN_GPU bool isPrivate(const void* p) { return !__isGlobal(p); }
  /// Finds the lanes that make a call for the same slot as the first lane that is with them.
  template <class Refuse>
  static DCGN_GPU void gather(GroupState& self, u32, Refuse refuse) {
    const u32 lanes = __activemask(), first = __ffs(lanes) - 1, slot = static_cast<u32>(toWord(&self));
    if ((lanes & (lanes - 1)) == 0) return;
    if (DCGN_RARELY(__shfl_sync(lanes, slot, first) == slot && laneInWarp() != first)) refuse();
  }
  template <class Refuse>
  static DCGN_GPU void compare(GroupState& self, u32 word, Refuse refuse) {
    gather(self, word, refuse);
  }
  static DCGN_GPU int position(int) { return blockInGrid() * threadsPerBlock() + threadInBlock(); }
  static DCGN_GPU int positions(int) { return blocksInGrid() * threadsPerBlock(); }
};

/// What the groups of several threads have in common.
struct SeveralThreads : ThreadGroup {
  static constexpr bool isOneThread = false;
  static constexpr u32 warpThreads = 32;
  using Warp = GpuWarp;
  /// For the first warp of a block.
  static DCGN_GPU Warp warpOf(const GroupState&) { return {threadInBlock(), lesser(32U, threadsPerBlock())}; }
  static DCGN_GPU Warp ownWarp(const GroupState&) {
    return threadsPerBlock() % 32 == 0 ? Warp(laneInWarp(), 32) : Warp(0, 1);
  }
};

struct WarpGroup : SeveralThreads {
  static constexpr bool isOneWarp = true;
  static DCGN_GPU Warp warpOf(const GroupState&) { return {laneInWarp(), static_cast<u32>(lanesInWarp())}; }
  static DCGN_GPU int threadRank(const GroupState&) { return laneInWarp(); }
  static DCGN_GPU int threadCount(const GroupState&) { return lanesInWarp(); }
  static DCGN_GPU void sync(GroupState&) { syncWarp(); }
  template <class Refuse>
  static DCGN_GPU void gather(GroupState& self, u32, Refuse refuse) {
    syncWarp();
    if (DCGN_RARELY(__popc(__ballot_sync(allLanes, true)) != threadCount(self))) refuse();
  }
  template <class Refuse>
  static DCGN_GPU void compare(GroupState& self, u32 word, Refuse refuse) {
    syncWarp();
    const u32 leaders = __shfl_sync(allLanes, word, 0);
    if (DCGN_RARELY(anyOf(__popc(__ballot_sync(allLanes, true)) != threadCount(self), leaders != word)))
      refuse();
  }
  template <class T, class Refuse>
  static DCGN_GPU void agree(GroupState& self, u32 word, T& value, Refuse refuse) {
    value = share(self, value);
    if (DCGN_RARELY(__shfl_sync(allLanes, word, 0) != word)) refuse();
  }
  static DCGN_GPU bool isReplicated(const void* p) { return __isLocal(p); }
  static DCGN_GPU u32 warpsPerBlock() { return (threadsPerBlock() + 31) / 32; }
  static DCGN_GPU int position(int) { return blockInGrid() * warpsPerBlock() + threadInBlock() / 32; }
  static DCGN_GPU int positions(int) { return blocksInGrid() * warpsPerBlock(); }

  template <class T>
  static DCGN_GPU T share(GroupState&, T value) {
    syncWarp();
    return shuffleWords(value, [](u32 word) { return __shfl_sync(allLanes, word, 0); });
  }
  template <class T>
  static DCGN_GPU T tell(GroupState& self, T value) {
    return share(self, value);
  }
  template <class Work>
  static DCGN_GPU auto announce(GroupState& self, Work work) {
    const auto value = work();
    sync(self);
    return value;
  }
  static DCGN_GPU bool any(GroupState&, bool holds) {
    syncWarp();
    return __any_sync(allLanes, holds);
  }
  template <class T, class Op>
  static DCGN_GPU T combine(GroupState& self, const T& value, Op& op) {
    syncWarp();
    return share(self, reduceLanes(value, threadCount(self), op));
  }
  static DCGN_GPU Tile tileOf(const GroupState& self, char* to, const char* from) {
    return tileAmong({laneInWarp(), static_cast<u32>(threadCount(self))}, to, from);
  }
};

template <class T>
struct alignas(sizeof(T) == 8 ? 16 : 8) Signed {
  T value;
  u32 word;
};

struct BlockGroup : SeveralThreads {
  static constexpr bool isWholeBlocks = true;
  static DCGN_GPU bool inWarp(const GroupState&) { return threadInBlock() < 32; }
  static DCGN_GPU int threadRank(const GroupState&) { return threadInBlock(); }
  static DCGN_GPU int threadCount(const GroupState&) { return threadsPerBlock(); }
  static DCGN_GPU void sync(GroupState&) { syncBlock(); }
  static DCGN_GPU bool isReplicated(const void* p) { return __isLocal(p); }
  /// Finds lanes that have returned, or are in another call. With only part of a warp, a block barrier may
  /// never end.
  template <class Refuse>
  static DCGN_GPU void joinWhole(u32 word, Refuse refuse) {
    // The lane's zero does here what it does in syncWarp. A warp may be divided right after it has synced, so
    // only the match can tell that lanes are missing.
    const u32 zero = zeroOfLane();
    if (DCGN_RARELY((__activemask() | zero) != allLanes) &&
        __popc(__match_any_sync(allLanes, word + zero)) != lanesInWarp())
      refuse();
  }
  template <class Refuse>
  static DCGN_GPU void gather(GroupState&, u32 word, Refuse refuse) {
    joinWhole(word, refuse);
    __syncthreads();
  }
  template <class Refuse>
  static DCGN_GPU void compare(GroupState&, u32 word, Refuse refuse) {
    __shared__ u32 leaders;
    if (threadInBlock() == 0) leaders = word;
    joinWhole(word, refuse);
    const u32 threads = __syncthreads_count(true);
    if (DCGN_RARELY(anyOf(threads != threadsPerBlock(), leaders != word))) refuse();
  }
  /// The block's first thread shows the leader's value and word.
  template <class T, class Refuse>
  static DCGN_GPU void agreeWith(Signed<T> shown, u32 word, T& value, Refuse refuse) {
    __shared__ Signed<T> leaders;
    if (threadInBlock() == 0) leaders = shown;
    const u32 threads = countInBlock(true);
    shown = leaders;
    value = shown.value;
    if (DCGN_RARELY(anyOf(threads != threadsPerBlock(), shown.word != word))) refuse();
  }
  template <class T, class Refuse>
  static DCGN_GPU void agree(GroupState&, u32 word, T& value, Refuse refuse) {
    agreeWith({value, word}, word, value, refuse);
  }
  static DCGN_GPU int position(int) { return blockInGrid(); }
  static DCGN_GPU int positions(int) { return blocksInGrid(); }

  static DCGN_GPU void* box() {
    __shared__ uint4 words[4];
    return words;
  }

  template <class T>
  static DCGN_GPU T share(GroupState&, T value) {
    static_assert(sizeof(T) <= sizeof(GridMeeting::boxes[0]));
    syncBlock();  // everyone has read the previous value
    if (threadInBlock() == 0) *static_cast<T*>(box()) = value;
    syncBlock();
    return *static_cast<T*>(box());
  }

  template <class T>
  static DCGN_GPU T tell(GroupState&, T value) {
    __shared__ T told;
    if (threadInBlock() == 0) told = value;
    syncBlock();
    return told;
  }

  /// The result stays in shared memory until the next sync, so that a caller loads only the part it needs.
  template <class Work>
  static DCGN_GPU const auto& announce(GroupState& self, Work work) {
    using T = decltype(work());
    __shared__ T told;
    // The address takes 40 cycles to work out, which is best done before the work's wait.
    T* const box = static_cast<T*>(__cvta_shared_to_generic(unhoisted(__cvta_generic_to_shared(&told))));
    if (inWarp(self)) {
      const T value = work();
      if (threadInBlock() == 0) *box = value;
    }
    syncBlock();
    return *box;
  }

  /// The other threads pass false.
  static DCGN_GPU bool tell(GroupState&, bool value) { return countInBlock(value) != 0; }
  static DCGN_GPU bool any(GroupState& self, bool holds) { return tell(self, holds); }

  /// Reduces the values of the block's first `count` threads.
  template <class T, class Op>
  static DCGN_GPU T combineFirst(u32 count, T value, Op& op) {
    struct Raw {
      alignas(T) char bytes[sizeof(T)];
    };
    __shared__ Raw storage[32];
    T* partials = reinterpret_cast<T*>(storage);
    const u32 thread = threadInBlock(), warp = thread / 32, warps = (count + 31) / 32;
    syncWarp();
    assign(value, reduceLanes(value, warp < warps ? lesser(32U, count - warp * 32) : 0, op));
    syncBlock();  // everyone has read the previous result
    if (thread % 32 == 0) assign(partials[warp], value);
    syncBlock();
    if (warp == 0) {
      assign(value, reduceLanes(partials[thread < warps ? thread : 0], warps, op));
      syncWarp();
      if (thread == 0) assign(partials[0], value);
    }
    syncBlock();
    return partials[0];
  }

  template <class T, class Op>
  static DCGN_GPU T combine(GroupState&, const T& value, Op& op) {
    return combineFirst(threadsPerBlock(), value, op);
  }
  static DCGN_GPU Tile tileOf(const GroupState&, char* to, const char* from) {
    return tileAmong({threadInBlock(), threadsPerBlock()}, to, from);
  }
};

struct GridGroup : SeveralThreads {
  static constexpr bool isWholeBlocks = true, spansBlocks = true;
  static DCGN_GPU bool inWarp(const GroupState&) { return threadInBlock() < 32 && block() == 0; }
  static DCGN_GPU void syncBlocks(GroupState&) { syncBlock(); }
  template <class Refuse>
  static DCGN_GPU void gather(GroupState& self, u32 word, Refuse refuse) {
    BlockGroup::gather(self, word, refuse);
  }
  static DCGN_GPU void locate(u32 slots, bool isShortCall = false) {
    isShortCall ? locateBlockInline(slots) : locateBlock(slots);
  }
  static DCGN_GPU u32 blocks() { return blockPlace().count; }
  static DCGN_GPU u32 block() { return blockPlace().index; }
  static DCGN_GPU int threadRank(const GroupState&) { return block() * threadsPerBlock() + threadInBlock(); }
  static DCGN_GPU int threadCount(const GroupState&) { return blocks() * threadsPerBlock(); }
  /// threadRank and threadCount without `locate`, in a form that the compiler can move out of a program's
  /// loop.
  static DCGN_GPU Tile threadsAmong(int slots) {
    const BlockPlace place = BlockPlace::among(slots);
    return {place.index * threadsPerBlock() + threadInBlock(), place.count * threadsPerBlock()};
  }
  static DCGN_GPU bool isReplicated(const void* p) { return !__isGlobal(p); }
  static DCGN_GPU int position(int slots) { return blockInGrid() / BlockPlace::among(slots).count; }
  static DCGN_GPU int positions(int) { return blocksInGrid(); }

  /// A meeting that returns the leader's value. Meetings use the two boxes in turn, so the leader never fills
  /// one that a block is yet to read.
  template <class T>
  static DCGN_GPU T meetFor(GroupState& self, T value) {
    auto& boxes = self.meeting.boxes;
    if (block() == 0) *reinterpret_cast<T*>(boxes[nextMeeting(self) % 2]) = value;
    return *reinterpret_cast<T*>(boxes[meetBlocks(self, 0) % 2]);
  }

  static DCGN_GPU void sync(GroupState& self) {
    syncBlock();
    if (blocks() == 1) return;
    if (threadInBlock() == 0) meetBlocks(self, 0);
    syncBlock();
  }

  template <class Refuse>
  static DCGN_GPU void compare(GroupState& self, u32 word, Refuse refuse) {
    BlockGroup::compare(self, word, refuse);
    if (blocks() == 1) return;
    if (DCGN_RARELY(countInBlock(threadInBlock() == 0 && (meetBlocks(self, word) & blocksDiffer) != 0) != 0))
      refuse();
  }

  /// A block votes by storing the meeting's number. One from a whole cycle of numbers ago may count too.
  static DCGN_GPU bool any(GroupState& self, bool holds) {
    holds = BlockGroup::any(self, holds);
    if (blocks() == 1) return holds;
    bool isVoted = false;
    if (threadInBlock() == 0) {
      const auto voteIn = [&](u32 meeting) { return self.meeting.votes + meeting % 2; };
      if (const u32 next = DCGN_RARELY(holds) ? nextMeeting(self) : 0; holds)
        store<Scope::domain>(voteIn(next), u64{next} + 1);
      const u32 meeting = meetBlocks(self, 0) & ~blocksDiffer;
      isVoted = load<Scope::domain>(voteIn(meeting)) == u64{meeting} + 1;
    }
    return BlockGroup::any(self, isVoted);
  }

  /// The gather has synced each block.
  template <class T, class Refuse>
  static DCGN_GPU void agree(GroupState& self, u32 word, T& value, Refuse refuse) {
    Signed<T> leaders{value, word};
    if (threadInBlock() == 0 && blocks() != 1) leaders = meetFor(self, leaders);
    BlockGroup::agreeWith(leaders, word, value, refuse);
  }

  template <class T>
  static DCGN_GPU T share(GroupState& self, T value) {
    if (blocks() != 1) {
      syncBlock();
      if (threadInBlock() == 0) value = meetFor(self, value);
    }
    return BlockGroup::share(self, value);
  }
  template <class T>
  static DCGN_GPU T tell(GroupState& self, T value) {
    return share(self, value);
  }

  template <class Work>
  static DCGN_GPU auto announce(GroupState& self, Work work) {
    return share(self, inWarp(self) ? work() : decltype(work()){});
  }

  /// Meetings use the two halves of GroupState::partials in turn, as they do the boxes. `reserve(bytes)`
  /// makes it grow.
  template <class T, class Op, class Refuse, class Reserve>
  static DCGN_GPU T combine(GroupState& self, const T& value, Op& op, u32 word, Refuse refuse,
                            Reserve reserve) {
    const u32 count = blocks(), threads = threadsPerBlock();
    if (DCGN_RARELY(allOf(count != 1, self.partials.bytes < 2 * count * sizeof(T))))
      reserve(2 * count * sizeof(T));
    const Scratch both = self.partials;
    const u32 meeting = nextMeeting(self);
    BlockGroup::compare(self, word, refuse);
    T total = BlockGroup::combineFirst(threads, value, op);
    if (count == 1) return total;
    T* const partials = reinterpret_cast<T*>(both.data + meeting % 2 * (both.bytes / 2));
    bool differs = false;
    if (threadInBlock() == 0) {
      assign(partials[block()], total);
      differs = (meetBlocks(self, word) & blocksDiffer) != 0;
    }
    if (DCGN_RARELY(BlockGroup::any(self, differs))) refuse();
    for (u32 first = 0; first < count; first += threads) {
      const T mine = partials[lesser(first + threadInBlock(), count - 1)];
      const T tile = BlockGroup::combineFirst(lesser(threads, count - first), mine, op);
      assign<T>(total, first == 0 ? tile : applyInKernel(op, total, tile));
    }
    return total;
  }

  /// Shared memory is per block: each fills its own copy, and only the leader's block's is read.
  static DCGN_GPU Tile tileOf(const GroupState& self, char* to, const char* from) {
    if (!__isGlobal(from) && block() != 0) return {0, 0};
    if (!__isGlobal(from) || !__isGlobal(to)) return BlockGroup::tileOf(self, to, from);
    return {static_cast<u32>(threadRank(self)), static_cast<u32>(threadCount(self))};
  }
};

#undef DCGN_GPU

#else

// The host's view of a kernel only has to compile.
struct ThreadGroup : LoneThread {};
struct WarpGroup : ThreadGroup {};
struct BlockGroup : ThreadGroup {};
struct GridGroup : ThreadGroup {};

#endif

}  // namespace dcgn::detail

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
template <bool areFew = false, class T, class Op>
DCGN_GPU T reduceLanes(T value, u32 lanes, Op& op) {
  constexpr int unrolled = sizeof(T) <= 16 ? 5 : 1;  // a step takes about 200 bytes of code for each word
  const u32 lane = laneInWarp();
#pragma unroll unrolled
  for (u32 distance = 1; distance < 32; distance *= 2) {
    if (areFew && distance >= lanes) break;
    const T right = shuffleWords(value, [=](u32 word) { return __shfl_down_sync(allLanes, word, distance); });
    if (lane + distance < lanes) assign<T>(value, applyInKernel(op, value, right));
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
struct alignas(sizeof(T) == 8 || sizeof(T) == 12 ? 16 : 8) Signed {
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
  template <class T, class Refuse>
  static DCGN_GPU void agree(GroupState&, u32 word, T& value, Refuse refuse) {
    __shared__ Signed<T> leaders;
    if (threadInBlock() == 0) leaders = {value, word};
    const u32 threads = countInBlock(true);
    const Signed<T> shown = leaders;
    value = shown.value;
    if (DCGN_RARELY(anyOf(threads != threadsPerBlock(), shown.word != word))) refuse();
  }
  static DCGN_GPU int position(int) { return blockInGrid(); }
  static DCGN_GPU int positions(int) { return blocksInGrid(); }

  static DCGN_GPU void* box() {
    __shared__ uint4 words[4];
    return words;
  }

  template <class T>
  static DCGN_GPU T share(GroupState&, T value) {
    static_assert(sizeof(T) <= 4 * sizeof(uint4));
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

  /// One for each warp, and one for the result.
  template <class T>
  static DCGN_GPU T* partials() {
    struct Raw {
      alignas(T) char bytes[sizeof(T)];
    };
    __shared__ Raw storage[33];
    return reinterpret_cast<T*>(storage);
  }

  /// The first thread gets the reduction of the first `count` threads' values. A sync must come before the
  /// next.
  template <class T, class Op>
  static DCGN_GPU T reduceFirst(u32 count, T value, Op& op) {
    const u32 thread = threadInBlock(), warp = thread / 32, warps = (count + 31) / 32;
    syncWarp();
    assign(value, reduceLanes(value, warp < warps ? lesser(32U, count - warp * 32) : 0, op));
    if (thread % 32 == 0) assign(partials<T>()[warp], value);
    syncBlock();
    if (warp == 0) assign(value, reduceLanes<true>(partials<T>()[thread < warps ? thread : 0], warps, op));
    return value;
  }

  /// A tell for any type that `combine` takes.
  template <class T>
  static DCGN_GPU T tellTotal(const T& total) {
    if (threadInBlock() == 0) assign(partials<T>()[32], total);
    syncBlock();
    return partials<T>()[32];
  }

  template <class T, class Op>
  static DCGN_GPU T combine(GroupState&, const T& value, Op& op) {
    return tellTotal(reduceFirst(threadsPerBlock(), value, op));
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

  static DCGN_GPU bool leadsBlock() { return threadInBlock() == 0; }
  static DCGN_GPU Tile threadsOfBlock() { return {threadInBlock(), threadsPerBlock()}; }

  /// A meeting after which the block has the leader's value in the place that this returns, until the next
  /// sync. A sync of the block must come before and after it.
  template <class T>
  static DCGN_GPU const T& meetFor(GroupState& self, const T& value) {
    constexpr u32 packets = (sizeof(T) - 1) / sizeof Packet::words + 1;
    static_assert(packets <= GridMeeting::mostPackets);
    T& told = *reinterpret_cast<T*>(toldWords());
    if (leadsBlock()) {
      told = value;
      if (blocks() != 1) meetAndTell<packets>(self);
    }
    return told;
  }

  static DCGN_GPU void sync(GroupState& self) {
    syncBlock();
    if (blocks() == 1) return;
    if (leadsBlock()) meetBlocks(self, 0);
    syncBlock();
  }

  template <class Refuse>
  static DCGN_GPU void compare(GroupState& self, u32 word, Refuse refuse) {
    BlockGroup::compare(self, word, refuse);
    compareBlocks(self, word, refuse);
  }

  /// The rest of a compare, once each block has made its own.
  template <class Refuse>
  static DCGN_GPU void compareBlocks(GroupState& self, u32 word, Refuse refuse) {
    if (blocks() == 1) return;
    if (DCGN_RARELY(countInBlock(leadsBlock() && (meetBlocks(self, word) & blocksDiffer) != 0) != 0))
      refuse();
  }

  /// It compares the blocks' words too.
  template <class Refuse>
  static DCGN_GPU bool any(GroupState& self, bool holds, u32 word, Refuse refuse) {
    holds = BlockGroup::any(self, holds);
    if (blocks() == 1) return holds;
    u32 outcome = 0;
    if (leadsBlock()) {
      if (DCGN_RARELY(holds)) voteInMeeting(self);
      outcome = meetBlocks(self, word);
      if (DCGN_RARELY(outcome == someBlockVoted)) clearVotes(self);
    }
    if (DCGN_USUALLY(!BlockGroup::any(self, outcome != 0))) return false;
    if (BlockGroup::any(self, (outcome & blocksDiffer) != 0)) refuse();
    return true;
  }

  /// The gather has synced each block.
  template <class T, class Refuse>
  static DCGN_GPU void agree(GroupState& self, u32 word, T& value, Refuse refuse) {
    struct Told {
      T value;
      u32 word;
    };
    const Told& leaders = meetFor(self, Told{value, word});
    const u32 threads = countInBlock(true);
    value = leaders.value;
    if (DCGN_RARELY(anyOf(threads != threadsPerBlock(), leaders.word != word))) refuse();
  }

  /// The same within each block, for a value that the blocks' first threads have all worked out.
  template <class T, class Refuse>
  static DCGN_GPU void agreeInBlock(GroupState& self, u32 word, T& value, Refuse refuse) {
    BlockGroup::agree(self, word, value, refuse);
  }

  template <class T>
  static DCGN_GPU T share(GroupState& self, T value) {
    syncBlock();
    const T& leaders = meetFor(self, value);
    syncBlock();
    return leaders;
  }
  template <class T>
  static DCGN_GPU T tell(GroupState& self, T value) {
    return share(self, value);
  }

  template <class Work>
  static DCGN_GPU auto announce(GroupState& self, Work work) {
    return share(self, inWarp(self) ? work() : decltype(work()){});
  }

  /// Meetings use the two halves of GroupState::partials in turn. `reserve(bytes)` makes it grow.
  template <class T, class Op, class Refuse, class Reserve>
  static DCGN_GPU T combine(GroupState& self, const T& value, Op& op, u32 word, Refuse refuse,
                            Reserve reserve) {
    const u32 count = blocks(), threads = threadsPerBlock();
    // The block's own reduction hides these loads.
    const u64 room = self.partials.bytes;
    u32 meeting = leadsBlock() ? nextMeeting(self) : 0;
    BlockGroup::compare(self, word, refuse);
    T total = BlockGroup::reduceFirst(threads, value, op);
    if (count == 1) return BlockGroup::tellTotal(total);
    if (DCGN_RARELY(room < 2 * count * sizeof(T))) {
      reserve(2 * count * sizeof(T));
      meeting = nextMeeting(self);
    }
    T* partials = nullptr;
    if (leadsBlock()) {
      partials = reinterpret_cast<T*>(self.partials.data + meeting % 2 * (self.partials.bytes / 2));
      assign(partials[block()], total);
      if (DCGN_RARELY(meetBlocks(self, word) & blocksDiffer)) partials = nullptr;
    }
    if (DCGN_RARELY((partials = BlockGroup::tell(self, partials)) == nullptr)) refuse();
    partials = inGlobalMemory(partials);
    // A thread takes several blocks' values if the block has too few threads.
    const u32 each = count <= threads ? 1 : (count - 1) / threads + 1, first = threadInBlock() * each;
    assign(total, partials[lesser(first, count - 1)]);
    DCGN_NO_UNROLL
    for (u32 next = first + 1; next < lesser(first + each, count); ++next)
      assign<T>(total, applyInKernel(op, total, partials[next]));
    return BlockGroup::tellTotal(
        BlockGroup::reduceFirst(each == 1 ? count : (count - 1) / each + 1, total, op));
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

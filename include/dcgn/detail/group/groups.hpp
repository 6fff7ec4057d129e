// A group is the threads that act as one rank. It supplies:
//
//   threadRank, threadCount   the caller's place in it
//   sync                      a barrier that also orders memory
//   gather(word)              a sync, unless it can tell at no cost that the wrong threads have come; a group
//                             that spans blocks needs none
//   compare<box>(word)        a sync that returns the leader's word, or ~word if the wrong threads have come;
//                             box 1 comes after a gather, and box 0 before another sync
//   share(value)              a sync that returns the leader's value
//   tell(value)               the same, where no value of its type has been told since the last sync
//   isPrivate(p)              whether other ranks cannot address p
//   isReplicated(p)           whether p names a different object in some of its threads
//   isOneThread, spansBlocks  whether it is always one thread, and whether it may be several blocks
//   front                     which of its threads poll
//   hasWarp                   whether the leader's whole warp is in it
//   tileOf(to, from)          the threads that share a copy; it may change `to` to the caller's own
//   copy(to, from, bytes)     its part of a copy from the leader's `from` to everyone's `to`
//   combine(value, op)        a reduction in thread order, with combineScratch<T> bytes of scratch
//   position, positions       its index among the grid's groups, and their number
#pragma once

#include "dcgn/detail/group/group_state.hpp"
#include "dcgn/detail/platform/copy.hpp"

namespace dcgn::detail {

/// A leader that spins alone leaves its warp divided, and joining it again takes longer than a trip to
/// memory. So the whole warp polls, and each of its threads reaches the same decision.
enum class Front { leader, leadersWarp, everyone };

/// What CpuGroup and ThreadGroup have in common.
struct LoneThread {
  static constexpr bool onHost = false, isOneThread = true, spansBlocks = false;
  static constexpr Front front = Front::leader;
  static DCGN_INLINE int threadRank(const GroupState&) { return 0; }
  static DCGN_INLINE int threadCount(const GroupState&) { return 1; }
  static DCGN_INLINE void sync(GroupState&) {}
  static DCGN_INLINE bool gather(GroupState&, u32) { return true; }
  static DCGN_INLINE bool isPrivate(const void*) { return false; }
  static DCGN_INLINE bool isReplicated(const void*) { return false; }
  static DCGN_INLINE bool hasWarp(const GroupState&) { return false; }
  static DCGN_INLINE Tile tileOf(const GroupState&, char*, const char*) { return {0, 1}; }
  static DCGN_INLINE int position(int) { return 0; }
  static DCGN_INLINE int positions(int slots) { return slots; }

  template <int>
  static DCGN_INLINE u32 compare(GroupState&, u32 word) {
    return word;
  }
  template <class T>
  static DCGN_INLINE T share(GroupState&, T value) {
    return value;
  }
  template <class T>
  static DCGN_INLINE T tell(GroupState&, T value) {
    return value;
  }
  template <class T>
  static DCGN_INLINE u64 combineScratch(const GroupState&) {
    return 0;
  }
  template <class T, class Op>
  static DCGN_INLINE T combine(GroupState&, const T& value, Op&) {
    return value;
  }
  static DCGN_INLINE void copy(GroupState&, char* to, const char* from, u64 bytes) {
#ifdef __CUDA_ARCH__
    tileCopy({0, 1}, to, from, bytes);
#else
    hostCopy(to, from, bytes);
#endif
  }
};

struct CpuGroup : LoneThread {
  static constexpr bool onHost = true;
};

/// The same group, but a type of this file's own under -rdc, and so then is each function that is made for
/// it.
#if defined(__CUDACC_RDC__) && defined(__CUDA_ARCH__)
namespace {
template <class Group>
struct InThisFile : Group {};
}  // namespace
#else
template <class Group>
using InThisFile = Group;
#endif

}  // namespace dcgn::detail

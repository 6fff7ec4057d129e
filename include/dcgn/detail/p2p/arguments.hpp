// Checking a call's arguments.
#pragma once

#include "dcgn/detail/ring/rings.hpp"

namespace dcgn::detail {

/// No memory is this large; a byte count saturates here instead of wrapping.
inline constexpr u64 impossibleBytes = u64{1} << 56;

DCGN_INLINE u64 bytesOf(u64 count, u64 each) {
  return (count | each) >> 28 == 0 || each == 0 || count < impossibleBytes / each ? count * each
                                                                                  : impossibleBytes;
}

template <class T>
constexpr DCGN_INLINE u64 elementBytes() {
  if constexpr (std::is_void_v<T>) {
    return 1;
  } else {
    static_assert(std::is_trivially_copyable_v<T>,
                  "DCGN sends bytes, so the type must be trivially copyable");
    return sizeof(T);
  }
}

DCGN_INLINE Error bufferError(u64 bytes) {
  return bytes < impossibleBytes ? Error::badBuffer : Error::badCount;
}

DCGN_INLINE bool isLive(const Member& member, u64 context) {
  return member.context == context && !member.released;
}

/// An operation that a sub-communicator refuses has this peer, and this bit in its context. The rest of
/// that holds the size and the rank, or nothing if the communicator has been released.
inline constexpr int refusedPeer = noRank - 1;
inline constexpr u64 refusedContext = u64{1} << 63;

DCGN_INLINE void toWorld(const Member& member, u64& context, int& peer) {
  const bool live = isLive(member, context);
  if (live && static_cast<u32>(peer) < static_cast<u32>(member.size)) {
    peer = worldRankOf(member, peer);
  } else if (!live || (peer != anySource && peer != noRank)) {
    context = refusedContext | (live ? static_cast<u64>(member.size) << 32 | static_cast<u32>(peer) : 0);
    peer = refusedPeer;
  }
}

DCGN_INLINE bool isBuffer(const void* buffer, u64 bytes) {
  return bytes < impossibleBytes && (buffer != nullptr || bytes == 0);
}

DCGN_INLINE bool isRank(const Endpoint& self, int rank) {
  return static_cast<u32>(rank) < static_cast<u32>(self.domain.worldSize);
}

/// Ends the call with an error, or the job if errors are fatal. Returns false.
DCGN_INLINE bool refuseCall(Endpoint& self, Error error, u64 a = 0, u64 b = 0) {
  Goal& goal = self.goal;
  goal.error = reject(self, goal.call, error, a, b);
  goal.until = Goal::nothing;
  goal.starts = 0;
  return false;
}

DCGN_INLINE bool checkBuffer(Endpoint& self, const void* buffer, u64 bytes) {
  return isBuffer(buffer, bytes) || refuseCall(self, bufferError(bytes), bytes);
}

DCGN_INLINE bool checkRank(Endpoint& self, int rank) {
  return isRank(self, rank) ||
         refuseCall(self, Error::badRank, static_cast<u64>(rank), static_cast<u64>(self.domain.worldSize));
}

DCGN_INLINE bool check(Endpoint& self, const Operation& side, bool isReceive) {
  if (side.context == refusedContext) return refuseCall(self, Error::badCommunicator);
  if (side.context & refusedContext)
    return refuseCall(self, Error::badRank, static_cast<u64>(static_cast<int>(side.context)),
                      side.context << 1 >> 33);
  if (side.peer != noRank && !(isReceive && side.peer == anySource) && !checkRank(self, side.peer))
    return false;
  if (side.tag < 0 && !(isReceive && side.tag == anyTag))
    return refuseCall(self, Error::badTag, static_cast<u64>(side.tag));
  return side.peer == noRank || checkBuffer(self, side.buffer, side.bytes);
}

}  // namespace dcgn::detail

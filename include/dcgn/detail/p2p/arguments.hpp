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
  using Element = std::conditional_t<std::is_void_v<T>, char, T>;
  static_assert(std::is_trivially_copyable_v<Element>,
                "DCGN sends bytes, so the type must be trivially copyable");
  return sizeof(Element);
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

/// Whether the side has a peer, and nothing is wrong with it.
DCGN_INLINE bool isUsual(const Endpoint& self, const Operation& side, bool isReceive) {
  const int peer = isReceive && side.peer == anySource ? 0 : side.peer;
  return allOf(isBuffer(side.buffer, side.bytes), side.tag >= (isReceive ? anyTag : 0),
               static_cast<u32>(peer) < static_cast<u32>(self.domain.worldSize));
}

DCGN_INLINE bool isForNobody(const Operation& side, bool isReceive) {
  return allOf(side.peer == noRank, side.tag >= (isReceive ? anyTag : 0));
}

DCGN_INLINE bool isValid(const Endpoint& self, const Operation& side, bool isReceive) {
  return anyOf(isUsual(self, side, isReceive), isForNobody(side, isReceive));
}

/// For a side that is not valid. Ends the job, unless errors are returned.
DCGN_OUTLINE Error refuseSide(Endpoint& self, Call call, u64 context, u64 bytes, int peer, int tag,
                              bool isReceive) {
  Error error = bufferError(bytes);
  u64 value = bytes, size = static_cast<u64>(self.domain.worldSize);
  if (context == refusedContext) {
    error = Error::badCommunicator;
  } else if (context & refusedContext) {
    error = Error::badRank;
    value = static_cast<u64>(static_cast<int>(context));
    size = context << 1 >> 33;
  } else if (peer != noRank && !(isReceive && peer == anySource) && static_cast<u32>(peer) >= size) {
    error = Error::badRank;
    value = static_cast<u64>(peer);
  } else if (tag < (isReceive ? anyTag : 0)) {
    error = Error::badTag;
    value = static_cast<u64>(tag);
  }
  return reject(self, call, error, value, size);
}

/// Error::none for a side that is usual, or is for noRank.
DCGN_INLINE Error check(Endpoint& self, Call call, const Operation& side, bool isReceive) {
  return isValid(self, side, isReceive)
             ? Error::none
             : refuseSide(self, call, side.context, side.bytes, side.peer, side.tag, isReceive);
}

/// The same for a side whose buffer has a layout.
DCGN_OUTLINE Error checkLaidOut(Endpoint& self, Call call, Operation side, const LaidOut& buffer,
                                bool isReceive) {
  if (side.peer == noRank || !buffer.isRefused(isReceive)) return check(self, call, side, isReceive);
  return reject(self, call, buffer.wrong.error, buffer.wrong.a, buffer.wrong.b, buffer.wrong.c);
}

}  // namespace dcgn::detail

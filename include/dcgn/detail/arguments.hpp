// Checking a call's arguments.
#pragma once

#include "dcgn/detail/lanes.hpp"

namespace dcgn::detail {

/// No memory is this large; a byte count saturates here instead of wrapping.
inline constexpr u64 impossibleBytes = u64{1} << 56;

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
  return isBuffer(buffer, bytes) ||
         refuseCall(self, bytes < impossibleBytes ? Error::badBuffer : Error::badCount, bytes);
}

DCGN_INLINE bool checkRank(Endpoint& self, int rank) {
  return isRank(self, rank) ||
         refuseCall(self, Error::badRank, static_cast<u64>(rank), static_cast<u64>(self.domain.worldSize));
}

DCGN_INLINE bool check(Endpoint& self, const Operation& side, bool isReceive) {
  if (side.peer != noRank && !(isReceive && side.peer == anySource) && !checkRank(self, side.peer))
    return false;
  if (side.tag < 0 && !(isReceive && side.tag == anyTag))
    return refuseCall(self, Error::badTag, static_cast<u64>(side.tag));
  return side.peer == noRank || checkBuffer(self, side.buffer, side.bytes);
}

}  // namespace dcgn::detail

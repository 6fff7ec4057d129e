// The part of a rank's state that its threads need to act together.
#pragma once

#include "dcgn/detail/platform/primitives.hpp"

namespace dcgn::detail {

struct Scratch {
  char* data;
  u64 bytes;
};

/// Where the blocks of one rank meet.
struct alignas(128) GridMeeting {
  u64 arrivals;
  alignas(64) u64 boxes[2][8];
};

struct GroupState {
  GridMeeting meeting;
  Scratch scratch;
  const u32* aborted;  ///< Downlink::aborted
  u32* longMeeting;    ///< Report::meeting
  u32 slotCount;       ///< of the GPU
};

DCGN_INLINE bool isAborted(const GroupState& self) { return load<Scope::system>(self.aborted) != 0; }

}  // namespace dcgn::detail

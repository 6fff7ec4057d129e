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
  /// From the low bits up, `arrivals` counts the blocks that have come, counts the meetings, and sums the
  /// hashes of the blocks' words.
  static constexpr u32 numberShift = 16, hashShift = 40, numberMask = (1U << (hashShift - numberShift)) - 1;

  u64 arrivals;
  u64 votes[2];  ///< see GridGroup::any
  alignas(64) u64 boxes[2][8];
};

struct GroupState {
  GridMeeting meeting;
  Scratch scratch;
  Scratch partials;    ///< of a grid's combine
  const u32* aborted;  ///< Downlink::aborted
  u32* longMeeting;    ///< Report::meeting
  u32 slotCount;       ///< of the GPU
};

DCGN_INLINE bool isAborted(const GroupState& self) { return load<Scope::system>(self.aborted) != 0; }

}  // namespace dcgn::detail

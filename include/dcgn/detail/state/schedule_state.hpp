// The state of one pass over a communicator's tree; schedule.hpp advances it.
#pragma once

#include "dcgn/detail/group/group_state.hpp"
#include "dcgn/detail/platform/built_in.hpp"
#include "dcgn/detail/state/failure.hpp"
#include "dcgn/detail/state/member.hpp"

namespace dcgn::detail {

/// A value of up to this size travels with the headers, and needs no other message.
inline constexpr u32 headerPayloadBytes = 16;

/// The first message of every collective: what all ranks must agree on.
struct alignas(16) Header {
  u64 bytes;
  int root;
  Call call;
  OpCode op;
  bool carries;  ///< the payload is filled
  u8 variant;    ///< a split's locality, or a reduction's TypeCode
  u64 payload[headerPayloadBytes / sizeof(u64)];
};

/// What a call asks of a schedule.
struct SchedulePlan {
  /// Done in this order.
  enum Part : u8 { checks = 1, reduces = 2, broadcasts = 4 };

  const char* in;
  char* out;  ///< null where a rank wants no result; the top then leaves its own in the scratch
  u64 bytes;
  u32 pieceBytes;
  int source;  ///< the world rank that has what is broadcast
  BuiltIn how;
  u8 parts;
  u8 firstChild;  ///< of those whom the check concerns
  bool inPrivate, outPrivate, outReplicated;
  bool ordered;  ///< reduces on Member::byRank
};

struct alignas(64) Schedule {
  enum Phase : u8 {
    idle,
    begin,
    hear,
    compare,
    awaitResult,
    tell,  // the check
    prepare,
    load,
    gather,
    applyOp,  // the reduction
    fanOut,
    broadcast,
    stage,
    unstage,
    end,
  };

  Header own, heard;
  SchedulePlan plan;
  Member* member;
  u64 offset;
  Scratch scratch;  ///< a nonblocking one's; the blocking one uses the rank's
  u64 scratchWanted;
  int tag, child, from;
  u32 transfer;  ///< the record of the message in progress, or nil
  u32 request;   ///< the program's, for a nonblocking one
  Phase phase;
};

}  // namespace dcgn::detail

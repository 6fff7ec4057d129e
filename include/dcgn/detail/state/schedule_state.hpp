// A collective's header, and the state of a nonblocking collective, which schedule.hpp advances.
#pragma once

#include "dcgn/detail/group/group_state.hpp"
#include "dcgn/detail/platform/built_in.hpp"
#include "dcgn/detail/state/failure.hpp"
#include "dcgn/detail/state/member.hpp"

namespace dcgn::detail {

/// What all ranks of a collective must agree on.
struct alignas(16) Header {
  u64 bytes;
  int root;
  Call call;
  OpCode op;
  u8 variant;    ///< a split's locality, or a reduction's TypeCode
  bool carries;  ///< in a schedule's Greeting: it has a value
};

/// A collective's first message.
template <u32 valueBytes>
struct Greeting {
  Header header;
  u64 value[valueBytes / sizeof(u64)];
};

/// A nonblocking collective's value of up to this size needs no other message.
inline constexpr u32 scheduledValueBytes = 16;

/// Only a communicator's oldest nonblocking collectives advance, so a step takes no longer for the others.
inline constexpr u32 mostRunning = 8;

/// What a call asks of a schedule.
struct SchedulePlan {
  const char* in;
  char* out;
  u64 bytes;
  int source;   ///< the world rank that has what is broadcast
  BuiltIn how;  ///< with no operation, there is nothing to reduce
  bool inPrivate, outPrivate, outReplicated;
};

struct Schedule {
  enum Phase : u8 {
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

  Greeting<scheduledValueBytes> own, heard;
  SchedulePlan plan;
  Member* member;
  u64 offset;
  Scratch scratch;
  u64 scratchWanted;
  int tag, child, from;
  u32 transfer;  ///< the record of the message in progress, or nil
  u32 request;   ///< the program's
  u32 next;      ///< the number of the next that runs, that waits in its communicator, or that is free
  Phase phase;
};

}  // namespace dcgn::detail

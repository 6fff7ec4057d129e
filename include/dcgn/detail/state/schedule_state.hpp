// A collective's header, and a nonblocking collective that is in progress.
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
  u8 variant;  ///< a split's locality, or a reduction's TypeCode
};

/// What a head has for a meeting with the others, or has heard in it.
struct Greeting {
  Header header;
  u64 value[oneShotWords];
};

/// Two lengths for one part of a collective. The ranks are named by their places.
struct Mismatch {
  int receiver, sender;
  u64 expected, sent;
};

struct Action;

/// A nonblocking collective. Those of a communicator run one after another, since all ranks start them in one
/// order.
struct Schedule {
  Header header;
  Scratch actions, scratch;  ///< both stay for the next collective that has this Schedule
  Member* member;
  Action* action;  ///< the next
  u64* value;      ///< that one of its meetings carries, with room to reduce that; among the actions
  BuiltIn how;
  int hash;  ///< of the header
  u32 sequence;
  u32 record;   ///< the first of its two
  u32 request;  ///< the program's
  u32 next;     ///< the number of the next in its communicator, or of the next that is free
};

}  // namespace dcgn::detail

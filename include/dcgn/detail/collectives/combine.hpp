// combine: every thread of the rank gets the reduction of all their values, in thread order. No other rank
// takes part.
#pragma once

#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

/// It compares the threads' signatures. A grid does that in the one barrier that brings its blocks' values
/// together.
template <class Group, class T, class Op>
DCGN_INLINE T combine(Endpoint& self, Call call, u32 signature, const T& value, Op& op) {
  if constexpr (Group::spansBlocks) {
    const auto reserve = [&](u64 bytes) {
      callTogether<Group, Calls<Group>::reserveScratch>(self, call, bytes, &self.partials);
    };
    return Group::combine(self, value, op, signature, refusalOf<Group>(self, call), reserve);
  } else {
    Group::compare(self, signature, refusalOf<Group>(self, call));
    return Group::combine(self, value, op);
  }
}

}  // namespace dcgn::detail

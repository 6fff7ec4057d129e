// reduceScatter: each input has a part for every rank, and rank i's output combines part i of all of them,
// element by element. In place, the result replaces the start of the input.
#pragma once

#include "dcgn/detail/collectives/reductions.hpp"

namespace dcgn::detail {

DCGN_INLINE Reduction reduceScatterOf(const Member& member, const char* in, char* out, u64 bytesEach) {
  const u64 first = member.rank * bytesEach;
  return {in, out, bytesOf(bytesEach, static_cast<u64>(member.size)), first, first + bytesEach, Fold::total};
}

template <class Group, class Elements>
DCGN_INLINE Error reduceScatter(const Collective<Group>& c, const char* in, char* out, u64 bytesEach,
                                const Elements& elements) {
  return Reductions<Group, Elements>::template run<false>(
      c, 0, bytesEach, reduceScatterOf(c.member, in, out, bytesEach), elements);
}

}  // namespace dcgn::detail

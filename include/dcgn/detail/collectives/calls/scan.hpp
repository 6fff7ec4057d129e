// scan and exclusiveScan: rank i's output combines the inputs of ranks 0 to i, or of those before i, element
// by element. An exclusiveScan leaves rank 0's output alone.
#pragma once

#include "dcgn/detail/collectives/reductions.hpp"

namespace dcgn::detail {

DCGN_INLINE Reduction scanOf(const char* in, char* out, u64 bytes) {
  return {in, out, bytes, 0, bytes, Fold::inclusive};
}

DCGN_INLINE Reduction exclusiveScanOf(const Member& member, const char* in, char* out, u64 bytes) {
  return {in, out, bytes, 0, member.rank != 0 ? bytes : 0, Fold::exclusive};
}

template <class Group, class Elements>
DCGN_INLINE Error scan(const Collective<Group>& c, const char* in, char* out, u64 bytes,
                       const Elements& elements) {
  return Reductions<Group, Elements>::template run<true>(c, 0, bytes, scanOf(in, out, bytes), elements);
}

template <class Group, class Elements>
DCGN_INLINE Error exclusiveScan(const Collective<Group>& c, const char* in, char* out, u64 bytes,
                                const Elements& elements) {
  return Reductions<Group, Elements>::template run<true>(c, 0, bytes,
                                                         exclusiveScanOf(c.member, in, out, bytes), elements);
}

}  // namespace dcgn::detail

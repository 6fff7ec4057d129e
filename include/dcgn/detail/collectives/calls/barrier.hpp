// barrier and ibarrier: no rank's call completes until all ranks have made theirs. What any rank wrote before
// its call, every rank can read once its own is complete.
//
// It is one meeting, with the fences on both sides.
#pragma once

#include "dcgn/detail/collectives/nonblocking.hpp"

namespace dcgn::detail {

template <class Group>
DCGN_INLINE Error barrier(const Collective<Group>& c) {
  if (!c.refused()) Meeting<Group>::hold(c.self, {c.header(0, 0), &c.member, ofAllRanks | ordersMemory});
  return c.argumentError.error;
}

template <class Group>
DCGN_INLINE Request ibarrier(const Collective<Group>& c) {
  return c.refused() ? refusedRequest(c) : Nonblocking<Group>::carry(c.runner(), c.header(0, 0), {});
}

}  // namespace dcgn::detail

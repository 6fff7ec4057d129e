// allGather, iallGather and allGatherV: rank i's input becomes part i of every rank's output. The ranks have
// the same counts, or the job ends, but each may have its own offsets. What lies between varying parts stays
// as it is. In place, a rank's own part is in its output already.
//
// Parts from other segments go to the head's output, and every rank then copies all of its parts at once.
#pragma once

#include "dcgn/detail/collectives/buffers.hpp"
#include "dcgn/detail/collectives/exchanges.hpp"
#include "dcgn/detail/collectives/nonblocking.hpp"

namespace dcgn::detail {

template <class Group, class Buffers>
DCGN_INLINE Error allGather(const Collective<Group>& c, const Buffers& b, std::size_t countEach) {
  return Exchanges<Group>::template run<Call::allGather>(c, 0, b.oneIn(countEach), b.equalOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Request iallGather(const Collective<Group>& c, const Buffers& b, std::size_t countEach) {
  return Nonblocking<Group>::exchange(c, 0, b.oneIn(countEach), b.equalOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Error allGatherV(const Collective<Group>& c, const Buffers& b, std::size_t count,
                             Division parts) {
  return Exchanges<Group>::template run<Call::allGatherV>(c, 0, b.oneIn(count), b.varyingOut(parts));
}

}  // namespace dcgn::detail

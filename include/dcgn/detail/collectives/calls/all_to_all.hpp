// allToAll, allToAllV and their nonblocking forms: part j of rank i's input becomes part i of rank j's
// output. The two have one length, or the job ends. What lies between varying parts stays as it is. In place,
// each part is replaced as it leaves, and the output's arrays serve for both.
//
// Every rank copies all of its parts within the segment at once, and those for another segment travel
// together.
#pragma once

#include "dcgn/detail/collectives/buffers.hpp"
#include "dcgn/detail/collectives/exchanges.hpp"
#include "dcgn/detail/collectives/nonblocking.hpp"

namespace dcgn::detail {

template <class Group, class Buffers>
DCGN_INLINE Error allToAll(const Collective<Group>& c, const Buffers& b, std::size_t countEach) {
  return Exchanges<Group>::template run<Call::allToAll>(c, 0, b.equalIn(countEach), b.equalOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Request iallToAll(const Collective<Group>& c, const Buffers& b, std::size_t countEach) {
  return Nonblocking<Group>::exchange(c, 0, b.equalIn(countEach), b.equalOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Error allToAllV(const Collective<Group>& c, const Buffers& b, Division given, Division taken) {
  return Exchanges<Group>::template run<Call::allToAllV>(c, 0, b.varyingIn(given), b.varyingOut(taken));
}

template <class Group, class Buffers>
DCGN_INLINE Request iallToAllV(const Collective<Group>& c, const Buffers& b, Division given, Division taken) {
  return Nonblocking<Group>::exchange(c, 0, b.varyingIn(given), b.varyingOut(taken));
}

}  // namespace dcgn::detail

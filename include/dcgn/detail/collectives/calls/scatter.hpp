// scatter, iscatter and scatterV: part i of the root's input becomes rank i's output. Only the root uses the
// input and its arrays. A part has the length of that rank's output, or the job ends. In place, the root's
// own part stays in its input.
//
// Each rank copies its own part.
#pragma once

#include "dcgn/detail/collectives/buffers.hpp"
#include "dcgn/detail/collectives/exchanges.hpp"
#include "dcgn/detail/collectives/nonblocking.hpp"

namespace dcgn::detail {

template <class Group, class Buffers>
DCGN_INLINE Error scatter(const Collective<Group>& c, int root, const Buffers& b, std::size_t countEach) {
  return Exchanges<Group>::template run<Call::scatter>(c, root, b.equalIn(countEach), b.oneOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Request iscatter(const Collective<Group>& c, int root, const Buffers& b, std::size_t countEach) {
  return Nonblocking<Group>::exchange(c, root, b.equalIn(countEach), b.oneOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Error scatterV(const Collective<Group>& c, int root, const Buffers& b, Division parts,
                           std::size_t count) {
  return Exchanges<Group>::template run<Call::scatterV>(c, root, b.varyingIn(parts), b.oneOut(count));
}

}  // namespace dcgn::detail

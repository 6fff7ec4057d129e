// gather, igather and gatherV: rank i's input becomes part i of the root's output. Only the root uses the
// output and its arrays, and what lies between varying parts stays as it is. A part has the length of that
// rank's input, or the job ends. In place, the root's own part is in its output already.
//
// Each rank copies its own part, so the root's threads do not have all of the work.
#pragma once

#include "dcgn/detail/collectives/buffers.hpp"
#include "dcgn/detail/collectives/exchanges.hpp"
#include "dcgn/detail/collectives/nonblocking.hpp"

namespace dcgn::detail {

template <class Group, class Buffers>
DCGN_INLINE Error gather(const Collective<Group>& c, int root, const Buffers& b, std::size_t countEach) {
  return Exchanges<Group>::template run<Call::gather>(c, root, b.oneIn(countEach), b.equalOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Request igather(const Collective<Group>& c, int root, const Buffers& b, std::size_t countEach) {
  return Nonblocking<Group>::exchange(c, root, b.oneIn(countEach), b.equalOut(countEach));
}

template <class Group, class Buffers>
DCGN_INLINE Error gatherV(const Collective<Group>& c, int root, const Buffers& b, std::size_t count,
                          Division parts) {
  return Exchanges<Group>::template run<Call::gatherV>(c, root, b.oneIn(count), b.varyingOut(parts));
}

}  // namespace dcgn::detail

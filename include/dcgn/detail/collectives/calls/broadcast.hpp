// broadcast and ibroadcast: every rank's buffer becomes the root's. All ranks name the same root and length.
// Where each of the root's threads has a buffer of its own, they too get the leader's.
//
// A small value rides in one meeting. Any other is copied from the root, or from the head of the segment.
#pragma once

#include "dcgn/detail/collectives/exchanges.hpp"
#include "dcgn/detail/collectives/nonblocking.hpp"

namespace dcgn::detail {

/// Checks the arguments of a small one.
template <class Group>
DCGN_INLINE SmallValue broadcastValue(Collective<Group>& c, int root, void* data, u64 bytes) {
  c.needRoot(root);
  c.argumentError.need(data, bytes);
  if (c.argumentError.error != Error::none) return {};
  const bool wants = bytes != 0 && (c.member.rank != root || Group::isReplicated(data));
  return {writable(data), writable(data), wants, static_cast<u32>(bytes), c.member.placeOf(root)};
}

template <Call call = Call::broadcast, class Group>
DCGN_INLINE Error broadcast(Collective<Group> c, int root, void* data, u64 bytes) {
  if (bytes > oneShotBytes)
    return Exchanges<Group>::template run<call>(c, root, onePart(data, bytes), onePart(data, bytes));
  const SmallValue value = broadcastValue(c, root, data, bytes);
  if (!c.refused()) c.template carry<ValueUse::broadcast>(c.header(root, bytes), value);
  return c.argumentError.error;
}

template <class Group>
DCGN_INLINE Request ibroadcast(Collective<Group> c, int root, void* data, u64 bytes) {
  if (bytes > oneShotBytes)
    return Nonblocking<Group>::exchange(c, root, onePart(data, bytes), onePart(data, bytes));
  const SmallValue value = broadcastValue(c, root, data, bytes);
  return c.refused() ? refusedRequest(c)
                     : Nonblocking<Group>::carry(c.runner(), c.header(root, bytes), value);
}

}  // namespace dcgn::detail

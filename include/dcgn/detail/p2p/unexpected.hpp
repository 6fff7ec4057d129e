// Envelopes that wait for a receive: kept in arrival order, indexed by source, in nodes from the
// domain's pool.
#pragma once

#include "dcgn/detail/ring/node_pool.hpp"
#include "dcgn/detail/ring/rings.hpp"
#include "dcgn/detail/state/list.hpp"

namespace dcgn::detail {

DCGN_INLINE bool matches(const Cell& envelope, u64 context, int source, int tag) {
  return envelope.context == context && (source == anySource || source == envelope.source) &&
         (tag == anyTag || tag == envelope.tag);
}

DCGN_INLINE List& bucketOf(Endpoint& self, int source) {
  return self.bySource[static_cast<u32>(source) % sourceBuckets];
}

DCGN_INLINE void keepUnmatched(Endpoint& self, const Cell& envelope) {
  const u32 node = takeNode(self, self.domain, self.rank);
  if (node == nil) return fail(self, self.goal.call, Failure::tooManyUnmatched, self.domain.maxUnmatched);
  Node* nodes = self.domain.nodes;
  nodes[node].cell = envelope;
  nodes[node].next = nil;
  append(self.unmatched, nodes, node);
  List& bucket = bucketOf(self, envelope.source);
  (bucket.last == nil ? bucket.first : nodes[bucket.last].next) = node;
  bucket.last = node;
}

struct Found {
  u32 node;
  u32 before;  ///< in its bucket; nil if the search did not come that way
};

/// The earliest match; its node is nil if there is none.
DCGN_INLINE Found findUnmatched(Endpoint& self, u64 context, int source, int tag) {
  const Node* nodes = self.domain.nodes;
  const bool anyone = source == anySource;
  Found at{anyone ? self.unmatched.first : bucketOf(self, source).first, nil};
  while (at.node != nil && !matches(nodes[at.node].cell, context, source, tag))
    at = anyone ? Found{nodes[at.node].links.next, nil} : Found{nodes[at.node].next, at.node};
  return at;
}

/// A bucket is linked one way, to keep nodes small. The walk here passes only nodes that the search has
/// passed.
DCGN_INLINE void dropUnmatched(Endpoint& self, Found found) {
  Node* nodes = self.domain.nodes;
  List& bucket = bucketOf(self, nodes[found.node].cell.source);
  u32* link = found.before == nil ? &bucket.first : &nodes[found.before].next;
  DCGN_NO_UNROLL
  for (; *link != found.node; link = &nodes[found.before].next) found.before = *link;
  *link = nodes[found.node].next;
  if (bucket.last == found.node) bucket.last = found.before;
  unlink(self.unmatched, nodes, found.node);
  freeNode(self, found.node);
}

}  // namespace dcgn::detail

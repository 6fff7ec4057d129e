// Envelopes that wait for a receive: kept in arrival order, indexed by source, in nodes from the
// domain's pool.
#pragma once

#include "dcgn/detail/lanes.hpp"
#include "dcgn/detail/list.hpp"
#include "dcgn/detail/node_pool.hpp"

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
  append<&Node::arrival>(self.unmatched, nodes, node);
  append<&Node::bucket>(bucketOf(self, envelope.source), nodes, node);
}

/// The earliest match, or nil.
DCGN_INLINE u32 findUnmatched(Endpoint& self, u64 context, int source, int tag) {
  const Node* nodes = self.domain.nodes;
  const bool anyone = source == anySource;
  u32 node = anyone ? self.unmatched.first : bucketOf(self, source).first;
  while (node != nil && !matches(nodes[node].cell, context, source, tag))
    node = anyone ? nodes[node].arrival.next : nodes[node].bucket.next;
  return node;
}

DCGN_INLINE void dropUnmatched(Endpoint& self, u32 node) {
  Node* nodes = self.domain.nodes;
  unlink<&Node::arrival>(self.unmatched, nodes, node);
  unlink<&Node::bucket>(bucketOf(self, nodes[node].cell.source), nodes, node);
  freeNode(self, node);
}

}  // namespace dcgn::detail

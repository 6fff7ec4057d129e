// The domain's pool of nodes. A rank keeps a few for itself and stacks the rest where others can
// take them once the pool runs dry, so ranks rarely contend and none can hoard.
#pragma once

#include "dcgn/detail/lanes.hpp"

namespace dcgn::detail {

DCGN_INLINE u64 withNewTop(u64 stack, u32 top) { return ((stack >> 32) + 1) << 32 | top; }

DCGN_INLINE u32 popSpare(const Domain& domain, u64* stack) {
  for (;;) {
    const u64 seen = load<Scope::domain>(stack);
    const auto top = static_cast<u32>(seen);
    if (top == nil) return nil;
    acquire<Scope::domain>();  // pairs with the release in pushSpare
    const u32 below = load<Scope::domain>(&domain.nodes[top].nextSpare);
    if (compareExchange(stack, seen, withNewTop(seen, below)) == seen) return top;
  }
}

/// Returns nil when the pool is empty.
DCGN_INLINE u32 takeNode(Endpoint& self) {
  const Domain& domain = self.domain;
  if (const u32 cached = self.freeNodes; cached != nil) {
    self.freeNodes = domain.nodes[cached].arrival.next;
    --self.freeNodeCount;
    return cached;
  }
  if (const u32 spare = popSpare(domain, &self.inbox->spareNodes); spare != nil) return spare;
  const u64 fresh = fetchAdd(&domain.counters->freshNodes, 1) + 1;
  if (fresh < domain.nodeCount) return static_cast<u32>(fresh);
  for (int tried = 0; tried < domain.rankCount; ++tried) {
    if (const u32 spare = popSpare(domain, &domain.inboxes[self.lender].spareNodes); spare != nil)
      return spare;
    if (++self.lender == static_cast<u32>(domain.rankCount)) self.lender = 0;
  }
  return nil;
}

DCGN_INLINE void pushSpare(const Domain& domain, Inbox& inbox, u32 node) {
  for (;;) {
    const u64 seen = load<Scope::domain>(&inbox.spareNodes);
    store<Scope::domain>(&domain.nodes[node].nextSpare, static_cast<u32>(seen));
    release<Scope::domain>();  // pairs with the acquire in popSpare
    if (compareExchange(&inbox.spareNodes, seen, withNewTop(seen, node)) == seen) return;
  }
}

DCGN_INLINE void freeNode(Endpoint& self, u32 node) {
  if (self.freeNodeCount == cachedNodes) return pushSpare(self.domain, *self.inbox, node);
  self.domain.nodes[node].arrival.next = self.freeNodes;
  self.freeNodes = node;
  ++self.freeNodeCount;
}

}  // namespace dcgn::detail

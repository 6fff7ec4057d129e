// The domain's pool of nodes. A rank keeps a few for itself and stacks the rest where others can
// take them once the pool runs dry, so ranks rarely contend and none can hoard.
#pragma once

#include "dcgn/detail/ring/rings.hpp"

namespace dcgn::detail {

DCGN_INLINE u64 withNewTop(u64 stack, u32 top) { return ((stack >> 32) + 1) << 32 | top; }

DCGN_INLINE u32 popSpare(const Site& site, u64* stack) {
  for (;;) {
    const u64 seen = load<Scope::system>(stack);
    const auto top = static_cast<u32>(seen);
    if (top == nil) return nil;
    acquire<Scope::system>();  // pairs with the release in pushSpare
    const u32 below = load<Scope::system>(&site.nodes[top].nextSpare);
    if (compareExchange(stack, seen, withNewTop(seen, below)) == seen) return top;
  }
}

/// For an envelope to this inbox, which may be a peer's. Returns nil when the pool is empty.
DCGN_INLINE u32 takeSharedNode(const Site& site, Inbox& inbox, u32& lender) {
  if (const u32 spare = popSpare(site, &inbox.spareNodes); spare != nil) return spare;
  const u64 fresh = fetchAdd(&site.counters->freshNodes, 1) + 1;
  if (fresh < site.nodeCount) return static_cast<u32>(fresh);
  for (int tried = 0; tried < site.rankCount; ++tried, ++lender) {
    if (lender >= static_cast<u32>(site.rankCount)) lender = 0;
    if (const u32 spare = popSpare(site, &site.inboxes[lender].spareNodes); spare != nil) return spare;
  }
  return nil;
}

DCGN_INLINE u32 takeCachedNode(Endpoint& self) {
  const u32 cached = self.freeNodes;
  self.freeNodes = self.domain.nodes[cached].next;
  --self.freeNodeCount;
  return cached;
}

/// From the site's pool, and first from the stack of its rank `owner`.
DCGN_INLINE u32 takeNode(Endpoint& self, const Site& site, int owner) {
  if (owner == self.rank && self.freeNodes != nil) return takeCachedNode(self);
  return takeSharedNode(site, site.inboxOf(owner), self.lender);
}

DCGN_INLINE void pushSpare(const Domain& domain, Inbox& inbox, u32 node) {
  for (;;) {
    const u64 seen = load<Scope::system>(&inbox.spareNodes);
    store<Scope::system>(&domain.nodes[node].nextSpare, static_cast<u32>(seen));
    releaseToNeighbours(domain);  // pairs with the acquire in popSpare
    if (compareExchange(&inbox.spareNodes, seen, withNewTop(seen, node)) == seen) return;
  }
}

DCGN_INLINE void freeNode(Endpoint& self, u32 node) {
  if (self.freeNodeCount == cachedNodes) return pushSpare(self.domain, *self.inbox, node);
  self.domain.nodes[node].next = self.freeNodes;
  self.freeNodes = node;
  ++self.freeNodeCount;
}

}  // namespace dcgn::detail

// The domain's pool of queue entries. A rank keeps a few for itself and stacks the rest where others can
// take them once the pool runs dry, so ranks rarely contend and none can hoard.
#pragma once

#include "dcgn/detail/ring/rings.hpp"

namespace dcgn::detail {

DCGN_INLINE u64 withNewTop(u64 stack, u32 top) { return ((stack >> 32) + 1) << 32 | top; }

DCGN_INLINE u32 popSpare(const PeerMapping& mapping, u64* stack) {
  for (;;) {
    const u64 seen = load<Scope::system>(stack);
    const auto top = static_cast<u32>(seen);
    if (top == nil) return nil;
    acquire<Scope::system>();  // pairs with the release in pushSpare
    const u32 below = load<Scope::system>(&mapping.entries[top].nextSpare);
    if (compareExchange(stack, seen, withNewTop(seen, below)) == seen) return top;
  }
}

/// For an envelope to this inbox, which may be a peer's. Returns nil when the pool is empty.
DCGN_INLINE u32 takeSharedEntry(const PeerMapping& mapping, Inbox& inbox, u32& lender) {
  if (const u32 spare = popSpare(mapping, &inbox.spareEntries); spare != nil) return spare;
  const u64 fresh = fetchAdd(&mapping.counters->freshEntries, 1) + 1;
  if (fresh < mapping.entryCount) return static_cast<u32>(fresh);
  for (int tried = 0; tried < mapping.rankCount; ++tried, ++lender) {
    if (lender >= static_cast<u32>(mapping.rankCount)) lender = 0;
    if (const u32 spare =
            popSpare(mapping, &mapping.inboxOf(mapping.firstRank + static_cast<int>(lender)).spareEntries);
        spare != nil)
      return spare;
  }
  return nil;
}

DCGN_INLINE u32 takeCachedEntry(Endpoint& self) {
  const u32 cached = self.freeEntries;
  self.freeEntries = self.domain.entries[cached].next;
  --self.freeEntryCount;
  return cached;
}

/// From the mapping's pool, and first from the stack of its rank `owner`.
DCGN_INLINE u32 takeEntry(Endpoint& self, const PeerMapping& mapping, int owner) {
  if (owner == self.rank && self.freeEntries != nil) return takeCachedEntry(self);
  return takeSharedEntry(mapping, mapping.inboxOf(owner), self.lender);
}

DCGN_INLINE void pushSpare(const Domain& domain, Inbox& inbox, u32 entry) {
  for (;;) {
    const u64 seen = load<Scope::system>(&inbox.spareEntries);
    store<Scope::system>(&domain.entries[entry].nextSpare, static_cast<u32>(seen));
    releaseToNeighbours(domain);  // pairs with the acquire in popSpare
    if (compareExchange(&inbox.spareEntries, seen, withNewTop(seen, entry)) == seen) return;
  }
}

DCGN_INLINE void freeEntry(Endpoint& self, u32 entry) {
  if (self.freeEntryCount == cachedEntries) return pushSpare(self.domain, *self.inbox, entry);
  self.domain.entries[entry].next = self.freeEntries;
  self.freeEntries = entry;
  ++self.freeEntryCount;
}

}  // namespace dcgn::detail

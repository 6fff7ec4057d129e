// A domain's pools of queue entries. A rank keeps a few for itself and stacks the rest, which others take
// before they ask for more memory. So ranks rarely contend, and none can hoard. On a GPU the comm thread adds
// that memory. Peers cannot map it, so they have a fixed pool for the envelopes that they leave.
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

/// Waits until there is memory behind a fresh entry of the rank's own pool. False if the job is ending.
DCGN_INLINE bool awaitMemory(Endpoint& self, u32 entry) {
  DCGN_NO_UNROLL
  for (Backoff backoff; entry >= self.entriesSeen;) {
    if (entry < (self.entriesSeen = load<Scope::system>(&self.poolGrowth->ready))) break;
    store<Scope::system>(&self.poolGrowth->wanted, entry);  // each time, since others overwrite it
    if (!backoff.pause(self)) return false;
  }
  return true;
}

/// From the mapping's pool, and first from the stack of its rank `owner`. Nil when the pool is empty.
DCGN_INLINE u32 takeEntry(Endpoint& self, const PeerMapping& mapping, int owner) {
  if (const u32 cached = self.freeEntries; owner == self.rank && cached != nil) {
    self.freeEntries = self.domain.entries[cached].next;
    --self.freeEntryCount;
    return cached;
  }
  const bool isPeers = owner != self.rank;
  const auto spareOf = [&](int rank) {
    return popSpare(mapping, mapping.inboxOf(rank).spareEntries + isPeers);
  };
  if (const u32 spare = spareOf(owner)) return spare;
  u64* const taken = mapping.counters->freshEntries + isPeers;
  // The spares of other ranks come before more memory.
  DCGN_NO_UNROLL
  for (bool borrows = !isPeers && load<Scope::system>(taken) + 1 >= self.entriesSeen;; borrows = true) {
    for (int tried = 0; borrows && tried < mapping.rankCount; ++tried, ++self.lender) {
      if (self.lender >= static_cast<u32>(mapping.rankCount)) self.lender = 0;
      if (const u32 spare = spareOf(mapping.firstRank + static_cast<int>(self.lender))) return spare;
    }
    if (const u64 fresh = fetchAdd(taken, 1) + 1; fresh < mapping.entryCount)
      return isPeers || awaitMemory(self, static_cast<u32>(fresh)) ? static_cast<u32>(fresh) : nil;
    if (borrows) return nil;
  }
}

/// With this bit, an entry is of the pool for peers.
inline constexpr u32 peersEntry = 1U << 31;

DCGN_INLINE QueueEntry& entryAt(const Endpoint& self, u32 entry) {
  return ((entry & peersEntry) ? self.entriesForPeers : self.domain.entries)[entry & ~peersEntry];
}

DCGN_INLINE void pushSpare(const Endpoint& self, Inbox& inbox, u32 entry) {
  for (u64* const stack = inbox.spareEntries + entry / peersEntry;;) {
    const u64 seen = load<Scope::system>(stack);
    store<Scope::system>(&entryAt(self, entry).nextSpare, static_cast<u32>(seen));
    releaseToNeighbours(self.domain);  // pairs with the acquire in popSpare
    if (compareExchange(stack, seen, withNewTop(seen, entry & ~peersEntry)) == seen) return;
  }
}

DCGN_INLINE void freeEntry(Endpoint& self, u32 entry) {
  if (self.freeEntryCount == cachedEntries) return pushSpare(self, *self.inbox, entry);
  self.domain.entries[entry].next = self.freeEntries;
  self.freeEntries = entry;
  ++self.freeEntryCount;
}

}  // namespace dcgn::detail

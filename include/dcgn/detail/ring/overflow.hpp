// Envelopes whose tickets lie past the end of a full inbox. A send never waits for room, because its
// rank may never call again: the envelope goes into a queue entry, and the owner moves it to its cell.
#pragma once

#include "dcgn/detail/ring/node_pool.hpp"

namespace dcgn::detail {

/// Leaves `self.leaving` for the inbox's owner.
DCGN_OUTLINE void overflow(Endpoint& self, int destination, u32 ticket) {
  const PeerMapping& mapping = *self.domain.mappingOf(destination);
  const int owner = self.domain.holds(destination) ? self.rank : destination;
  const u32 index = takeEntry(self, mapping, owner);
  if (index == nil) return failNow(self, Call::send, Failure::tooManyUnmatched, mapping.maxUnmatched);
  QueueEntry& entry = mapping.entries[index];
  DCGN_NO_UNROLL
  for (u32 i = 0; i < 8; ++i) entry.stored[i] = load<Scope::domain>(&self.leaving.words[i]);
  entry.parking = {ticket, owner};
  u64* stack = &mapping.inboxOf(destination).overflow[ticket % ringCells];
  DCGN_NO_UNROLL
  for (u64 top = nil;;) {
    entry.next = static_cast<u32>(top);
    releaseToNeighbours(self.domain);  // pairs with the acquire in claimOverflow
    const u64 seen = compareExchange(stack, top, index);
    if (seen == top) return;
    top = seen;
  }
}

/// Waits for the ticket's holder, which is between two stores. Nil if the job is ending.
DCGN_INLINE u32 claimOverflow(Endpoint& self, u32 ticket) {
  QueueEntry* entries = self.domain.entries;
  u32& claimed = self.overflowed[ticket % ringCells];
  DCGN_NO_UNROLL
  for (u32 spins = 0; !self.failed; ++spins) {
    for (u32* link = &claimed; *link != nil; link = &entries[*link].next) {
      const u32 entry = *link;
      if (entries[entry].parking.ticket != ticket) continue;
      *link = entries[entry].next;
      return entry;
    }
    if (spins != 0) sleepAfter(self.domain, spins);
    if (spins % spinsPerCheck == spinsPerCheck - 1) noticeAbort(self);
    auto entry = static_cast<u32>(exchange(&self.inbox->overflow[ticket % ringCells], nil));
    acquire<Scope::system>();  // pairs with the release in overflow
    // Reversing the stack puts the oldest first.
    while (entry != nil) {
      const u32 below = entries[entry].next;
      entries[entry].next = claimed;
      claimed = entry;
      entry = below;
    }
  }
  return nil;
}

/// Gives a batch of cells back, and fills those whose tickets were issued while the ring was full. Each
/// ticket has lists of its own, so the leader's warp can share the work.
/// No fence is needed: the cells' loads have returned, and a sender's stores depend on its ticket.
DCGN_OUTLINE void reopenInbox(Endpoint& self, Tile lanes) {
  const u32 head = self.inboxHead, before = head - ringBatch;
  u32 issued = ~0U;
  // Not plain ringBatch: where the head wraps this is negative, so nothing carries into the tickets.
  if (lanes.index == 0)
    issued = static_cast<u32>(fetchAdd(&self.inbox->headAndTail, u64{head} - before) >> 32) - before;
  issued = lesser(leastAmong(lanes, issued), ringCells + ringBatch);
  DCGN_NO_UNROLL
  for (u32 place = ringCells + lanes.index; place < issued; place += lanes.size) {
    const u32 entry = claimOverflow(self, before + place);
    if (entry == nil) break;
    const u64* stored = self.domain.entries[entry].stored;
    u64* cell = placeIn(*self.inbox, before + place).words;
    DCGN_NO_UNROLL
    for (u32 i = 0; i < 8; i += 2) storePair<Scope::system>(cell + i, stored[i], stored[i + 1]);
    // Back to where it came from, or a flood would drain its senders of queue entries.
    pushSpare(self.domain, self.domain.inboxOf(self.domain.entries[entry].parking.owner), entry);
  }
  syncAmong(lanes);
  if (lanes.index == 0 && head % cellsPerCheck == 0) noticeAbort(self);
}

DCGN_INLINE void consumeInbox(Endpoint& self) {
  if (++self.inboxHead % ringBatch == 0) reopenInbox(self, {0, 1});
}

}  // namespace dcgn::detail

// Envelopes whose tickets lie past the end of a full inbox. A send never waits for room, because its
// rank may never call again: the envelope goes into a queue entry, and the owner moves it to its cell.
#pragma once

#include "dcgn/detail/ring/entry_pool.hpp"
#include "dcgn/detail/ring/reader.hpp"

namespace dcgn::detail {

/// Leaves `self.leaving` for the inbox's owner.
DCGN_OUTLINE void overflow(Endpoint& self, int destination, u32 ticket) {
  const PeerMapping& mapping = self.domain.mappingOf(destination);
  const int owner = self.domain.holds(destination) ? self.rank : destination;
  const u32 index = takeEntry(self, mapping, owner);
  if (index == nil) {
    // The rank may never call again.
    postRefusal(self, {mapping.maxUnmatched, 0, 0, 0, Failure::tooManyUnmatched, Call::send});
    return setFailed(self);
  }
  QueueEntry& entry = mapping.entries[index];
  DCGN_NO_UNROLL
  for (u32 i = 0; i < 8; ++i) entry.stored[i] = load<Scope::domain>(&self.leaving.words[i]);
  entry.parking = {ticket, owner};
  u64* stack = &mapping.inboxOf(destination).overflow[ticket % ringCells];
  DCGN_NO_UNROLL
  for (u64 top = nil;;) {
    entry.next = static_cast<u32>(top);
    releaseToNeighbours(self.domain);  // pairs with the acquire in claimOverflow
    const u64 seen = compareExchange(stack, top, owner == self.rank ? index : index | peersEntry);
    if (seen == top) return;
    top = seen;
  }
}

/// A ticket, and what is known of its inbox, which is loaded while the ticket is on its way.
struct Claim {
  Ticket ticket;
  Bucket::Acquired acquired;

  static DCGN_INLINE Claim of(const Endpoint& self, Inbox& inbox, int destination) {
    return {Ticket::of(inbox), self.buckets[destination & self.bucketMask].acquired};
  }
};

/// Stores a neighbour's cell, and leaves that for its owner if the ticket lies past the ring's end.
DCGN_INLINE void postTo(Endpoint& self, Inbox& inbox, Claim claim, const Cell& cell) {
  // One acquire covers all of the cells that a head gives back. It pairs with the release in releaseBatches.
  const u32 otherRank = claim.acquired.destination ^ ~cell.destination, head = claim.acquired.head;
  const u64 body = cell.body[0] | cell.body[1] | cell.body[2] | cell.body[3];
  const u32 prepared = displacedBits(cell) ^ static_cast<u32>(body >> 32) ^ cell.request;
  const Ticket ticket{usedAfter(claim.ticket.headAndTail, prepared | otherRank | head)};
  const bool acquires = anyOf(otherRank != 0, head != ticket.head());
  if (DCGN_RARELY(acquires)) acquire<Scope::system>();
  Place<u64> place = placeIn(inbox, ticket.number());
  if (!ticket.hasRoom()) place.words = self.leaving.words;
  storeCell<Scope::system>(place, cell);
  // Zeroed memory names no rank.
  if (DCGN_RARELY(acquires))
    self.buckets[cell.destination & self.bucketMask].acquired = {~cell.destination, ticket.head()};
  if (DCGN_RARELY(!ticket.hasRoom())) overflow(self, cell.destination, ticket.number());
}

/// Waits for the ticket's holder, which is between two stores. Nil if the job is ending.
DCGN_INLINE u32 claimOverflow(Endpoint& self, u32 ticket) {
  u32& claimed = self.overflowed[ticket % ringCells];
  DCGN_NO_UNROLL
  for (Backoff backoff;;) {
    for (u32* link = &claimed; *link != nil; link = &entryAt(self, *link).next) {
      const u32 entry = *link;
      if (entryAt(self, entry).parking.ticket != ticket) continue;
      *link = entryAt(self, entry).next;
      return entry;
    }
    auto entry = static_cast<u32>(exchange(&self.inbox->overflow[ticket % ringCells], nil));
    acquire<Scope::system>();  // pairs with the release in overflow
    if (entry == nil && !backoff.pause(self)) return nil;
    // Reversing the stack puts the oldest first.
    while (entry != nil) {
      const u32 below = entryAt(self, entry).next;
      entryAt(self, entry).next = claimed;
      claimed = entry;
      entry = below;
    }
  }
}

/// Fills the cell of a ticket that was issued while the ring was full.
DCGN_INLINE void moveIn(Endpoint& self, u32 ticket) {
  const u32 entry = claimOverflow(self, ticket);
  if (entry == nil) return;
  const u64* stored = entryAt(self, entry).stored;
  u64* cell = placeIn(*self.inbox, ticket).words;
  DCGN_NO_UNROLL
  for (u32 i = 0; i < 8; i += 2) storePair<Scope::system>(cell + i, stored[i], stored[i + 1]);
  // Back to where it came from, or a flood would drain its senders of queue entries.
  pushSpare(self, self.domain.inboxOf(entryAt(self, entry).parking.owner), entry);
}

/// Gives back the batches of cells that have been read. For the leader's warp.
template <class Group>
DCGN_OUTLINE void releaseBatches(Endpoint& self) {
  const auto warp = Group::warpOf(self);
  const u32 head = self.inboxHead / ringBatch * ringBatch, before = head - ringBatch;
  u32 issued = 0;
  warp.set([&] {
    const bool near = head != self.inboxReleased,
               far = ((self.downlinkHead ^ self.downlinkReleased) & ringBatch) != 0;
    if ((near ? head : self.downlinkHead) % cellsPerCheck < ringBatch) noticeAbort(self);
    // A flood in one ring must not starve the other.
    if (anyOf(self.domain.domainCount != 1, self.relayedCount != 0) &&
        Reader(self).watch(near ? fromDownlink : fromInbox).seesCell(self))
      self.alerts |= owesTurn;
    // These pair with the comm thread's load of the head, and with the acquire in postTo.
    far ? release<Scope::system>() : releaseToNeighbours(self.domain);
    if (far) store<Scope::system>(&self.report->downlinkHead, self.downlinkReleased = self.downlinkHead);
    self.inboxReleased = head;
    // Not plain ringBatch: where the head wraps this is negative, so nothing carries into the tickets.
    if (near) issued = Ticket{fetchAdd(&self.inbox->headAndTail, u64{head} - before)}.number() - before;
  });
  issued = lesser(warp.first(issued), ringCells + ringBatch);
  if (DCGN_USUALLY(issued <= ringCells)) return;
  // Each ticket has lists of its own, so the lanes can share the work.
  warp.each(~0U, [&](u32 lane) {
    DCGN_NO_UNROLL
    for (u32 place = ringCells + lane; place < issued; place += warp.size()) moveIn(self, before + place);
  });
  warp.sync();
}

}  // namespace dcgn::detail

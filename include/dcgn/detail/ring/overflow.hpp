// Envelopes whose tickets lie past the end of a full inbox. A send never waits for room, because its
// rank may never call again: the envelope goes into a node, and the owner moves it to its cell.
#pragma once

#include "dcgn/detail/ring/node_pool.hpp"

namespace dcgn::detail {

/// Leaves `self.leaving` for the inbox's owner.
DCGN_OUTLINE void overflow(Endpoint& self, int destination, u32 ticket) {
  const Site& site = *self.domain.siteOf(destination);
  const int owner = self.domain.holds(destination) ? self.rank : destination;
  const u32 index = takeNode(self, site, owner);
  if (index == nil) return failNow(self, Call::send, Failure::tooManyUnmatched, site.maxUnmatched);
  Node& node = site.nodes[index];
  DCGN_NO_UNROLL
  for (u32 i = 0; i < 8; ++i) node.stored[i] = load<Scope::domain>(&self.leaving.words[i]);
  node.parking = {ticket, owner};
  u64* stack = &site.inboxOf(destination).overflow[ticket % laneCells];
  DCGN_NO_UNROLL
  for (u64 top = nil;;) {
    node.next = static_cast<u32>(top);
    releaseToNeighbours(self.domain);  // pairs with the acquire in claimOverflow
    const u64 seen = compareExchange(stack, top, index);
    if (seen == top) return;
    top = seen;
  }
}

/// Waits for the ticket's holder, which is between two stores. Nil if the job is ending.
DCGN_INLINE u32 claimOverflow(Endpoint& self, u32 ticket) {
  Node* nodes = self.domain.nodes;
  u32& claimed = self.overflowed[ticket % laneCells];
  DCGN_NO_UNROLL
  for (u32 spins = 0; !self.failed; ++spins) {
    for (u32* link = &claimed; *link != nil; link = &nodes[*link].next) {
      const u32 node = *link;
      if (nodes[node].parking.ticket != ticket) continue;
      *link = nodes[node].next;
      return node;
    }
    if (spins != 0) nap(self.domain, spins);
    if (spins % spinsPerCheck == spinsPerCheck - 1) noticeAbort(self);
    auto node = static_cast<u32>(exchange(&self.inbox->overflow[ticket % laneCells], nil));
    acquire<Scope::system>();  // pairs with the release in overflow
    // Reversing the stack puts the oldest first.
    while (node != nil) {
      const u32 below = nodes[node].next;
      nodes[node].next = claimed;
      claimed = node;
      node = below;
    }
  }
  return nil;
}

/// Gives a batch of cells back, and fills those whose tickets were issued while the ring was full. Each
/// ticket has lists of its own, so the leader's warp can share the work.
/// No fence is needed: the cells' loads have returned, and a sender's stores depend on its ticket.
DCGN_OUTLINE void reopenInbox(Endpoint& self, Crew lanes) {
  const u32 head = self.inboxHead, before = head - laneBatch;
  u32 issued = ~0U;
  // Not plain laneBatch: where the head wraps this is negative, so nothing carries into the tickets.
  if (lanes.index == 0)
    issued = static_cast<u32>(fetchAdd(&self.inbox->gate, u64{head} - before) >> 32) - before;
  issued = lesser(leastAmong(lanes, issued), laneCells + laneBatch);
  DCGN_NO_UNROLL
  for (u32 place = laneCells + lanes.index; place < issued; place += lanes.size) {
    const u32 node = claimOverflow(self, before + place);
    if (node == nil) break;
    const u64* stored = self.domain.nodes[node].stored;
    u64* cell = placeIn(*self.inbox, before + place).words;
    DCGN_NO_UNROLL
    for (u32 i = 0; i < 8; i += 2) storePair<Scope::system>(cell + i, stored[i], stored[i + 1]);
    // Back to where it came from, or a flood would drain its senders of nodes.
    pushSpare(self.domain, self.domain.inboxOf(self.domain.nodes[node].parking.owner), node);
  }
  syncAmong(lanes);
  if (lanes.index == 0 && head % cellsPerCheck == 0) noticeAbort(self);
}

DCGN_INLINE void consumeInbox(Endpoint& self) {
  if (++self.inboxHead % laneBatch == 0) reopenInbox(self, {0, 1});
}

}  // namespace dcgn::detail

// The receiver's side of the protocol: all matching happens here. Only a rank's leader runs it.
#pragma once

#include "dcgn/detail/copy.hpp"
#include "dcgn/detail/requests.hpp"
#include "dcgn/detail/unmatched.hpp"

namespace dcgn::detail {

DCGN_INLINE void returnCredit(Endpoint& self, int sender) {
  if (self.domain.holds(sender))
    increment(&inboxOf(self.domain, sender).creditsReturned);
  else
    tellHost(self, Kind::credit, sender, nil, 0);
}

/// Completes the sender's request. `landing` is the comm thread's block to free, if any.
DCGN_INLINE void acknowledge(Endpoint& self, int sender, u32 request, const char* landing) {
  const Domain& domain = self.domain;
  // Orders our reads of the payload before its reuse; pairs with the acquire in collect or tryBounce.
  release<Scope::domain>();
  if (!domain.holds(sender)) return tellHost(self, Kind::complete, sender, request, toWord(landing));
  setState(domain.records[u64{domain.recordsEach} * static_cast<u32>(sender - domain.firstRank) + request],
           done);
}

DCGN_INLINE void acceptInline(Endpoint& self, u32 index) {
  const Cell& envelope = self.arrived;
  RequestRecord& receive = self.records[index];
  if (receive.isPrivate && receive.bytes != 0) {
    // Each thread may have its own copy of the buffer, so this takes all of them.
    const auto* body = reinterpret_cast<const char*>(envelope.body);
    self.job = {receive.buffer, body, receive.bytes, 0, index, Job::completeReceive, 0};
  } else {
    writeInline(receive.buffer, envelope.body, static_cast<u32>(receive.bytes));
    setState(receive, done);
  }
  if (envelope.flags & onCredit) return returnCredit(self, envelope.source);
  acquire<Scope::domain>();  // pairs with the release in tryPostSend
  acknowledge(self, envelope.source, envelope.request, nullptr);
}

/// A receive has met the envelope that arrived: start moving the payload.
DCGN_OUTLINE void accept(Endpoint& self, u32 index) {
  const Cell& envelope = self.arrived;
  RequestRecord& receive = self.records[index];
  const u64 length = envelope.length();
  if (envelope.context & collectiveContext) {
    if (length != receive.bytes || envelope.tag != self.collective.tag)
      return fail(self, receive.call, Failure::disagreement, static_cast<u64>(envelope.source));
  } else if (length > receive.bytes) {
    receive.error =
        reject(self, receive.call, Error::truncated, length, receive.bytes, envelope.source, envelope.tag);
  }
  receive.peer = envelope.source;
  receive.tag = envelope.tag;
  receive.bytes = lesser(length, receive.bytes);
  setState(receive, moving);
  if (envelope.flags & inlined) return acceptInline(self, index);

  acquire<Scope::system>();  // pairs with the release in tryPostSend, or with the comm thread's
  if (envelope.flags & reachable) {
    const char* payload = toAddress(envelope.body[1]);
    self.job = {receive.buffer, payload,          receive.bytes, envelope.request,
                index,          Job::acknowledge, envelope.flags};
    return;
  }
  ++self.relayedCount;
  release<Scope::system>();  // our earlier writes to the buffer must not land after the payload
  const u32 ticket = takeUplinkTicket(self);
  Cell fetch = makeCell(Kind::fetch, self.rank, envelope.source);
  fetch.flags = (envelope.flags & privateFrom) | (receive.isPrivate ? privateTo : 0);
  fetch.request = envelope.request;
  fetch.body[0] = receive.bytes;
  fetch.body[1] = envelope.body[1];
  fetch.body[2] = toWord(receive.buffer);
  fetch.body[3] = index;
  postUp(self, ticket, fetch);
}

/// The earliest posted receive that takes this envelope, now unlinked; or nil.
DCGN_INLINE u32 claimPosted(Endpoint& self, const Cell& envelope) {
  RequestRecord* records = self.records;
  u32 index = self.posted.first;
  while (index != nil && !matches(envelope, records[index].context, records[index].peer, records[index].tag))
    index = records[index].links.next;
  if (index != nil) unlink<&RequestRecord::links>(self.posted, records, index);
  return index;
}

/// Posts a filled record, unless an envelope is waiting for it: that becomes the one that arrived.
DCGN_OUTLINE bool tryPostReceive(Endpoint& self, u32 index) {
  RequestRecord& receive = self.records[index];
  const u32 node = findUnmatched(self, receive.context, receive.peer, receive.tag);
  if (node == nil) {
    setState(receive, posted);
    append<&RequestRecord::links>(self.posted, self.records, index);
    return true;
  }
  self.arrived = self.domain.nodes[node].cell;
  dropUnmatched(self, node);
  return false;
}

/// A small message on credit, for a rank with nothing else in progress: it needs no record. This
/// polls briefly, and leaves whatever else it finds to the general path. The caller returns the credit.
DCGN_INLINE bool tryReceiveAtOnce(Endpoint& self, const Operation& receive, Cell& cell) {
  const int source = receive.peer;
  if ((self.posted.first | self.unmatched.first | self.queues.first | self.relayedCount) != 0) return false;
  // A wildcard has to look at both lanes.
  if (source == anySource && self.domain.domainCount != 1) return false;
  const bool near = source == anySource || self.domain.holds(source);
  const StoredCell* lane = near ? self.inbox->cells : self.downlink->cells;
  const u32 head = near ? self.inboxHead : self.downlinkHead;
  const u32 patience = self.domain.eagerSpins;
  DCGN_NO_UNROLL
  for (u32 spins = 0; !loadCell<Scope::system>(lane, laneCells, head, cell); ++spins) {
    if (spins == patience) return false;
    if (!onGpu) nap(self.domain, spins);
  }
  if (cell.kind != Kind::message || !(cell.flags & onCredit) || cell.inlineLength > receive.bytes ||
      !matches(cell, receive.context, source, receive.tag))
    return false;
  near ? consumeInbox(self) : consumeDownlink(self);
  return true;
}

}  // namespace dcgn::detail

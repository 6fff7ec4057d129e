// The sender's side of the protocol. Only a rank's leader runs it.
#pragma once

#include "dcgn/detail/copy.hpp"
#include "dcgn/detail/list.hpp"
#include "dcgn/detail/requests.hpp"

namespace dcgn::detail {

/// A blocking send to a neighbour is buffered up to this size. Past it, the extra copy costs more
/// than waiting for the receiver.
inline constexpr u32 nearEagerBytes = 1024;

DCGN_INLINE bool creditInHand(const Endpoint& self) {
  return self.creditsSpent - self.nearCreditsSeen - self.farCreditsSeen < eagerCredits;
}

DCGN_INLINE bool findCredit(Endpoint& self) {
  if (creditInHand(self)) return true;
  self.nearCreditsSeen = load<Scope::domain>(&self.inbox->creditsReturned);
  if (creditInHand(self) || self.domain.domainCount == 1) return creditInHand(self);
  self.farCreditsSeen = load<Scope::system>(&self.downlink->creditsReturned);
  return creditInHand(self);
}

/// Takes a place in the lane to `destination`; false if its inbox is full. The place must be filled.
DCGN_INLINE bool takePlace(Endpoint& self, int destination, u32& ticket) {
  if (self.domain.holds(destination)) return takeTicket(inboxOf(self.domain, destination), ticket);
  ticket = takeUplinkTicket(self);
  return true;
}

DCGN_INLINE void fillPlace(Endpoint& self, u32 ticket, const Cell& cell) {
  const bool near = self.domain.holds(cell.destination);
  StoredCell* ring = near ? inboxOf(self.domain, cell.destination).cells : self.domain.uplink->cells;
  storeCell<Scope::system>(ring, near ? laneCells : uplinkCells, ticket, cell);
}

DCGN_INLINE void address(Cell& cell, const Endpoint& self, u64 context, int destination, int tag) {
  cell.kind = Kind::message;
  cell.source = self.rank;
  cell.destination = destination;
  cell.tag = tag;
  cell.context = context;
}

/// A small send on credit: it needs no record and no fence. The arguments are valid.
DCGN_INLINE bool trySendAtOnce(Endpoint& self, const Operation& send) {
  if (self.queues.first != nil || !creditInHand(self)) return false;
  Cell cell{};
  readInline(cell.body, send.buffer, static_cast<u32>(send.bytes));
  u32 ticket = 0;
  if (!takePlace(self, send.peer, ticket)) return false;
  address(cell, self, send.context, send.peer, send.tag);
  cell.flags = inlined | onCredit;
  cell.inlineLength = static_cast<u8>(send.bytes);
  fillPlace(self, ticket, cell);
  ++self.creditsSpent;
  return true;
}

DCGN_INLINE bool isSynchronous(Call call) { return call == Call::ssend || call == Call::issend; }

DCGN_INLINE u8 flagsFor(Endpoint& self, u32 index) {
  const RequestRecord& send = self.records[index];
  if (send.bytes <= inlineBytes)
    return !isSynchronous(send.call) && findCredit(self) ? inlined | onCredit : inlined;
  if (send.isPrivate) return privateFrom;
  if (self.domain.holds(send.peer)) return reachable;
  return index < blockingSend ? bounced : 0;
}

/// Posts a record's envelope. The record completes on credit, or else when the receiver has the data.
DCGN_OUTLINE bool tryPostSend(Endpoint& self, u32 index) {
  const u8 flags = flagsFor(self, index);
  RequestRecord& send = self.records[index];
  const bool near = self.domain.holds(send.peer);
  setState(send, (flags & onCredit) ? done : moving);
  // Publishes the payload and the state; pairs with the acquire in accept, or in Port::take.
  if (!near && !(flags & inlined))
    release<Scope::system>();
  else if (near && !(flags & onCredit))
    release<Scope::domain>();
  u32 ticket = 0;
  if (!takePlace(self, send.peer, ticket)) {
    setState(send, queued);
    return false;
  }
  if (flags & onCredit)
    ++self.creditsSpent;
  else if (!near || (flags & privateFrom))
    ++self.relayedCount;
  Cell cell{};
  if (flags & inlined) {
    cell.inlineLength = static_cast<u8>(send.bytes);
    readInline(cell.body, send.buffer, cell.inlineLength);
  } else {
    cell.body[0] = send.bytes;
    cell.body[1] = toWord(send.buffer);
  }
  address(cell, self, send.context, send.peer, send.tag);
  cell.flags = flags;
  cell.request = index;
  fillPlace(self, ticket, cell);
  return true;
}

// Sends that found a full inbox wait in one queue per destination, so that a flooded receiver
// delays no send to another.

DCGN_INLINE u32 queueFor(const Endpoint& self, int destination) {
  u32 first = self.queues.first;
  while (first != nil && self.records[first].peer != destination) first = self.records[first].links.next;
  return first;
}

DCGN_INLINE void postOrQueue(Endpoint& self, u32 index) {
  const u32 first = queueFor(self, self.records[index].peer);
  if (first == nil && tryPostSend(self, index)) return;
  RequestRecord* records = self.records;
  setState(records[index], queued);
  records[index].nextQueued = nil;
  if (first == nil) {
    records[index].lastQueued = index;
    append<&RequestRecord::links>(self.queues, records, index);
  } else {
    records[records[first].lastQueued].nextQueued = index;
    records[first].lastQueued = index;
  }
}

/// Returns whether any send left.
DCGN_INLINE bool postQueued(Endpoint& self) {
  bool moved = false;
  for (u32 first = self.queues.first; first != nil; first = self.records[first].links.next) {
    if (!hasRoom(inboxOf(self.domain, self.records[first].peer)) || !tryPostSend(self, first)) continue;
    moved = true;
    RequestRecord* records = self.records;
    unlink<&RequestRecord::links>(self.queues, records, first);  // keeps the record's own links
    if (const u32 second = records[first].nextQueued; second != nil) {
      records[second].lastQueued = records[first].lastQueued;
      append<&RequestRecord::links>(self.queues, records, second);
    }
  }
  return moved;
}

/// Has the rank's threads copy the payload to a bounce buffer, if that pays and one is free.
DCGN_OUTLINE bool tryBounce(Endpoint& self, u32 index) {
  const RequestRecord& send = self.records[index];
  const bool near = self.domain.holds(send.peer);
  const u32 capacity = near ? self.domain.nearBounceBytes : self.domain.farBounceBytes;
  if (send.bytes <= inlineBytes || send.bytes > capacity || isSynchronous(send.call)) return false;
  if (near && !send.isPrivate && (send.call != Call::send || send.bytes > nearEagerBytes)) return false;
  if (queueFor(self, send.peer) != nil) return false;
  for (u32 bounce = firstBounceRecord; bounce < blockingSend; ++bounce) {
    const u32 state = stateOf(self.records[bounce]);
    if (state != idle && state != done) continue;
    acquire<Scope::domain>();  // pairs with the release in acknowledge
    char* buffer = (near ? self.nearBounce : self.farBounce) + u64{bounce - firstBounceRecord} * capacity;
    self.job = {buffer, send.buffer, send.bytes, bounce, index, Job::postBounced, 0};
    return true;
  }
  return false;
}

/// The bounce record takes over the send. A send is never complete before its envelope has left,
/// so at a full inbox the bounce is given up.
DCGN_INLINE void postBounced(Endpoint& self) {
  const auto bounce = static_cast<u32>(self.job.token);
  const RequestRecord& send = self.records[self.job.request];
  fill(self.records[bounce], {send.context, self.job.to, send.bytes, send.peer, send.tag, false}, send.call,
       false);
  if (tryPostSend(self, bounce)) return setState(self.records[self.job.request], done);
  setState(self.records[self.job.token], idle);
  postOrQueue(self, self.job.request);
}

}  // namespace dcgn::detail

// The sender's side of the protocol. Only a rank's leader runs it.
#pragma once

#include "dcgn/detail/copy.hpp"
#include "dcgn/detail/list.hpp"
#include "dcgn/detail/requests.hpp"

namespace dcgn::detail {

/// A blocking send to a neighbour is buffered up to this size. Past it, the extra copy costs more
/// than waiting for the receiver.
inline constexpr u32 nearEagerBytes = 1024;

DCGN_INLINE bool isSynchronous(Call call) { return call == Call::ssend || call == Call::issend; }

DCGN_INLINE bool creditInHand(const Endpoint& self) {
  return self.creditsSpent - self.nearCreditsSeen - self.farCreditsSeen < eagerCredits;
}

DCGN_OUTLINE bool collectCredits(Endpoint& self) {
  self.nearCreditsSeen = load<Scope::domain>(&self.inbox->creditsReturned);
  if (creditInHand(self) || self.domain.domainCount == 1) return creditInHand(self);
  self.farCreditsSeen = load<Scope::system>(&self.downlink->creditsReturned);
  return creditInHand(self);
}

/// Posts an envelope; false if the destination's inbox is full.
DCGN_INLINE bool tryPost(Endpoint& self, const Operation& send, u8 flags, u32 request) {
  const Domain& domain = self.domain;
  const int source = self.rank;
  const bool near = domain.holds(send.peer);
  Inbox* inbox = domain.inboxes + (near ? send.peer - domain.firstRank : 0);
  // Publishes the payload and the record's state to crewCopy, or to the acquire in Port::take.
  if (!near && !(flags & inlined))
    release<Scope::system>();
  else if (near && !(flags & onCredit))
    release<Scope::domain>();
  Cell cell{};
  if (flags & inlined) {
    cell.inlineLength = static_cast<u8>(send.bytes);
    readInline(cell.body, send.buffer, cell.inlineLength);
  } else {
    cell.body[0] = send.bytes;
    cell.body[1] = toWord(send.buffer);
  }
  u32 ticket = 0;
  if (!near)
    ticket = takeUplinkTicket(self);
  else if (!takeTicket(*inbox, ticket))
    return false;
  cell.kind = Kind::message;
  cell.flags = flags;
  cell.request = request;
  cell.source = source;
  cell.destination = send.peer;
  cell.tag = send.tag;
  cell.context = send.context;
  storeCell<Scope::system>(near ? placeIn(*inbox, ticket) : placeIn(*domain.uplink, ticket), cell);
  return true;
}

/// A small send on credit needs no record and no fence. The caller has a credit in hand.
DCGN_INLINE bool tryPostOnCredit(Endpoint& self, const Operation& send) {
  if (!tryPost(self, send, inlined | onCredit, nil)) return false;
  ++self.creditsSpent;
  return true;
}

/// Posts the envelope of a send that completes when the receiver has the data.
DCGN_INLINE bool tryPostTracked(Endpoint& self, const Operation& send, u32 index) {
  const bool near = self.domain.holds(send.peer);
  u8 flags = near ? reachable : 0;
  if (send.isPrivate) flags = privateFrom;
  if (send.bytes <= inlineBytes) flags = inlined;
  setState(self.records[index], moving);
  if (!tryPost(self, send, flags, index)) return false;
  if (!near || flags == privateFrom) ++self.relayedCount;
  return true;
}

DCGN_INLINE Operation operationOf(const RequestRecord& record) {
  return {record.context, record.buffer, record.bytes, record.peer, record.tag, record.isPrivate};
}

DCGN_OUTLINE bool tryPostTrackedRecord(Endpoint& self, u32 index) {
  return tryPostTracked(self, operationOf(self.records[index]), index);
}

DCGN_OUTLINE bool tryPostRecordOnCredit(Endpoint& self, u32 index) {
  if (!tryPostOnCredit(self, operationOf(self.records[index]))) return false;
  setState(self.records[index], done);
  return true;
}

DCGN_INLINE bool tryPostRecord(Endpoint& self, u32 index) {
  const RequestRecord& send = self.records[index];
  const bool mayUseCredit = send.bytes <= inlineBytes && !isSynchronous(send.call);
  if (mayUseCredit && (creditInHand(self) || collectCredits(self))) return tryPostRecordOnCredit(self, index);
  return tryPostTrackedRecord(self, index);
}

// Sends that found a full inbox wait in one queue per destination, so that a flooded receiver
// delays no send to another.

DCGN_INLINE u32 queueFor(const Endpoint& self, int destination) {
  u32 first = self.queues.first;
  while (first != nil && self.records[first].peer != destination) first = self.records[first].links.next;
  return first;
}

DCGN_OUTLINE void enqueue(Endpoint& self, u32 index) {
  RequestRecord* records = self.records;
  const u32 first = queueFor(self, records[index].peer);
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

DCGN_INLINE void postOrQueue(Endpoint& self, u32 index) {
  if (queueFor(self, self.records[index].peer) != nil || !tryPostRecord(self, index)) enqueue(self, index);
}

/// Returns whether any send left.
DCGN_INLINE bool postQueued(Endpoint& self) {
  bool moved = false;
  for (u32 first = self.queues.first; first != nil; first = self.records[first].links.next) {
    if (!hasRoom(inboxOf(self.domain, self.records[first].peer)) || !tryPostRecord(self, first)) continue;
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

// A bounce buffer is the credit of a middle-sized send: the payload waits there, and the send is
// complete. The sender flips the buffer's bit in one word to take it; it comes back by a flip in another.

DCGN_INLINE bool wantsBounce(const Endpoint& self, const Operation& send, Call call) {
  const bool near = self.domain.holds(send.peer);
  if (send.bytes <= inlineBytes || send.bytes > self.bounces[near].bytes || isSynchronous(call)) return false;
  return !near || send.isPrivate || call == Call::sendRecvReplace ||
         (call == Call::send && send.bytes <= nearEagerBytes);
}

/// The buffer that the next tryPostBounced to this peer takes, or null if all are out.
DCGN_INLINE char* findBounce(Endpoint& self, int peer) {
  const bool near = self.domain.holds(peer);
  Bounces& pool = self.bounces[near];
  if (pool.firstFree() == bounceBuffers)
    pool.returned =
        load<Scope::system>(near ? &self.inbox->bouncesReturned : &self.downlink->bouncesReturned);
  const u32 index = pool.firstFree();
  return index == bounceBuffers ? nullptr : pool.buffers + index * pool.bytes;
}

/// A send is never complete before its envelope has left, so at a full inbox the bounce is given up.
DCGN_OUTLINE bool tryPostBounced(Endpoint& self, u64 context, int peer, int tag, u32 bytes) {
  const bool near = self.domain.holds(peer);
  Bounces& pool = self.bounces[near];
  const u32 index = pool.firstFree();
  const Operation send{context, pool.buffers + index * pool.bytes, bytes, peer, tag, false};
  if (!tryPost(self, send, near ? bounced | reachable : bounced, index)) return false;
  pool.taken ^= 1U << index;
  return true;
}

/// Has the rank's threads copy a record's payload to a bounce buffer, if that pays and one is free.
DCGN_OUTLINE bool tryBounce(Endpoint& self, u32 index) {
  const Operation send = operationOf(self.records[index]);
  if (!wantsBounce(self, send, self.records[index].call) || queueFor(self, send.peer) != nil) return false;
  char* bounce = findBounce(self, send.peer);
  if (bounce == nullptr) return false;
  self.job = {bounce, send.buffer, send.bytes, 0, index, Job::postBounced, 0};
  return true;
}

DCGN_INLINE void finishBounce(Endpoint& self) {
  const RequestRecord& send = self.records[self.job.request];
  if (tryPostBounced(self, send.context, send.peer, send.tag, static_cast<u32>(send.bytes)))
    setState(self.records[self.job.request], done);
  else
    enqueue(self, self.job.request);
}

}  // namespace dcgn::detail

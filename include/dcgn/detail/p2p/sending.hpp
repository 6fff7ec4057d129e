// The sender's side of the protocol. Only a rank's leader runs it.
#pragma once

#include "dcgn/detail/p2p/requests.hpp"
#include "dcgn/detail/p2p/trace_buffer.hpp"
#include "dcgn/detail/platform/copy.hpp"
#include "dcgn/detail/platform/ll_packets.hpp"
#include "dcgn/detail/ring/overflow.hpp"

namespace dcgn::detail {

/// How large a send is buffered by choice: so much for each of the rank's threads, or else the least.
struct EagerLimit {
  u32 each, least;

  DCGN_INLINE bool takes(const Endpoint& self, u64 bytes) const {
    return anyOf(bytes <= least, bytes <= u64{each} * self.threads);
  }
};

DCGN_INLINE bool isSynchronous(Call call) { return call == Call::ssend || call == Call::issend; }

/// A sender looks for returned credits when it has none, and when it has only the promised ones.
DCGN_INLINE bool collectsCredits(const Endpoint& self) { return self.credits % promisedCredits == 0; }

DCGN_OUTLINE void collectCredits(Endpoint& self) {
  const auto collect = [&](const u32& returned, u32& seen) {
    const u32 now = load<Scope::system>(&returned);
    self.credits += now - seen;
    seen = now;
  };
  collect(self.inbox->creditsReturned, self.nearCreditsSeen);
  if (collectsCredits(self) && self.domain.domainCount != 1)
    collect(self.downlink->creditsReturned, self.farCreditsSeen);
}

DCGN_INLINE Cell envelopeOf(const Endpoint& self, const Operation& send, u8 flags, u32 request, u32 epoch) {
  const bool carries = flags & inlined;
  const Body body = carries ? readInline(send.buffer, static_cast<u32>(send.bytes))
                            : Body{{send.bytes, toWord(send.buffer), epoch, 0}};
  return {0,
          Kind::message,
          flags,
          static_cast<u8>(carries ? send.bytes : 0),
          request,
          self.rank,
          send.peer,
          send.tag,
          send.origin,
          send.context,
          {body.words[0], body.words[1], body.words[2], body.words[3]}};
}

DCGN_INLINE void post(Endpoint& self, const InboxRange& range, const Operation& send, u8 flags, u32 request,
                      u32 epoch = 0) {
  const bool near = range.inboxes != nullptr;
  // Publishes the payload and the record's state to tileCopy, or to the acquire in UplinkReader::take.
  if (!(flags & (near ? onCredit | marked : inlined)))
    self.domain.holds(send.peer) ? release<Scope::domain>() : release<Scope::system>();
  // A GPU thread makes the cell while its ticket is on the way, which it could not past a join of the two
  // routes. A CPU's read of the payload may wait for a copy engine.
  Cell cell;
  if (!onGpu) cell = envelopeOf(self, send, flags, request, epoch);
  const auto envelope = [&] { return onGpu ? envelopeOf(self, send, flags, request, epoch) : cell; };
  if (DCGN_RARELY(!near)) {
    const u32 ticket = takeUplinkTicket(self);
    return postUp(self, ticket, envelope());
  }
  Inbox& inbox = range.inboxOf(send.peer);
  const Ticket ticket(inbox);
  cell = envelope();
  Place<u64> place = placeIn(inbox, ticket.number());
  if (!ticket.hasRoom()) place.words = self.leaving.words;
  storeCell<Scope::system>(place, cell);
  if (DCGN_RARELY(!ticket.hasRoom())) overflow(self, send.peer, ticket.number());
}

/// A small send on credit needs no record and no fence. The caller has a credit in hand.
DCGN_INLINE void postOnCredit(Endpoint& self, const InboxRange& range, const Operation& send) {
  post(self, range, send, inlined | onCredit, self.credits-- > promisedCredits ? 1 : 0);
}

/// Posts the envelope of a send that completes when the receiver has the data.
DCGN_INLINE void postTracked(Endpoint& self, const Operation& send, u32 index) {
  u8 flags = self.domain.holds(send.peer) && send.bytes < self.launch.helpedBytes ? reachable : 0;
  if (send.isPrivate) flags = privateFrom;
  if (send.bytes <= inlineBytes) flags = inlined;
  setState(self.records[index], moving);
  const InboxRange range = rangeOf(self, send.peer);
  if (flags == inlined ? range.inboxes == nullptr : flags != reachable) ++self.relayedCount;
  // With each kind of body on a path of its own, the leader's loop needs two registers less.
  if (flags == inlined) return post(self, range, send, inlined, index);
  post(self, range, send, flags & ~inlined, index);
}

/// For postTracked: a nonblocking send still needs its buffer, unless the envelope carries the payload.
DCGN_INLINE void tieIfUnread(Endpoint& self, RequestRecord& send) {
  if (send.bytes > inlineBytes && (send.call == Call::isend || send.call == Call::issend))
    tieIfPrivate(self, send);
}

DCGN_INLINE bool findsCredit(Endpoint& self, u64 bytes, Call call) {
  if (bytes > inlineBytes || isSynchronous(call)) return false;
  if (collectsCredits(self)) collectCredits(self);
  return self.credits != 0;
}

DCGN_INLINE Operation operationOf(const RequestRecord& record) {
  return {record.context, record.buffer, record.bytes,    record.peer,
          record.tag,     record.origin, record.isPrivate};
}

DCGN_OUTLINE void postRecordTracked(Endpoint& self, u32 index) {
  postTracked(self, operationOf(self.records[index]), index);
}

DCGN_OUTLINE void postRecordOnCredit(Endpoint& self, u32 index) {
  setState(self.records[index], done);
  postOnCredit(self, rangeOf(self, self.records[index].peer), operationOf(self.records[index]));
}

// A bounce buffer is the credit of a middle-sized send: the payload waits there, and the send is
// complete. The sender flips the buffer's bit in one word to take it; it comes back by a flip in another.

struct Bounce {
  char* buffer;  ///< null if there is none
  u32 index, epoch;
  bool isMarked;

  /// When its epoch comes round again, all that a buffer has ever held is rewritten before the envelope
  /// leaves. So no packet keeps a epoch for a whole cycle.
  DCGN_INLINE bool isWorn() const { return isMarked && epoch == 0; }
};

/// The first that is free. Its index is bounceBuffers if all are out.
DCGN_INLINE Bounce nextBounce(const Endpoint& self, bool near) {
  const Bounces& pool = self.bounces[near];
  const u32 index = pool.firstFree(), epoch = self.epochs[index % bounceBuffers];
  return {pool.buffers + index * pool.stride, index, pool.areMarked() ? epoch : 0, pool.areMarked()};
}

DCGN_INLINE bool wantsBounce(const Endpoint& self, const Operation& send, Call call, bool near) {
  // Past these, the receiver's one copy is the faster, or those that the comm threads arrange.
  const bool own = self.domain.holds(send.peer);
  const EagerLimit limit = own ? EagerLimit{32, 1024} : EagerLimit{1024, 16 * 1024};
  return allOf(send.bytes > inlineBytes, !isSynchronous(call), send.bytes <= self.bounces[near].bytes,
               anyOf(!near, send.isPrivate, call == Call::sendRecvReplace,
                     allOf(limit.takes(self, send.bytes), anyOf(!own, call != Call::isend))));
}

/// A buffer for this send, if buffering it pays and one is free.
DCGN_INLINE Bounce findBounce(Endpoint& self, const Operation& send, Call call, bool near) {
  Bounce bounce = nextBounce(self, near);
  if (!wantsBounce(self, send, call, near)) return {};
  if (DCGN_USUALLY(bounce.index != bounceBuffers)) return bounce;
  self.bounces[near].returned =
      load<Scope::system>(near ? &self.inbox->bouncesReturned : &self.downlink->bouncesReturned);
  bounce = nextBounce(self, near);
  return bounce.index != bounceBuffers ? bounce : Bounce{};
}

DCGN_INLINE void postBounce(Endpoint& self, const InboxRange& range, Operation send, const Bounce& bounce) {
  const bool near = bounce.isMarked || range.inboxes != nullptr;
  send.buffer = toAddress(toWord(bounce.buffer) + range.shift);
  post(self, range, send, bounced | (near ? reachable : 0) | (bounce.isMarked ? marked : 0), bounce.index,
       bounce.epoch);
  self.bounces[near].taken ^= 1U << bounce.index;
  if (!bounce.isMarked) return;
  self.epochs[bounce.index] = bounce.epoch + 1;
  if (send.bytes > self.largestMarked) self.largestMarked = static_cast<u32>(send.bytes);
}

/// For the buffer that findBounce has last returned, once it is filled.
DCGN_OUTLINE void postFilled(Endpoint& self, u64 context, int peer, int tag, int origin, u32 bytes) {
  const InboxRange range = rangeOf(self, peer);
  const Bounce bounce = nextBounce(self, range.inboxes != nullptr);
  // The new epochs must be in place before any receiver loads them.
  if (bounce.isWorn()) releaseToNeighbours(self.domain);
  postBounce(self, range, {context, nullptr, bytes, peer, tag, origin, false}, bounce);
}

/// Has the rank's threads copy a record's payload to a bounce buffer, if that pays and one is free.
DCGN_OUTLINE bool tryBounce(Endpoint& self, u32 index) {
  const Operation send = operationOf(self.records[index]);
  const Bounce bounce =
      findBounce(self, send, self.records[index].call, rangeOf(self, send.peer).inboxes != nullptr);
  if (bounce.buffer == nullptr) return false;
  self.job = {bounce.buffer,
              send.buffer,
              send.bytes,
              u64{bounce.epoch} << 32,
              index,
              Job::postBounced,
              static_cast<u8>(bounce.isMarked ? marked : 0)};
  return true;
}

DCGN_INLINE void finishBounce(Endpoint& self) {
  RequestRecord& send = self.records[self.job.request];
  setState(send, done);
  postFilled(self, send.context, send.peer, send.tag, send.origin, static_cast<u32>(send.bytes));
}

/// The record has been filled.
DCGN_INLINE void startSend(Endpoint& self, u32 index) {
  if (self.traceBuffer != nullptr) recordSend(self, self.records[index]);
  if (findsCredit(self, self.records[index].bytes, self.records[index].call)) {
    postRecordOnCredit(self, index);
  } else if (!tryBounce(self, index)) {
    tieIfUnread(self, self.records[index]);
    postRecordTracked(self, index);
  }
}

}  // namespace dcgn::detail

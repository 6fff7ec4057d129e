// The sender's side of the protocol. The leader reserves what a message needs, and posts its envelope.
#pragma once

#include "dcgn/detail/p2p/arguments.hpp"
#include "dcgn/detail/p2p/requests.hpp"
#include "dcgn/detail/p2p/trace_buffer.hpp"
#include "dcgn/detail/platform/ll_packets.hpp"
#include "dcgn/detail/ring/overflow.hpp"

namespace dcgn::detail {

DCGN_INLINE bool isSynchronous(Call call) { return call == Call::ssend || call == Call::issend; }

/// A sender looks for returned credits when it has none, and when it has only the promised ones.
DCGN_INLINE bool collectsCredits(const Endpoint& self) { return self.credits % promisedCredits == 0; }

DCGN_INLINE bool findsCredit(Endpoint& self) {
  if (DCGN_USUALLY(!collectsCredits(self))) return true;
  const auto collect = [&](const u32& returned, u32& seen) {
    const u32 now = load<Scope::system>(&returned);
    self.credits += now - seen;
    seen = now;
  };
  collect(self.inbox->creditsReturned, self.nearCreditsSeen);
  if (collectsCredits(self) && self.domain.domainCount != 1)
    collect(self.downlink->creditsReturned, self.farCreditsSeen);
  return self.credits != 0;
}

// Bounce memory is the credit of a middle-sized send: the payload waits there, and the send is complete.

/// Past these sizes the receiver's one copy is the faster, or those that the comm threads arrange.
DCGN_INLINE bool paysToBuffer(const Endpoint& self, Call call, const Operation& send, u32 threads) {
  const bool own = self.domain.holds(send.peer);
  const u32 each = !own ? 1024 : call == Call::isend ? 128 : 256;  // a blocking send would wait for that copy
  return anyOf(send.bytes <= (own ? 1024 : 16 * 1024), send.bytes <= u64{threads} * each);
}

/// Whether a send's payload is to wait in that pool, if it has room.
DCGN_INLINE bool isBuffered(const Endpoint& self, Call call, const Operation& send, bool isPrivate, bool near,
                            u32 threads) {
  return allOf(
      send.bytes > inlineBytes, send.bytes <= self.bounces[near].mostBytes, !isSynchronous(call),
      anyOf(!near, isPrivate, call == Call::sendRecvReplace, paysToBuffer(self, call, send, threads)));
}

/// The first free ones that hold the payload, as a mask.
DCGN_INLINE u32 freeChunks(const BouncePool& pool, u64 bytes) {
  static_assert(bounceChunks == 32 && chunksInGroup == 4);
  const u32 free = ~(pool.taken ^ pool.returned), pairs = free & free >> 1,
            groups = pairs & pairs >> 2 & 0x11111111;
  return bytes <= pool.chunkBytes ? free & (0 - free) : (groups & (0 - groups)) * 15;
}

/// Returns none if too many are out.
DCGN_INLINE u32 takeChunks(Endpoint& self, bool near, u64 bytes) {
  BouncePool& pool = self.bounces[near];
  // A look at the inbox keeps the chunks in use few enough for the cache.
  if (near || freeChunks(pool, bytes) == 0) {
    pool.returned =
        load<Scope::system>(near ? &self.inbox->bouncesReturned : &self.downlink->bouncesReturned);
    if (!near) acquire<Scope::system>();  // pairs with the release in tellSender
  }
  const u32 chunks = freeChunks(pool, bytes);
  pool.taken ^= chunks;
  return chunks;
}

/// Once in 2^32 sends the epoch wraps. Each chunk is then cleared before its next use, so that no packet
/// keeps its epoch for a whole cycle.
DCGN_INLINE void clearStaleChunks(Endpoint& self, u32 chunks) {
  BouncePool& pool = self.bounces[1];
  if (self.epoch == 0) {
    self.epoch = 1;
    pool.stale = ~0U;
  }
  pool.stale &= ~chunks;
  auto* const packets = reinterpret_cast<Packet*>(pool.memory + lowestBit(chunks) * pool.chunkStride);
  DCGN_NO_UNROLL
  for (u32 i = 0; i < bitCount(chunks) * pool.chunkStride / sizeof(Packet); ++i) storePacket(packets + i, {});
  releaseToNeighbours(self.domain);
}

/// How a message is to travel.
struct Reservation {
  u32 handle;   ///< settled if the send is complete once its buffer has been read
  u32 request;  ///< as in the envelope
  u32 offset;   ///< of its chunks in the bounce memory
  u32 epoch;    ///< of its packets, or 0
  u8 flags;

  /// Such a payload must be whole before its envelope leaves.
  DCGN_INLINE bool copiesFirst() const { return (flags & (bounced | packed)) == bounced; }
};

/// The receiver may keep a credit for a while only if it is a spare one.
DCGN_INLINE Reservation spendCredit(Endpoint& self) {
  return {settledBit, self.credits-- > promisedCredits ? 1U : 0U, 0, 0, inlined | onCredit};
}

/// For a send that is complete only when the receiver has the data.
DCGN_INLINE Reservation reserveRecord(Endpoint& self, Call call, const Operation& send, bool isPrivate,
                                      bool near, u32 index) {
  const bool isRequest = index == nil;
  const u32 handle = isRequest ? takeRecord(self, call) : index;
  if (handle == 0) return {};
  index = handle & indexMask;
  u8 flags = self.domain.holds(send.peer) && send.bytes < self.launch.helpedBytes ? reachable : 0;
  if (isPrivate) flags = privateFrom;
  if (send.bytes <= inlineBytes) flags = inlined;
  const bool byNeighbour = flags == inlined ? near : flags == reachable;
  RequestRecord& record = self.records[index];
  fill(record, send, call, false, isPrivate,
       byNeighbour ? RequestState::awaitsNeighbour : RequestState::awaitsHost);
  if (byNeighbour)
    record.completionBit ^= 1;
  else
    ++self.relayedCount;
  if (isRequest && flags == privateFrom) tieToKernel(self, record);
  return {handle, index, 0, 0, flags};
}

/// `index` is the record to use if one is needed, or nil for a new request. The handle is 0 if the job is
/// ending.
DCGN_INLINE Reservation reserve(Endpoint& self, Call call, const Operation& send, bool isPrivate, bool near,
                                u32 index) {
  if (DCGN_RARELY(isSynchronous(call))) {
    // It needs a record at any size.
  } else if (send.bytes <= inlineBytes) {
    if (DCGN_USUALLY(findsCredit(self))) return spendCredit(self);
  } else if (const BouncePool& pool = self.bounces[near];
             isBuffered(self, call, send, isPrivate, near, self.threads)) {
    if (const u32 chunks = takeChunks(self, near, send.bytes); DCGN_USUALLY(chunks != 0)) {
      const u32 offset = lowestBit(chunks) * pool.chunkStride;
      if (!pool.holdsPackets())
        return {settledBit, chunks, offset, 0, static_cast<u8>(near ? bounced | reachable : bounced)};
      if (DCGN_RARELY(anyOf(++self.epoch == 0, (pool.stale & chunks) != 0))) clearStaleChunks(self, chunks);
      return {settledBit, chunks, offset, self.epoch, bounced | reachable | packed};
    }
  }
  return reserveRecord(self, call, send, isPrivate, near, index);
}

/// Without `withPayload`, inlineKept must follow for a payload that goes in the envelope.
DCGN_INLINE Cell envelopeOf(const Endpoint& self, const Operation& send, const Reservation& reserved,
                            bool withPayload = true) {
  const u8 flags = reserved.flags;
  Body body{{send.bytes, toWord(send.buffer), reserved.epoch, 0}};
  if (withPayload && (flags & inlined)) {
    body = readInline(send.buffer, static_cast<u32>(send.bytes));
  } else if (flags & bounced) {
    // A peer has this memory at another address, but as far from the inbox.
    body.words[1] = toWord(self.bounces[(flags & reachable) != 0].memory) + reserved.offset -
                    ((flags & packed) ? toWord(self.inbox) : 0);
  }
  return {0,
          Kind::message,
          flags,
          static_cast<u8>((flags & inlined) ? send.bytes : 0),
          reserved.request,
          self.rank,
          send.peer,
          send.tag,
          send.origin,
          send.context,
          {body.words[0], body.words[1], body.words[2], body.words[3]}};
}

/// Publishes a payload that lies outside the envelope. Pairs with the acquire in acquirePayload or
/// UplinkReader::take.
DCGN_INLINE void releasePayload(const Endpoint& self, u8 flags, int destination) {
  if (DCGN_RARELY(!(flags & (inlined | packed))))
    self.domain.holds(destination) ? release<Scope::domain>() : release<Scope::system>();
}

/// Reads the payload of the envelope in `self.arrived[0]`, whose body has its address.
DCGN_OUTLINE void inlineKept(Endpoint& self) {
  Cell& envelope = self.arrived[0];
  const Body body = readInline(toAddress(envelope.body[1]), envelope.inlineLength);
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) envelope.body[i] = body.words[i];
}

/// Posts the envelope in `self.arrived[0]`.
DCGN_OUTLINE void postKept(Endpoint& self) {
  const Cell& envelope = self.arrived[0];
  releasePayload(self, envelope.flags, envelope.destination);
  const auto storeAt = [&](Place<u64> place) { storeCellFromMemory<Scope::system>(place, envelope); };
  if (Inbox* const inbox = self.domain.findInbox(envelope.destination))
    postTo(self, *inbox, envelope.destination, Ticket::of(*inbox), 0, storeAt);
  else
    storeAt(placeIn(*self.domain.uplink, takeUplinkTicket(self)));
}

DCGN_INLINE void addWork(Endpoint& self, const WorkItem& item, u32 position = 0) {
  self.work[position] = item;
  self.pendingWork |= 1U << position;
}

/// Leaves the copy to the bounce memory for the leader's loop. The envelope is in `self.arrived[0]`.
DCGN_INLINE void addBounceWork(Endpoint& self, const Operation& send, const Reservation& reserved) {
  const bool first = reserved.copiesFirst();
  addWork(self, {self.bounces[(reserved.flags & reachable) != 0].memory + reserved.offset, send.buffer,
                 send.bytes, reserved.epoch, first ? WorkItem::copy : WorkItem::pack,
                 first ? WorkItem::postSend : WorkItem::nothing, nullptr, 0});
}

}  // namespace dcgn::detail

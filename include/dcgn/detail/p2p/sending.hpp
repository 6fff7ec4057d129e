// The sender's side of the protocol. The leader reserves what a message needs and posts its envelope, and all
// of the rank's threads copy a payload that is buffered.
#pragma once

#include "dcgn/detail/p2p/call_scope.hpp"
#include "dcgn/detail/p2p/work.hpp"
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

/// Whether a send's payload is to wait in that pool, if it has room. Past these sizes the receiver's one copy
/// is the faster, or those that the comm threads arrange.
DCGN_INLINE bool isBuffered(const Endpoint& self, Call call, const Operation& send, bool isPrivate,
                            bool near) {
  const bool own = self.domain.holds(send.peer);
  const u32 each = !own ? 1024 : call == Call::isend ? 128 : 256;  // a blocking send would wait for that copy
  const bool pays = anyOf(send.bytes <= (own ? 1024 : 16 * 1024), send.bytes <= u64{self.threads} * each);
  return allOf(send.bytes > inlineBytes, send.bytes <= self.bounces[near].mostBytes, !isSynchronous(call),
               anyOf(!near, isPrivate, call == Call::sendRecvReplace, pays));
}

/// The first free ones that hold the payload, as a mask.
DCGN_INLINE u32 freeChunks(const BouncePool& pool, u64 bytes) {
  static_assert(bounceChunks == 32 && chunksInGroup == 4);
  const u32 free = ~(pool.taken ^ pool.returned), pairs = free & free >> 1,
            groups = pairs & pairs >> 2 & 0x11111111;
  return bytes <= pool.chunkBytes ? free & (0 - free) : (groups & (0 - groups)) * 15;
}

/// Looks for returned chunks. Once in 2^32 sends the epoch wraps, and each chunk is then cleared before its
/// next use, so that no packet keeps its epoch for a whole cycle.
DCGN_OUTLINE void renewChunks(Endpoint& self, bool near, u64 bytes) {
  BouncePool& pool = self.bounces[near];
  pool.returned = load<Scope::system>(near ? &self.inbox->bouncesReturned : &self.downlink->bouncesReturned);
  if (!near) acquire<Scope::system>();  // pairs with the release in DomainChannel::returnBounce
  if (self.epoch == ~0U) {
    self.epoch = 0;
    self.bounces[0].stale = self.bounces[1].stale = ~0U;
  }
  const u32 chunks = freeChunks(pool, bytes);
  if (!(pool.stale & chunks)) return;
  pool.stale &= ~chunks;
  auto* const packets = reinterpret_cast<Packet*>(pool.startOf(chunks, true));
  DCGN_NO_UNROLL
  for (u32 i = 0; i < bitCount(chunks) * pool.packetStride / sizeof(Packet); ++i)
    storePacket(packets + i, {});
  release<Scope::system>();
}

/// Whether the next `reserve` is sure to give that send bounce memory.
DCGN_OUTLINE bool willBeBuffered(Endpoint& self, Call call, Operation send) {
  const bool near = self.domain.findInbox(send.peer) != nullptr;
  if (!isBuffered(self, call, send, false, near)) return false;
  if (freeChunks(self.bounces[near], send.bytes) == 0) renewChunks(self, near, send.bytes);
  return freeChunks(self.bounces[near], send.bytes) != 0;
}

/// How a message is to travel.
struct Reservation {
  u32 handle;  ///< settled if the send is complete once its buffer has been read; 0 if the job is ending
  u32 flags;
  u32 epoch;    ///< of its packets, or 0
  u32 request;  ///< as in the envelope
  char* chunks;
};

/// The receiver may keep a credit for a while only if it is a spare one.
DCGN_INLINE Reservation spendCredit(Endpoint& self) {
  return {settledBit, inlined | onCredit, 0, self.credits-- > promisedCredits ? 1U : 0U, nullptr};
}

/// For a send that is complete only when the receiver has the data.
DCGN_INLINE Reservation reserveRecord(Endpoint& self, Call call, const Operation& send, bool isPrivate,
                                      bool near, u32 index) {
  const bool isRequest = index == nil;
  const u32 handle = isRequest ? takeRecord(self, call) : index;
  if (handle == 0) return {};
  if (isRequest) index = handle & indexMask;
  u8 flags = self.domain.holds(send.peer) && send.bytes < self.launch.helpedBytes ? reachable : 0;
  if (isPrivate) flags = privateFrom;
  if (send.bytes <= inlineBytes) flags = inlined;
  const bool byNeighbour = flags == inlined ? near : flags == reachable;
  RequestRecord& record = self.records[index];
  const bool ties = isRequest && flags == privateFrom;
  fill(record, send, call, false, memoryOf(isPrivate, ties), RequestState::awaitsHost);
  if (byNeighbour)
    awaitWord(record, self.inbox->completionsOf(index), 1U << index % 32, ~record.awaitedBits);
  else
    ++self.relayedCount;
  if (ties) tieToKernel(self, call);
  return {handle, flags, 0, index, nullptr};
}

/// `index` is the record to use if one is needed, or nil for a new request.
DCGN_INLINE Reservation reserve(Endpoint& self, Call call, const Operation& send, bool isPrivate, bool near,
                                u32 index) {
  const bool buffers = isBuffered(self, call, send, isPrivate, near);
  BouncePool pool = self.bounces[near];
  u32 chunks = freeChunks(pool, send.bytes), epoch = self.epoch + 1;
  if (DCGN_RARELY(allOf(buffers, anyOf(chunks == 0, epoch == 0, (pool.stale & chunks) != 0)))) {
    renewChunks(self, near, send.bytes);
    pool = self.bounces[near];
    chunks = freeChunks(pool, send.bytes), epoch = self.epoch + 1;
  }
  if (DCGN_USUALLY(allOf(buffers, chunks != 0))) {
    // The comm thread gets packets only if one chunk's hold the payload.
    const bool packs = pool.packetStride / 4 * 3 >= (near ? 1 : static_cast<u32>(send.bytes));
    self.bounces[near].taken = pool.taken ^ chunks;
    if (packs) self.epoch = epoch;
    return {settledBit, bounced | (near ? u32{reachable} : 0) | (packs ? u32{packed} : 0), packs ? epoch : 0,
            chunks, pool.startOf(chunks, packs)};
  }
  if (send.bytes <= inlineBytes && !isSynchronous(call) && findsCredit(self)) return spendCredit(self);
  return reserveRecord(self, call, send, isPrivate, near, index);
}

DCGN_INLINE Cell envelopeOf(const Endpoint& self, const Operation& send, const Reservation& reserved,
                            bool isNested = true) {
  const u32 flags = reserved.flags;
  Body body{{send.bytes, toWord(send.buffer), reserved.epoch, 0}};
  // A peer has the packets at another address, but as far from the inbox.
  if (flags & bounced)
    body.words[1] = toWord(reserved.chunks) - ((~flags & (packed | reachable)) == 0 ? toWord(self.inbox) : 0);
  if (flags & inlined) body = readInline(send.buffer, static_cast<u32>(send.bytes), isNested);
  Cell cell = makeCell(Kind::message, self.rank, send.peer);
  cell.flags = static_cast<u8>(flags);
  cell.inlineLength = static_cast<u8>((flags & inlined) ? send.bytes : 0);
  cell.request = reserved.request;
  cell.tag = send.tag;
  cell.origin = send.origin;
  cell.context = send.context;
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) cell.body[i] = body.words[i];
  return cell;
}

/// Pairs with the acquire in acquirePayload or UplinkReader::take.
DCGN_INLINE void releasePayload(const Endpoint& self, int destination) {
  self.domain.holds(destination) ? release<Scope::domain>() : release<Scope::system>();
}

/// How a send's threads fill its bounce memory. This is the payload of a call with a count.
template <class Group>
struct ContiguousPayload {
  static DCGN_INLINE void pack(const Endpoint&, Tile tile, char* packets, const Operation& send, u32 epoch) {
    tilePack(tile, packets, send.buffer, static_cast<u32>(send.bytes), epoch);
  }
  static DCGN_INLINE void copy(const Endpoint&, Tile tile, char* to, const Operation& send) {
    Group::copy(tile, to, send.buffer, static_cast<u32>(send.bytes));
  }
};

/// For all of the rank's threads, which compare the call's signature here.
template <class Group>
class Sending {
 public:
  /// Returns the Reservation's handle. Some threads may go on reading the buffer until the next sync.
  template <class Payload = ContiguousPayload<Group>>
  static DCGN_INLINE u32 post(Endpoint& self, Call call, Operation send, u32 signature, u32 record) {
    Group::gather(self, signature, refusalOf<Group>(self, call));
    // No further barrier may come here, where threads with other arguments are in postsOnCredit.
    return outlined<Group, postAny<Payload>>(self, call, send, signature, record);
  }

  /// The first step of `post` for a payload that fits in the envelope. It is part of each call.
  static DCGN_INLINE bool postsOnCredit(Endpoint& self, Call call, Operation send, u32 signature) {
    Group::gather(self, signature, refusalOf<Group>(self, call));
    u32 posted = 0;
    if (Group::threadRank(self) == 0) posted = postOnCredit(self, send);
    Group::agree(self, signature, posted, refusalOf<Group>(self, call));
    return posted != 0;
  }

  /// The leader's part of that. Returns whether it has posted the message.
  static DCGN_INLINE bool postOnCredit(Endpoint& self, Operation send) {
    send.bytes %= 2 * inlineBytes;  // this only shows the compiler what it has just found
    Inbox* const inbox = self.domain.findInbox(send.peer);
    const bool isReady = allOf(isUsual(self, send, false), !isFailed(self));
    if (!DCGN_USUALLY(allOf(isReady, !collectsCredits(self), !(self.alerts & isTraced))) &&
        !(isReady && findsCredit(self) && noteSend(self, send)))
      return false;
    const Claim ticket = earlyTicket(self, inbox, send.peer);
    postEnvelope(self, inbox, ticket, envelopeOf(self, send, spendCredit(self), false));
    return true;
  }

 private:
  /// The envelope is made while its ticket is on the way. But no ticket may wait for a grid's blocks, or for
  /// a copy engine that reads a CPU rank's payload, since that would hold up the ring.
  static constexpr bool takesTicketEarly = onGpu && !Group::spansBlocks;

  static DCGN_INLINE Claim earlyTicket(const Endpoint& self, Inbox* inbox, int destination) {
    return takesTicketEarly && DCGN_USUALLY(inbox != nullptr) ? Claim::of(self, *inbox, destination)
                                                              : Claim{};
  }

  static DCGN_INLINE void postEnvelope(Endpoint& self, Inbox* inbox, Claim early, const Cell& envelope) {
    if (DCGN_RARELY(inbox == nullptr)) return storeCell<Scope::system>(takeUplinkCell(self), envelope);
    postTo(self, *inbox, takesTicketEarly ? early : Claim::of(self, *inbox, envelope.destination), envelope);
  }

  template <class Payload>
  static DCGN_INLINE u32 postAny(Endpoint& self, Call call, Operation send, u32 signature, u32 record) {
    const bool leads = Group::threadRank(self) == 0;
    Reservation reserved{};
    Inbox* inbox = nullptr;
    Claim ticket{};
    u32 returned = 0;
    if (leads) {
      inbox = self.domain.findInbox(send.peer);
      const u32* const returns = &self.inbox->bouncesReturned;
      returned = self.bounces[1].returned;
      bool posts = allOf(isUsual(self, send, false), !(self.alerts & (hasFailed | isTraced)));
      if (DCGN_RARELY(!posts)) {
        const Error error = check(self, call, send, false);
        reserved.handle = isFailed(self) ? 0 : settledHandle(error);
        posts = reserved.handle == settledBit && send.peer != noRank && noteSend(self, send);
      }
      if (DCGN_USUALLY(posts)) {
        ticket = earlyTicket(self, inbox, send.peer);
        reserved = reserve(self, call, send, Group::isPrivate(send.buffer), inbox != nullptr, record);
        // A look for each send keeps the chunks in use few enough for the cache. It is for the next one.
        returned = load<Scope::system>(returns);
      }
    }
    if (Group::spansBlocks && leads) self.bounces[1].returned = returned;
    Group::agree(self, signature, reserved, refusalOf<Group>(self, call));
    if (Group::spansBlocks && leads) {  // again, since a grid's barrier needs the registers
      inbox = self.domain.findInbox(send.peer);
      returned = self.bounces[1].returned;
    }
    if (!Group::onHost && DCGN_USUALLY(reserved.flags & packed)) {
      if (leads) {
        // This only shows the compiler what it has just found.
        reserved.flags = bounced | packed | (inbox != nullptr ? u32{reachable} : 0);
        postEnvelope(self, inbox, ticket, envelopeOf(self, send, reserved));
        self.bounces[1].returned = returned;
      }
      reserved.chunks = inGlobalMemory(reserved.chunks);
      Tile tile = Group::tileOf(self, reserved.chunks, send.buffer);
      // The leader's warp has had the envelope to make, so it gets the last part.
      constexpr u32 first = Group::warpThreads;
      if (tile.size > first) tile.index += tile.index < first ? tile.size - first : 0 - first;
      if (tile.size != 0) Payload::pack(self, tile, reserved.chunks, send, reserved.epoch);
      return settledBit;
    }
    const bool copies = (reserved.flags & bounced) != 0;
    if (allOf(leads, (reserved.request | reserved.flags) != 0)) {
      if (!(reserved.flags & (inlined | bounced))) releasePayload(self, send.peer);
      const Cell envelope = envelopeOf(self, send, reserved);
      self.bounces[1].returned = returned;
      copies ? storeApart(self.composed, envelope) : postEnvelope(self, inbox, ticket, envelope);
    }
    if (!copies) return reserved.handle;
    // Unlike packets, this payload must be whole before its envelope leaves.
    const Tile tile = Group::tileOf(self, reserved.chunks, send.buffer);
    if (tile.size != 0) Payload::copy(self, tile, reserved.chunks, send);
    Group::sync(self);
    if (Group::threadRank(self) == 0) {
      releasePayload(self, self.composed.destination);
      // A GPU's neighbours get packets.
      (!onGpu && inbox != nullptr) ? postEnvelope(self, inbox, {}, self.composed) : postUp(self);
    }
    return settledBit;
  }
};

}  // namespace dcgn::detail

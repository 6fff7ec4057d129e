// The receiver's side of the protocol, from a match on.
#pragma once

#include "dcgn/detail/p2p/matching.hpp"
#include "dcgn/detail/p2p/sending.hpp"

namespace dcgn::detail {

/// Whether the envelope's credit can join those that are owed already.
DCGN_INLINE bool mayKeepCredit(const Endpoint& self, const Cell& envelope) {
  return allOf(envelope.request != 0, envelope.source == self.creditor, self.creditsOwed + 1 < creditBatch);
}

/// Gives a sender that is no neighbour its credit or bounce memory back, or completes its request.
DCGN_INLINE void tellSender(Endpoint& self, const Cell& envelope) {
  if (!(envelope.flags & onCredit)) {
    if (!(envelope.flags & inlined))
      release<Scope::system>();  // the payload has been read; see UplinkReader::take
    return tellHost(self, Kind::complete, envelope.source, envelope.request, envelope.body[1],
                    envelope.flags);
  }
  // A cell for each credit would delay the reply, so they go in batches to one creditor at a time.
  const auto settle = [&] {
    composeCell(self, Kind::credit, self.creditor, self.creditsOwed);
    self.creditsOwed = 0;
    postUp(self);
  };
  if (self.creditsOwed != 0 && envelope.source != self.creditor) settle();
  self.creditor = envelope.source;
  if (++self.creditsOwed == creditBatch || envelope.request == 0) settle();
}

/// What a match leaves to do.
enum Delivery : u32 {
  hasWork = 1,    ///< it has filled its work item
  forLeader = 2,  ///< see finishMatch
  needsAll = 4    ///< its item needs all of the rank's threads
};

/// The bits whose flip gives a neighbour its bounce memory back, or completes its request.
struct Receipt {
  u32* word;
  u32 bits;
};

DCGN_INLINE Receipt receiptFor(Inbox& sender, const Cell& envelope) {
  const bool isBounced = (envelope.flags & bounced) != 0;
  return {isBounced ? &sender.bouncesReturned : sender.completionsOf(envelope.request),
          isBounced ? envelope.request : 1U << envelope.request % 32};
}

/// Once the payload has been read. Packets need no fence: a load that has found its epoch cannot see the next
/// payload.
DCGN_INLINE void sendReceipt(const Receipt& receipt, bool validatesItself) {
  if (!validatesItself) release<Scope::domain>();  // pairs with the acquire in isDone
  flip(receipt.word, receipt.bits);
}

/// Where a payload that is not in the envelope lies, for the receiver.
DCGN_INLINE char* payloadOf(const Cell& envelope, const Inbox* sender) {
  return toAddress(envelope.body[1] + ((envelope.flags & packed) ? toWord(sender) : 0));
}

/// Pairs with the release in releasePayload or DomainChannel::post.
DCGN_INLINE void acquirePayload(const Cell& cell) {
  if (anyOf(!(cell.flags & (inlined | packed)), cell.kind != Kind::message)) acquire<Scope::system>();
}

/// The threads divide among items of up to this size.
inline constexpr u64 mostDividedBytes = 16 * 1024;

/// Gives the receive its status, and takes a payload that is in the envelope.
/// It calls `keep` if the envelope must be in Endpoint::arrived.
/// A receive counts as done although its work item is not, since that comes before the call returns.
template <class Group, class Keep>
DCGN_INLINE u32 deliver(Endpoint& self, RequestRecord& receive, const Cell& envelope, u32 position,
                        Keep keep) {
  char* const buffer = receive.buffer;
  const u64 length = envelope.length(), capacity = receive.bytes, bytes = lesser(length, capacity);
  // finishMatch reports a length that differs from the record's.
  const u64 recorded = (envelope.context & collectiveContext) ? capacity : bytes;
  const u8 flags = envelope.flags;
  const bool readable = (flags & (inlined | reachable)) != 0;
  Inbox* const sender = self.domain.findInbox(envelope.source);
  receive.peer = envelope.source;
  receive.tag = envelope.tag;
  receive.bytes = recorded;
  receive.origin = envelope.origin;
  receive.state = readable ? RequestState::done : RequestState::awaitsHost;
  const u32 left = anyOf(recorded != length, sender == nullptr, !readable) ? u32{forLeader} : 0;
  if (DCGN_RARELY(anyOf(left != 0, allOf((flags & inlined) != 0, Group::isReplicated(buffer))))) keep();

  if (flags & inlined) {
    if (DCGN_USUALLY(allOf(sender != nullptr, (flags & onCredit) != 0)))
      increment(&sender->creditsReturned);
    else if (sender != nullptr)
      flip(sender->completionsOf(envelope.request), 1U << envelope.request % 32);
    if (!Group::isReplicated(buffer)) {
      writeInline(buffer, envelope.payload(), static_cast<u32>(bytes));
      return left;
    }
    self.work[position] = {buffer,         reinterpret_cast<const char*>(self.arrived[position].body),
                           bytes,          0,
                           WorkItem::copy, WorkItem::nothing,
                           nullptr,        0};
    return left | hasWork | needsAll;
  }
  if (DCGN_RARELY(!readable)) return left;
  WorkItem item{buffer,
                payloadOf(envelope, sender),
                bytes,
                static_cast<u32>(envelope.body[2]),
                (flags & packed) ? WorkItem::unpack : WorkItem::copy,
                WorkItem::tellSender,
                nullptr,
                0};
  if (sender != nullptr) {
    item.then = WorkItem::tellNeighbour;
    const Receipt receipt = receiptFor(*sender, envelope);
    item.word = receipt.word;
    item.bits = receipt.bits;
  }
  self.work[position] = item;
  return left | hasWork |
         (anyOf(bytes > mostDividedBytes, Group::isReplicated(buffer), !(flags & packed)) ? u32{needsAll}
                                                                                          : 0);
}

/// Has the comm thread move a payload that this rank cannot read.
DCGN_INLINE void askToFetch(Endpoint& self, const Cell& envelope, u32 index) {
  ++self.relayedCount;
  // The sender's release must reach the host, and our earlier writes to the buffer must not land after the
  // payload. Pairs with the acquire in UplinkReader::take.
  release<Scope::system>();
  const RequestRecord& receive = self.records[index];
  Cell& fetch = composeCell(self, Kind::fetch, envelope.source, envelope.request,
                            envelope.flags | (receive.isPrivate ? privateTo : 0));
  fetch.body[0] = receive.bytes;
  fetch.body[1] = envelope.body[1];
  fetch.body[2] = toWord(receive.buffer);
  fetch.body[3] = index;
  postUp(self);
}

/// The leader's part of a match: errors, the trace, and whatever involves the comm thread.
DCGN_INLINE void finishMatch(Endpoint& self, const Cell& envelope, u32 index) {
  RequestRecord& receive = self.records[index];
  if (self.alerts & isTraced) recordMatch(self, envelope);
  if (const u64 length = envelope.length(); DCGN_USUALLY(length == receive.bytes)) {
    // Nothing is wrong.
  } else if (envelope.context & collectiveContext) {
    // A blocking collective's messages are made by the plain calls.
    failOnCount(self, receive.call < Call::barrier ? self.collective : receive.call, envelope.source,
                receive.bytes, length);
  } else {
    receive.error =
        reject(self, receive.call, Error::truncated, length, receive.bytes, envelope.source, envelope.tag);
  }
  if (isFailed(self)) return;
  if (receive.state == RequestState::awaitsHost) return askToFetch(self, envelope, index);
  if ((envelope.flags & inlined) && self.domain.findInbox(envelope.source) == nullptr)
    tellSender(self, envelope);
}

DCGN_INLINE void obeyHost(Endpoint& self, const Cell& cell, u32 position) {
  if (cell.kind == Kind::copy) {
    addWork(self,
            {toAddress(cell.body[2]), toAddress(cell.body[1]), cell.body[0], 0, WorkItem::copy,
             WorkItem::tellHost, nullptr, 0},
            position);
    self.holds += static_cast<u32>(cell.tag);
    return;
  }
  --self.relayedCount;
  if (cell.kind == Kind::complete)
    self.records[cell.request].state = RequestState::done;
  else if (cell.kind == Kind::joined)
    self.joined = reinterpret_cast<Member*>(toAddress(cell.body[0]));
  else
    (cell.request == 0 ? self.scratch : self.schedules[cell.request].scratch) =
        Scratch{toAddress(cell.body[1]), cell.body[0]};
}

/// The leader takes its part of Endpoint::arrived in their order.
DCGN_OUTLINE void serveArrivals(Endpoint& self) {
  DCGN_NO_UNROLL
  while (self.alerts >> arrivalsShift != 0) {
    const u32 position = lowestBit(self.alerts >> arrivalsShift), index = self.arrivedFor[position];
    self.alerts ^= 1U << arrivalsShift << position;
    const Cell& cell = self.arrived[position];
    if (index != nil)
      finishMatch(self, cell, index);
    else if (cell.kind == Kind::message)
      keepUnexpected(self, cell);
    else
      obeyHost(self, cell, position);
  }
}

/// For a record that has been filled. Its buffer is not written before a wait.
DCGN_INLINE void postReceive(Endpoint& self, u32 index, u64 context, int source, int tag) {
  if (const u32 entry =
          DCGN_RARELY(self.unexpectedCount != 0) ? findUnexpected(self, context, source, tag) : nil) {
    self.arrivedFor[0] = index;
    self.alerts |= hasClaimed;
    self.claimedEntry = entry;
  } else if (index == blockingReceive) {
    // Its state alone says that it is posted.
  } else if (index < windowSize && mayPassQueues(self, context, source)) {
    self.records[index].order = self.recordsTaken++;
    self.window |= 1U << index;
  } else {
    enqueuePosted(self, index, context, source);
  }
}

/// The leader's delivery of `self.arrived[0]`.
template <class Group>
DCGN_OUTLINE void deliverKept(Endpoint& self) {
  const u32 left = deliver<Group>(self, self.records[self.arrivedFor[0]], self.arrived[0], 0, [] {});
  self.pendingWork = (left & hasWork) ? 1 : 0;
  if ((left & forLeader) || (self.alerts & isTraced)) self.alerts |= 1U << arrivalsShift;
}

/// Tells the sender of `self.arrived[0]` that its payload has been taken. A neighbour's is in the envelope.
DCGN_OUTLINE void acknowledgeKept(Endpoint& self) {
  const Cell& envelope = self.arrived[0];
  Inbox* const sender = self.domain.findInbox(envelope.source);
  if (sender == nullptr) return tellSender(self, envelope);
  if (envelope.flags & onCredit) return increment(&sender->creditsReturned);
  sendReceipt(receiptFor(*sender, envelope), true);
}

}  // namespace dcgn::detail

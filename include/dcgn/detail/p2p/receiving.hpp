// The receiver's side of the protocol: all matching happens here. Only a rank's leader runs it.
#pragma once

#include "dcgn/detail/p2p/requests.hpp"
#include "dcgn/detail/p2p/trace_buffer.hpp"
#include "dcgn/detail/p2p/unexpected.hpp"
#include "dcgn/detail/platform/copy.hpp"

namespace dcgn::detail {

/// Settles with the last creditor, and returns the sender's credit or starts to keep its count.
DCGN_OUTLINE void settleCredits(Endpoint& self, int sender, bool mayKeep) {
  DCGN_NO_UNROLL
  for (bool counted = false; !counted;) {
    if (sender == self.creditor || self.creditsOwed == 0) {
      self.creditor = sender;
      counted = true;
      if (++self.creditsOwed < creditBatch && mayKeep) return;
    }
    const u32 ticket = takeUplinkTicket(self);
    Cell cell = makeCell(Kind::credit, self.rank, self.creditor);
    cell.request = self.creditsOwed;
    self.creditsOwed = 0;
    postUp(self, ticket, cell);
  }
}

/// `request` is the envelope's. A cell to the comm thread for each would delay the reply.
DCGN_INLINE void returnCredit(Endpoint& self, const InboxRange& from, int sender, u32 request) {
  if (from.inboxes != nullptr)
    increment(&from.inboxOf(sender).creditsReturned);
  else if (DCGN_USUALLY(allOf(request != 0, sender == self.creditor, self.creditsOwed + 1 < creditBatch)))
    ++self.creditsOwed;
  else
    settleCredits(self, sender, request != 0);
}

/// The payload is taken: gives the sender its credit or bounce buffer back, or completes its
/// request. On a GPU this needs no fence, since every load of the payload has returned: its store came before
/// the sync that the leader has passed.
DCGN_INLINE void acknowledge(Endpoint& self, int sender, u8 flags, u32 request, const char* payload) {
  const InboxRange from = rangeOf(self, sender);
  if (flags & onCredit) {
    returnCredit(self, from, sender, request);
  } else if (from.inboxes == nullptr) {
    tellHost(self, Kind::complete, sender, request, toWord(payload), flags);
  } else if (flags & bounced) {
    flip(&from.inboxOf(sender).bouncesReturned, 1U << request);
  } else {
    const PeerMapping& mapping = *self.domain.mappingOf(sender);
    setState(
        mapping.records[u64{mapping.recordsEach} * static_cast<u32>(sender - mapping.firstRank) + request],
        done);
  }
}

DCGN_OUTLINE void acceptInline(Endpoint& self, u32 index) {
  const Cell& envelope = self.arrived;
  RequestRecord& receive = self.records[index];
  if (receive.isPrivate && receive.bytes != 0) {
    // Each thread may have its own copy of the buffer, so this takes all of them.
    const auto* body = reinterpret_cast<const char*>(envelope.body);
    self.job = {receive.buffer, body, receive.bytes, 0, index, Job::completeReceive, 0};
  } else {
    writeInline(receive.buffer, envelope.payload(), static_cast<u32>(receive.bytes));
    receive.state = done;
  }
}

/// Has the comm thread move a payload that this rank cannot read.
DCGN_OUTLINE void askToFetch(Endpoint& self, u32 index) {
  ++self.relayedCount;
  // The sender's release must reach the host, and our earlier writes to the buffer must not land
  // after the payload. Pairs with the release in post and the acquire in UplinkReader::take.
  acquire<Scope::system>();
  release<Scope::system>();
  const u32 ticket = takeUplinkTicket(self);
  const Cell& envelope = self.arrived;
  const RequestRecord& receive = self.records[index];
  Cell fetch = makeCell(Kind::fetch, self.rank, envelope.source);
  fetch.flags = envelope.flags | (receive.isPrivate ? privateTo : 0);
  fetch.request = envelope.request;
  fetch.body[0] = receive.bytes;
  fetch.body[1] = envelope.body[1];
  fetch.body[2] = toWord(receive.buffer);
  fetch.body[3] = index;
  postUp(self, ticket, fetch);
}

/// Gives the receive the envelope's source, tag and length, and sets the job that pulls a reachable payload.
DCGN_OUTLINE void recordMatch(Endpoint& self, u32 index) {
  const Cell& envelope = self.arrived;
  RequestRecord& receive = self.records[index];
  const u64 length = envelope.length(), capacity = receive.bytes, bytes = lesser(length, capacity);
  const int source = envelope.source, tag = envelope.tag;
  const u8 flags = envelope.flags;
  const Job pull{receive.buffer, toAddress(envelope.body[1]),
                 bytes,          envelope.body[2] << 32 | envelope.request,
                 index,          Job::acknowledge,
                 flags};
  if (envelope.context & collectiveContext) {
    // A blocking collective's messages are made by the plain calls.
    if (length != capacity)
      failOnCount(self, receive.call < Call::barrier ? self.collective : receive.call, source, capacity,
                  length);
  } else if (length > capacity) {
    receive.error = reject(self, receive.call, Error::truncated, length, capacity, source, tag);
  }
  receive.peer = source;
  receive.tag = tag;
  receive.origin = envelope.origin;
  receive.bytes = bytes;
  receive.state = moving;
  if (!(flags & reachable) || self.failed) return;
  self.job = pull;
  // Pairs with the release in post or Port::post.
  if (!(flags & marked) && !self.domain.holds(source)) acquire<Scope::system>();
}

/// A receive has met the envelope that arrived: start moving the payload.
DCGN_INLINE void accept(Endpoint& self, u32 index) {
  if (self.traceBuffer != nullptr) recordArrival(self);
  recordMatch(self, index);
  const Cell& envelope = self.arrived;
  if ((envelope.flags & reachable) || self.failed) return;
  if (!(envelope.flags & inlined)) return askToFetch(self, index);
  acceptInline(self, index);
  acknowledge(self, envelope.source, envelope.flags, envelope.request, nullptr);
}

/// The earliest posted receive that takes this envelope, now unlinked; or nil.
DCGN_INLINE u32 claimPosted(Endpoint& self, const Cell& envelope) {
  RequestRecord* records = self.records;
  u32 index = self.posted.first;
  while (index != nil && !matches(envelope, records[index].context, records[index].peer, records[index].tag))
    index = records[index].links.next;
  if (index != nil) unlink(self.posted, records, index);
  return index;
}

DCGN_INLINE void postReceive(Endpoint& self, u32 index) {
  self.records[index].state = posted;
  append(self.posted, self.records, index);
}

/// Posts a filled record, unless an envelope is waiting for it: that becomes the one that arrived.
DCGN_OUTLINE bool tryPostReceive(Endpoint& self, u32 index) {
  RequestRecord& receive = self.records[index];
  const Found found = findUnexpected(self, receive.context, receive.peer, receive.tag);
  if (found.entry == nil) {
    postReceive(self, index);
    return true;
  }
  self.arrived = self.domain.entries[found.entry].cell;
  dropUnexpected(self, found);
  return false;
}

}  // namespace dcgn::detail

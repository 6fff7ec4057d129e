// The receiver's side of the protocol: posting a receive, and all that follows a match.
#pragma once

#include "dcgn/detail/p2p/arguments.hpp"
#include "dcgn/detail/p2p/matching.hpp"
#include "dcgn/detail/p2p/requests.hpp"
#include "dcgn/detail/p2p/trace_buffer.hpp"
#include "dcgn/detail/ring/reader.hpp"

namespace dcgn::detail {

/// For a record that has been filled. The progress engine delivers an unexpected message that it claims.
DCGN_OUTLINE void postReceive(Endpoint& self, u32 index) {
  const Key key = keyOf(self.records[index]);
  if (const u32 entry = DCGN_RARELY(unexpectedFor(self, key.tag) != 0) ? findUnexpected(self, key) : nil) {
    self.alerts |= hasClaimed;
    self.arrivedFor[0] = index;
    storeApart(self.arrived[0], self.domain.entries[entry].cell);
    return removeUnexpected(self, entry);
  }
  self.records[index].order = self.recordsTaken++;
  if (index < windowSize && mayPassQueues(self, key))
    self.window |= 1U << index;
  else
    enqueuePosted(self, index, key);
}

DCGN_INLINE void answerProbe(RequestRecord& probe, const Cell& envelope) {
  probe.origin = envelope.origin;
  probe.tag = envelope.tag;
  probe.bytes = envelope.length();
  probe.state = RequestState::done;
}

/// Whether a spare credit of that rank's can join those that are owed already.
DCGN_INLINE bool mayKeepCreditOf(const Endpoint& self, int sender) {
  return allOf(sender == self.creditor, self.creditsOwed + 1 < creditBatch);
}

DCGN_INLINE void composeReceipt(Endpoint& self, const Cell& envelope) {
  composeCell(self, Kind::complete, envelope.source, envelope.request, envelope.flags).body[0] =
      envelope.body[1];
}

/// Gives a sender that is no neighbour its credit or bounce memory back, or completes its request. If the
/// payload does not validate itself, a release must come first.
DCGN_INLINE void tellSender(Endpoint& self, const Cell& envelope) {
  if (!(envelope.flags & onCredit)) return composeReceipt(self, envelope), postUp(self);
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

/// For a neighbour's message that is not on credit.
DCGN_INLINE Receipt receiptFor(Inbox& sender, const Cell& envelope) {
  const bool isBounced = (envelope.flags & bounced) != 0;
  return {isBounced ? &sender.bouncesReturned : sender.completionsOf(envelope.request),
          isBounced ? envelope.request : 1U << envelope.request % 32};
}

/// Once the payload has been read. One that validates itself needs no fence: a load that has found its epoch
/// has not seen the next payload.
DCGN_INLINE void sendReceipt(const Receipt& receipt, bool validatesItself) {
  if (DCGN_RARELY(!validatesItself)) release<Scope::domain>();  // pairs with the acquire in isDone
  flip(receipt.word, receipt.bits);
}

DCGN_INLINE void acknowledgeInline(Inbox& sender, const Cell& envelope) {
  (envelope.flags & onCredit) ? increment(&sender.creditsReturned)
                              : sendReceipt(receiptFor(sender, envelope), true);
}

/// Leaves the payload for the rank's threads to copy. If it is in the envelope, or the sender is no
/// neighbour, the envelope must be at that place of Endpoint::arrived.
DCGN_INLINE void queueCopy(Endpoint& self, u32 place, const Cell& envelope, Inbox* sender, char* to,
                           u64 bytes) {
  const char* const from = toAddress(envelope.body[1] + ((envelope.flags & packed) ? toWord(sender) : 0));
  WorkItem item{to, from, bytes, static_cast<u32>(envelope.body[2]), {nullptr, sender == nullptr}};
  if (DCGN_RARELY(envelope.flags & inlined)) {
    if (sender != nullptr) acknowledgeInline(*sender, envelope);
    item.from = reinterpret_cast<const char*>(self.arrived[place].body);
    item.epoch = 0;
  } else if (sender != nullptr) {
    item.receipt = receiptFor(*sender, envelope);
  }
  storeApart(self.work[place], item);
}

/// Completes the receive `index` with the cell at that place of Endpoint::arrived, and returns the Step for
/// what is left to do. A cell with no receive is for the leader. The receive counts as done although its work
/// item is not, since that comes before the call returns.
template <class Group>
DCGN_INLINE u32 deliver(Endpoint& self, u32 place, u32 index) {
  constexpr u64 mostDividedBytes = 16 * 1024;  // among the warps; see Work::run
  const Cell cell = self.arrived[place];
  RequestRecord& receive = self.records[index];
  char* const buffer = receive.buffer;
  const u64 length = cell.length(), bytes = lesser(length, receive.bytes);
  Inbox* const sender = self.domain.findInbox(cell.source);
  const bool readable = (cell.flags & (inlined | reachable)) != 0,
             replicated = anyOf(Group::isReplicated(buffer), namesPrivateStage(buffer));
  u32 step = anyOf(index == nil, bytes != length, !readable, (self.alerts & isTraced) != 0)
                 ? 1U << arrivalsShift
                 : 0;
  self.arrivedFor[place] = index;
  if (DCGN_RARELY(index == nil)) return step << place;
  receive.peer = cell.source;
  receive.tag = cell.tag;
  receive.bytes = bytes;
  receive.origin = cell.origin;
  receive.state = readable ? RequestState::done : RequestState::awaitsHost;
  if (DCGN_RARELY(!readable)) return step << place;

  const bool writes = allOf((cell.flags & inlined) != 0, !replicated, !namesStage(buffer));
  if (writes) {
    writeInline(buffer, cell.payload(), static_cast<u32>(bytes));
    if (DCGN_USUALLY(sender != nullptr)) {
      acknowledgeInline(*sender, cell);
      return step << place;
    }
  }
  queueCopy(self, place, cell, sender, buffer, writes ? 0 : bytes);
  // A copy may wait for others to join it only if no send waits for it.
  const bool isUrgent = anyOf(Group::isOneThread, bytes > mostDividedBytes, replicated,
                              !(cell.flags & (onCredit | bounced | landed)));
  return (step | 1) << place | (isUrgent ? u32{needsWholeTile} : 0) |
         (sender == nullptr ? u32{answersHost} : 0);
}

/// The leader's part of a match: errors, the trace, and whatever involves the comm thread.
DCGN_INLINE void finishMatch(Endpoint& self, const Cell& envelope, u32 index) {
  RequestRecord& receive = self.records[index];
  if (self.alerts & isTraced) recordMatch(self, keyOf(envelope), envelope.length());
  if (const u64 length = envelope.length(); DCGN_USUALLY(length == receive.bytes)) {
    // Nothing is wrong.
  } else if (envelope.context & collectiveContext) {
    // A greeting has the hash of its header, which tells more. A blocking collective makes the plain calls.
    if (envelope.origin == 0)
      failOnCount(self, receive.call < Call::barrier ? self.collective : receive.call, envelope.source,
                  receive.bytes, length);
  } else {
    receive.error =
        reject(self, receive.call, Error::truncated, length, receive.bytes, envelope.source, envelope.tag);
  }
  if (isFailed(self) || receive.state != RequestState::awaitsHost) return;
  // The comm thread moves a payload that this rank cannot read. The sender's release must reach it, and our
  // earlier writes to the buffer must not land after the payload. Pairs with the acquire in
  // UplinkReader::take.
  ++self.relayedCount;
  release<Scope::system>();
  Cell& fetch = composeCell(self, Kind::fetch, envelope.source, envelope.request,
                            envelope.flags | (receive.memory != 0 ? privateTo : 0));
  fetch.body[0] = receive.bytes;
  fetch.body[1] = envelope.body[1];
  fetch.body[2] = toWord(namesStage(receive.buffer) ? stageOf(receive.buffer).packed() : receive.buffer);
  fetch.body[3] = index;
  postUp(self);
}

/// Returns the Step for the cell's work, if it has any.
DCGN_INLINE u32 obeyHost(Endpoint& self, const Cell& cell, u32 place) {
  if (cell.kind == Kind::copy) {
    self.work[place] = {toAddress(cell.body[2]), toAddress(cell.body[1]), cell.body[0], 0, {nullptr, 1}};
    self.holds += static_cast<u32>(cell.tag);
    return 1U << place | needsWholeTile | answersHost;
  }
  --self.relayedCount;
  if (cell.kind == Kind::answer) self.answer = toAddress(cell.body[0]);
  if (cell.kind == Kind::scratch)
    *reinterpret_cast<Scratch*>(toAddress(cell.body[2])) = {toAddress(cell.body[1]), cell.body[0]};
  RequestRecord& record = self.records[cell.kind == Kind::complete ? cell.request : blockingReceive];
  record.state = RequestState::done;
  if (!namesStage(record.buffer)) return 0;
  self.work[place] = {record.buffer, stageOf(record.buffer).packed(), record.bytes};
  return 1U << place | needsWholeTile;
}

/// The leader takes the step's arrivals in their order. Returns what remains of the step.
DCGN_OUTLINE u32 serveArrivals(Endpoint& self, u32 step) {
  DCGN_NO_UNROLL
  while (step & arrivals) {
    const u32 place = lowestBit(step >> arrivalsShift), index = self.arrivedFor[place];
    step ^= 1U << arrivalsShift << place;
    const Cell& cell = self.arrived[place];
    if (index != nil) {
      finishMatch(self, cell, index);
    } else if (cell.kind != Kind::message) {
      step |= obeyHost(self, cell, place);
    } else {
      keepUnexpected(self, cell);
      RequestRecord& probe = self.records[blockingReceive];
      if (probe.state == RequestState::probing && matches(keyOf(cell), keyOf(probe)))
        answerProbe(probe, cell);
    }
  }
  return step;
}

}  // namespace dcgn::detail

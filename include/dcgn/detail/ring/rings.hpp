// Writing and reading the three rings: inbox, downlink and uplink.
#pragma once

#include "dcgn/detail/ring/waiting.hpp"
#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {

/// A release for any neighbour. One for the whole system costs nearly twice as much.
DCGN_INLINE void releaseToNeighbours(const Domain& domain) {
  if (domain.peerCount == 0)
    release<Scope::domain>();
  else
    release<Scope::system>();
}

DCGN_INLINE Place<u64> placeIn(Inbox& inbox, u32 ticket) { return placeIn(inbox.cells, ringCells, ticket); }

DCGN_INLINE Place<u64> placeIn(Uplink& uplink, u32 ticket) {
  return placeIn(uplink.cells, uplinkCells, ticket);
}

/// Where the rank's next cell from the comm thread, or from a neighbour, will appear.
DCGN_INLINE Place<const u64> nextPlace(const Endpoint& self, bool down) {
  const StoredCell* lane = down ? self.downlink->cells : self.inbox->cells;
  return placeIn(lane, ringCells, down ? self.downlinkHead : self.inboxHead,
                 down && self.domain.sectorStrided);
}

/// For a rank of another domain.
DCGN_INLINE InboxRange lookUp(const Domain& domain, int rank) {
  const PeerMapping* mapping = domain.peerWith(rank);
  const bool noPeers = domain.peerCount == 0;
  return mapping != nullptr ? mapping->range()
                            : InboxRange{noPeers ? 0 : rank, noPeers ? domain.worldSize : 1, nullptr, 0};
}

/// It holds the rank only if that needs no search.
DCGN_INLINE InboxRange knownRange(const Endpoint& self, int rank) {
  const InboxRange own = self.domain.range(), recent = self.recent;
  const bool isOwn = own.holds(rank);
  return {isOwn ? own.firstRank : recent.firstRank, isOwn ? own.rankCount : recent.rankCount,
          isOwn ? own.inboxes : recent.inboxes, isOwn ? 0 : recent.shift};
}

DCGN_INLINE InboxRange rangeOf(Endpoint& self, int rank) {
  if (const InboxRange known = knownRange(self, rank); DCGN_USUALLY(known.holds(rank))) return known;
  return self.recent = lookUp(self.domain, rank);
}

/// One atomic gives the ticket, and says whether its cell is free.
struct Ticket {
  u64 headAndTail;

  DCGN_INLINE explicit Ticket(Inbox& inbox) : headAndTail(fetchAdd(&inbox.headAndTail, u64{1} << 32)) {}
  DCGN_INLINE u32 number() const { return static_cast<u32>(headAndTail >> 32); }
  DCGN_INLINE bool hasRoom() const { return number() - static_cast<u32>(headAndTail) < ringCells; }
};

DCGN_INLINE void consumeDownlink(Endpoint& self) {
  const u32 head = ++self.downlinkHead;
  if (DCGN_USUALLY(head % ringBatch != 0)) return;
  store<Scope::system>(&self.report->downlinkHead, head);
  if (head % cellsPerCheck == 0) noticeAbort(self);
}

/// The comm thread always drains the uplink, so here a rank may wait with its ticket. It gives up
/// only when the job is ending and nobody reads the ring any more.
DCGN_INLINE u32 takeUplinkTicket(Endpoint& self) {
  const u64 ticket =
      self.domain.rankCount == 1 ? self.uplinkTail++ : fetchAdd(&self.domain.counters->uplinkTail, 1);
  DCGN_NO_UNROLL
  for (u32 spins = 0; DCGN_RARELY(ticket >= self.uplinkRoom); sleepAfter(self.domain, ++spins)) {
    self.uplinkRoom = load<Scope::system>(self.domain.uplinkHead) + uplinkCells;
    if (spins != 0 && isAborted(self)) break;
  }
  return static_cast<u32>(ticket);
}

DCGN_INLINE void postUp(Endpoint& self, u32 ticket, const Cell& cell) {
  storeCell<Scope::system>(placeIn(*self.domain.uplink, ticket), cell);
}

/// Posts a cell that needs one word of body.
DCGN_OUTLINE void tellHost(Endpoint& self, Kind kind, int destination, u32 request, u64 word, u8 flags = 0) {
  const u32 ticket = takeUplinkTicket(self);
  Cell cell = makeCell(kind, self.rank, destination);
  cell.flags = flags;
  cell.request = request;
  cell.body[0] = word;
  postUp(self, ticket, cell);
}

DCGN_INLINE Cell failureCell(int rank, const FailureRecord& failure) {
  Cell cell = makeCell(Kind::failure, rank, rank);
  copyAligned(cell.body, &failure, sizeof failure);
  return cell;
}

/// Has the comm thread explain a failure and end the job.
DCGN_INLINE void postFailure(Endpoint& self, const FailureRecord& failure) {
  const u32 ticket = takeUplinkTicket(self);
  postUp(self, ticket, failureCell(self.rank, failure));
}

/// The same for a thread that is not the slot's leader, and so cannot use the uplink. The first is heard.
DCGN_INLINE void postRefusal(const Endpoint& slot, const FailureRecord& failure) {
  if (exchange(&slot.domain.counters->refused, 1) == 0)
    storeCell<Scope::system>(placeIn(slot.domain.refusal, 1, 0), failureCell(slot.rank, failure));
}

DCGN_OUTLINE void reportAndStop(const Endpoint& slot, Call call, Failure what, int value) {
  postRefusal(slot, {static_cast<u64>(value), static_cast<u64>(slot.domain.rankCount), 0, 0, what, call});
  stopThread();
}

/// For threads that have no leader to rely on: each reports, and stops.
[[noreturn]] DCGN_INLINE void refuseThread(const Endpoint& slot, Call call, Failure what, int value = 0) {
  reportAndStop(slot, call, what, value);
  __builtin_unreachable();  // has ptxas put the call where the usual case need not jump over it
}

/// The leader's loop posts the failure and stops the rank.
DCGN_INLINE void fail(Endpoint& self, Call call, Failure what, u64 a = 0, u64 b = 0, int c = 0, int d = 0) {
  self.failure = {a, b, c, d, what, call};
  setFailed(self);
}

DCGN_INLINE void failOnCount(Endpoint& self, Call call, int peer, u64 own, u64 theirs) {
  fail(self, call, Failure::disagreement, own, theirs, peer, static_cast<int>(Aspect::count));
}

/// For a failure outside that loop; the rank stops in its next call.
DCGN_INLINE void failNow(Endpoint& self, Call call, Failure what, u64 limit) {
  postFailure(self, {limit, 0, 0, 0, what, call});
  setFailed(self);
}

/// A failure that Errors::returned hands back to the caller.
DCGN_INLINE Error reject(Endpoint& self, Call call, Error error, u64 a = 0, u64 b = 0, int c = 0, int d = 0) {
  if (!self.domain.errorsReturned) fail(self, call, static_cast<Failure>(error), a, b, c, d);
  return error;
}

}  // namespace dcgn::detail

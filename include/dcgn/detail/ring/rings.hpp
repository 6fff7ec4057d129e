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

/// One atomic gives the ticket, and says whether its cell is free.
struct Ticket {
  u64 headAndTail;

  static DCGN_INLINE Ticket of(Inbox& inbox) { return {fetchAdd(&inbox.headAndTail, u64{1} << 32)}; }
  DCGN_INLINE u32 number() const { return static_cast<u32>(headAndTail >> 32); }
  DCGN_INLINE u32 head() const { return static_cast<u32>(headAndTail); }
  DCGN_INLINE bool hasRoom() const { return number() - head() < ringCells; }
};

/// The comm thread always drains the uplink, so here a rank may wait with its ticket. It gives up
/// only when the job is ending and nobody reads the ring any more.
DCGN_INLINE Place<u64> takeUplinkCell(Endpoint& self) {
  const u64 ticket =
      self.domain.rankCount == 1 ? self.uplinkTail++ : fetchAdd(&self.domain.counters->uplinkTail, 1);
  if (DCGN_RARELY(ticket >= self.uplinkRoom)) {
    Backoff backoff;
    DCGN_NO_UNROLL
    do self.uplinkRoom = load<Scope::system>(self.domain.uplinkHead) + uplinkCells;
    while (ticket >= self.uplinkRoom && backoff.pause(self));
    acquire<Scope::system>();  // pairs with the comm thread's store of the head, after its loads of the cells
  }
  return placeIn(*self.domain.uplink, static_cast<u32>(ticket));
}

/// Posts `self.composed`.
DCGN_OUTLINE void postUp(Endpoint& self) {
  storeCellFromMemory<Scope::system>(takeUplinkCell(self), self.composed);
}

/// Starts a cell for `postUp(self)`.
DCGN_INLINE Cell& composeCell(Endpoint& self, Kind kind, int destination, u32 request, u8 flags = 0) {
  Cell cell = makeCell(kind, self.rank, destination);
  cell.flags = flags;
  cell.request = request;
  storeApart(self.composed, cell);
  return self.composed;
}

/// Posts a cell that needs one word of body.
DCGN_INLINE void tellHost(Endpoint& self, Kind kind, u64 word) {
  composeCell(self, kind, self.rank, nil).body[0] = word;
  postUp(self);
}

DCGN_INLINE Cell failureCell(int rank, const FailureRecord& failure) {
  Cell cell = makeCell(Kind::failure, rank, rank);
  static_assert(offsetof(FailureRecord, c) == 16 && offsetof(FailureRecord, what) == 24 &&
                offsetof(FailureRecord, call) == 25);
  cell.body[0] = failure.a;
  cell.body[1] = failure.b;
  cell.body[2] = u64{static_cast<u32>(failure.d)} << 32 | static_cast<u32>(failure.c);
  cell.body[3] = static_cast<u64>(failure.call) << 8 | static_cast<u64>(failure.what);
  return cell;
}

/// Has the comm thread explain a failure and end the job.
DCGN_INLINE void postFailure(Endpoint& self, const FailureRecord& failure) {
  self.composed = failureCell(self.rank, failure);
  postUp(self);
}

/// The same for a thread that is not the slot's leader, and so cannot use the uplink. The first is heard.
DCGN_INLINE void postRefusal(const Endpoint& slot, const FailureRecord& failure) {
  if (exchange(&slot.domain.counters->refused, 1) == 0)
    storeCell<Scope::system>(placeIn(slot.domain.refusal, 1, 0), failureCell(slot.rank, failure));
}

DCGN_OUTLINE void reportRefusal(const Endpoint& slot, Call call, Failure what, int value) {
  postRefusal(slot, {static_cast<u64>(value), static_cast<u64>(slot.domain.rankCount), 0, 0, what, call});
}

/// For threads that have no leader to rely on: each reports, and stops.
[[noreturn]] DCGN_INLINE void refuseThread(const Endpoint& slot, Call call, Failure what, int value = 0) {
  reportRefusal(slot, call, what, value);
  stopThread();
  __builtin_unreachable();  // has ptxas put the call where the usual case need not jump over it
}

/// The progress engine posts the failure and stops the rank.
DCGN_INLINE void fail(Endpoint& self, Call call, Failure what, u64 a = 0, u64 b = 0, int c = 0, int d = 0) {
  self.failure = {a, b, c, d, what, call};
  setFailed(self);
}

DCGN_INLINE void failOnCount(Endpoint& self, Call call, int peer, u64 own, u64 theirs) {
  fail(self, call, Failure::disagreement, own, theirs, peer, static_cast<int>(Aspect::count));
}

/// A failure that Errors::returned hands back to the caller.
DCGN_INLINE Error reject(Endpoint& self, Call call, Error error, u64 a = 0, u64 b = 0, int c = 0, int d = 0) {
  if (!self.domain.errorsReturned) fail(self, call, static_cast<Failure>(error), a, b, c, d);
  return error;
}

}  // namespace dcgn::detail

// The work that a call starts before it waits, one piece at a time: any piece may need a copy.
#pragma once

#include "dcgn/detail/p2p/arguments.hpp"
#include "dcgn/detail/p2p/receiving.hpp"
#include "dcgn/detail/p2p/sending.hpp"

namespace dcgn::detail {

/// In Goal::value beside Goal::send and Goal::receive: the receive was from noRank.
inline constexpr u32 receivedNothing = 1;

DCGN_INLINE void needScratch(Endpoint& self, u64 bytes) {
  self.goal.scratchBytes = bytes;
  if (bytes > self.scratch.bytes) self.goal.starts |= Goal::askScratch;
}

/// Checks both sides before either starts, and drops those that address noRank.
DCGN_OUTLINE void checkSides(Endpoint& self) {
  Goal& goal = self.goal;
  const bool sends = goal.starts & Goal::send, probes = goal.until == Goal::message;
  const bool receives = probes || (goal.starts & Goal::receive);
  if ((sends && !check(self, self.outgoing, false)) || (receives && !check(self, self.incoming, true))) {
    goal.value = settledHandle(goal.error);
    return;
  }
  const bool fromNobody = receives && self.incoming.peer == noRank;
  if (sends && self.outgoing.peer == noRank) goal.starts &= ~(Goal::send | Goal::stageSend);
  if (fromNobody) goal.starts &= ~(Goal::receive | Goal::stageSend);
  if (goal.starts & Goal::stageSend) needScratch(self, self.outgoing.bytes);
  const Operation& awaited = receives && !fromNobody ? self.incoming : self.outgoing;
  goal.peer = awaited.peer;
  goal.tag = awaited.tag;
  if (goal.until == Goal::pair) {
    goal.value = fromNobody ? receivedNothing : 0;
    return;
  }
  goal.value = settledHandle(Error::none) | (fromNobody ? fromNoRankBit : 0);
  if (probes && fromNobody) goal.until = Goal::one;
}

/// A blocking call has records of its own; a nonblocking one takes a record and returns its handle.
DCGN_OUTLINE u32 openRecord(Endpoint& self, bool isReceive) {
  Goal& goal = self.goal;
  u32 index = isReceive ? blockingReceive : blockingSend;
  if (goal.blocks) {
    goal.value |= isReceive ? Goal::receive : Goal::send;
  } else {
    index = takeRecord(self);
    if (index == nil) return nil;
    goal.value = handleOf(self, index);
  }
  fill(self.records[index], isReceive ? self.incoming : self.outgoing, goal.call, isReceive);
  if (isReceive && !goal.blocks) tieIfPrivate(self, self.records[index]);
  return index;
}

/// sendRecvReplace copies its message whole: the peer may send all of its own before it receives.
DCGN_INLINE void stageSend(Endpoint& self) {
  Operation& send = self.outgoing;
  self.job = {self.scratch.data, send.buffer, send.bytes, 0, nil, Job::goOn, 0};
  send.buffer = self.scratch.data;
  send.isPrivate = false;
}

DCGN_INLINE void withdrawReceive(Endpoint& self, u32 index) {
  unlink(self.posted, self.records, index);
  freeRecord(self, index);
}

DCGN_INLINE void cancelReceive(Endpoint& self) {
  const u32 handle = self.goal.value;
  self.goal.value = 0;
  if (handle == 0 || (handle & settledBit)) return;
  const RequestRecord* record = recordOf(self, handle);
  if (record == nullptr) {
    refuseCall(self, Error::badRequest);
  } else if (stateOf(*record) == posted) {
    withdrawReceive(self, handle & indexMask);
    self.goal.value = 1;
  }
}

/// Schedule number 0 stands for the rank's own scratch.
DCGN_INLINE void askScratch(Endpoint& self, u32 schedule, u64 bytes) {
  ++self.relayedCount;
  release<Scope::system>();  // the old scratch goes to another rank; pairs with the acquire in obeyHost
  tellHost(self, Kind::scratch, self.rank, schedule, bytes, static_cast<u8>(currentCall(self)));
}

/// Returns the record that it has filled, or nil.
DCGN_INLINE u32 startNext(Endpoint& self) {
  const u32 starts = self.goal.starts, next = starts & (0 - starts);
  self.goal.starts = static_cast<u8>(starts - next);
  if (next == Goal::send || next == Goal::receive) return openRecord(self, next == Goal::receive);
  if (next == Goal::check) checkSides(self);
  if (next == Goal::stageSend) stageSend(self);
  if (next == Goal::cancel) cancelReceive(self);
  return nil;
}

DCGN_OUTLINE void askForBulk(Endpoint& self, u32 index) {
  RequestRecord& record = self.records[index];
  setState(record, moving);
  ++self.relayedCount;
  release<Scope::system>();  // pairs with the acquire in UplinkReader::take
  const u32 ticket = takeUplinkTicket(self);
  Cell cell = makeCell(Kind::bulk, self.rank, record.peer);
  cell.flags = record.isPrivate ? privateFrom | privateTo : 0;
  cell.request = index;
  cell.body[0] = record.bytes;
  cell.body[1] = toWord(record.buffer);
  postUp(self, ticket, cell);
}

DCGN_INLINE void startRecord(Endpoint& self, u32 index) {
  if (self.records[index].context == bulkContext)
    askForBulk(self, index);
  else if (!self.records[index].isReceive)
    startSend(self, index);
  else if (!tryPostReceive(self, index))
    accept(self, index);
}

}  // namespace dcgn::detail

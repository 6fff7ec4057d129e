// Whether a call's goal is reached, and with what result.
#pragma once

#include "dcgn/detail/p2p/starting.hpp"

namespace dcgn::detail {

// Step::value of a wait for any, where it is no index.
inline constexpr u32 noneComplete = ~0U - 1, allNull = ~0U;

DCGN_INLINE void collect(const RequestRecord& record, Step& result) {
  if (!record.isReceive) return;
  result.source = record.origin;
  result.tag = record.tag;
  result.bytes = record.bytes;
  result.error = record.error;
}

/// A bad handle counts as complete, so that retiring it reports the error.
DCGN_INLINE bool isComplete(const Endpoint& self, u32 handle) {
  if (handle == 0 || (handle & settledBit)) return true;
  const RequestRecord* record = recordOf(self, handle);
  return record == nullptr || isDone(*record);
}

DCGN_INLINE void retire(Endpoint& self, u32 handle) {
  if (handle == 0) return;
  if (handle & settledBit) {
    self.result.error = static_cast<Error>(handle & 0xff);
    if (handle & fromNoRankBit) self.result.source = noRank;
  } else if (const RequestRecord* record = recordOf(self, handle)) {
    collect(*record, self.result);
    freeRecord(self, handle & indexMask);
  } else {
    self.result.error = reject(self, self.goal.call, Error::badRequest);
  }
}

DCGN_INLINE void noteWait(Endpoint& self, const RequestRecord& record) {
  self.goal.peer = record.peer;
  self.goal.tag = record.tag;
  self.goal.watched = record.isReceive ? nullptr : &record.state;
}

DCGN_INLINE bool reachedPair(Endpoint& self) {
  const u32 sides = self.goal.value;
  const RequestRecord &send = self.records[blockingSend], &receive = self.records[blockingReceive];
  if ((sides & Goal::receive) && receive.state != done) return false;
  if ((sides & Goal::send) && stateOf(send) != done) {
    noteWait(self, send);
    return false;
  }
  if (sides & Goal::receive) collect(receive, self.result);
  if (sides & receivedNothing) self.result.source = noRank;
  return true;
}

DCGN_INLINE bool reachedOne(Endpoint& self) {
  const u32 handle = self.goal.value;
  if (isComplete(self, handle)) {
    retire(self, handle);
    return true;
  }
  noteWait(self, self.records[handle & indexMask]);
  return false;
}

DCGN_INLINE bool reachedAny(Endpoint& self) {
  u32 found = allNull;
  DCGN_NO_UNROLL
  for (u32 i = 0; i < self.requestCount && found >= noneComplete; ++i)
    if (const u32 handle = self.requests[i].handle; handle != 0)
      found = isComplete(self, handle) ? i : noneComplete;
  if (found < noneComplete) retire(self, self.requests[found].handle);
  self.result.value = found;
  return found != noneComplete;
}

DCGN_INLINE bool reachedAll(Endpoint& self) {
  DCGN_NO_UNROLL
  for (; self.requestCount != 0; --self.requestCount, ++self.requests)
    if (!isComplete(self, self.requests->handle)) return false;
  return true;
}

DCGN_INLINE bool reachedMessage(Endpoint& self) {
  const u32 entry = findUnexpected(self, self.incoming.context, self.incoming.peer, self.incoming.tag).entry;
  if (entry == nil) return false;
  const Cell& envelope = self.domain.entries[entry].cell;
  self.result.source = envelope.origin;
  self.result.tag = envelope.tag;
  self.result.bytes = envelope.length();
  return true;
}

/// Fills in the result. Its value is 1 once the goal is reached, unless the goal has its own.
DCGN_OUTLINE bool reached(Endpoint& self) {
  bool over = true;
  switch (self.goal.until) {
    case Goal::nothing:
      self.result.value = self.goal.value;
      self.result.error = self.goal.error;
      return true;
    case Goal::any: return reachedAny(self);
    case Goal::pair: over = reachedPair(self); break;
    case Goal::schedule: over = self.schedules->phase == Schedule::idle; break;
    case Goal::entry: over = ((load<Scope::system>(self.goal.watched) ^ self.goal.value) & 1) == 0; break;
    case Goal::joined: over = self.joined != nullptr; break;
    case Goal::one: over = reachedOne(self); break;
    case Goal::all: over = reachedAll(self); break;
    case Goal::message: over = reachedMessage(self); break;
  }
  self.result.value = over ? 1 : 0;
  return over;
}

}  // namespace dcgn::detail

// Straight-line attempts at the commonest cases. A lone GPU thread pays about 100 cycles for each
// decision that it reads from memory, so these keep the call's arguments in registers. One that
// declines has sent and taken nothing, and the leader's loop takes the call. Only a rank's leader runs them,
// or where they take a `front`, those threads in step.
#pragma once

#include "dcgn/detail/p2p/completion.hpp"

namespace dcgn::detail {

/// Whether a side is valid and has a peer.
DCGN_INLINE bool isPlain(const Endpoint& self, const Operation& side, bool isReceive) {
  return allOf(
      isBuffer(side.buffer, side.bytes), side.tag >= (isReceive ? anyTag : 0),
      (isReceive && side.peer == anySource ? 0U : static_cast<u32>(side.peer)) < self.domain.plainRanks);
}

DCGN_INLINE bool hasTraffic(const Endpoint& self) {
  return (self.posted.first | self.relayedCount | self.activeSchedules) != 0;
}

/// Waits briefly for a neighbour to take the blocking send.
DCGN_INLINE bool sendCompletesSoon(const Endpoint& self) {
  const RequestRecord& send = self.records[blockingSend];
  const u32 spinLimit = hasTraffic(self) ? 0 : self.domain.spinLimit;
  DCGN_NO_UNROLL
  for (u32 spins = 0; stateOf(send) != done; ++spins) {
    if (spins == spinLimit) return false;
    if (!onGpu) sleepAfter(self.domain, spins);
  }
  return true;
}

inline constexpr u32 declined = 0;
inline constexpr u32 sent = settledBit;

/// Returns declined, a request's handle, or blockingSend.
DCGN_INLINE u32 trySendTracked(Endpoint& self, const Operation& send, Call call) {
  const bool blocks = call != Call::isend && call != Call::issend;
  const u32 index = blocks ? blockingSend : spareRecord(self);
  if (index == nil) return declined;
  fill(self.records[index], send, call, false);
  if (!blocks) tieIfUnread(self, self.records[index]);
  postTracked(self, send, index);
  return blocks ? blockingSend : handleOf(self, index);
}

struct SendStart {
  char* bounce;  ///< if not null, the rank's threads are to fill this
  u32 outcome;   ///< sent, or as from trySendTracked; with a bounce, its epoch if the envelope has left
};

/// The shortest line of all: a payload that fits the cell, to a rank that is known, on a credit in hand.
DCGN_INLINE bool tryPostSmall(Endpoint& self, const Operation& send, bool allowed) {
  const InboxRange range = knownRange(self, send.peer);
  const bool plain = allOf(allowed, isPlain(self, send, false), range.holds(send.peer));
  if (DCGN_RARELY(!asOne(allOf(plain, !collectsCredits(self)))) &&
      !(plain && findsCredit(self, 0, Call::send)))
    return false;
  postOnCredit(self, range, send);
  return true;
}

DCGN_INLINE SendStart tryStartSend(Endpoint& self, const Operation& send, Call call) {
  const bool plain = isPlain(self, send, false);
  const InboxRange range = rangeOf(self, send.peer);
  const Bounce bounce = findBounce(self, send, call, range.inboxes != nullptr);
  if (!plain || bounce.isWorn()) return {nullptr, declined};
  if (bounce.isMarked) postBounce(self, range, send, {bounce.buffer, bounce.index, bounce.epoch, true});
  if (bounce.buffer != nullptr) return {bounce.buffer, bounce.epoch};
  if (findsCredit(self, send.bytes, call)) {
    postOnCredit(self, range, send);
    return {nullptr, sent};
  }
  if (call == Call::sendRecvReplace) return {nullptr, declined};  // it needs a copy of the message
  const u32 outcome = trySendTracked(self, send, call);
  const bool mayWait = outcome == blockingSend && call != Call::sendRecv;
  return {nullptr, mayWait && sendCompletesSoon(self) ? sent : outcome};
}

enum class Wanted {
  small,   ///< on credit and of the buffer's size, from a rank that is known, and not the last of a batch
  header,  ///< for the blocking schedule, which is the only one
  posted,  ///< for the earliest posted receive, which no unexpected message can be for
  any
};

/// With a constant stride, the four loads share one address.
template <bool sectorStrided>
DCGN_INLINE bool pollCell(const Endpoint& self, Tile front, const StoredCell* lane, u32 head, RawCell& cell) {
  const Place<const u64> place = placeIn(lane, ringCells, head, sectorStrided);
  const u32 spinLimit = self.domain.spinLimit;
  DCGN_NO_UNROLL
  for (u32 spins = 0;; ++spins) {
    const bool arrived = allAmong(front, loadCell<Scope::system>(place, cell));
    if (anyOf(arrived, spins == spinLimit)) return arrived;
    if (!onGpu) sleepAfter(self.domain, spins);
  }
}

/// Polls briefly for a message that this rank can take by itself, if it has nothing else in progress.
/// All of the front then calls `note(cell, endsBatch)`, and the leader `take(cell, from)`. The caller sees to
/// it that the message is acknowledged, and the inbox reopened after a batch. Were the cell returned, ptxas
/// would keep its registers through every call before.
template <Wanted wanted, class Note, class Take>
DCGN_INLINE bool tryReceiveAtOnce(Endpoint& self, Tile front, const Operation& receive, Note note,
                                  Take take) {
  // What can be worked out before the message comes adds nothing to its latency.
  const int source = receive.peer, near = source == anySource ? self.rank : source;
  InboxRange from = knownRange(self, near);
  if (wanted != Wanted::small && DCGN_RARELY(!from.holds(near))) from = lookUp(self.domain, near);
  const bool down = from.inboxes == nullptr, sectorStrided = allOf(down, self.domain.sectorStrided);
  const StoredCell *const inbox = self.inbox->cells, *const downlink = self.downlink->cells,
                          *const lane = down ? downlink : inbox;
  const u32 inboxHead = self.inboxHead, downlinkHead = self.downlinkHead,
            head = down ? downlinkHead : inboxHead;
  const bool endsBatch = (head + 1) % ringBatch == 0;
  const u32 work = (wanted == Wanted::posted ? 0 : self.posted.first | self.unexpected.first) |
                   self.relayedCount | (wanted == Wanted::header ? 0 : self.activeSchedules);
  if (DCGN_RARELY(anyOf(work != 0, allOf(source == anySource, self.domain.domainCount != 1),
                        !isPlain(self, receive, true),
                        wanted == Wanted::small && anyOf(endsBatch, !from.holds(near)))))
    return false;
  RawCell cell;
  if (DCGN_RARELY(!(sectorStrided ? pollCell<true>(self, front, lane, head, cell)
                                  : pollCell<false>(self, front, lane, head, cell))))
    return false;

  const u8 flags = wanted == Wanted::small ? inlined | onCredit : cell.flags();
  const u64 length = cell.length();
  const bool fits = wanted == Wanted::small
                        ? cell.carries(flags, static_cast<u32>(receive.bytes))
                        : allOf(cell.kind() == Kind::message, (flags & (inlined | reachable)) != 0,
                                wanted == Wanted::header ? length == inlineBytes : length <= receive.bytes);
  if (DCGN_RARELY(!allOf(fits, cell.context() == receive.context,
                         anyOf(source == anySource, source == cell.source()),
                         anyOf(receive.tag == anyTag, receive.tag == cell.tag()))))
    return false;
  // Pairs with the release in post or Port::post.
  if ((flags & (reachable | marked)) == reachable && from.inboxes != self.domain.inboxes)
    acquire<Scope::system>();
  note(cell, endsBatch && !down);
  if (front.index != 0) return true;
  if (wanted != Wanted::small && down)
    consumeDownlink(self);
  else
    (down ? self.downlinkHead : self.inboxHead) = head + 1;
  take(cell, from);
  return true;
}

/// Returns the request's handle, or declined.
DCGN_OUTLINE u32 tryStartReceive(Endpoint& self, Operation receive) {
  if (!isPlain(self, receive, true) || self.unexpected.first != nil) return declined;
  const u32 index = spareRecord(self);
  if (index == nil) return declined;
  fill(self.records[index], receive, Call::irecv, true);
  tieIfPrivate(self, self.records[index]);
  postReceive(self, index);
  return handleOf(self, index);
}

/// The receive that the handle names, if a wait may poll for it alone; else null. Any other posted receive
/// must use the same lane, where a message for it ends the poll.
DCGN_INLINE const RequestRecord* firstPosted(const Endpoint& self, u32 handle) {
  const u32 index = handle & indexMask;
  const bool oneLane = self.posted.last == index || self.domain.peerCount + 1 == self.domain.domainCount;
  return index != nil && index == self.posted.first && oneLane && handleOf(self, index) == handle &&
                 !hasLeftBehind(self)
             ? self.records + index
             : nullptr;
}

/// Sets the result of a wait on a request that is complete already.
DCGN_OUTLINE bool tryRetire(Endpoint& self, u32 handle) {
  if (handle != 0 && !(handle & settledBit)) {
    const RequestRecord* record = recordOf(self, handle);
    if (record == nullptr || !isDone(*record)) return false;
  }
  self.result = Step::finishedWith(1);
  retire(self, handle);
  return true;
}

}  // namespace dcgn::detail

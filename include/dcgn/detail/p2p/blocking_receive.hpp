// The first step of a blocking receive, which is part of each call. The leader's warp polls for the envelope
// with the call's arguments in registers, so the receive needs a record only if the leader's general loop
// takes over.
#pragma once

#include "dcgn/detail/p2p/progress.hpp"
#include "dcgn/detail/p2p/window.hpp"

namespace dcgn::detail {

/// Posts the blocking receive, or gives its record the status of one that is not usual. Then sets the goal.
DCGN_OUTLINE void postBlocking(Endpoint& self, Call call, Operation receive, bool isPrivate, bool continues) {
  RequestRecord& record = self.records[blockingReceive];
  setGoal(self, call, Goal::record, true, receive.peer, receive.tag, blockingReceive);
  self.goal.continues = continues;
  if (DCGN_USUALLY(isUsual(self, receive, true))) {
    fill(record, receive, call, true, isPrivate, RequestState::posted);
    return postReceive(self, blockingReceive, receive.context, receive.peer, receive.tag);
  }
  const Error error = check(self, call, receive, true);
  fill(record, {0, nullptr, 0, noRank, anyTag, error == Error::none ? noRank : anySource}, call, true, false,
       RequestState::done);
  record.error = error;
}

template <class Group>
class BlockingReceive {
 public:
  /// For all of the rank's threads, after a sync. `continues` is as in a Goal.
  static DCGN_INLINE CommStatus run(Endpoint& self, Call call, const Operation& own, bool continues = false) {
    Receipt receipt{};
    const Arrival arrival =
        Group::announce(self, Group::inWarp(self) ? await(self, own, receipt) : Arrival{});
    CommStatus status{arrival.source, arrival.tag, arrival.bytes, Error::none};
    const auto bytes = static_cast<u32>(arrival.bytes);
    if (DCGN_USUALLY(arrival.way == Arrival::small)) {
      if (Group::isReplicated(own.buffer)) {
        const u32 length = inlineLength(own, bytes);
        DCGN_ASSUME(length <= sizeof arrival.word);
        writeInline(own.buffer, {{arrival.word}}, length);
        Group::syncBlocks(self);  // the buffer may be a block's
      }
    } else if (DCGN_USUALLY(arrival.way != Arrival::none)) {
      if (DCGN_USUALLY(arrival.epoch != 0))
        Work<Group>::unpack(self, own.buffer, toAddress(arrival.word), bytes, arrival.epoch);
      else
        Work<Group>::copy(self, own.buffer, toAddress(arrival.word), arrival.bytes);
      Group::sync(self);
      if (Group::threadRank(self) == 0)
        DCGN_USUALLY(arrival.way == Arrival::nearby) ? sendReceipt(receipt, arrival.epoch != 0)
                                                     : acknowledgeKept(self);
    } else {
      if (Group::threadRank(self) == 0)
        postBlocking(self, call, own, Group::isPrivate(own.buffer), continues);
      Progress<Group>::await(self);
      status = statusOf(self.records[blockingReceive]);
    }
    return status;
  }

 private:
  using Warp = typename Group::Warp;

  /// What the warp tells the other threads.
  struct alignas(16) Arrival {
    enum Way : u32 {
      none,
      small,   ///< it has been written, or else each thread writes `word` to its own buffer
      nearby,  ///< a neighbour has it at the address in `word`, in packets if they have an epoch
      kept     ///< it is at that address, and the envelope in Endpoint::arrived
    };
    Way way;
    u32 epoch;
    u64 word;
    int source, tag;
    u64 bytes;
  };

  /// The length, which fits. Where the count is a constant, this shows the compiler how long it can be.
  static DCGN_INLINE u32 inlineLength(const Operation& own, u32 length) {
    return lesser<u32>(length, lesser<u64>(own.bytes, inlineBytes));
  }

  static DCGN_INLINE Arrival await(Endpoint& self, const Operation& own, Receipt& receipt) {
    // What can be worked out before the message comes adds nothing to its latency.
    const Warp warp = Group::warpOf(self);
    Reader reader(self);
    const bool isPlain = allOf(isUsual(self, own, true), Window<Warp>::fits(self, warp));
    const u32 business =
        self.alerts | self.activeSchedules | self.holds | self.unexpectedCount | self.queuedCount;
    const bool hasBusiness = anyOf(!isPlain, business != 0, self.privateKernel != 0, endsBatch(self));
    const u32 most = self.domain.spinLimit;
    Inbox* sender = self.domain.findInbox(own.peer == anySource ? self.rank : own.peer);
    if (DCGN_RARELY(hasBusiness)) {
      if (endsBatch(self)) releaseBatches<Group>(self);
      if (allOf(isForNobody(own, true), self.alerts == 0)) return {Arrival::small, 0, 0, noRank, anyTag, 0};
      if (!isPlain || isLeaderBusy(self) || !passesQueues(self, keyOf(own))) return {};
    }
    Window<Warp> window(self, warp);
    window.addBlocking(warp, keyOf(own));
    reader.watch(own.peer == anySource ? ringsFrom(self.domain, anySource)
                 : sender != nullptr   ? fromInbox
                                       : fromDownlink);
    const u32 wordsEnd = warp.first(endOfWords(own, sender));  // no buffer may divide the lanes
    DCGN_NO_UNROLL
    for (;;) {
      warp.set([&] { reader.afterNext().save(self); });
      RawCell raw;
      const auto look = [&](auto placeOf) { return !warp.any(!loadCell<Scope::system>(placeOf(0), raw)); };
      if (DCGN_RARELY(!reader.poll(self, most, look))) {
        if (reader.turn(most)) continue;
        break;
      }
      const Cell cell = raw.decoded();
      const u32 takers = window.find(self, warp, keyOf(cell));
      if (DCGN_USUALLY(allOf(takers == blockingLane, raw.hasWordsOnCredit(), cell.inlineLength < wordsEnd)))
        return takeWords(warp, cell, own, *sender);
      const bool fits = anyOf(cell.length() == own.bytes,
                              allOf(cell.length() < own.bytes, !(own.context & collectiveContext)));
      if (DCGN_USUALLY(allOf(takers == blockingLane, cell.kind == Kind::message, fits,
                             (cell.flags & (inlined | reachable)) != 0))) {
        if (DCGN_RARELY(own.peer == anySource)) sender = self.domain.findInbox(cell.source);
        return take(self, warp, cell, own, sender, receipt);
      }
      reader.advance(1, 0);
      if (anyOf(takers != 0, self.queuedCount != 0, !reader.canPass(), reader.isClogged())) break;
    }
    warp.set([&] { reader.save(self); });
    return {};
  }

  /// The least length that takeWords cannot take, which is 0 if it can take none.
  static DCGN_INLINE u32 endOfWords(const Operation& own, const Inbox* sender) {
    const u64 most = Group::isReplicated(own.buffer) ? sizeof(Arrival::word) : inlineBytes;
    return allOf(own.peer != anySource, sender != nullptr, toWord(own.buffer) % 4 == 0,
                 !(own.context & collectiveContext))
               ? static_cast<u32>(lesser(own.bytes, most)) + 1
               : 0;
  }

  /// The first step of `take`, for what Calls::postOnCredit sends to a neighbour.
  static DCGN_INLINE Arrival takeWords(const Warp& warp, const Cell& cell, const Operation& own,
                                       Inbox& sender) {
    warp.each(1, [&](u32) {
      increment(&sender.creditsReturned);
      const u32 bytes = inlineLength(own, cell.inlineLength);
      DCGN_ASSUME((toWord(own.buffer) | bytes) % 4 == 0);
      if (!Group::isReplicated(own.buffer)) writeInline(own.buffer, cell.payload(), bytes);
    });
    return {Arrival::small, 0, cell.body[0], cell.origin, cell.tag, cell.inlineLength};
  }

  static DCGN_INLINE Arrival take(Endpoint& self, const Warp& warp, const Cell& cell, const Operation& own,
                                  Inbox* sender, Receipt& receipt) {
    const bool replicated = Group::isReplicated(own.buffer);
    const u32 length = inlineLength(own, cell.inlineLength);
    Arrival arrival{Arrival::small, 0, cell.body[0], cell.origin, cell.tag, cell.length()};
    const bool isSmall =
        allOf((cell.flags & onCredit) != 0, anyOf(!replicated, length <= sizeof arrival.word));
    if (DCGN_USUALLY(allOf(!(cell.flags & inlined), sender != nullptr))) {
      acquirePayload(cell);
      receipt = receiptFor(*sender, cell);
      arrival.way = Arrival::nearby;
      arrival.epoch = static_cast<u32>(cell.body[2]);
      arrival.word = toWord(payloadOf(cell, sender));
    } else if (isSmall && (sender != nullptr || mayKeepCredit(self, cell))) {
      warp.set([&] { sender != nullptr ? increment(&sender->creditsReturned) : void(++self.creditsOwed); });
      warp.write(own.buffer, cell.payload(), replicated ? 0 : length);
    } else {
      acquirePayload(cell);
      warp.each(1, [&](u32) { self.arrived[0] = cell; });
      arrival.way = Arrival::kept;
      arrival.word = (cell.flags & inlined) ? toWord(self.arrived[0].body) : cell.body[1];
    }
    return arrival;
  }
};

}  // namespace dcgn::detail

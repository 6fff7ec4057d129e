// Point-to-point calls on bytes, as all of a rank's threads make them: each starts its sides, and then waits.
// The threads have just synced, except where a function takes the call's signature to compare.
#pragma once

#include "dcgn/detail/p2p/blocking_receive.hpp"
#include "dcgn/detail/p2p/call_scope.hpp"
#include "dcgn/detail/p2p/warp_wait.hpp"

namespace dcgn::detail {

/// The part of a send that is for the leader and is rare. Returns its handle if it is over already, and else
/// 0.
DCGN_INLINE u32 checkSend(Endpoint& self, Call call, const Operation& send) {
  const Error error = check(self, call, send, false);
  if (self.alerts & isTraced) recordCallStart(*self.traceBuffer);
  if (error != Error::none || send.peer == noRank || isFailed(self)) return settledHandle(error);
  if (self.alerts & isTraced) recordSend(self, call, send.context, send.bytes, send.peer, send.tag);
  return 0;
}

DCGN_INLINE void fillReceive(Endpoint& self, RequestRecord& record, const Operation& receive,
                             bool isPrivate) {
  fill(record, receive, Call::irecv, true, isPrivate, RequestState::posted);
  if (DCGN_RARELY(allOf(isPrivate, receive.bytes != 0))) tieToKernel(self, record);
}

/// The first step of an irecv, short enough to be part of each call. Returns the handle, or 0 if the receive
/// does not belong in the window.
DCGN_INLINE u32 postInWindow(Endpoint& self, const Operation& receive, bool isPrivate) {
  const bool isReady =
      allOf(isUsual(self, receive, true), self.freeInWindow != 0, !(self.alerts & (hasFailed | isTraced)));
  if (DCGN_RARELY(anyOf(!isReady, (self.unexpectedCount | self.queuedCount) != 0)) &&
      !(isReady && passesQueues(self, keyOf(receive))))
    return allOf(isForNobody(receive, true), self.alerts == 0) ? settledBit | fromNoRankBit : 0;
  const u32 window = self.window | (self.freeInWindow & (0 - self.freeInWindow));
  RequestRecord& record = self.records[lowestBit(self.freeInWindow)];
  const u32 handle = takeFromWindow(self);
  self.window = window;
  fillReceive(self, record, receive, isPrivate);
  return handle;
}

/// The rest of an irecv. Returns the handle.
DCGN_INLINE u32 openRequest(Endpoint& self, const Operation& receive, bool isPrivate) {
  if (DCGN_RARELY(!isUsual(self, receive, true))) {
    const Error error = check(self, Call::irecv, receive, true);
    return settledHandle(error) | (error == Error::none ? fromNoRankBit : 0);
  }
  const u32 handle = self.freeInWindow != 0 ? takeFromWindow(self) : takeRecord(self, Call::irecv);
  if (DCGN_RARELY(handle == 0)) return 0;
  fillReceive(self, self.records[handle & indexMask], receive, isPrivate);
  postReceive(self, handle & indexMask, receive.context, receive.peer, receive.tag);
  return handle;
}

template <class Group>
struct Calls {
  using Work = detail::Work<Group>;

  static DCGN_INLINE bool leads(const Endpoint& self) { return Group::threadRank(self) == 0; }

  /// The leader's warp if that is whole, or else the leader alone. Other threads have an index past the size.
  static DCGN_INLINE Tile lanesOf(const Endpoint& self) {
    return {static_cast<u32>(Group::threadRank(self)), Group::hasWarp(self) ? 32U : 1U};
  }

  static DCGN_INLINE Operation operation(u64 context, int peer, int tag, int origin, const void* buffer,
                                         u64 bytes) {
    // A send never writes its buffer.
    return {context, const_cast<char*>(static_cast<const char*>(buffer)), bytes, peer, tag, origin};
  }

  /// Gives every thread's `*to` the value. A sync must follow.
  template <class T>
  static DCGN_INLINE void output(const Endpoint& self, T* to, const T& value) {
    if (to != nullptr && (Group::isReplicated(to) || leads(self))) *to = value;
  }

  /// From the leader's `from` to every thread's `to`. It ends with a sync.
  static DCGN_INLINE void copy(Endpoint& self, char* to, const char* from, u64 bytes) {
    Work::copy(self, to, from, bytes);
    Group::sync(self);
  }

  /// Waits for the goal that the leader has set, and returns the last Step.
  static DCGN_INLINE u32 awaitGoal(Endpoint& self) { return Progress<Group>::await(self); }

  /// The same, where the leader alone runs `begin` to set it. This syncs first.
  template <class Begin>
  static DCGN_INLINE u32 run(Endpoint& self, Begin begin) {
    Group::sync(self);
    if (leads(self)) begin();
    return awaitGoal(self);
  }

  /// Takes all that has arrived.
  static DCGN_INLINE void drain(Endpoint& self, Call call) {
    run(self, [&] {
      setGoal(self, call, Goal::nothing, false);
      self.goal.drains = true;
    });
  }

  /// Ends the job, unless errors are returned.
  static DCGN_INLINE Error refuse(Endpoint& self, Call call, Error error, u64 a, u64 b) {
    run(self, [&] {
      setGoal(self, call, Goal::nothing, false);
      reject(self, call, error, a, b);
    });
    return error;
  }

  /// Returns the handle of an isend or issend, and else a settled one, or blockingSend for a sendRecv to
  /// complete.
  static DCGN_INLINE u32 startSend(Endpoint& self, Call call, const Operation& send, u32 signature) {
    const bool blocks = call != Call::isend && call != Call::issend;
    if (allOf(!Group::spansBlocks, !isSynchronous(call), send.bytes <= inlineBytes)) {
      gather(self, call, signature);
      u32 posted = leads(self) && postOnCredit(self, send) ? 1 : 0;
      agree(self, call, signature, posted);
      if (DCGN_USUALLY(posted != 0)) return settledBit;
    } else if (!Group::onHost && self.domain.findInbox(send.peer) != nullptr &&
               isBuffered(self, call, send, Group::isPrivate(send.buffer), true, Group::threadCount(self))) {
      gather(self, call, signature);
      const u32 posted = postPackets(self, call, send, signature);
      // A request's buffer is the library's until the wait, which syncs.
      if (DCGN_USUALLY(posted != 0) && blocks) Group::sync(self);
      if (DCGN_USUALLY(posted != 0)) return settledBit;
    }
    gather(self, call, signature);
    // No further barrier may come here, where threads with other arguments are in the `agree` above.
    const Started started = outlined<Group, post>(self, call, send, signature);
    if (DCGN_RARELY(started.needsEngine != 0))
      awaitGoal(self);
    else if (Group::spansBlocks && allOf(call < Call::sendRecv, send.peer != noRank))
      Group::sync(self);  // the leader has read the buffer
    if (Group::spansBlocks || started.needsEngine != 0) Group::warpOf(self).sync();  // a receive may follow
    return started.handle;
  }

  static DCGN_INLINE CommStatus send(Endpoint& self, Call call, const Operation& send, u32 signature) {
    return {anySource, anyTag, 0, errorOf(startSend(self, call, send, signature))};
  }

  static DCGN_INLINE u32 startReceive(Endpoint& self, const Operation& receive, u32 signature) {
    gather(self, Call::irecv, signature);
    u32 handle = leads(self) ? postInWindow(self, receive, Group::isPrivate(receive.buffer)) : 0;
    agree(self, Call::irecv, signature, handle);
    if (DCGN_USUALLY(handle != 0)) return handle;
    const Started started = callTogether<Group, open>(self, receive, signature);
    if (started.needsEngine != 0) awaitGoal(self);
    return started.handle;
  }

  static DCGN_INLINE CommStatus receive(Endpoint& self, Call call, const Operation& receive) {
    if (Group::spansBlocks && isForNobody(receive, true)) {
      Group::syncBlocks(self);  // in place of a second grid barrier
      return {noRank, anyTag, 0, Error::none};
    }
    return BlockingReceive<Group>::run(self, call, receive);
  }

  static DCGN_INLINE CommStatus sendReceive(Endpoint& self, Call call, Operation send, const Operation& in,
                                            u32 signature) {
    // Nothing is sent unless both sides are valid.
    if (DCGN_RARELY(!isValid(self, in, true)) && isValid(self, send, false)) send.peer = noRank;
    const u32 handle = startSend(self, call, send, signature);
    if (DCGN_RARELY(errorOf(handle) != Error::none && handle != blockingSend))
      return {anySource, anyTag, 0, errorOf(handle)};
    // While the send still needs the buffer that is to be replaced, the message goes to the scratch.
    const bool staged = allOf(call == Call::sendRecvReplace, handle == blockingSend, in.peer != noRank,
                              in.bytes > inlineBytes);
    Operation side = in;
    if (DCGN_RARELY(staged)) {
      reserveScratch(self, call, in.bytes);
      Group::sync(self);
      side.buffer = self.scratch.data;
    }
    const CommStatus status = BlockingReceive<Group>::run(self, call, side, handle == blockingSend);
    if (DCGN_RARELY(handle == blockingSend)) run(self, [&] { setRecordGoal(self, call, blockingSend); });
    if (DCGN_RARELY(staged)) copy(self, in.buffer, self.scratch.data, status.bytes);
    return status;
  }

  /// wait and test. Returns whether the request is complete; its status is then the endpoint's first.
  static DCGN_INLINE bool finish(Endpoint& self, Call call, Request* request, CommStatus* status) {
    if (!(WarpWait<Group>::run(self, call, nullptr, leads(self) ? request->handle : 0, wantsStatuses) &
          isReached))
      return false;
    output(self, request, Request{});
    output(self, status, self.statuses[0]);
    syncOutputs(self, request, status);
    return true;
  }

  /// Returns the first error among the requests.
  static DCGN_INLINE Error finishAll(Endpoint& self, Call call, Request* requests, u64 count,
                                     CommStatus* statuses) {
    if (DCGN_RARELY(count == 0 || !isBuffer(requests, count))) return refuseList(self, call, requests, count);
    const u32 most = lesser(requestsPerWait, Group::warpOf(self).size());
    u32 error = 0;
    DCGN_NO_UNROLL
    for (auto left = static_cast<u32>(count);;) {
      const u32 some = lesser(most, left);
      const u32 step = WarpWait<Group>::run(
          self, call, requests, some,
          (statuses != nullptr ? u32{wantsStatuses} : 0) | (some != left ? u32{hasMoreRequests} : 0));
      if (error == 0) error = step >> errorShift;
      outputEach(self, requests, some, [](u32) { return Request{}; });
      if (statuses != nullptr) outputEach(self, statuses, some, [&](u32 i) { return self.statuses[i]; });
      if ((left -= some) == 0) break;
      requests += some;
      if (statuses != nullptr) statuses += some;
      Group::sync(self);
    }
    syncOutputs(self, requests, statuses);
    return static_cast<Error>(error);
  }

  static DCGN_INLINE bool testAll(Endpoint& self, Request* requests, u64 count, CommStatus* statuses) {
    if (isBuffer(requests, count)) {
      if (leads(self))
        setListGoal(self, Call::testAll, Goal::allRequests, false, requests, static_cast<u32>(count));
      if (!(awaitGoal(self) & isReached)) return false;
      Group::sync(self);
    }
    finishAll(self, Call::testAll, requests, count, statuses);
    return true;
  }

  /// Returns the completed request's index, allNull or noneComplete.
  static DCGN_INLINE u32 finishAny(Endpoint& self, Call call, Request* requests, u64 count, int* index,
                                   CommStatus* status) {
    u32 found = allNull;
    CommStatus none;
    if (DCGN_RARELY(!isBuffer(requests, count))) {
      none.error = refuseList(self, call, requests, count);
    } else {
      if (leads(self))
        setListGoal(self, call, Goal::anyRequest, call == Call::waitAny, requests, static_cast<u32>(count));
      found = (awaitGoal(self) & isReached) ? self.result : noneComplete;
    }
    output(self, index, found < noneComplete ? static_cast<int>(found) : -1);
    if (found == allNull) output(self, status, none);
    Group::sync(self);
    if (found < noneComplete) finish(self, call, requests + found, status);
    return found;
  }

  static DCGN_INLINE bool cancel(Endpoint& self, Request* request) {
    if (leads(self)) cancelReceive(self, request->handle);
    awaitGoal(self);
    if (self.result == 0) return false;
    output(self, request, Request{});
    Group::sync(self);
    return true;
  }

  /// Returns whether there is a message; its status is then the endpoint's first.
  static DCGN_INLINE bool probe(Endpoint& self, Call call, const Operation& receive, CommStatus* status) {
    if (leads(self)) {
      const bool looks = isUsual(self, receive, true);
      setGoal(self, call, looks ? Goal::message : Goal::nothing, call == Call::probe, receive.peer,
              receive.tag);
      self.goal.amount = receive.context;
      if (!looks) {
        const Error error = check(self, call, receive, true);
        self.statuses[0] = {error == Error::none ? noRank : anySource, anyTag, 0, error};
      }
    }
    if (!(awaitGoal(self) & isReached)) return false;
    if (status == nullptr) return true;
    output(self, status, self.statuses[0]);
    Group::sync(self);
    return true;
  }

  /// Makes `self.scratch.data` hold `bytes`, and syncs.
  static DCGN_INLINE void reserveScratch(Endpoint& self, Call call, u64 bytes) {
    Group::sync(self);
    if (bytes > self.scratch.bytes) growScratch(self, call, bytes);
  }

 private:
  struct Started {
    u32 handle;
    u32 needsEngine;  ///< the leader has set a goal
  };

  static DCGN_INLINE void gather(Endpoint& self, Call call, u32 signature) {
    Group::gather(self, signature, [&] { refuseThreads<Group>(self, call); });
  }

  template <class T>
  static DCGN_INLINE void agree(Endpoint& self, Call call, u32 signature, T& leaders) {
    Group::agree(self, signature, leaders, [&] { refuseThreads<Group>(self, call); });
  }

  /// The first step of `post` for a payload that fits the envelope, short enough to be part of
  /// each call.
  static DCGN_INLINE bool postOnCredit(Endpoint& self, Operation send) {
    send.bytes %= 2 * inlineBytes;  // this only shows the compiler what the caller has found
    Inbox* const inbox = self.domain.findInbox(send.peer);
    const bool isReady = allOf(isUsual(self, send, false), !(self.alerts & (hasFailed | isTraced)));
    if (DCGN_RARELY(!allOf(isReady, !collectsCredits(self))) && !(isReady && findsCredit(self))) return false;
    if (DCGN_RARELY(inbox == nullptr)) {
      const Cell envelope = envelopeOf(self, send, spendCredit(self));
      postUp(self, takeUplinkTicket(self), envelope);
      return true;
    }
    const Ticket early = onGpu ? Ticket::of(*inbox) : Ticket{};
    const Cell envelope = envelopeOf(self, send, spendCredit(self));
    postTo(self, *inbox, onGpu ? early : Ticket::of(*inbox), envelope);
    return true;
  }

  /// The first step of `post` for a payload that goes to a neighbour in packets. Returns 1 once the caller
  /// has stored its part of them.
  DCGN_OUTLINE u32 postPackets(Endpoint& self, Call call, Operation send, u32 signature) {
    struct Chunks {
      u32 offset, epoch;
    } chunks{};
    BouncePool& pool = self.bounces[1];
    Inbox* inbox = nullptr;
    Ticket ticket{};
    u32 free = 0, returned = 0;
    if (leads(self)) {
      inbox = self.domain.findInbox(send.peer);
      free = freeChunks(pool, send.bytes);
      if (DCGN_USUALLY(allOf(isUsual(self, send, false), !(self.alerts & (hasFailed | isTraced)),
                             pool.holdsPackets(), free != 0, (pool.stale & free) == 0))) {
        chunks = {lowestBit(free) * pool.chunkStride, self.epoch + 1};
        // A grid's blocks may be far apart, and no ticket is to wait for them.
        if (!Group::spansBlocks && chunks.epoch != 0) ticket = Ticket::of(*inbox);
        returned = load<Scope::system>(&self.inbox->bouncesReturned);
      }
    }
    agree(self, call, signature, chunks);
    if (DCGN_RARELY(chunks.epoch == 0)) return 0;
    if (leads(self)) {
      const Cell envelope = envelopeOf(
          self, send, {settledBit, free, chunks.offset, chunks.epoch, bounced | reachable | packed});
      self.epoch = chunks.epoch;
      pool.taken ^= free;
      pool.returned = returned;
      postTo(self, *inbox, Group::spansBlocks ? Ticket::of(*inbox) : ticket, envelope);
    }
    Work::pack(self, pool.memory + chunks.offset, send.buffer, static_cast<u32>(send.bytes), chunks.epoch);
    return 1;
  }

  /// Any send, after a gather.
  static DCGN_INLINE Started post(Endpoint& self, Call call, Operation send, u32 signature) {
    // A grid has its one barrier after the leader has decided, and only then is the buffer ready.
    constexpr bool postsFirst = !Group::spansBlocks, takesTicketFirst = onGpu && postsFirst;
    const bool blocks = call != Call::isend && call != Call::issend;
    Reservation reserved{};
    Started plan{};
    Inbox* inbox = nullptr;
    Ticket ticket{};
    const auto postEnvelope = [&] {
      if (!reserved.copiesFirst()) releasePayload(self, reserved.flags, send.peer);
      const Cell envelope = envelopeOf(self, send, reserved);
      if (DCGN_RARELY(reserved.flags & bounced)) addBounceWork(self, send, reserved);
      if (DCGN_RARELY(reserved.copiesFirst())) {
        self.arrived[0] = envelope;
      } else if (DCGN_RARELY(inbox == nullptr)) {
        postUp(self, takeUplinkTicket(self), envelope);
      } else {
        // A CPU's read of the payload may wait for a copy engine, which must not hold up the ring.
        postTo(self, *inbox, takesTicketFirst ? ticket : Ticket::of(*inbox), envelope);
      }
    };
    if (leads(self)) {
      inbox = self.domain.findInbox(send.peer);
      const u32 alerts = self.alerts & (hasFailed | isTraced);
      if (DCGN_RARELY(anyOf(alerts != 0, !isUsual(self, send, false))))
        plan.handle = checkSend(self, call, send);
      if (DCGN_USUALLY(plan.handle == 0)) {
        // All that follows, up to the store of the envelope, is done while the ticket is on its way.
        if (takesTicketFirst && inbox != nullptr) ticket = Ticket::of(*inbox);
        reserved = reserve(self, call, send, Group::isPrivate(send.buffer), inbox != nullptr,
                           blocks ? blockingSend : nil);
        plan.handle = reserved.handle;
      }
      const bool endsCall = call < Call::sendRecv || !blocks,
                 awaitsRecord = allOf(endsCall, plan.handle == blockingSend);
      if (DCGN_RARELY(anyOf(awaitsRecord, (reserved.flags & bounced) != 0, allOf(alerts != 0, endsCall),
                            plan.handle != settledBit && isFailed(self), alerts & hasFailed))) {
        plan.needsEngine = 1;
        setGoal(self, call, awaitsRecord ? Goal::record : Goal::nothing, awaitsRecord, send.peer, send.tag,
                blockingSend);
        self.goal.continues = !endsCall;
        if (awaitsRecord) plan.handle = settledBit;
      }
      if (postsFirst && DCGN_USUALLY(reserved.handle != 0)) postEnvelope();
    }
    agree(self, call, signature, plan);
    if (!postsFirst && reserved.handle != 0) postEnvelope();
    return plan;
  }

  static DCGN_INLINE Started open(Endpoint& self, Operation receive, u32 signature) {
    Started started{};
    if (leads(self)) {
      started.handle = openRequest(self, receive, Group::isPrivate(receive.buffer));
      started.needsEngine = self.alerts & (hasFailed | hasClaimed | isTraced);
      if (DCGN_RARELY(started.needsEngine != 0))
        setGoal(self, Call::irecv, Goal::nothing, false, receive.peer, receive.tag);
    }
    agree(self, Call::irecv, signature, started);
    return started;
  }

  static DCGN_INLINE void setRecordGoal(Endpoint& self, Call call, u32 index) {
    setGoal(self, call, Goal::record, true, self.records[index].peer, self.records[index].tag, index);
  }

  static DCGN_INLINE void growScratch(Endpoint& self, Call call, u64 bytes) {
    run(self, [&] {
      setGoal(self, call, Goal::scratch, true);
      self.goal.amount = bytes;
      askScratch(self, 0, bytes);
    });
  }

  static DCGN_INLINE Error refuseList(Endpoint& self, Call call, const Request* requests, u64 count) {
    if (!isBuffer(requests, count)) return refuse(self, call, bufferError(count), count, 0);
    Group::sync(self);
    return Error::none;
  }

  static DCGN_INLINE void setListGoal(Endpoint& self, Call call, Goal::Until until, bool blocks,
                                      const Request* requests, u32 value) {
    setGoal(self, call, until, blocks);
    // Otherwise a request that is always complete would keep the others from ever matching.
    self.goal.drains = until == Goal::anyRequest && hasTraffic(self);
    self.goal.watched = requests;
    self.goal.value = value;
  }

  /// Sets the result to 1 if it has withdrawn the receive.
  DCGN_OUTLINE void cancelReceive(Endpoint& self, u32 handle) {
    setGoal(self, Call::cancel, Goal::nothing, false);
    const u32 index = recordOf(self, handle);
    if (index == nil && namesRecord(handle)) reject(self, Call::cancel, Error::badRequest);
    self.result = index != nil && self.records[index].state == RequestState::posted ? 1 : 0;
    if (self.result == 0) return;
    withdrawPosted(self, index);
    freeRecord(self, index);
  }

  template <class T, class Value>
  static DCGN_INLINE void outputEach(const Endpoint& self, T* to, u32 count, Value value) {
    const Tile tile = Group::isReplicated(to) ? Tile{0, 1} : Work::everyone(self);
    DCGN_NO_UNROLL
    for (u32 i = tile.index; i < count; i += tile.size) to[i] = value(i);
  }

  /// What each thread has written for itself needs no barrier, but a grid's blocks have their own copies in
  /// shared memory too.
  static DCGN_INLINE void syncOutputs(Endpoint& self, const Request* requests, const CommStatus* statuses) {
    if (!Group::isReplicated(requests) || (statuses != nullptr && !Group::isReplicated(statuses)))
      Group::sync(self);
    else
      Group::syncBlocks(self);
  }
};

}  // namespace dcgn::detail

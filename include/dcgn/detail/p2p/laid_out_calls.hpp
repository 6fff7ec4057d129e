// Point-to-point calls on buffers with a layout. The other side may have any layout of the same length.
//
// A buffered send is packed straight into its bounce memory, a neighbour in the domain reads any other in
// place, and a receive is unpacked by the copy that delivers it. Only what the comm threads move passes
// through the request's Stage.
#pragma once

#include "dcgn/detail/p2p/calls.hpp"
#include "dcgn/detail/p2p/count_or_layout.hpp"

namespace dcgn::detail {

/// For Sending::post.
template <class Group>
struct LaidOutPayload {
  static DCGN_INLINE void pack(const Endpoint& self, Tile tile, char* packets, const Operation& send,
                               u32 epoch) {
    tilePackLaidOut(tile, packets, self.outgoing.start(), static_cast<u32>(send.bytes), epoch);
  }
  static DCGN_INLINE void copy(const Endpoint& self, Tile tile, char* to, const Operation& send) {
    copyLaidOut<Group>(tile, {to}, self.outgoing.start(), send.bytes);
  }
};

/// Each function follows a compare, after which the leader has filled in Endpoint::outgoing and incoming.
/// An Operation has the caller's address of the first byte, and gets its length from there.
template <class Group>
class LaidOutCalls {
  using Calls = detail::Calls<Group>;

 public:
  /// An isend or issend. Returns its handle.
  static DCGN_INLINE u32 startSend(Endpoint& self, Call call, const Operation& send) {
    return post(self, call, send, lead(self, call, [&] { return routeSend(self, call, send, nil); }), nil);
  }

  /// An irecv. Returns its handle.
  static DCGN_INLINE u32 startReceive(Endpoint& self, const Operation& receive) {
    return lead(self, Call::irecv, [&] { return openReceive(self, receive); }).handle;
  }

  /// Any blocking call. A side that it lacks has the peer noRank.
  static DCGN_INLINE CommStatus run(Endpoint& self, Call call, Operation send, Operation receive) {
    u32 sent = settledBit;
    if (call != Call::recv) {
      const Route out = lead(self, call, [&] {
        // Nothing is sent unless both sides are valid.
        const bool checksBoth = call >= Call::sendRecv && errorIn(self, call, send, false) == Error::none;
        const Error error = checksBoth ? errorIn(self, call, receive, true) : Error::none;
        return error != Error::none ? refusal(error) : routeSend(self, call, send, blockingSend);
      });
      if (DCGN_RARELY(out.way == Way::refused)) return withError(errorOf(out.handle));
      sent = post(self, call, send, out, blockingSend);
      // Some threads may still be reading the buffer, which the receive may replace.
      Group::sync(self);
    }
    CommStatus status;
    if (call != Call::send && call != Call::ssend) status = awaitReceive(self, call, receive);
    if (sent == blockingSend)
      Calls::run(
          self, call, [] {}, blockingSend);
    return status;
  }

 private:
  /// What becomes of a side's buffer.
  enum class Way : u8 {
    refused,
    plain,     ///< it has no gaps
    inlined,   ///< the leader has packed it for the envelope
    buffered,  ///< it is packed into bounce memory
    named,     ///< its stage describes it, and is all that the stage need hold
    staged     ///< its stage has room for all of its bytes
  };

  struct Route {
    u32 handle;  ///< of a request that has started or is refused, and else the record whose stage it takes
    Way way;
    bool lacksStage;  ///< nothing has been done, since the stage must grow first
    bool needsEngine;
  };

  static DCGN_INLINE Route refusal(Error error) { return {settledHandle(error), Way::refused, false, true}; }

  /// The leader's `step()`, which it takes again once a stage has grown.
  template <class Step>
  static DCGN_INLINE Route lead(Endpoint& self, Call call, Step step) {
    DCGN_NO_UNROLL
    for (;;) {
      const Route route = Group::tell(self, Calls::leads(self) ? step() : Route{});
      if (DCGN_RARELY(route.needsEngine)) callTogether<Group, attend>(self, call, route);
      if (DCGN_USUALLY(!route.lacksStage)) return route;
    }
  }

  /// Grows the stage, or else has the engine deliver an unexpected message or end the job.
  static DCGN_INLINE void attend(Endpoint& self, Call call, Route route) {
    if (!route.lacksStage) return Calls::await(self, call);
    const u64 bytes = self.stageBytes;
    if (self.stages.bytes == 0) {
      const u32 records = firstUserRecord + self.domain.mostRequests;
      Calls::reserveScratch(self, call, records * sizeof(Scratch), &self.stages);
      const Tile all = Work<Group>::everyone(self);
      for (u32 each = all.index; each < records; each += all.size) scratchOf(self, each) = {};
    }
    Calls::reserveScratch(self, call, bytes, &scratchOf(self, route.handle));
  }

  /// Each record keeps its stage for its next request.
  static DCGN_INLINE Scratch& scratchOf(const Endpoint& self, u32 record) {
    return inGlobalMemory(reinterpret_cast<Scratch*>(self.stages.data))[record];
  }
  static DCGN_INLINE Stage& stageOfRecord(const Endpoint& self, u32 record) {
    return *inGlobalMemory(reinterpret_cast<Stage*>(scratchOf(self, record).data));
  }

  // The leader's steps.

  /// It is to end the job, unless errors are returned.
  static DCGN_INLINE Error errorIn(Endpoint& self, Call call, Operation side, bool isReceive) {
    const LaidOut& buffer = isReceive ? self.incoming : self.outgoing;
    side.bytes = buffer.layout.bytes;
    const bool isRefused = allOf(side.peer != noRank, buffer.isRefused(isReceive));
    return DCGN_USUALLY(allOf(!isRefused, isValid(self, side, isReceive)))
               ? Error::none
               : checkLaidOut(self, call, side, buffer, isReceive);
  }

  /// Has that record's stage describe the buffer, if it is large enough for the way.
  static DCGN_INLINE Route describe(Endpoint& self, u32 record, Way way, const LaidOut& buffer) {
    const u64 bytes = sizeof(Stage) + (way == Way::staged ? buffer.layout.bytes : 0);
    if (DCGN_RARELY(self.stages.bytes == 0 || bytes > scratchOf(self, record).bytes)) {
      self.stageBytes = bytes;
      return {record, way, true, true};
    }
    Stage& stage = stageOfRecord(self, record);
    storeApart(stage.layout, buffer.layout);
    stage.data = buffer.data;
    return {record, way, false, false};
  }

  /// `record` is blockingSend, or nil for a request.
  DCGN_OUTLINE Route routeSend(Endpoint& self, Call call, Operation send, u32 record) {
    if (const Error error = errorIn(self, call, send, false); error != Error::none) return refusal(error);
    const LaidOut& out = self.outgoing;
    send.bytes = out.layout.bytes;
    // What a sendRecvReplace sends must have left the buffer before the receive starts.
    const bool replaces = call == Call::sendRecvReplace;
    if (anyOf(send.peer == noRank, allOf(!replaces, out.layout.isContiguous())))
      return {0, Way::plain, false, false};
    if (send.bytes <= inlineBytes) {
      copyLaidOut<Group>({0, 1}, {reinterpret_cast<char*>(self.packedBody.words)}, out.start(), send.bytes);
      return {0, Way::inlined, false, false};
    }
    if (willBeBuffered(self, call, send)) return {0, Way::buffered, false, false};
    // One that has found no bounce memory may yet get some, and must then have its bytes in one piece.
    const bool isReadInPlace = !replaces && !isBuffered(self, call, send, false, true) &&
                               self.domain.holds(send.peer) && !Group::isPrivate(out.data) &&
                               send.bytes < self.launch.helpedBytes;
    return describe(self, record != nil ? record : nextRecord(self), isReadInPlace ? Way::named : Way::staged,
                    out);
  }

  /// Gives `receive` its length, and its stage's name in place of a buffer with gaps.
  static DCGN_INLINE Route routeReceive(Endpoint& self, Call call, Operation& receive, u32 record) {
    if (const Error error = errorIn(self, call, receive, true); error != Error::none) return refusal(error);
    const LaidOut& in = self.incoming;
    receive.bytes = in.layout.bytes;
    if (anyOf(receive.peer == noRank, in.layout.isContiguous())) return {0, Way::plain, false, false};
    const Route route = describe(self, record, Way::staged, in);
    if (!route.lacksStage) receive.buffer = stageOfRecord(self, record).name(Group::isPrivate(in.data));
    return route;
  }

  DCGN_OUTLINE Route openReceive(Endpoint& self, Operation receive) {
    const bool isPrivate = Group::isPrivate(receive.buffer);
    const u32 record = self.freeInWindow != 0 ? lowestBit(self.freeInWindow) : nextRecord(self);
    const Route route = routeReceive(self, Call::irecv, receive, record);
    if (DCGN_RARELY(route.needsEngine)) return route;
    const StartedReceive started = openInWindow(self, receive, isPrivate);
    return {started.handle, route.way, false, started.needsEngine != 0};
  }

  DCGN_OUTLINE Route postWithGaps(Endpoint& self, Call call, Operation receive) {
    const bool isPrivate = Group::isPrivate(receive.buffer);
    const Route route = routeReceive(self, call, receive, blockingReceive);
    if (route.way == Way::staged && !route.lacksStage) postBlocking(self, call, receive, isPrivate);
    return route;
  }

  // All threads go on from those.

  static DCGN_INLINE void packStage(Endpoint& self, char* to) {
    Work<Group>::copyLaidOut(self, {to}, self.outgoing.start(), self.outgoing.layout.bytes);
    Group::sync(self);
  }

  /// Returns the handle.
  static DCGN_INLINE u32 post(Endpoint& self, Call call, Operation send, Route route, u32 record) {
    if (DCGN_RARELY(route.way == Way::refused)) return route.handle;
    send.bytes = self.outgoing.layout.bytes;
    if (route.way == Way::inlined) send.buffer = reinterpret_cast<char*>(self.packedBody.words);
    if (route.way >= Way::named) {
      Stage& stage = stageOfRecord(self, route.handle);
      send.buffer = route.way == Way::named ? stage.name(false) : stage.packed();
      if (route.way == Way::staged) callTogether<Group, packStage>(self, send.buffer);
    }
    const u32 handle = route.way == Way::buffered
                           ? Sending<Group>::template post<LaidOutPayload<Group>>(self, call, send, 0, record)
                           : Sending<Group>::post(self, call, send, 0, record);
    if (DCGN_RARELY(handle == 0)) callTogether<Group, attend>(self, call, Route{});
    return handle;
  }

  static DCGN_INLINE CommStatus awaitReceive(Endpoint& self, Call call, Operation receive) {
    const Route in = lead(self, call, [&] { return postWithGaps(self, call, receive); });
    if (DCGN_RARELY(in.way == Way::refused)) return withError(errorOf(in.handle));
    if (in.way == Way::plain) return callTogether<Group, receivePlain>(self, call, receive);
    Calls::await(self, call, blockingReceive);
    return statusOf(self.records[blockingReceive]);
  }

  static DCGN_INLINE CommStatus receivePlain(Endpoint& self, Call call, Operation receive) {
    receive.bytes = self.incoming.layout.bytes;
    return Calls::receive(self, call, receive);
  }
};

}  // namespace dcgn::detail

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
  const LaidOut* buffer;

  DCGN_INLINE const char* start(const Operation&) const { return buffer->data; }
  DCGN_INLINE void pack(Tile tile, char* packets, const Operation& send, u32 epoch) const {
    tilePackLaidOut(tile, packets, buffer->start(), static_cast<u32>(send.bytes), epoch);
  }
  DCGN_INLINE void copy(Tile tile, char* to, const Operation& send) const {
    copyLaidOut<Group>(tile, {to}, buffer->start(), send.bytes);
  }
};

/// Each function follows a sync of the rank's threads. An Operation has its LaidOut's address and length.
template <class Group>
class LaidOutCalls {
  using Calls = detail::Calls<Group>;

 public:
  /// An isend or issend. Returns its handle.
  DCGN_OUTLINE u32 startSend(Endpoint& self, Call call, Operation send, const LaidOut& out) {
    if (const Error error = refuse(self, call, send, out, false); error != Error::none)
      return settledHandle(error);
    return post(self, call, send, out, nil);
  }

  /// An irecv. Returns its handle.
  DCGN_OUTLINE u32 startReceive(Endpoint& self, Operation receive, const LaidOut& in) {
    if (const Error error = refuse(self, Call::irecv, receive, in, true); error != Error::none)
      return settledHandle(error);
    if (!hasGaps(self, receive, in, true)) return Calls::startReceive(self, receive, 0);
    const u32 handle = takeHandle(self, Call::irecv, [&] {
      return self.freeInWindow != 0 ? takeFromWindow(self) : takeRecord(self, Call::irecv);
    });
    Stage& stage = reserveStage(self, Call::irecv, handle & indexMask, receive.bytes);
    if (Calls::leads(self)) {
      receive.buffer = describe(stage, in);
      fillReceive(self, self.records[handle & indexMask], receive, Group::isPrivate(in.data));
      postReceive(self, handle & indexMask);
    }
    if (DCGN_RARELY(Group::share(self, Calls::leads(self) && (self.alerts & hasClaimed) != 0)))
      Calls::await(self, Call::irecv);
    return handle;
  }

  /// Any blocking call. A side that it lacks has the peer noRank.
  DCGN_OUTLINE CommStatus run(Endpoint& self, Call call, Operation send, const LaidOut& out,
                              Operation receive, const LaidOut& in) {
    Error error = refuse(self, call, send, out, false);
    if (error == Error::none) error = refuse(self, call, receive, in, true);
    if (error != Error::none) return {anySource, anyTag, 0, error};
    const u32 handle = call != Call::recv ? post(self, call, send, out, blockingSend) : settledBit;
    // Some threads may still be reading the buffer, which the receive may replace.
    if (call != Call::recv) Group::sync(self);
    CommStatus status;
    if (call != Call::send && call != Call::ssend) status = awaitReceive(self, call, receive, in);
    if (handle != blockingSend) return status;
    Group::sync(self);
    Calls::await(self, call, blockingSend);
    return status;
  }

 private:
  static DCGN_INLINE bool hasGaps(const Endpoint& self, const Operation& side, const LaidOut& buffer,
                                  bool isReceive) {
    return !buffer.layout.isContiguous() && isUsual(self, side, isReceive);
  }

  /// Ends the job for a side that is not valid, unless errors are returned.
  static DCGN_INLINE Error refuse(Endpoint& self, Call call, const Operation& side, const LaidOut& buffer,
                                  bool isReceive) {
    const bool isRefused = side.peer != noRank && buffer.isRefused(isReceive);
    if (DCGN_USUALLY(!isRefused && isValid(self, side, isReceive))) return Error::none;
    Error error = Error::none;
    if (Calls::leads(self)) error = checkLaidOut(self, call, side, buffer, isReceive);
    return awaitRefusal(self, call, error);
  }

  DCGN_OUTLINE Error awaitRefusal(Endpoint& self, Call call, Error leaders) {
    const Error error = Group::share(self, leaders);
    Calls::await(self, call);
    return error;
  }

  /// The leader's `take()`, which is 0 if the job is ending.
  template <class Take>
  static DCGN_INLINE u32 takeHandle(Endpoint& self, Call call, Take take) {
    const u32 handle = Group::share(self, Calls::leads(self) ? take() : 0);
    if (DCGN_RARELY(handle == 0)) Calls::await(self, call);
    return handle;
  }

  /// Each record keeps its stage for its next request.
  static DCGN_INLINE Stage& reserveStage(Endpoint& self, Call call, u32 record, u64 bytes) {
    if (DCGN_RARELY(self.stages.bytes == 0 || sizeof(Stage) + bytes > stagesOf(self)[record].bytes))
      growStage(self, call, record, sizeof(Stage) + bytes);
    return *reinterpret_cast<Stage*>(stagesOf(self)[record].data);
  }

  static DCGN_INLINE Scratch* stagesOf(const Endpoint& self) {
    return reinterpret_cast<Scratch*>(self.stages.data);
  }

  DCGN_OUTLINE void growStage(Endpoint& self, Call call, u32 record, u64 bytes) {
    if (self.stages.bytes == 0) {
      const u32 records = firstUserRecord + self.domain.mostRequests;
      Calls::reserveScratch(self, call, records * sizeof(Scratch), &self.stages);
      const Tile all = Work<Group>::everyone(self);
      for (u32 each = all.index; each < records; each += all.size) stagesOf(self)[each] = {};
    }
    Calls::reserveScratch(self, call, bytes, stagesOf(self) + record);
  }

  /// For the leader. Returns the stage's name.
  static DCGN_INLINE char* describe(Stage& stage, const LaidOut& buffer) {
    stage.data = buffer.data;
    stage.layout = buffer.layout;
    return stage.name(Group::isPrivate(buffer.data));
  }

  /// For a valid send. `record` is blockingSend, or nil for a request. Returns the handle.
  static DCGN_INLINE u32 post(Endpoint& self, Call call, Operation send, const LaidOut& out, u32 record) {
    // What a sendRecvReplace sends must have left the buffer before the receive starts.
    const bool replaces = call == Call::sendRecvReplace && send.peer != noRank;
    const bool isPlain = !replaces && !hasGaps(self, send, out, false);
    u32 taken = settledBit;
    if (!isPlain)
      taken = takeHandle(self, call, [&] {
        return willBeBuffered(self, call, send) ? settledBit
               : record != nil                  ? record
                                                : takeRecord(self, call);
      });
    if (taken != settledBit) {
      record = taken & indexMask;
      // One that has found no bounce memory may yet get some, and must then have its bytes in one piece.
      const bool isReadInPlace = !replaces && !isBuffered(self, call, send, false, true) &&
                                 self.domain.holds(send.peer) && !Group::isPrivate(out.data) &&
                                 send.bytes > inlineBytes && send.bytes < self.launch.helpedBytes;
      Stage& stage = reserveStage(self, call, record, isReadInPlace ? 0 : send.bytes);
      send.buffer = isReadInPlace ? stage.name(false) : stage.packed();
      if (!isReadInPlace)
        Work<Group>::copyLaidOut(self, {send.buffer}, out.start(), send.bytes);
      else if (Calls::leads(self))
        describe(stage, out);
    }
    const u32 handle = taken == settledBit && !isPlain
                           ? Sending<Group>::post(self, call, send, 0, record, LaidOutPayload<Group>{&out})
                           : Sending<Group>::post(self, call, send, 0, record);
    if (DCGN_RARELY(handle == 0)) Calls::await(self, call);
    if (taken == settledBit || record == blockingSend) return handle;
    if (namesRecord(handle)) return taken;
    if (Calls::leads(self)) {
      self.records[record].memory = 0;  // that was the last request's
      freeRecord(self, record);
    }
    return handle;
  }

  static DCGN_INLINE CommStatus awaitReceive(Endpoint& self, Call call, Operation receive,
                                             const LaidOut& in) {
    if (!hasGaps(self, receive, in, true)) return Calls::receive(self, call, receive);
    Stage& stage = reserveStage(self, call, blockingReceive, receive.bytes);
    if (Calls::leads(self)) {
      receive.buffer = describe(stage, in);
      postBlocking(self, call, receive, Group::isPrivate(in.data));
    }
    Calls::await(self, call, blockingReceive);
    return statusOf(self.records[blockingReceive]);
  }
};

}  // namespace dcgn::detail

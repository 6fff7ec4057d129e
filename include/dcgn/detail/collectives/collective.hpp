// One collective call, as all of a rank's threads make it: its arguments, and the steps that any may take.
#pragma once

#include "dcgn/detail/collectives/meeting.hpp"

namespace dcgn::detail {

/// What a call found wrong with its arguments, and the numbers for the message.
struct ArgumentError {
  Error error = Error::none;
  u64 a = 0, b = 0;

  DCGN_INLINE void need(const void* buffer, u64 bytes) {
    if (error == Error::none && !isBuffer(buffer, bytes)) *this = {bufferError(bytes), bytes, 0};
  }
};

template <class Group>
class Collective {
  using Calls = detail::Calls<Group>;

 public:
  /// `entry` is null for the world. `context` is the handle's, which differs from the entry's once that has
  /// gone to another communicator.
  static DCGN_INLINE Collective of(Endpoint& endpoint, Member* entry, u64 context, Call made) {
    const bool isRefused = entry != nullptr && !isLive(*entry, context);
    return {endpoint,
            entry != nullptr ? *entry : endpoint.world,
            made,
            {isRefused ? Error::badCommunicator : Error::none}};
  }

  Endpoint& self;
  Member& member;
  Call call;
  ArgumentError argumentError;

  DCGN_INLINE void needRoot(int root) {
    if (argumentError.error == Error::none && static_cast<u32>(root) >= static_cast<u32>(member.size))
      argumentError = {Error::badRank, static_cast<u64>(root), static_cast<u64>(member.size)};
  }

  /// A call that is refused has not joined the collective.
  DCGN_INLINE bool refused() const {
    if (DCGN_RARELY(argumentError.error != Error::none))
      refuse(self, call, argumentError.error, argumentError.a, argumentError.b);
    return argumentError.error != Error::none;
  }

  DCGN_INLINE Header header(int root, u64 bytes) const { return {bytes, root, call, OpCode::none, 0, false}; }

  DCGN_INLINE Error barrier() const {
    if (!refused()) Meeting<Group>::hold(self, {header(0, 0), &member, ofAllRanks | ordersMemory});
    return argumentError.error;
  }

  /// A meeting of all ranks with a small value, after a sync. That may be the whole collective.
  template <ValueUse use, class Code = NoCode>
  DCGN_INLINE void carry(const Header& own, const SmallValue& value, Code code = {}) const {
    Meeting<Group>::hold(self, {own, &member, ofAllRanks, {value, use, code.how()}}, code);
  }

  // A collective of more steps lies between `begin` and `finish`.

  DCGN_INLINE void begin() const {
    if (Calls::leads(self)) beginCollective(self, member, call);
  }

  DCGN_INLINE Error finish() const {
    if (Calls::leads(self)) self.collective = Call::communicator;
    return Error::none;
  }

  /// Compares all ranks' headers, and orders memory within the segment. It follows a sync, and ends with one.
  DCGN_INLINE void meetAll(const Header& own) const {
    callTogether<Group, holdPlain>(self, &member, own, u32{ofAllRanks});
  }

  /// A barrier of the segment.
  DCGN_INLINE void meetSegment() const {
    if (!Group::isWholeBlocks || Group::spansBlocks) Group::sync(self);  // callTogether syncs a block
    callTogether<Group, holdPlain>(self, &member, header(0, 0), 0U);
  }

  /// Whether the segment's threads must have this buffer copied before they can load from it.
  static DCGN_INLINE bool isUnreadable(const void* buffer) {
    if constexpr (Group::onHost && !onGpu) return isDeviceMemory(buffer);
    return Group::isPrivate(buffer);
  }

  /// What was there before is lost.
  DCGN_INLINE char* scratch(u64 bytes) const {
    if (DCGN_RARELY(bytes > self.scratch.bytes)) reserve(self, call, bytes);
    return self.scratch.data;
  }

  /// From the leader's `from` to every thread's `to`, of which one is in global memory. It ends with a sync.
  DCGN_INLINE void copy(void* to, const void* from, u64 bytes) const {
    Calls::copy(self, static_cast<char*>(to), static_cast<const char*>(from), bytes);
  }

 private:
  // Each of these is compiled once, however many collectives a kernel calls.

  static DCGN_INLINE void holdPlain(Endpoint& self, Member* member, Header own, u32 mode) {
    Meeting<Group>::hold(self, {own, member, mode | ordersMemory});
  }

  DCGN_OUTLINE void refuse(Endpoint& self, Call call, Error error, u64 a, u64 b) {
    Calls::refuse(self, call, error, a, b);
  }

  DCGN_OUTLINE void reserve(Endpoint& self, Call call, u64 bytes) {
    Calls::reserveScratch(self, call, bytes);
  }
};

}  // namespace dcgn::detail

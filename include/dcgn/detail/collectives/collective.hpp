// One collective call, as all of a rank's threads make it: its arguments, and the runner of a blocking one.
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

/// Parts of up to this length travel together between segments, and a rank's own threads copy them.
inline constexpr u32 mostShortBytes = 4096;
/// A broadcast or a reduction of up to this length travels in the heads' greetings. Those may then move more
/// bytes in all than a tree would, but take fewer steps.
inline constexpr u32 mostGreetingBytes = 128 * 1024;

/// From this length, a copy within the segment is a message from the rank to itself, which may have the whole
/// GPU.
DCGN_INLINE u64 leastHelpedBytes(const Endpoint& self) {
  return greater<u64>(self.launch.helpedBytes, mostShortBytes + 1);
}

/// A copy between a rank's own buffer, in any memory, and one that the segment shares.
struct SharedCopy {
  const Posted* head;  ///< which has posted that as its output; if this is null, `at` is the address
  u64 at;
  char* own;
  u64 bytes;
  bool gives;

  /// Once the head has posted it.
  DCGN_INLINE char* shared() const { return toAddress((head != nullptr ? toWord(head->out.data) : 0) + at); }
};

/// Heads that have met at a table need no empty greeting.
DCGN_INLINE void dropIfNeedless(const Member& member, Side& greeting) {
  if (member.meetsPeers && greeting.bytes == 0) greeting.peer = noRank;
}

/// The steps of a collective are written once, for a *runner*. This one takes each step at once, with all of
/// the rank's threads, between Collective::begin and finish. A Recorder lists them for a nonblocking
/// collective. Each step follows a sync, and ends with one.
template <class Threads>
struct Blocking {
  using Group = Threads;
  static constexpr bool blocks = true;

  Endpoint& self;
  Member& member;

  DCGN_INLINE bool leads() const { return Calls<Group>::leads(self); }
  DCGN_INLINE bool isWorld() const { return &member == &self.world; }
  /// The segment's row.
  DCGN_INLINE Posted* posted() const { return member.posted; }

  /// Before callTogether, which syncs a block by itself.
  DCGN_INLINE void syncBeforeCall() const {
    if (!Group::isWholeBlocks || Group::spansBlocks) sync();
  }

  /// What was there before is lost.
  DCGN_INLINE char* reserve(Call call, Scratch& scratch, u64 bytes) const {
    if (DCGN_RARELY(bytes > scratch.bytes)) grow(self, call, scratch, bytes);
    return scratch.data;
  }

  /// Stores in that row. A meeting must come next.
  template <class T>
  DCGN_INLINE void post(T& place, const T& value) const {
    if (leads()) place = value;
  }

  /// From the leader's `from` to every thread's `to`, of which one is in global memory.
  DCGN_INLINE void copy(void* to, const void* from, u64 bytes) const {
    Calls<Group>::copy(self, static_cast<char*>(to), static_cast<const char*>(from), bytes);
  }

  DCGN_INLINE void copy(const SharedCopy& what) const {
    char* const shared = what.shared();
    const char *const to = what.gives ? shared : what.own, *const from = what.gives ? what.own : shared;
    if (DCGN_RARELY(what.bytes >= leastHelpedBytes(self)))
      return swap({self.rank, from, what.bytes}, {self.rank, to, what.bytes});
    copy(const_cast<char*>(to), from, what.bytes);
  }

  DCGN_INLINE void sync() const { Group::sync(self); }

  /// Where later steps find the value.
  template <class T>
  static DCGN_INLINE T* keep(T& value) {
    return &value;
  }

  /// Takes the steps for a batch, and for each that it goes on to.
  template <class Batch, class Steps>
  static DCGN_INLINE void repeat(Batch* batch, Steps steps) {
    DCGN_NO_UNROLL
    do steps();
    while (batch->goOn());
  }

  /// Compares the headers of the segment's ranks, and orders memory among them. The heads compare theirs too
  /// if they share a table. Else that is left to their greetings, and until those are over the ranks may
  /// touch only the memory of their own segment.
  DCGN_INLINE void meetFirst(const Header& own) const {
    if (DCGN_USUALLY(member.segmentCount == 1)) return meetAtTables(own);
    if (member.segmentSize != 1) callTogether<Group, holdPlain>(self, &member, own, u32{ordersMemory});
    if (member.meetsPeers) {
      if (!Group::isWholeBlocks) sync();
      return callTogether<Group, holdPlain>(self, &member, own,
                                            ofAllRanks | u32{member.peersLevel} << lowestShift);
    }
    if (leads()) ++member.sequence;
    if (member.segmentSize == 1) sync();
  }

  /// The same for all ranks, where their tables span them.
  DCGN_INLINE void meetAtTables(const Header& own) const {
    callTogether<Group, holdPlain>(self, &member, own, u32{ofAllRanks | ordersMemory});
  }

  /// The same where they may not. It needs no sync before it.
  DCGN_INLINE void meetAsBarrier(const Header& own) const {
    syncBeforeCall();
    callTogether<Group, holdBarrier>(self, &member, own);
  }

  /// A first meeting from which no rank goes on until all have come and agree. It orders memory only within
  /// the segment.
  DCGN_INLINE void meetAll(const Header& own) const {
    meetFirst(own);
    if (DCGN_USUALLY(member.segmentCount == 1)) return;
    if (member.index() == 0) greetWithoutData(*this, own);
    if (member.segmentSize != 1) meetSegment();
  }

  /// A barrier of the segment. It needs no sync before it.
  DCGN_INLINE void meetSegment() const {
    syncBeforeCall();
    callTogether<Group, holdPlain>(self, &member, Header{}, u32{ordersMemory});
  }

  /// A meeting of all ranks with a small value. That may be the whole collective.
  template <ValueUse use, class Code = NoCode>
  DCGN_INLINE void carry(const Header& own, const SmallValue& value, Code code = {}) const {
    Meeting<Group>::hold(self, {own, &member, ofAllRanks, {{value, use}, code.how()}}, code);
  }

  /// A message each way.
  DCGN_INLINE void swap(const Side& out, const Side& in) const {
    if (out.peer != noRank || in.peer != noRank) Messages<Group>::swap(self, out, in);
  }

  /// The same in a round of the heads.
  DCGN_INLINE void greet(const Header& own, Side out, Side in) const {
    dropIfNeedless(member, out);
    dropIfNeedless(member, in);
    if (out.peer != noRank || in.peer != noRank) Messages<Group>::greet(self, own, out, in);
  }

  /// MPI's collectives must start in the same order everywhere, which only the world's blocking ones ensure.
  DCGN_INLINE bool spreadsByMpi(u64 bytes) const { return bytes >= self.domain.bulkBytes && isWorld(); }
  DCGN_INLINE void broadcastByMpi(int source, const char* data, u64 bytes) const {
    Messages<Group>::broadcastByMpi(self, source, data, bytes);
  }

 private:
  // Each of these is compiled once, however many collectives a kernel calls.

  static DCGN_INLINE void holdPlain(Endpoint& self, Member* member, Header own, u32 mode) {
    Meeting<Group>::template hold<false>(self, {own, member, mode | precedesSteps});
  }

  static DCGN_INLINE void holdBarrier(Endpoint& self, Member* member, Header own) {
    Meeting<Group>::hold(self, {own, member, ofAllRanks | ordersMemory | precedesSteps});
  }

  DCGN_OUTLINE void greetWithoutData(Blocking c, const Header& own) {
    Doubling::forEach(c.member, [&](const Doubling& round, int) {
      c.greet(own, round.out(c.member, nullptr, 0), round.in(c.member, nullptr, 0));
    });
  }

  DCGN_OUTLINE void grow(Endpoint& self, Call call, Scratch& scratch, u64 bytes) {
    Calls<Group>::reserveScratch(self, call, bytes, &scratch);
  }
};

/// Whether the segment's threads must have this buffer copied before they can load from it.
template <class Group>
DCGN_INLINE bool isUnreadable(const void* buffer) {
  if constexpr (Group::onHost && !onGpu) return isDeviceMemory(buffer);
  return Group::isPrivate(buffer);
}

template <class Group>
struct Collective : Blocking<Group> {
  using Blocking<Group>::self;
  using Blocking<Group>::member;

  Call call;
  ArgumentError argumentError;

  /// `entry` is null for the world. `context` is the handle's, which differs from the entry's once that has
  /// gone to another communicator.
  static DCGN_INLINE Collective of(Endpoint& endpoint, Member* entry, u64 context, Call made) {
    const bool isRefused = entry != nullptr && !isLive(*entry, context);
    return {{endpoint, entry != nullptr ? *entry : endpoint.world},
            made,
            {isRefused ? Error::badCommunicator : Error::none}};
  }

  DCGN_INLINE Blocking<Group> runner() const { return {self, member}; }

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

  DCGN_INLINE Header header(int root, u64 bytes) const { return {bytes, root, call, OpCode::none, 0}; }

  /// A collective that has nothing to move.
  DCGN_INLINE void compare(const Header& own) const { callTogether<Group, holdAlone>(self, &member, own); }

  // A blocking collective of more than one step lies between `begin` and `finish`.

  DCGN_INLINE void begin() const {
    if (this->leads()) beginCollective(self, member, call);
  }

  DCGN_INLINE Error finish() const {
    if (this->leads()) self.collective = Call::communicator;
    return Error::none;
  }

 private:
  static DCGN_INLINE void holdAlone(Endpoint& self, Member* member, Header own) {
    Meeting<Group>::hold(self, {own, member, ofAllRanks});
  }

  DCGN_OUTLINE void refuse(Endpoint& self, Call call, Error error, u64 a, u64 b) {
    Calls<Group>::refuse(self, call, error, a, b);
  }
};

}  // namespace dcgn::detail

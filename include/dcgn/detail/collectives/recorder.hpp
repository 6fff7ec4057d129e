// The runner of a nonblocking collective. In place of each step of Blocking, the leader adds actions to the
// schedule's list, for actions.hpp to take later.
#pragma once

#include "dcgn/detail/collectives/actions.hpp"

namespace dcgn::detail {

/// Actions fill the block from its start, and what they refer to from its end. Past its length they are only
/// counted.
struct ActionList {
  Schedule& schedule;
  Posted* row;
  u64 front = 0, back = 0;  ///< in bytes

  DCGN_INLINE u64 bytes() const { return front + back; }
  DCGN_INLINE bool fits() const { return bytes() <= schedule.actions.bytes; }
};

template <class Threads>
struct Recorder {
  using Group = Threads;
  static constexpr bool blocks = false;

  Endpoint& self;
  Member& member;
  ActionList& list;

  DCGN_INLINE Posted* posted() const { return list.row; }
  static DCGN_INLINE void sync() {}
  static DCGN_INLINE bool spreadsByMpi(u64) { return false; }

  template <class T>
  DCGN_INLINE void post(T& place, const T& value) const {
    store(&place, keep(value), sizeof(T));
  }

  DCGN_INLINE void copy(const void* to, const void* from, u64 bytes) const {
    add(Action::copy, 0, to, from, bytes);
  }

  DCGN_INLINE void copy(const SharedCopy& what) const {
    const bool isHelped = what.bytes >= leastHelpedBytes(self);
    const int pointer =
        what.gives ? offsetof(Action, to) : offsetof(Action, from) + (isHelped ? sizeof(Action) : 0);
    if (what.head != nullptr) add(Action::locate, sizeof(Action) + pointer, nullptr, what.head, what.at);
    const char *const to = what.gives ? toAddress(what.at) : what.own, *const from = what.gives
                                                                                         ? what.own
                                                                                         : toAddress(what.at);
    isHelped ? swap({self.rank, from, what.bytes}, {self.rank, to, what.bytes}) : copy(to, from, what.bytes);
  }

  /// Into `own`, with the same bits on any rank.
  DCGN_INLINE void combine(void* own, const void* heard, u32 bytes, bool isHeardFirst = false) const {
    add(Action::combine, isHeardFirst ? 1 : 0, own, heard, bytes);
  }

  DCGN_INLINE void fold(const Reducers& ranks, u32 bytes) const {
    const BuiltIn how = list.schedule.how;
    const Range slice = ranks.sliceOf(bytes / how.stride, how.stride);
    const u32 first = slice.first * how.stride;
    if (slice.size() != 0)
      fold(*this, {how, ranks.count, bytesAt(ranks.posted), sizeof(Posted), true, first,
                   slice.size() * u32{how.stride}, 1, nullptr, ranks.posted, first});
  }

  DCGN_INLINE void move(const PartList& parts) const {
    const PartList* const kept = keep(parts);
    add(Action::move, 0, nullptr, kept);
    DCGN_NO_UNROLL
    for (u32 index = 0; parts.longest >= parts.leastHelped && index < parts.count; ++index) {
      add(Action::help, static_cast<int>(index), nullptr, kept);
      add(Action::swap);
      add(Action::send);
    }
  }

  template <class T>
  DCGN_INLINE T* keep(const T& value) const {
    auto* const copy = reinterpret_cast<T*>(room(sizeof(T)));
    if (copy != nullptr) *copy = value;
    return copy;
  }

  template <class Steps>
  DCGN_INLINE void repeat(const Batch* batch, Steps steps) const {
    const u64 start = list.front;
    steps();
    add(Action::repeat, -1 - static_cast<int>((list.front - start) / sizeof(Action)), batch);
  }

  DCGN_INLINE void listCopies(const Batch* batch, bool packs) const {
    add(Action::list, packs ? 1 : 0, batch);
  }

  DCGN_INLINE void swapAsAgent(const Batch* batch, u32 link, bool answers) const {
    add(Action::seal, static_cast<int>(link), batch, nullptr, answers ? 1 : 0);
    add(Action::swap);
    add(Action::send);
    if (self.domain.peerCount != 0) add(Action::hear);
  }

  /// A loop, in which the first action fills in all but the last.
  DCGN_INLINE void swapLongParts(const Batch* batch) const {
    add(Action::plan, 0, batch);
    DCGN_NO_UNROLL
    for (int i = 0; i <= plannedActions; ++i) add(Action::jump, -2 - plannedActions);
  }

  DCGN_INLINE void swap(const Side& out, const Side& in) const { swap(out, in, false); }
  DCGN_INLINE void greet(const Header&, const Side& out, const Side& in) const { swap(out, in, true); }

  DCGN_INLINE void meetSegment() const {
    if (member.segmentSize != 1) add(Action::meet);
  }

  DCGN_INLINE void meetFirst(const Header&) const { meetSegment(); }

  /// A meeting of all ranks, which reduces a small value, or with no operation broadcasts it. Where a table
  /// could hold the communicator, each rank works out the result. Else each head does, with the other heads,
  /// and its segment meets again to take it.
  DCGN_OUTLINE void carry(Recorder c, SmallValue value) {
    const Member& member = c.member;
    const BuiltIn how = c.list.schedule.how;
    const bool reduces = value.bytes != 0 && how.op != OpCode::none;
    const bool isByHeads =
        member.segmentCount != 1 || (reduces && member.segmentSize > static_cast<int>(mostInTable));
    const auto source = static_cast<u32>(reduces ? 0 : value.source - member.firstPlace);
    Posted* const own = c.posted() + member.index();
    if (value.bytes != 0 && (reduces || value.source == member.place)) c.copy(own, value.in, value.bytes);
    c.meetSegment();

    const void* result = c.posted() + (source < static_cast<u32>(member.segmentSize) ? source : 0);
    if (isByHeads ? member.index() == 0 : reduces && value.wantsResult) {
      char* const held = c.room(oneShotBytes);
      if (reduces && member.segmentSize != 1)
        fold(c, {how, static_cast<u32>(member.segmentSize), bytesAt(c.posted()), sizeof(Posted), false, 0,
                 value.bytes, 1, held, nullptr, 0});
      else if (source < static_cast<u32>(member.segmentSize))
        c.store(held, result, value.bytes);
      if (member.segmentCount != 1) c.greetAll(held, value, reduces);
      if (isByHeads) c.store(own, held, value.bytes);
      result = held;
    }
    if (isByHeads) c.meetSegment();
    if (value.wantsResult) c.copy(value.out, isByHeads ? c.posted() : result, value.bytes);
  }

  DCGN_INLINE void end() const { add(Action::end); }

 private:
  DCGN_INLINE void add(Action::Kind kind, int peer = 0, const void* to = nullptr, const void* from = nullptr,
                       u64 bytes = 0) const {
    append(list, {kind, peer, writable(to), static_cast<const char*>(from), bytes});
  }

  DCGN_OUTLINE void append(ActionList& list, Action action) {
    list.front += sizeof action;
    if (list.fits()) reinterpret_cast<Action*>(list.schedule.actions.data + list.front)[-1] = action;
  }

  /// Memory that lasts as long as the collective. Null if the block is too short.
  DCGN_INLINE char* room(u32 bytes) const {
    list.back += (bytes + alignof(Action) - 1) / alignof(Action) * alignof(Action);
    const Scratch& block = list.schedule.actions;
    return list.fits() ? block.data + (block.bytes - list.back) : nullptr;
  }

  DCGN_INLINE void store(void* to, const void* from, u64 bytes) const {
    if (bytes != 0) add(Action::store, 0, to, from, bytes);
  }

  static DCGN_INLINE const char* bytesAt(const Posted* row) { return reinterpret_cast<const char*>(row); }

  /// Few elements would keep few threads busy for long. So the inputs form about as many runs as each is
  /// long, and a second pass reduces their totals.
  DCGN_OUTLINE void fold(Recorder c, OrderedFold what) {
    constexpr u32 mostBytesOfRuns = 1024;
    const u32 runs = lesser(1U << highestBit(what.inputCount) / 2, mostBytesOfRuns / what.bytes);
    if (runs > 2) {
      OrderedFold first = what;
      first.runs = what.inputCount = runs;
      what.inputs = first.to = c.room(runs * what.bytes);
      what.inputStep = what.bytes;
      what.arePosted = false;
      what.first = 0;
      c.add(Action::fold, 0, nullptr, c.keep(first));
    }
    c.add(Action::fold, 0, nullptr, c.keep(what));
  }

  DCGN_INLINE void swap(const Side& out, const Side& in, bool greets) const {
    if (out.peer == noRank && in.peer == noRank) return;
    add(Action::swap, in.peer, in.data, nullptr, in.bytes);
    add(greets ? Action::greet : Action::send, out.peer, nullptr, out.data, out.bytes);
    if (in.peer != noRank)
      add(greets ? Action::checkHash : Action::checkLength, in.peer, nullptr,
          greets ? room(sizeof(Header)) : nullptr, in.bytes);
  }

  /// The heads' rounds, with the value in `own`.
  DCGN_INLINE void greetAll(char* own, const SmallValue& value, bool reduces) const {
    char* const heard = room(oneShotBytes);
    const int source = segmentOf(member, value.source);
    const bool orders = list.schedule.header.call == Call::ibarrier;
    Doubling::forEach(member, [&](const Doubling& round, int) {
      const bool combines = reduces && round.combines(member);
      if (orders && round.given.size() != 0) add(Action::release);
      swap(
          round.out(member, own, reduces || round.passesOn(source) ? value.bytes : 0),
          round.in(member, combines ? heard : own, reduces || round.brings(member, source) ? value.bytes : 0),
          true);
      if (orders && round.taken.size() != 0) add(Action::hear);
      if (combines) combine(own, heard, value.bytes, round.isHeardFirst(member));
    });
  }
};

}  // namespace dcgn::detail

// The runner of a nonblocking collective. In place of each step of Blocking, the leader adds actions to the
// schedule's list, for actions.hpp to take later.
#pragma once

#include "dcgn/detail/collectives/actions.hpp"

namespace dcgn::detail {

/// Actions fill the block from its start, and what they refer to from its end. Past its length they are only
/// counted.
struct ActionList {
  Schedule& schedule;
  u32 reached;  ///< the Stage at which the call has left its first meeting, or 0; see early_steps.hpp
  u64 front = 0, back = 0;  ///< in bytes
  u64 start = 0;            ///< of the first action that the schedule is to take

  DCGN_INLINE u64 bytes() const { return front + back; }
  DCGN_INLINE bool fits() const { return bytes() <= schedule.actions.bytes; }
  /// Of the actions, if they fit.
  DCGN_INLINE Action* end() const { return reinterpret_cast<Action*>(schedule.actions.data + front); }
};

template <class Threads>
struct Recorder {
  using Group = Threads;
  static constexpr bool blocks = false;

  Endpoint& self;
  Member& member;
  ActionList& list;

  static DCGN_INLINE Posted* rowOf(const Member& member) { return member.posted + member.segmentSize; }
  DCGN_INLINE Posted* posted() const { return rowOf(member); }
  static DCGN_INLINE void sync() {}
  static DCGN_INLINE bool spreadsByMpi(u64) { return false; }

  template <class T>
  DCGN_INLINE void post(T& place, const T& value) const {
    add(Action::store, sizeof(u64), &place, keep(value), sizeof(T));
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
  DCGN_INLINE void greet(const Header&, Side out, Side in) const {
    dropIfNeedless(member, out);
    dropIfNeedless(member, in);
    swap(out, in, true);
  }

  DCGN_INLINE void meetSegment() const {
    if (member.segmentSize != 1) meet(*this, ordersMemory, false, {});
  }

  DCGN_INLINE void meetFirst(const Header&) const {
    meetSegment();
    if (member.meetsPeers) meet(*this, ofAllRanks | u32{member.peersLevel} << lowestShift, false, {});
  }

  DCGN_INLINE void meetAll(const Header&) const { meet(*this, ofAllRanks | ordersMemory, false, {}); }

  /// A meeting of all ranks that is the whole collective. It reduces a small value, or with no operation
  /// broadcasts it. With no value it orders memory.
  DCGN_INLINE void carry(const SmallValue& value) const {
    const bool orders = value.bytes == 0;
    char* const held = hold(value.bytes);
    if (list.reached == 0 && (list.schedule.how.op != OpCode::none || value.source == member.place))
      copyValue(held, value.in, value.bytes);
    // At a table it has posted its value, but a head that has come to its greetings still needs that.
    if ((list.reached & MeetingStages::carries) && held != nullptr)
      memcpy(held, self.own.value, wordsIn(value.bytes) * sizeof(u64));
    meet(*this, ofAllRanks | (orders ? u32{ordersMemory} : 0), orders, {value.bytes, value.source});
    if (value.wantsResult) copyValue(value.out, held, value.bytes);
  }

  /// The steps of outbox.hpp, whose last meeting frees the outboxes. If a rank refuses, the schedule goes on
  /// with the next action. Otherwise it takes the jump that this returns.
  DCGN_INLINE Action* tryOutboxes(const Exchange& x, bool canUse) const {
    auto* const copies = reinterpret_cast<ListedCopy*>(room(member.size * sizeof(ListedCopy)));
    const OutboxPlan plan = OutboxPlan::of(self, member, x, canUse, copies, outboxForSchedules);
    const OutboxPlan* const kept = keep(plan);
    const auto moveListed = [&](Action::Kind listing) {
      Action* const listed = addJump(listing, kept);
      move(listedParts(list.schedule.header.call, member, copies, typename CopyList<Group>::Extent{},
                       x.longest));
      return listed;
    };
    add(Action::claim);
    moveListed(Action::listInput);
    meet(*this, ofAllRanks | ordersMemory, true, {});
    Action* const refused = moveListed(Action::listOutput);
    meet(*this, ofAllRanks | ordersMemory, true, {});
    Action* const served = addJump(Action::jump);
    land(refused);
    return served;
  }

  /// Makes a jump end at the next action.
  DCGN_INLINE void land(Action* jump) const {
    if (jump != nullptr && list.fits()) jump->peer = static_cast<int>(list.end() - jump - 1);
  }

  DCGN_INLINE void end() const { add(Action::end); }

 private:
  DCGN_INLINE void add(Action::Kind kind, int peer = 0, const void* to = nullptr, const void* from = nullptr,
                       u64 bytes = 0) const {
    append(list, {kind, peer, writable(to), static_cast<const char*>(from), bytes});
  }

  DCGN_OUTLINE void append(ActionList& list, Action action) {
    list.front += sizeof action;
    if (list.fits()) list.end()[-1] = action;
  }

  /// Adds a jump whose end is not yet known. Null if the block is too short.
  DCGN_INLINE Action* addJump(Action::Kind kind, const void* from = nullptr) const {
    add(kind, 0, nullptr, from);
    return list.fits() ? list.end() - 1 : nullptr;
  }

  /// Returns the place of the value that a meeting is to carry.
  DCGN_INLINE char* hold(u32 bytes) const {
    char* const held =
        bytes != 0 ? room(ScheduledMeeting<Group>::roomFor(member, list.schedule, bytes)) : nullptr;
    list.schedule.value = reinterpret_cast<u64*>(held);
    return held;
  }

  /// The leader copies a few words sooner than it could ask the other threads.
  DCGN_INLINE void copyValue(const char* to, const char* from, u32 bytes) const {
    const u32 width = 1U << lowestBit(static_cast<u32>(toWord(to) | toWord(from)) | bytes | sizeof(u64));
    const bool isLeaders = !Group::onHost && !Group::isReplicated(to) && bytes <= width * oneShotWords;
    if (bytes != 0) add(isLeaders ? Action::store : Action::copy, static_cast<int>(width), to, from, bytes);
  }

  /// If it `fences`, the greetings order memory too.
  DCGN_OUTLINE void meet(Recorder c, u32 mode, bool fences, HeldValue value) {
    const Schedule& schedule = c.list.schedule;
    const ValueUse use = useOf(value.bytes, schedule.how);
    ScheduledState from{
        &c.member, weightOf(schedule.header, schedule.sequence), mode, mode >> lowestShift, {{value, use}}};
    const u32 reached = c.list.reached;
    c.list.reached = 0;
    if (reached != 0) {
      from.stopAt(reached);
      const bool isThrough = (reached & (MeetingStages::isClosed | MeetingStages::meetsHeads)) != 0;
      c.list.start = c.list.front + (isThrough ? sizeof(Action) : 0);
    }
    const ScheduledState* const state = c.keep(from);
    c.add((reached & MeetingStages::disagrees) ? Action::disagree : Action::meet, 0, state);
    if (DCGN_USUALLY(anyOf(c.member.segmentCount == 1, c.member.index() != 0, c.member.meetsPeers,
                           !(mode & ofAllRanks))))
      return;
    c.greetAll(value, use == ValueUse::reduced, fences);
    c.add(Action::meet, 0, state);
  }

  /// Memory that lasts as long as the collective. Null if the block is too short.
  DCGN_INLINE char* room(u32 bytes) const {
    list.back += (bytes + alignof(Action) - 1) / alignof(Action) * alignof(Action);
    const Scratch& block = list.schedule.actions;
    return list.fits() ? block.data + (block.bytes - list.back) : nullptr;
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

  /// The heads' rounds.
  DCGN_INLINE void greetAll(const HeldValue& value, bool reduces, bool orders) const {
    char *const own = writable(list.schedule.value), *const heard = room(value.bytes);
    const int source = segmentOf(member, value.source);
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

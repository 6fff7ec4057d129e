// The first steps of a nonblocking collective, which its call takes at once, as a blocking one would. It
// waits at a meeting only for about as long as listing the steps would take. If the others have come by then,
// the collective needs no schedule. So the last rank to start, for which all others wait, pays least.
//
// Otherwise a schedule goes on from that meeting. The others cannot tell which of the two a rank does.
#pragma once

#include "dcgn/detail/collectives/outbox.hpp"
#include "dcgn/detail/collectives/recorder.hpp"

namespace dcgn::detail {

/// How far a call has come.
struct Reached {
  enum Point : u32 { firstMeeting, lastMeeting, end };

  Point point = firstMeeting;
  u32 stage = 0;  ///< at that meeting; 0 if it has taken no step
};

/// For all of the rank's threads, after a sync. Each function ends with one.
template <class Group>
class EarlySteps : MeetingStages {
  using State = MeetingState<Group>;

 public:
  /// For a collective that is one meeting.
  template <class Code>
  static DCGN_INLINE Reached carry(Blocking<Group> c, const Header& header, const SmallValue& value,
                                   Code code) {
    if (!mayBegin(c)) return {};
    const ValueUse use = useOf(value.bytes, code.how());
    const u32 mode = ofAllRanks | (value.bytes == 0 ? u32{ordersMemory} : 0);
    const u32 stage = callTogether<Group, hold<Code>>(
        c.self, State{header, &c.member, mode, {{value, use}, code.how()}}, code);
    return (stage & isClosed) ? finish(c, header.call) : Reached{Reached::firstMeeting, stage};
  }

  /// For one that moves bytes, where it needs no message and no scratch that lasts.
  static DCGN_INLINE Reached exchange(Blocking<Group> c, const Exchange& x, bool triesOutboxes) {
    if (!mayBegin(c)) return {};
    if constexpr (!Group::onHost)
      if (triesOutboxes && OutboxCopies<Group>::canUse(x)) return byOutboxes(c, x);
    const bool isPlain = x.isOpen<Group>() && !(x.isInPlace && x.isAllToAll());
    return c.member.segmentCount == 1 && isPlain && x.longest < leastHelpedBytes(c.self) ? inPlace(c, x)
                                                                                         : Reached{};
  }

 private:
  static DCGN_INLINE bool mayBegin(Blocking<Group> c) {
    return allOf(c.member.lastSchedule == nil, !isFailed(c.self)) && !hasLeftBehind(c.self);
  }

  static DCGN_INLINE Reached finish(Blocking<Group> c, Call call) {
    if (c.leads()) {
      ++c.member.sequence;
      freeOutbox(c.self, c.member);
    }
    if (DCGN_RARELY(Group::tell(c.self, c.leads() && owesEngineTurn(c.self))))
      takeEngineTurn<Group>(c.self, call);
    return {Reached::end};
  }

  /// The steps of ExchangeSteps.
  static DCGN_INLINE Reached inPlace(Blocking<Group> c, Exchange x) {
    x.findOwnPart(c.member);
    Posted* const row = Recorder<Group>::rowOf(c.member);
    c.post(row[c.member.index()], {x.in, x.out});
    if (const u32 stage = meet(c, x.header); !(stage & isClosed)) return {Reached::firstMeeting, stage};
    moveParts(c, pulledParts(c.self, c.member, row, x, false));
    return close(c, x.header);
  }

  /// Those of Recorder::tryOutboxes.
  static DCGN_INLINE Reached byOutboxes(Blocking<Group> c, Exchange x) {
    using Copies = OutboxCopies<Group>;
    x.findOwnPart(c.member);
    const OutboxPlan plan = Copies::planInScratch(c, x, outboxForSchedules);
    if (c.leads()) claimOutbox(c.self, c.member);
    c.sync();
    Copies::move(c, x, plan, Copies::listInput(c.self, plan, c.self.outboxHolder == &c.member));
    if (const u32 stage = meet(c, x.header); !(stage & isClosed)) return {Reached::firstMeeting, stage};
    const auto listed = Copies::listOutput(c.self, plan);
    Copies::move(c, x, plan, listed);
    return listed.isRefused ? Reached{Reached::firstMeeting, isClosed} : close(c, x.header);
  }

  static DCGN_INLINE Reached close(Blocking<Group> c, const Header& header) {
    const u32 stage = meet(c, header);
    return (stage & isClosed) ? finish(c, header.call) : Reached{Reached::lastMeeting, stage};
  }

  static DCGN_INLINE u32 meet(Blocking<Group> c, const Header& header) {
    c.syncBeforeCall();
    return callTogether<Group, hold<NoCode>>(c.self, State{header, &c.member, ofAllRanks | ordersMemory},
                                             NoCode{});
  }

  /// Returns the Stage at which the meeting has stopped.
  template <class Code>
  static DCGN_INLINE u32 hold(Endpoint& self, State state, Code code) {
    const u32 stage = Group::announce(self, [&] { return climb(self, state, code); });
    if (stage & isClosed) state.value.deliverToEachThread(self);
    return stage;
  }

  /// For the leader's warp.
  template <class Code>
  static DCGN_INLINE u32 climb(Endpoint& self, const State& state, [[maybe_unused]] Code code) {
    using Climb = TableClimb<Group, State, true>;
    const auto warp = Group::warpOf(self);
    const Member& member = *inGlobalMemory(state.member);
    const u32 sequence = member.sequence;
    const auto await = [&](const TableSlot& slot, auto hasAll) -> u32 {
      DCGN_NO_UNROLL
      for (u32 polls = 0, most = pollsAt(self, member, slot); polls < most; ++polls) {
        if (!onGpu && polls != 0) sleepAfter(self.domain, polls);
        if (hasAll()) return hasArrived | isFull;
      }
      return hasArrived | stalls;
    };
    if (state.mode & ordersMemory) release<Scope::domain>();  // pairs with the acquire in Climb::pass
    u32 stage = 0;
    DCGN_NO_UNROLL
    for (; (stage = Climb::run(self, state, weightOf(state.header, sequence), stage, await)) & needsReduction;
         stage ^= needsReduction) {
      if constexpr (!std::is_same_v<Code, NoCode>) {
#ifndef __CUDA_ARCH__
        const DefaultRounding rounding;  // as in a schedule
#endif
        reduceTable<Group>(self, member.scheduleTables[stage & levels], state.value, code);
      }
    }
    if (const TableSlot& slot = member.scheduleTables[stage & levels];
        (stage & interruptions) && slot.index == 0)
      warp.set([&] { showHeader(self, slot, state.header, sequence); });  // see ScheduledValue::post
    return stage;
  }

  /// Below the highest table, a rank waits for those above too. It does not wait for a head's greetings.
  /// Where many ranks share each multiprocessor, a schedule costs several times as much.
  static DCGN_INLINE u32 pollsAt(const Endpoint& self, const Member& member, const TableSlot& slot) {
    const u32 polls = patientPolls * (self.domain.rankCount > static_cast<int>(mostInTable) ? 4 : 1);
    if (slot.index == 0 || (slot.spans & TableSlot::all) != 0) return polls;
    return member.segmentCount == 1 || (&member == &self.world && member.mostOnPeer != 0) ? 2 * polls : 0;
  }
};

}  // namespace dcgn::detail

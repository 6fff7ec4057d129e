// A meeting of a communicator's ranks, or of one segment's, in a blocking call. Every collective starts with
// one of all ranks, which compares their headers and may carry a small value.
//
// The leader's warp climbs the rank's tables (table_climb.hpp). Where none spans the communicator, the heads
// greet one another by messages (head_rounds.hpp).
#pragma once

#include "dcgn/detail/collectives/head_rounds.hpp"
#include "dcgn/detail/collectives/table_climb.hpp"
#include "dcgn/detail/collectives/table_reduction.hpp"

namespace dcgn::detail {

/// Whether the rank needs the progress engine. One that always comes last never waits, and must still notice
/// an abort and move its other traffic.
DCGN_OUTLINE bool needsEngineNow(Endpoint& self, bool looksForAbort) {
  if (looksForAbort) noticeAbort(self);
  return (self.alerts & ~isTraced) != 0 || hasLeftBehind(self) || (hasTraffic(self) && hasWorkWaiting(self));
}

/// For the leader, in a call that may never wait: whether the engine must run all the same.
DCGN_INLINE bool owesEngineTurn(Endpoint& self) {
  constexpr u32 callsPerLook = 16;
  const u32 calls = ++self.callsWithoutWait;
  return DCGN_RARELY(anyOf(calls % callsPerLook == 0, self.privateKernel != 0)) &&
         needsEngineNow(self, calls % cellsPerCheck == 0);
}

/// For all of the rank's threads. Has the engine take what is in the rank's rings, and stop the rank if that
/// has failed.
template <class Group>
DCGN_OUTLINE void takeEngineTurn(Endpoint& self, Call call) {
  Group::sync(self);
  Progress<Group>::await(self, Goal::of(call, 0, true), nil);
}

template <class Group>
class Meeting : MeetingStages {
  using Calls = detail::Calls<Group>;
  using Warp = typename Group::Warp;
  using Climb = TableClimb<Group, MeetingState<Group>, false>;

 public:
  using State = MeetingState<Group>;

  /// For all of the rank's threads, after a sync. It ends with one. `code` reduces the value. Unless it
  /// `greets`, a table must span the ranks that meet.
  template <bool greets = true, class Code = NoCode>
  static DCGN_INLINE void hold(Endpoint& self, const State& state, Code code = {}) {
    const u32 stage = Group::announce(self, [&] {
      const u32 reached = start(self, state, code);
      // To tell a grid's blocks takes longer than a table does, so its warp goes on by itself.
      if constexpr (Group::spansBlocks)
        if (reached == 0) return outlined<Group, advanceFromStart<greets, Code>>(self, state, code);
      return reached;
    });
    if (DCGN_USUALLY(stage == isClosed)) return state.value.deliverToEachThread(self);
    callTogether<Group, goOn<greets, Code>>(self, state, stage, code);
  }

 private:
  /// What a wait needs to know of the rank.
  struct Watch {
    DCGN_INLINE explicit Watch(const Endpoint& self)
        : spinLimit(self.domain.spinLimit),
          hasTraffic(detail::hasTraffic(self)),
          isUrgent(anyOf((self.alerts & ~isTraced) != 0, self.privateKernel != 0)) {}

    u32 spinLimit;
    bool hasTraffic, isUrgent;
  };

  /// The first step of `climb`, for a rank that goes no higher than its first table. It is part of each
  /// meeting.
  template <class Code>
  static DCGN_INLINE u32 start(Endpoint& self, const State& state, Code code) {
    const Warp warp = Group::warpOf(self);
    Member& member = *inGlobalMemory(state.member);
    // The last meeting may have emptied the L1 cache, so the loads start together, and before the fence.
    const TableSlot slot = member.tables[state.lowest()];
    const u32 sequence = member.sequence;
    const Watch watch(self);
    if (state.mode & ordersMemory) release<Scope::domain>();  // pairs with the acquire in Climb::pass
    const bool isAtTop = Climb::isHighest(state, slot);
    if (DCGN_RARELY(allOf(!isAtTop, anyOf(slot.index == 0, slot.isAmongPeers()))))
      return (state.mode & ofAllRanks) || member.segmentSize != 1 ? 0 : u32{isClosed};
    const u64 weight = weightOf(state.header, sequence), total = totalOf(slot, weight, false);
    Climb::enter(self, state, slot, 0, weight, false);
    const auto hasTotal = [&] { return load<Scope::system>(counterOf(slot)) == total; };
    u32 stage = 0;
    if (std::is_same_v<Code, NoCode> || DCGN_RARELY(!isAtTop)) {
      stage = await(self, watch, slot, [&] { return !warp.any(!hasTotal()); });
      if (DCGN_RARELY(!(stage & isFull))) return stage | state.lowest();
      if (state.value.hasResult()) state.value.takeResult(self, slot);
      state.value.deliver(self);
    } else if constexpr (!std::is_same_v<Code, NoCode>) {
      TableReduction<Group, Code> reduction(warp, slot, state.value, code);
      stage = await(self, watch, slot, [&] { return reduction.tryLoad(hasTotal); });
      if (DCGN_RARELY(!(stage & isFull))) return stage;
      const bool isDelivered = state.value.takesWords();
      reduction.run(self, isDelivered ? reinterpret_cast<u64*>(state.value.out) : self.own.value);
      if (!isDelivered) state.value.deliver(self);
    }
    Climb::pass(state, slot);
    if (state.mode & precedesSteps) warmState(self, member);
    warp.each(1, [&](u32) { member.tables[state.lowest()].round = slot.round + 1; });
    return end(self, state, sequence) | (stage & needsEngine);
  }

  /// Polls until the warp's `hasAll()`, and now and then looks at the rank's rings. It may give up. A look
  /// takes as long as a meeting, so few start with one.
  template <class HasAll>
  static DCGN_INLINE u32 await(Endpoint& self, const Watch& watch, const TableSlot& slot, HasAll hasAll) {
    constexpr u32 pollsBeforeLook = 32, pollsPerLook = 8, roundsPerLook = 16;
    const Warp warp = Group::warpOf(self);
    const u32 next = static_cast<u32>(slot.round) + 1;
    const bool looksForAbort = next % cellsPerCheck == 0;
    bool looks = anyOf(watch.isUrgent, looksForAbort, allOf(watch.hasTraffic, next % roundsPerLook == 0));
    u32 stage = hasArrived;
    DCGN_NO_UNROLL
    for (u32 spins = 0;; looks = true) {
      if (DCGN_RARELY(looks) && byLeader(warp, [&] { return u32{needsEngineNow(self, looksForAbort)}; }) != 0)
        stage |= needsEngine;
      const u32 last = (stage & needsEngine) ? 0
                       : anyOf(looks, watch.hasTraffic)
                           ? greater(spins + pollsPerLook, watch.isUrgent ? 0 : pollsBeforeLook)
                           : watch.spinLimit;
      bool isOver = false;
      DCGN_NO_UNROLL
      do {
        if (!onGpu && spins != 0) sleepAfter(self.domain, spins);
        isOver = hasAll();
      } while (allOf(!isOver, ++spins < last));
      if (DCGN_USUALLY(isOver)) return stage | isFull;
      if ((stage & needsEngine) || spins >= watch.spinLimit) return stage | stalls;
    }
  }

  /// For the steps that follow. Each lane takes a sector.
  static DCGN_INLINE void warmState(const Endpoint& self, const Member& member) {
    constexpr u32 sectorBytes = 32;
    if constexpr (onGpu && Warp::isWide)
      Group::warpOf(self).each(~0U, [&](u32 lane) {
        warm(toAddress(toWord(&self.alerts) + lane * sectorBytes),
             toAddress(toWord(&member) + lesser<u32>(lane * sectorBytes, sizeof member - 1)));
      });
  }

  static DCGN_INLINE u32 end(Endpoint& self, const State& state, u32 sequence) {
    if (state.mode & ofAllRanks)
      Group::warpOf(self).each(1, [&](u32) { state.member->sequence = sequence + 1; });
    return isClosed;
  }

  /// For all of the rank's threads. Only this loop depends on the type of the value. Its State is in memory,
  /// since nested calls add up their registers; one in each caller would add up their stacks.
  template <bool greets, class Code>
  static DCGN_INLINE void goOn(Endpoint& self, State rest, u32 reached, Code code) {
    State* const state = &rest;
    rest.stage = reached;
    DCGN_NO_UNROLL
    for (;;) {
      if (state->stage & interruptions) {
        if (state->stage & (interruptions & ~needsSwap)) callTogether<Group, interrupt>(self, state);
        if constexpr (greets)
          if (state->stage & needsSwap) callTogether<Group, HeadRounds<Group>::swap>(self, state);
        if (state->stage & hasBegun) self.collective = Call::communicator;
        state->stage &= ~(interruptions | hasBegun);
      }
      if (state->stage & isClosed) return state->value.deliverToEachThread(self);
      state->stage = Group::announce(self, [&] { return advance<greets>(self, *state, code); });
    }
  }

  /// For the leader's warp. Goes on until it needs the other threads, or the meeting has ended.
  template <bool greets, class Code>
  static DCGN_INLINE u32 advance(Endpoint& self, const State& state, Code code) {
    DCGN_NO_UNROLL
    for (u32 stage = state.stage;;) {
      if constexpr (greets)
        if ((stage & meetsHeads) && ((stage = HeadRounds<Group>::play(self, state, stage)) & needsSwap))
          return stage;
      stage = climb(self, state, stage);
      if (!(stage & (needsReduction | (greets ? u32{meetsHeads} : 0)))) return stage;
      if constexpr (!std::is_same_v<Code, NoCode>) {
        if (!(stage & needsReduction)) continue;
        stage ^= needsReduction;
        reduceTable<Group>(self, state.member->tables[stage & levels], state.value, code);
      }
    }
  }

  template <bool greets, class Code>
  static DCGN_INLINE u32 advanceFromStart(Endpoint& self, State state, Code code) {
    return advance<greets>(self, state, code);
  }

  /// For the leader's warp. Goes on from that Stage until it needs help, or the meeting has ended.
  DCGN_OUTLINE u32 climb(Endpoint& self, const State& given, u32 stage) {
    const State state = given;
    const Watch watch(self);
    const u32 sequence = inGlobalMemory(state.member)->sequence;
    Group::warpOf(self).sync();
    if (DCGN_RARELY(isFailed(self))) return needsEngine;
    stage = Climb::run(self, state, weightOf(state.header, sequence), stage,
                       [&](const TableSlot& slot, auto hasAll) -> u32 {
                         if (slot.count != 0) return await(self, watch, slot, hasAll);
                         if (!anyOf(watch.hasTraffic, watch.isUrgent)) return 0;
                         return byLeader(Group::warpOf(self),
                                         [&] { return needsEngineNow(self, false) ? needsEngine : 0U; });
                       });
    return (stage & isClosed) ? end(self, state, sequence) | stage : stage;
  }

  /// Readies the wait for a rank that has yet to come, so that a report can name it. The first may be late
  /// only because of the others.
  static DCGN_INLINE void expectMissing(Endpoint& self, const TableSlot& slot, const int* ranks) {
    const Warp warp = Group::warpOf(self);
    u32 missing = 0, end = slot.count;
    DCGN_NO_UNROLL
    for (; end != 0; end -= lesser(end, warp.size())) {
      missing = warp.vote(lanesBelow(lesser(end, warp.size())), [&](u32 lane) {
        const u32 index = end - 1 - lane;
        return index != slot.index && load<Scope::system>(stampAt(slot, index)) != stampOf(slot);
      });
      if (missing != 0) break;
    }
    warp.set([&] {
      if (missing == 0) return void(expectAnswer(self, RequestState::done));
      const u32 index = end - 1 - lowestBit(missing);
      awaitWord(expectAnswer(self, RequestState::done, ranks[index]), stampAt(slot, index), 2, stampOf(slot));
    });
  }

  /// The wait in the engine, for all of the rank's threads.
  static DCGN_INLINE void interrupt(Endpoint& self, State* state) {
    const u32 stage = state->stage;
    const Member& member = *state->member;
    const TableSlot& slot = member.tables[stage & levels];
    if (Calls::leads(self)) {
      state->name(self);
      if (stage & disagrees) {
        nameDisagreement(self, member, stage & levels);
        expectAnswer(self, RequestState::awaitsSchedule);  // until the job ends
      }
    }
    if ((stage & stalls) && Group::inWarp(self)) expectMissing(self, slot, member.tableRanks[stage & levels]);
    Group::sync(self);
    Progress<Group>::await(self, Goal::of(state->header.call, 0, true),
                           (stage & (stalls | disagrees)) ? blockingReceive : nil);
  }

  DCGN_OUTLINE void nameDisagreement(Endpoint& self, const Member& member, u32 level) {
    const TableSlot& slot = member.tables[level];
    if (slot.index == 0) showHeader(self, slot, self.own.header, member.sequence);
    findDisagreement(self, slot, member.tableRanks[level][0], self.own.header, member.sequence);
  }
};

}  // namespace dcgn::detail

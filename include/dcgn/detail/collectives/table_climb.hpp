// A rank's way through its tables in a meeting, blocking or not. For the leader's warp.
//
// In the highest table, all wait for all. In any other, the first rank waits for the rest, goes on above, and
// comes last, with the result.
#pragma once

#include "dcgn/detail/collectives/meeting_state.hpp"

namespace dcgn::detail {

template <class Group, class State, bool isScheduled>
struct TableClimb : MeetingStages {
  static DCGN_INLINE bool isHighest(const State& state, const TableSlot& slot) {
    return (slot.spans & ((state.mode & ofAllRanks) ? TableSlot::all : TableSlot::segment)) != 0;
  }
  static DCGN_INLINE bool crossesGpus(const State& state, const TableSlot& slot) {
    return allOf((state.mode & ordersMemory) != 0, slot.isAmongPeers());
  }

  static DCGN_INLINE bool comesLast(const State& state, const TableSlot& slot) {
    return !isHighest(state, slot) && slot.index == 0;
  }

  static DCGN_INLINE void enter(Endpoint& self, const State& state, const TableSlot& slot, u32 level,
                                u64 weight, bool isLast) {
    state.value.post(self, *state.member, slot, level);
    if (DCGN_RARELY(crossesGpus(state, slot))) release<Scope::system>();
    if (!isLast) Group::warpOf(self).each(1, [&](u32) { arrive(self, slot, weight); });
  }

  static DCGN_INLINE void pass(const State& state, const TableSlot& slot) {
    if (!(state.mode & ordersMemory)) return;
    DCGN_RARELY(crossesGpus(state, slot)) ? acquire<Scope::system>() : acquire<Scope::domain>();
  }

  /// Goes on from that Stage until it needs help, or the meeting has ended. If the meeting orders memory, a
  /// release has come first.
  ///
  /// `await(slot, hasAll)` polls the warp's `hasAll()`, and returns a Stage that `isFull` or `stalls`. A head
  /// calls it above its highest table too, where it has nobody to wait for.
  template <class Await>
  static DCGN_INLINE u32 run(Endpoint& self, const State& state, const u64& weight, u32 stage, Await await) {
    using Slot = std::conditional_t<isScheduled, const TableSlot&, const TableSlot>;  // saves registers
    const auto warp = Group::warpOf(self);
    Member& member = *inGlobalMemory(state.member);
    TableSlot* const tables = isScheduled ? member.scheduleTables : member.tables;
    const bool orders = (state.mode & ordersMemory) != 0;
    u32 level = stage & levels;
    DCGN_NO_UNROLL
    for (; !(stage & descends); ++level, stage &= needsEngine) {
      Slot slot = tables[level];
      if (slot.count == 0) {
        const bool hasValue = state.value.reaches(member, level);
        if (level == 0 && hasValue) state.value.keep(self);
        stage |= await(slot, [] { return true; }) & needsEngine;
        if (member.segmentCount == 1) break;
        return level | (stage & needsEngine) | meetsHeads | (hasValue ? u32{carries} : 0);
      }
      const bool isLast = comesLast(state, slot);
      if (!(stage & isFull)) {
        if (!(stage & hasArrived)) {
          if (orders && level != 0 && !isLast) release<Scope::domain>();
          enter(self, state, slot, level, weight, isLast);
        }
        const u64 total = totalOf(slot, weight, isLast);
        u64 difference = 0;
        stage = (stage & needsEngine) | await(slot, [&] {
                  difference = load<Scope::system>(counterOf(slot)) ^ total;
                  return !warp.any((difference & countBits) != 0);
                });
        warp.sync();
        if (DCGN_RARELY(!(stage & isFull))) return level | stage;
        if (DCGN_RARELY(warp.any(difference != 0))) {
          warp.each(isLast ? 1 : 0, [&](u32) { arrive(self, slot, weight); });
          return level | disagrees;
        }
        pass(state, slot);
        if (orders) state.reload(self, slot);
        if (state.value.use == ValueUse::reduced && (isLast || isHighest(state, slot)))
          return level | stage | needsReduction;
        if (state.value.hasResult() && (!isLast || state.value.reaches(member, level + 1)))
          state.value.takeResult(self, slot);
      }
      if (isLast) continue;
      warp.set([&] { tables[level].round = slot.round + 1; });
      break;
    }
    DCGN_NO_UNROLL
    while (level != state.lowest()) {
      Slot slot = tables[--level];
      state.value.postResult(self, member, slot, level);
      warp.sync();
      warp.set([&] {
        if (orders) release<Scope::domain>();
        arrive(self, slot, weight);
        tables[level].round = slot.round + 1;
      });
    }
    state.value.deliver(self);
    return isClosed | (stage & needsEngine);
  }
};

}  // namespace dcgn::detail

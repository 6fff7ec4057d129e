// A nonblocking collective's meeting. It climbs its tables as a blocking one does, but where that would wait,
// it leaves the wait to the progress engine.
//
// Every kernel has this code, so it is made to be short and to need few registers: the leader climbs alone,
// and the value is in the schedule from before the meeting until after it.
#pragma once

#include "dcgn/detail/collectives/scheduled_reduction.hpp"
#include "dcgn/detail/collectives/table_climb.hpp"

namespace dcgn::detail {

/// A nonblocking call or a wait polls a table this often. That takes about as long as it would lose by
/// leaving the table to the progress engine.
inline constexpr u32 patientPolls = 48;

struct HeldValue {
  u32 bytes;
  int source;  ///< as in a SmallValue
};

/// In place of a OneShot.
struct ScheduledValue : ValueWay<HeldValue> {
  DCGN_INLINE void keep(Endpoint&) const {}
  DCGN_INLINE void deliver(Endpoint&) const {}

  DCGN_INLINE void post(Endpoint& self, const Member& member, const TableSlot& slot, u32 level) const {
    // The first rank may be in no call when the others find a difference.
    if (slot.index == 0) showHeader(self, slot, self.scheduled->header, self.scheduled->sequence);
    if (reaches(member, level)) store(self, slot, columnOf(slot));
  }

  DCGN_INLINE void postResult(Endpoint& self, const Member& member, const TableSlot& slot, u32 level) const {
    if (owesResult(member, level)) store(self, slot, slot.count);
  }

  DCGN_INLINE void takeResult(Endpoint& self, const TableSlot& slot) const {
    DCGN_NO_UNROLL
    for (u32 word = 0; word * sizeof(u64) < bytes; ++word)
      heldBy(self)[word] = loadWord(self, slot, packetAt(slot, slot.count, word));
  }

 private:
  DCGN_INLINE void store(const Endpoint& self, const TableSlot& slot, u32 column) const {
    DCGN_NO_UNROLL
    for (u32 word = 0; word * sizeof(u64) < bytes; ++word)
      storeWord(self, slot, packetAt(slot, column, word), heldBy(self)[word]);
  }
};

/// In place of a MeetingState.
struct alignas(16) ScheduledState {
  Member* member;
  u64 weight;
  u32 mode, stage;
  ScheduledValue value;

  DCGN_INLINE u32 lowest() const { return mode >> lowestShift; }

  /// After a fence has emptied the L1 cache.
  DCGN_INLINE void reload(const Endpoint& self, const TableSlot& slot) const {
    warm(&member, &value.use, &slot, &self.alerts, &self.goal, &self.records, &self.scheduled);
  }

  /// Keeps the Stage from which it will go on. A batch repeats its meetings, so one that has ended starts
  /// again.
  DCGN_INLINE void stopAt(u32 reached) {
    using Stages = MeetingStages;
    stage = (reached & Stages::isClosed)     ? lowest()
            : (reached & Stages::meetsHeads) ? (reached & Stages::levels) | Stages::descends
                                             : reached & ~(Stages::stalls | Stages::needsReduction);
  }
};

template <class Group>
class ScheduledMeeting : MeetingStages {
  using Climb = TableClimb<LoneThread, ScheduledState, true>;

 public:
  /// For the leader. Goes on as far as it can, and returns the Stage at which it has stopped. If the head
  /// `meetsHeads`, the greetings come before it goes on.
  static DCGN_INLINE u32 advance(Endpoint& self, ScheduledState& given) {
    ScheduledState& state = *inGlobalMemory(&given);
    u32 stage = state.stage;
    if (stage == state.lowest() && (state.mode & ordersMemory)) release<Scope::domain>();  // see Climb::pass
    // A call that waits for no request polls only where the engine has seen the others come.
    u32 polls = allOf(self.goal.blocks, self.goal.retires != 0) ? patientPolls : (stage & hasArrived) ? 1 : 0;
    stage = Climb::run(self, state, state.weight, stage, [&](const TableSlot&, auto hasAll) -> u32 {
      DCGN_NO_UNROLL
      for (; polls != 0; --polls)
        if (hasAll()) return hasArrived | isFull;
      return hasArrived | stalls;
    });
    state.stopAt(stage);
    return stage;
  }

  /// For the leader, once the meeting `stalls`. The record is done when it can go on.
  static DCGN_INLINE void awaitOthers(const ScheduledState& state, RequestRecord& record) {
    const TableSlot& slot = slotOf(state);
    record.bytes = 0;
    awaitWord(record, counterOf(slot), countBits,
              static_cast<u32>(totalOf(slot, 1, Climb::comesLast(state, slot))));
  }

  /// For Schedule::value, which has that length.
  static DCGN_INLINE u32 roomFor(const Member& member, const Schedule& schedule, u32 bytes) {
    u32 columns = 1;
    DCGN_NO_UNROLL
    for (u32 level = 0; schedule.how.op != OpCode::none && level < mostLevels; ++level)
      if (const TableSlot& slot = member.scheduleTables[level]; slot.index == 0 || slot.spans != 0)
        columns = greater(columns, slot.count);
    return columns * wordsIn(bytes) * sizeof(u64);
  }

  /// For the leader's warp, once the meeting `needsReduction`.
  static DCGN_INLINE void reduce(Endpoint& self, const ScheduledState& state) {
    reduceInSchedule<Group>(self, slotOf(state), state.value.bytes);
  }

  /// For the leader, once the meeting `disagrees`. Some rank ends the job.
  static DCGN_INLINE void nameDisagreement(Endpoint& self, const ScheduledState& state) {
    findDisagreement(self, slotOf(state), state.member->tableRanks[state.stage & levels][0],
                     self.scheduled->header, self.scheduled->sequence);
  }

 private:
  static DCGN_INLINE const TableSlot& slotOf(const ScheduledState& state) {
    return inGlobalMemory(state.member)->scheduleTables[state.stage & levels];
  }
};

}  // namespace dcgn::detail

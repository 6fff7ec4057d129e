// A nonblocking collective's meeting. It climbs its tables as a blocking one does, but where that would wait,
// it leaves the wait to the progress engine.
//
// Every kernel has this code, so it is made to be short and to need few registers: the leader climbs alone,
// and the value is in the schedule from before the meeting until after it.
#pragma once

#include "dcgn/detail/collectives/table_climb.hpp"
#include "dcgn/detail/collectives/table_reduction.hpp"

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

  static DCGN_INLINE u64* heldBy(const Endpoint& self) { return inGlobalMemory(self.scheduled->value); }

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

  /// For the leader's warp, once the meeting `needsReduction`. It copies the table's values to the schedule,
  /// and reduces them there. The order is a TableReduction's, since other ranks use that in their early
  /// steps.
  static DCGN_INLINE void reduce(Endpoint& self, const ScheduledState& state) {
#ifndef __CUDA_ARCH__
    const DefaultRounding rounding;  // the rank's thread and the progress thread may differ in theirs
#endif
    const auto warp = Group::warpOf(self);
    warp.each(~0U, [&](u32 lane) { copyValues(self, state, {lane, warp.size()}); });
    const BuiltIn how = self.scheduled->how;
    const u32 sizes = slotOf(state).count << 16 | wordsIn(state.value.bytes) * 8;
    // Choosing the type for each element takes far longer than the operation.
    if (anyOf(how.op != OpCode::Sum, how.number != Number::real)) return reduceCopies<0>(self, warp, sizes);
    how.width == 4 ? reduceCopies<4>(self, warp, sizes) : reduceCopies<8>(self, warp, sizes);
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

  static DCGN_INLINE u32 wordsIn(u32 bytes) { return (bytes + 7) / 8; }

  /// The lane's share, to one column after another.
  DCGN_OUTLINE void copyValues(const Endpoint& self, const ScheduledState& state, Tile lanes) {
    constexpr u32 inFlight = 4;
    const TableSlot& slot = slotOf(state);
    const u32 words = wordsIn(state.value.bytes);
    DCGN_NO_UNROLL
    for (u32 word = 0; word < words; ++word) {
      DCGN_NO_UNROLL
      for (u32 first = lanes.index; first < slot.count; first += inFlight * lanes.size) {
        const auto columnOf = [&](u32 i) { return first + i * lanes.size; };
        const auto at = [&](u32 i) { return packetAt(slot, lesser(columnOf(i), slot.count - 1), word); };
        Loaded<inFlight> loaded;
        DCGN_NO_UNROLL
        for (Backoff backoff; loaded.load(at), DCGN_RARELY(!loaded.areOf(slot));)
          backoff.pauseForPacket(self);
        DCGN_UNROLL
        for (u32 i = 0; i < inFlight; ++i)
          if (columnOf(i) < slot.count)
            ScheduledValue::heldBy(self)[columnOf(i) * words + word] = loaded.word(i);
      }
    }
  }

  /// `sizes` has the number of columns, above the bytes of each. `realBytes` is 0 unless it sums floats or
  /// doubles. It ends with a sync of the warp.
  template <u8 realBytes>
  DCGN_OUTLINE void reduceCopies(Endpoint& self, typename Group::Warp warp, u32 sizes) {
    constexpr u32 inTurn = tableDepth - 1;
    // These are worked out again after each call, which saves registers.
    const auto count = [&] { return unhoisted(sizes) >> 16; };
    const auto each = [&] { return unhoisted(sizes) & 0xffff; };
    const auto shift = [&] { return spacingShift(count()); };
    const auto how = [&] {
      if (realBytes != 0) return BuiltIn{OpCode::Sum, Number::real, realBytes, realBytes};
      return keepApart(), inGlobalMemory(self.scheduled)->how;
    };
    DCGN_NO_UNROLL
    for (u32 pass = 0; warp.sync(), pass < inTurn + shift(); ++pass) {
      warp.each(~0U, [&](u32 lane) {
        DCGN_NO_UNROLL
        for (u32 item = lane; (item >> shift()) * how().stride < each(); item += warp.size()) {
          const u32 column = item & lanesBelow(shift()), turn = unhoisted(pass),
                    apart = turn < inTurn ? (turn + 1) << shift() : 1U << (turn - inTurn);
          if (turn < inTurn ? column + apart >= count() : (column & (2 * apart - 1)) != 0) continue;
          const u32 at = column * each() + (item >> shift()) * how().stride;
          const auto own = [&] { return reinterpret_cast<char*>(ScheduledValue::heldBy(self)) + at; };
          const Words left = loadElement(how(), own()), right = loadElement(how(), own() + apart * each());
          const Words total =
              realBytes != 0 ? reduceElement(how(), left, right) : reduceByCode(how(), left, right);
          storeElement(how(), own(), total);
        }
      });
    }
  }
};

}  // namespace dcgn::detail

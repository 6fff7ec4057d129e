// Reduces a table's values for a schedule, which knows the operation only at run time. The values are copied
// to the schedule and reduced there, which needs few registers. The order is a TableReduction's, since other
// ranks use that in their early steps.
#pragma once

#include "dcgn/detail/collectives/table_reduction.hpp"

namespace dcgn::detail {

/// The value of the schedule that is going on.
DCGN_INLINE u64* heldBy(const Endpoint& self) { return inGlobalMemory(self.scheduled->value); }

/// The lane's share, to one column after another.
template <class Group>
DCGN_OUTLINE void copyValues(const Endpoint& self, const TableSlot& given, u32 words, Tile lanes) {
  constexpr u32 inFlight = 4;
  const TableSlot& slot = *inGlobalMemory(&given);
  DCGN_NO_UNROLL
  for (u32 word = 0; word < words; ++word) {
    DCGN_NO_UNROLL
    for (u32 first = lanes.index; first < slot.count; first += inFlight * lanes.size) {
      const auto columnOf = [&](u32 i) { return first + i * lanes.size; };
      const auto at = [&](u32 i) { return packetAt(slot, lesser(columnOf(i), slot.count - 1), word); };
      Loaded<inFlight> loaded;
      DCGN_NO_UNROLL
      for (Backoff backoff; loaded.load(at), DCGN_RARELY(!loaded.areOf(slot));) backoff.pauseForPacket(self);
      DCGN_UNROLL
      for (u32 i = 0; i < inFlight; ++i)
        if (columnOf(i) < slot.count) heldBy(self)[columnOf(i) * words + word] = loaded.word(i);
    }
  }
}

/// `sizes` has the number of columns, above the bytes of each. `realBytes` is 0 unless it sums floats or
/// doubles. It ends with a sync of the warp.
template <class Group, u8 realBytes>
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
        const auto own = [&] { return reinterpret_cast<char*>(heldBy(self)) + at; };
        const Words left = loadElement(how(), own()), right = loadElement(how(), own() + apart * each());
        const Words total =
            realBytes != 0 ? reduceElement(how(), left, right) : reduceByCode(how(), left, right);
        storeElement(how(), own(), total);
      }
    });
  }
}

/// For the leader's warp, once the table's ranks have come.
template <class Group>
DCGN_INLINE void reduceInSchedule(Endpoint& self, const TableSlot& slot, u32 bytes) {
#ifndef __CUDA_ARCH__
  const DefaultRounding rounding;  // the rank's thread and the progress thread may differ in theirs
#endif
  const auto warp = Group::warpOf(self);
  const u32 sizes = slot.count << 16 | wordsIn(bytes) * 8;
  warp.each(~0U, [&](u32 lane) { copyValues<Group>(self, slot, wordsIn(bytes), {lane, warp.size()}); });
  const BuiltIn how = self.scheduled->how;
  // Choosing the type for each element takes far longer than the operation.
  if (anyOf(how.op != OpCode::Sum, how.number != Number::real))
    return reduceCopies<Group, 0>(self, warp, sizes);
  how.width == 4 ? reduceCopies<Group, 4>(self, warp, sizes) : reduceCopies<Group, 8>(self, warp, sizes);
}

}  // namespace dcgn::detail

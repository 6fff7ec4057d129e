// A reduction of a few KiB among peers that have one rank each. They meet at their table, and all threads
// then store the input as packets behind every copy of that. Each rank reduces the columns for itself, in
// their order.
//
// One set of packets is enough: a rank stores only after a meeting, to which the others have come from their
// last loads. Each column has one writer, so no late store lands on a newer packet.
#pragma once

#include "dcgn/detail/collectives/collective.hpp"

namespace dcgn::detail {

template <class Group, class Code>
class WideShot {
 public:
  /// Ranks that agree on the call all give the same answer.
  static DCGN_INLINE bool takes(const Member& member, u64 bytes, BuiltIn how) {
    return allOf(member.meetsPeers, member.size == member.segmentCount, how.stride <= sizeof(u64)) &&
           bytes <= columnWords(member.size) * sizeof(u64);
  }

  /// For all of the rank's threads, after a sync. It ends with one.
  static DCGN_INLINE void run(Endpoint& self, Member* member, Header header, SmallValue value, Code code) {
    Meeting<Group>::template hold<false>(self, {header, member, ofAllRanks | precedesSteps});
    TableSlot slot = inGlobalMemory(member)->tables[0];
    --slot.round;
    Packet* const columns =
        inGlobalMemory(reinterpret_cast<Packet*>(toAddress(toWord(slot.table) + tableBytes(mostInTable))));
    give(self, slot, columns + slot.index * columnWords(slot.count), value);
    const bool isEnding = value.wantsResult && !take(self, slot, columns, value, code);
    if (DCGN_RARELY(holdsForAny<Group>(self, isEnding, header.call, 0)))
      Calls<Group>::run(self, header.call, [&] { setFailed(self); });
  }

 private:
  static DCGN_INLINE u32 columnWords(u32 ranks) { return wideShotWords >> highestBit(2 * ranks - 1); }

  static DCGN_INLINE void give(const Endpoint& self, const TableSlot& slot, Packet* column,
                               const SmallValue& value) {
    char* to = reinterpret_cast<char*>(column);
    const Tile tile = Group::tileOf(self, to, value.in);
    const bool isAligned = (toWord(value.in) | value.bytes) % 4 == 0;
    DCGN_NO_UNROLL
    for (u32 word = tile.index; tile.size != 0 && word * sizeof(u64) < value.bytes; word += tile.size)
      storeWord(self, slot, column + word,
                readValueWord(value.in, value.bytes, word * sizeof(u64), isAligned));
  }

  /// A thread stores a word only once the rank's own packet for that has come, so the input may be the
  /// output.
  /// False if the job is ending: a rank that has come may have stopped before its stores.
  static DCGN_INLINE bool take(const Endpoint& self, const TableSlot& slot, const Packet* columns,
                               const SmallValue& value, Code code) {
    constexpr u32 inFlight = 2;
    char* out = value.out;
    const Tile tile = Group::tileOf(self, out, reinterpret_cast<const char*>(columns));
    const u32 step = columnWords(slot.count);
    const bool isAligned = (toWord(out) | value.bytes) % 4 == 0;
    DCGN_NO_UNROLL
    for (u32 word = tile.index; word * sizeof(u64) < value.bytes; word += tile.size) {
      Words total{};
      DCGN_NO_UNROLL
      for (u32 first = 0; first < slot.count; first += inFlight) {
        const auto at = [&](u32 i) { return columns + (lesser(first + i, slot.count - 1) * step + word); };
        Loaded<inFlight> loaded;
        loaded.load(at);
        DCGN_NO_UNROLL
        for (Backoff backoff; DCGN_RARELY(!loaded.areOf(slot)); loaded.load(at))
          if (!backoff.pause(self)) return false;
        DCGN_UNROLL
        for (u32 i = 0; i < inFlight && first + i < slot.count; ++i) {
          const Words next{{loaded.word(i), 0}};
          total = first + i == 0 ? next : code.combineWords(total, next, sizeof(u64));
        }
      }
      const u64 bits = code.settle(total).words[0];
      DCGN_NO_UNROLL
      for (u32 half = 0; half < sizeof bits; half += 4) {
        const u32 at = word * sizeof bits + half, part = static_cast<u32>(bits >> 8 * half);
        const auto left = static_cast<int>(value.bytes - at);
        DCGN_USUALLY(isAligned) ? writeWord<true>(out + at, left, part)
                                : writeWord<false>(out + at, left, part);
      }
    }
    return true;
  }
};

}  // namespace dcgn::detail

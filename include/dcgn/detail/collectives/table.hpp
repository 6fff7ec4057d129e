// A table is up to 160 ranks that share memory, and meet in one step: each adds a weight to a counter, and
// waits for the total. This file is the format, and meeting.hpp the steps.
//
// Rounds use two counters, and two sets of stamps and packets, in turn. A rank comes to the round after next
// only when all have come to the next, so nobody can still be reading what it overwrites.
#pragma once

#include "dcgn/detail/p2p/progress.hpp"

namespace dcgn::detail {

/// The weights of a round add up to this if all ranks agree.
inline constexpr u64 roundTotal = u64{1} << 20;
/// These bits of a counter count the ranks. The others sum the hashes of their headers.
inline constexpr u64 countBits = 2 * roundTotal - 1;

/// The rest of a header, in one word.
DCGN_INLINE u64 choicesOf(const Header& header) {
  return static_cast<u32>(header.root) | static_cast<u64>(header.call) << 32 |
         static_cast<u64>(header.op) << 40 | u64{header.variant} << 48;
}

/// The hash is not linear, or the roots 0 and 2 would pass for 1 twice.
DCGN_INLINE u64 weightOf(const Header& header, u32 sequence) {
  u64 hash = header.bytes * 0x9e3779b97f4a7c15 + choicesOf(header) * 0xd1b54a32d192ed03 +
             sequence * u64{0x8cb92ba72f3d8dd7};
  return ((hash ^ hash >> 32) * 0xaef17502108ef2d9 & ~countBits) | 1;
}

/// For the envelope of a greeting, which has no other use for its origin. It is never 0.
DCGN_INLINE int hashOf(const Header& header) { return static_cast<int>(weightOf(header, 0) >> 32) | 1; }

/// What a counter comes to when all ranks have added this weight, or all but the first.
DCGN_INLINE u64 totalOf(const TableSlot& slot, u64 weight, bool lacksFirst) {
  return slot.round / 2 * roundTotal + (lacksFirst ? (slot.count - 1) * weight : roundTotal);
}

DCGN_INLINE u64* counterOf(const TableSlot& slot) {
  return slot.table->counters + static_cast<u32>(slot.round) % 2;
}

/// A warp loads one word of many ranks at once, and a CPU rank is best left to write cache lines of its own.
inline constexpr u32 columnStep = onGpu ? 1 : oneShotWords;

DCGN_INLINE Packet* packetAt(const TableSlot& slot, u32 column, u32 word) {
  const u32 round = static_cast<u32>(slot.round) % 2 * oneShotWords, columns = tableColumns(slot.count);
  return reinterpret_cast<Packet*>(slot.table + 1) +
         (columnStep == 1 ? (round + word) * columns + column : round * columns + column * columnStep + word);
}

/// A stamp shows that its rank has come, and is read only to name one that has not.
DCGN_INLINE u32* stampAt(const TableSlot& slot, u32 index) {
  constexpr u32 packetWords = 2 * oneShotWords * sizeof(Packet) / sizeof(u32);
  return reinterpret_cast<u32*>(slot.table + 1) +
         ((packetWords + static_cast<u32>(slot.round) % 2) * tableColumns(slot.count) + index);
}

/// It differs from the last one in its place by bit 1.
DCGN_INLINE u32 stampOf(const TableSlot& slot) { return static_cast<u32>(slot.round) + 2; }

/// Calls `write` with these addresses in each copy of the table.
template <class Write, class... Words>
DCGN_INLINE void forEachCopy(const Endpoint& self, const TableSlot& slot, Write write, Words*... words) {
  write(words...);
  if (DCGN_USUALLY(!slot.isAmongPeers())) return;
  DCGN_NO_UNROLL
  for (int peer = 0; peer < self.domain.peerCount; ++peer) {
    const u64 shift = toWord(self.domain.peers[peer].table) - toWord(self.domain.table);
    write(reinterpret_cast<Words*>(toAddress(toWord(words) + shift))...);
  }
}

/// What the rank adds. The first one's cancels the weights of the others.
DCGN_INLINE u64 shareOfTotal(const TableSlot& slot, u64 weight) {
  return slot.index == 0 ? roundTotal - (slot.count - 1) * weight : weight;
}

DCGN_INLINE void arrive(const Endpoint& self, const TableSlot& slot, u64 weight) {
  const u64 own = shareOfTotal(slot, weight);
  const auto write = [&](u64* counter, u32* stamp) {
    add(counter, own);
    store<Scope::system>(stamp, stampOf(slot));
  };
  forEachCopy(self, slot, write, counterOf(slot), stampAt(slot, slot.index));
}

/// A word of a value validates itself, by all 64 bits of its round.
DCGN_INLINE Packet packetOf(const TableSlot& slot, u64 word) {
  const u64 epoch = slot.round + 1;
  return {{static_cast<u32>(word), static_cast<u32>(word >> 32), static_cast<u32>(epoch >> 32)},
          static_cast<u32>(epoch)};
}

DCGN_INLINE void storeWord(const Endpoint& self, const TableSlot& slot, Packet* packet, u64 word) {
  forEachCopy(
      self, slot, [&](Packet* copy) { storePacket(copy, packetOf(slot, word)); }, packet);
}

/// Packets that a thread has loaded together.
template <u32 count>
struct Loaded {
  Packet packets[count];

  /// From `at(i)`. Nothing waits for the loads until one of them is used.
  template <class At>
  DCGN_INLINE void load(At at) {
    DCGN_UNROLL
    for (u32 i = 0; i < count; ++i) packets[i] = loadPacket(at(i));
  }

  DCGN_INLINE bool areOf(const TableSlot& slot) const {
    const Packet wanted = packetOf(slot, 0);
    u32 stale = 0;
    // Not withDifference, on a chain of which ptxas 13.0 crashes here.
    DCGN_UNROLL
    for (u32 i = count; i-- != 0;)
      stale |= (packets[i].epoch ^ wanted.epoch) | (packets[i].words[2] ^ wanted.words[2]);
    return stale == 0;
  }

  /// Repeats the loads until they are all of this round. The ranks have come, so their packets are on their
  /// way.
  template <class At>
  DCGN_INLINE void complete(const Endpoint& self, const TableSlot& slot, At at) {
    DCGN_NO_UNROLL
    for (Backoff backoff; DCGN_RARELY(!areOf(slot)); load(at)) backoff.pauseForPacket(self);
  }

  DCGN_INLINE u64 word(u32 i) const { return u64{packets[i].words[1]} << 32 | packets[i].words[0]; }
};

DCGN_INLINE u64 loadWord(const Endpoint& self, const TableSlot& slot, const Packet* packet) {
  const auto at = [&](u32) { return packet; };
  Loaded<1> loaded;
  loaded.load(at);
  loaded.complete(self, slot, at);
  return loaded.word(0);
}

DCGN_OUTLINE void compareHeaders(Endpoint& self, Header own, Header heard, int other) {
  const auto differ = [&](Aspect aspect, auto mine, auto theirs) {
    if (mine != theirs)
      fail(self, own.call, Failure::disagreement, static_cast<u64>(mine), static_cast<u64>(theirs), other,
           static_cast<int>(aspect));
  };
  // The last difference is the one reported.
  differ(own.op == OpCode::none ? Aspect::locality : Aspect::element, own.variant, heard.variant);
  differ(Aspect::operation, own.op, heard.op);
  differ(Aspect::count, own.bytes, heard.bytes);
  differ(Aspect::root, own.root, heard.root);
  differ(Aspect::collective, own.call, heard.call);
}

/// For a table's first rank.
DCGN_INLINE void showHeader(const Endpoint& self, const TableSlot& slot, const Header& own, u32 sequence) {
  DCGN_NO_UNROLL
  for (u32 i = 0; i < 3; ++i)
    storeWord(self, slot, slot.table->complaint + i, i == 0 ? own.bytes : i == 1 ? choicesOf(own) : sequence);
}

/// After a round whose total was wrong. Those whose header is not the one that the first shows end the job.
DCGN_INLINE void findDisagreement(Endpoint& self, const TableSlot& slot, int first, const Header& own,
                                  u32 sequence) {
  const auto shown = [&](u32 word) { return loadWord(self, slot, slot.table->complaint + word); };
  if (const u64 theirs = shown(2); theirs != sequence)
    fail(self, own.call, Failure::disagreement, sequence % 256, theirs % 256, first,
         static_cast<int>(Aspect::order));
  const u64 choices = shown(1);
  compareHeaders(self, own,
                 {shown(0), static_cast<int>(choices), static_cast<Call>(choices >> 32),
                  static_cast<OpCode>(choices >> 40), static_cast<u8>(choices >> 48)},
                 first);
}

}  // namespace dcgn::detail

// A payload between slots that validates itself, as a cell does. Its envelope can then leave before it, the
// receiver's copy runs close behind the sender's, and neither needs a fence.
#pragma once

#include "dcgn/detail/platform/copy.hpp"

namespace dcgn::detail {

/// A warp's 32 packets hold a tile of the payload, a word from each third, so that all accesses coalesce.
inline constexpr u32 stripePackets = 32, stripeThird = stripePackets * sizeof(u32),
                     stripeBytes = 3 * stripeThird;

/// The size of a buffer that takes this payload.
constexpr DCGN_INLINE u32 packedBytes(u32 bytes) {
  return (bytes + stripeBytes - 1) / stripeBytes * stripePackets * static_cast<u32>(sizeof(Packet));
}

DCGN_INLINE u32 packetsIn(u32 bytes) {
  return bytes / stripeBytes * stripePackets + lesser(stripePackets, (bytes % stripeBytes + 3) / 4);
}

DCGN_INLINE u32 offsetOf(u32 packet) {
  return packet / stripePackets * stripeBytes + packet % stripePackets * 4;
}

/// How a tile divides the packets. Each thread has `inFlight` at a time, at even steps in the payload too.
template <u32 inFlight>
struct Deal {
  u32 first, step, byteStep, round;

  DCGN_INLINE explicit Deal(Tile tile)
      : first(tile.index * inFlight), step(1), byteStep(4), round(tile.size * inFlight) {
    if (inFlight == 1 || tile.size < stripePackets) return;
    step = tile.size / stripePackets * stripePackets;
    first = tile.index < step ? tile.index : ~0U;
    byteStep = step / stripePackets * stripeBytes;
    round = step * inFlight;
  }
};

/// The payload's words, of which `left` bytes remain. What lies past them reads as zero, and is not written.
template <bool aligned, u32 packetsInFlight = 1>
struct PayloadWords {
  static constexpr u32 inFlight = packetsInFlight;

  static DCGN_INLINE u32 read(const char* at, int left) {
    u32 word = 0;
    if constexpr (aligned) {
      if (left > 0) memcpy(&word, __builtin_assume_aligned(at, 4), 4);
    } else {
      DCGN_NO_UNROLL
      for (int i = 0; i < lesser(left, 4); ++i) word |= u32{static_cast<u8>(at[i])} << 8 * i;
    }
    return word;
  }

  static DCGN_INLINE void write(char* at, int left, u32 word) {
    if constexpr (aligned) {
      if (left > 0) memcpy(__builtin_assume_aligned(at, 4), &word, 4);
    } else {
      DCGN_NO_UNROLL
      for (int i = 0; i < lesser(left, 4); ++i) at[i] = static_cast<char>(word >> 8 * i);
    }
  }
};

template <class Words>
DCGN_INLINE void packWith(Tile tile, Packet* packets, const char* from, u32 bytes, u32 epoch, u32 count) {
  const Deal<Words::inFlight> deal(tile);
  DCGN_NO_UNROLL
  for (u32 first = deal.first; first < count; first += deal.round) {
    Packet held[Words::inFlight];
    DCGN_UNROLL
    for (u32 i = 0; i < Words::inFlight; ++i) {
      const u32 offset = offsetOf(first) + i * deal.byteStep;
      DCGN_UNROLL
      for (u32 word = 0; word < 3; ++word)
        held[i].words[word] = Words::read(from + offset + word * stripeThird,
                                          static_cast<int>(bytes - offset - word * stripeThird));
      held[i].epoch = epoch;
    }
    DCGN_UNROLL
    for (u32 i = 0; i < Words::inFlight; ++i)
      if (first + i * deal.step < count) storePacket(packets + (first + i * deal.step), held[i]);
  }
}

/// The sender is inside its call until it has stored every packet, so this wait is long only if that has
/// died.
template <class Words, class Aborted>
DCGN_INLINE bool unpackWith(Tile tile, char* to, const Packet* packets, u32 bytes, u32 epoch,
                            Aborted aborted) {
  const Deal<Words::inFlight> deal(tile);
  const u32 count = packetsIn(bytes);
  DCGN_NO_UNROLL
  for (u32 first = deal.first, spins = 0; first < count;) {
    // A thread with fewer packets left loads its first again, which costs less than a branch.
    Packet held[Words::inFlight];
    DCGN_UNROLL
    for (u32 i = 0; i < Words::inFlight; ++i)
      held[i] = loadPacket(packets + (first + i * deal.step < count ? first + i * deal.step : first));
    u32 stale = 0;
    DCGN_UNROLL
    for (u32 i = Words::inFlight; i != 0; --i) stale |= held[i - 1].epoch ^ epoch;
    if (stale != 0) {
      if (++spins % 4096 == 0 && aborted()) return false;
      yieldOnHost(spins);
      continue;
    }
    DCGN_UNROLL
    for (u32 i = 0; i < Words::inFlight; ++i) {
      const u32 offset = offsetOf(first) + i * deal.byteStep;
      DCGN_UNROLL
      for (u32 word = 0; word < 3; ++word)
        Words::write(to + offset + word * stripeThird, static_cast<int>(bytes - offset - word * stripeThird),
                     held[i].words[word]);
    }
    first += deal.round;
  }
  return true;
}

/// Calls `work` with the PayloadWords that suit. A thread with one packet to move is quickest with short
/// code.
template <class Work>
DCGN_INLINE auto withWords(Tile tile, const char* payload, u32 bytes, u32 packets, Work work) {
  if (DCGN_RARELY((toWord(payload) | bytes) % 4 != 0)) return work(PayloadWords<false>{});
  return packets <= tile.size ? work(PayloadWords<true>{}) : work(PayloadWords<true, 4>{});
}

/// Fills `count` packets, which may be more than the payload needs.
DCGN_INLINE void tilePack(Tile tile, char* buffer, const char* from, u32 bytes, u32 epoch, u32 count) {
  withWords(tile, from, bytes, count, [&](auto words) {
    packWith<decltype(words)>(tile, reinterpret_cast<Packet*>(buffer), from, bytes, epoch, count);
  });
}

/// Takes the payload's first `bytes`. False if it gave up because the job is ending.
template <class Aborted>
DCGN_INLINE bool tileUnpack(Tile tile, char* to, const char* buffer, u32 bytes, u32 epoch, Aborted aborted) {
  return withWords(tile, to, bytes, packetsIn(bytes), [&](auto words) {
    return unpackWith<decltype(words)>(tile, to, reinterpret_cast<const Packet*>(buffer), bytes, epoch,
                                       aborted);
  });
}

}  // namespace dcgn::detail

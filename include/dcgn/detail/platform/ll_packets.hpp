// A slot's payload that validates itself, as a cell does. Its envelope can then leave before it, the reader
// runs close behind the sender, and neither needs a fence.
#pragma once

#include "dcgn/detail/platform/copy.hpp"

namespace dcgn::detail {

/// A warp's 32 packets hold a stripe of the payload, a word from each third, so that all accesses coalesce.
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

/// Stores the packets from `begin`, which starts a stripe, up to those of the payload's end.
template <bool aligned, u32 inFlight, class Pointer>
DCGN_INLINE void packWith(Tile tile, Packet* packets, Pointer from, u32 begin, u32 bytes, u32 epoch) {
  const Deal<inFlight> deal(tile);
  const u32 count = packetsIn(bytes);
  DCGN_NO_UNROLL
  for (u32 first = begin + deal.first; first < count; first += deal.round) {
    Packet held[inFlight];
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i) {
      const u32 offset = offsetOf(first) + i * deal.byteStep;
      DCGN_UNROLL
      for (u32 word = 0; word < 3; ++word)
        held[i].words[word] = readWord<aligned>(from + offset + word * stripeThird,
                                                static_cast<int>(bytes - offset - word * stripeThird));
      held[i].epoch = epoch;
    }
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i)
      if (first + i * deal.step < count) storePacket(packets + (first + i * deal.step), held[i]);
  }
}

template <bool aligned, u32 inFlight, class Pointer, class Pause>
DCGN_INLINE void unpackWith(Tile tile, Pointer to, const Packet* packets, u32 begin, u32 bytes, u32 epoch,
                            Pause& pause) {
  const Deal<inFlight> deal(tile);
  const u32 count = packetsIn(bytes);
  DCGN_NO_UNROLL
  for (u32 first = begin + deal.first; first < count;) {
    // A thread with fewer packets left loads its first again, which costs less than a branch.
    Packet held[inFlight];
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i)
      held[i] = loadPacket(packets + (first + i * deal.step < count ? first + i * deal.step : first));
    u32 stale = 0;
    DCGN_UNROLL
    for (u32 i = inFlight; i != 0; --i) stale |= held[i - 1].epoch ^ epoch;
    if (DCGN_RARELY(stale != 0)) {
      if (!pause()) return;
      continue;
    }
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i) {
      const u32 offset = offsetOf(first) + i * deal.byteStep;
      DCGN_UNROLL
      for (u32 word = 0; word < 3; ++word)
        writeWord<aligned>(to + offset + word * stripeThird,
                           static_cast<int>(bytes - offset - word * stripeThird), held[i].words[word]);
    }
    first += deal.round;
  }
}

/// Calls `work(aligned, inFlight, begin, bytes)` for what must go byte by byte, which is the last stripe of
/// an odd length or all at an odd address, and then for the whole words. A thread with one packet is quickest
/// with short code.
template <class Work>
DCGN_INLINE void inParts(Tile tile, const char* payload, u32 bytes, Work work) {
  using One = std::integral_constant<u32, 1>;
  u32 whole = bytes;
  if (DCGN_RARELY((toWord(payload) | bytes) % 4 != 0)) {
    whole = toWord(payload) % 4 == 0 ? bytes / stripeBytes * stripeBytes : 0;
    work(std::false_type{}, One{}, packetsIn(whole), bytes);
  }
  if (packetsIn(whole) <= tile.size)
    work(std::true_type{}, One{}, 0, whole);
  else
    work(std::true_type{}, std::integral_constant<u32, 4>{}, 0, whole);
}

DCGN_INLINE void tilePack(Tile tile, char* buffer, const char* from, u32 bytes, u32 epoch) {
  inParts(tile, from, bytes, [&](auto aligned, auto inFlight, u32 begin, u32 end) {
    packWith<decltype(aligned)::value, decltype(inFlight)::value>(tile, reinterpret_cast<Packet*>(buffer),
                                                                  from, begin, end, epoch);
  });
}

/// Takes the payload's first `bytes`, and calls `pause` whenever a packet has yet to arrive. It gives up if
/// that returns false.
template <class Pause>
DCGN_INLINE void tileUnpack(Tile tile, char* to, const char* buffer, u32 bytes, u32 epoch, Pause pause) {
  inParts(tile, to, bytes, [&](auto aligned, auto inFlight, u32 begin, u32 end) {
    unpackWith<decltype(aligned)::value, decltype(inFlight)::value>(
        tile, to, reinterpret_cast<const Packet*>(buffer), begin, end, epoch, pause);
  });
}

}  // namespace dcgn::detail

// A payload between slots that validates itself, as a cell does. Its envelope can then leave before it, the
// receiver's copy runs close behind the sender's, and neither needs a fence.
#pragma once

#include "dcgn/detail/platform/copy.hpp"

namespace dcgn::detail {

/// A warp's 32 units hold a tile of the payload, a word from each third, so that all accesses coalesce.
inline constexpr u32 tileUnits = 32, tileThird = tileUnits * sizeof(u32), tileBytes = 3 * tileThird;

/// The size of a buffer that takes this payload.
constexpr DCGN_INLINE u32 markedBytes(u32 bytes) {
  return (bytes + tileBytes - 1) / tileBytes * tileUnits * static_cast<u32>(sizeof(Unit));
}

DCGN_INLINE u32 unitsIn(u32 bytes) {
  return bytes / tileBytes * tileUnits + lesser(tileUnits, (bytes % tileBytes + 3) / 4);
}

DCGN_INLINE u32 offsetOf(u32 unit) { return unit / tileUnits * tileBytes + unit % tileUnits * 4; }

/// How a crew divides the units. Each thread has `inFlight` at a time, at even steps in the payload too.
template <u32 inFlight>
struct Deal {
  u32 first, step, byteStep, round;

  DCGN_INLINE explicit Deal(Crew crew)
      : first(crew.index * inFlight), step(1), byteStep(4), round(crew.size * inFlight) {
    if (inFlight == 1 || crew.size < tileUnits) return;
    step = crew.size / tileUnits * tileUnits;
    first = crew.index < step ? crew.index : ~0U;
    byteStep = step / tileUnits * tileBytes;
    round = step * inFlight;
  }
};

/// The payload's words, of which `left` bytes remain. What lies past them reads as zero, and is not written.
template <bool aligned, u32 unitsInFlight = 1>
struct PayloadWords {
  static constexpr u32 inFlight = unitsInFlight;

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
DCGN_INLINE void packWith(Crew crew, Unit* units, const char* from, u32 bytes, u32 mark, u32 count) {
  const Deal<Words::inFlight> deal(crew);
  DCGN_NO_UNROLL
  for (u32 first = deal.first; first < count; first += deal.round) {
    Unit held[Words::inFlight];
    DCGN_UNROLL
    for (u32 i = 0; i < Words::inFlight; ++i) {
      const u32 offset = offsetOf(first) + i * deal.byteStep;
      DCGN_UNROLL
      for (u32 word = 0; word < 3; ++word)
        held[i].words[word] = Words::read(from + offset + word * tileThird,
                                          static_cast<int>(bytes - offset - word * tileThird));
      held[i].mark = mark;
    }
    DCGN_UNROLL
    for (u32 i = 0; i < Words::inFlight; ++i)
      if (first + i * deal.step < count) storeUnit(units + (first + i * deal.step), held[i]);
  }
}

/// The sender is inside its call until it has stored every unit, so this wait is long only if that has died.
template <class Words, class Aborted>
DCGN_INLINE bool unpackWith(Crew crew, char* to, const Unit* units, u32 bytes, u32 mark, Aborted aborted) {
  const Deal<Words::inFlight> deal(crew);
  const u32 count = unitsIn(bytes);
  DCGN_NO_UNROLL
  for (u32 first = deal.first, spins = 0; first < count;) {
    // A thread with fewer units left loads its first again, which costs less than a branch.
    Unit held[Words::inFlight];
    DCGN_UNROLL
    for (u32 i = 0; i < Words::inFlight; ++i)
      held[i] = loadUnit(units + (first + i * deal.step < count ? first + i * deal.step : first));
    u32 stale = 0;
    DCGN_UNROLL
    for (u32 i = Words::inFlight; i != 0; --i) stale |= held[i - 1].mark ^ mark;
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
        Words::write(to + offset + word * tileThird, static_cast<int>(bytes - offset - word * tileThird),
                     held[i].words[word]);
    }
    first += deal.round;
  }
  return true;
}

/// Calls `work` with the PayloadWords that suit. A thread with one unit to move is quickest with short code.
template <class Work>
DCGN_INLINE auto withWords(Crew crew, const char* payload, u32 bytes, u32 units, Work work) {
  if (DCGN_RARELY((toWord(payload) | bytes) % 4 != 0)) return work(PayloadWords<false>{});
  return units <= crew.size ? work(PayloadWords<true>{}) : work(PayloadWords<true, 4>{});
}

/// Fills `count` units, which may be more than the payload needs.
DCGN_INLINE void crewPack(Crew crew, char* buffer, const char* from, u32 bytes, u32 mark, u32 count) {
  withWords(crew, from, bytes, count, [&](auto words) {
    packWith<decltype(words)>(crew, reinterpret_cast<Unit*>(buffer), from, bytes, mark, count);
  });
}

/// Takes the payload's first `bytes`. False if it gave up because the job is ending.
template <class Aborted>
DCGN_INLINE bool crewUnpack(Crew crew, char* to, const char* buffer, u32 bytes, u32 mark, Aborted aborted) {
  return withWords(crew, to, bytes, unitsIn(bytes), [&](auto words) {
    return unpackWith<decltype(words)>(crew, to, reinterpret_cast<const Unit*>(buffer), bytes, mark, aborted);
  });
}

}  // namespace dcgn::detail

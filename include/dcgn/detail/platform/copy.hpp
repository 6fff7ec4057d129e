// Moving bytes: between a buffer and a cell's body, and between buffers by a tile of threads.
#pragma once

#include "dcgn/detail/platform/cell.hpp"

namespace dcgn::detail {

/// The word at `at`, where `left` bytes of the payload remain. What lies past them reads as zero.
template <bool aligned>
DCGN_INLINE u32 readWord(const char* at, int left) {
  u32 word = 0;
  if constexpr (aligned) {
    if (left > 0) memcpy(&word, __builtin_assume_aligned(at, 4), 4);
  } else {
    DCGN_UNROLL
    for (int i = 0; i < 4; ++i)
      if (i < left) word |= u32{static_cast<u8>(at[i])} << 8 * i;
  }
  return word;
}

template <bool aligned>
DCGN_INLINE void writeWord(char* at, int left, u32 word) {
  if constexpr (aligned) {
    if (left > 0) memcpy(__builtin_assume_aligned(at, 4), &word, 4);
  } else {
    DCGN_UNROLL
    for (int i = 0; i < 4; ++i)
      if (i < left) at[i] = static_cast<char>(word >> 8 * i);
  }
}

#ifdef __CUDA_ARCH__

// The loops are unrolled so that the body stays in registers, and reduce away for a constant length.

template <bool aligned>
DCGN_INLINE Body readWords(const char* from, int bytes) {
  Body body{};
  DCGN_UNROLL
  for (int at = 0; at < static_cast<int>(inlineBytes); at += 4) {
    if (!aligned && at % 8 == 0 && at >= bytes) break;
    body.words[at / 8] |= u64{readWord<aligned>(from + at, bytes - at)} << at % 8 * 8;
  }
  return body;
}

template <bool aligned>
DCGN_INLINE void writeWords(char* to, const Body& body, int bytes) {
  DCGN_UNROLL
  for (int at = 0; at < static_cast<int>(inlineBytes); at += 4) {
    if (at == 8 && at >= bytes) break;
    writeWord<aligned>(to + at, bytes - at, static_cast<u32>(body.words[at / 8] >> at % 8 * 8));
  }
}

DCGN_OUTLINE Body readUnaligned(const char* from, u32 bytes) {
  if (toWord(from) % 4 != 0) return readWords<false>(from, bytes);
  const u32 whole = bytes / 4 * 4;
  Body body = readWords<true>(from, whole);
  const u64 rest = u64{readWord<false>(from + whole, bytes % 4)} << whole % 8 * 8;
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) body.words[i] |= i == whole / 8 ? rest : 0;
  return body;
}

/// A caller that `isNested` has no registers for another call.
DCGN_INLINE Body readInline(const char* from, u32 bytes, bool isNested = false) {
  if (DCGN_USUALLY((toWord(from) | bytes) % 4 == 0)) return readWords<true>(from, bytes);
  return isNested ? readWords<false>(from, bytes) : readUnaligned(from, bytes);
}

DCGN_INLINE void writeInline(char* to, const Body& body, u32 bytes) {
  if (DCGN_RARELY(toWord(to) % 4 != 0)) return writeWords<false>(to, body, bytes);
  const u32 whole = bytes / 4 * 4;
  writeWords<true>(to, body, whole);
  if (DCGN_RARELY(bytes != whole)) writeWord<false>(to + whole, bytes % 4, body.bytesFrom(whole));
}

/// Four loads are in flight before the first store, since latency bounds a small tile.
template <class Word, class Read>
__device__ __forceinline__ void copyWords(Tile tile, char* to, const char* from, u64 bytes, Read read) {
  const u32 stride = tile.size * sizeof(Word);
  const char* end = from + bytes;
  to += tile.index * sizeof(Word);
  from += tile.index * sizeof(Word);
  const auto next = [&] {
    const Word word = read(reinterpret_cast<const Word*>(from));
    from += stride;
    return word;
  };
  const auto put = [&](const Word& word) {
    *reinterpret_cast<Word*>(to) = word;
    to += stride;
  };
  DCGN_NO_UNROLL
  while (from + 3 * stride < end) {
    const Word a = next(), b = next(), c = next(), d = next();
    put(a);
    put(b);
    put(c);
    put(d);
  }
  if (from >= end) return;
  // A thread with fewer than three words left loads its last again, which costs less than a branch.
  const auto left = static_cast<u32>(end - from);
  const auto at = [&](u32 offset) { return read(reinterpret_cast<const Word*>(from + offset)); };
  const u32 second = stride < left ? stride : 0, third = 2 * stride < left ? 2 * stride : second;
  const Word a = at(0), b = at(second), c = at(third);
  put(a);
  if (second != 0) put(b);
  if (third != second) put(c);
}

/// Touches no byte outside either buffer. A `fresh` copy reads global memory past the L1 cache.
template <bool fresh = false>
__device__ __forceinline__ void tileCopy(Tile tile, char* to, const char* from, u64 bytes) {
  const auto read = [](const auto* word) { return fresh ? __ldcg(word) : *word; };
  const u32 skew = (toWord(from) - toWord(to)) % 16;
  // The edges go byte by byte, so wide words pay only if there are none, or the copy is long.
  const bool isWide = allOf(skew == 0, anyOf((toWord(to) | bytes) % 16 == 0, bytes > 16 * tile.size));
  const u32 width = isWide ? 16 : 4;
  // A skewed word is cut from two aligned ones, which reach up to three bytes to either side.
  const u32 margin = skew % 4 == 0 ? 0 : 4;
  const u64 head = lesser<u64>(bytes, (-toWord(to) & (width - 1)) + margin);
  const u64 body = bytes - head < margin ? 0 : (bytes - head - margin) & ~u64{width - 1};
  DCGN_NO_UNROLL
  for (u64 edge = tile.index; edge < bytes - body; edge += tile.size) {
    const u64 at = edge < head ? edge : edge + body;
    to[at] = read(from + at);
  }
  to += head;
  from += head;
  if (isWide) return copyWords<uint4>(tile, to, from, body, read);
  if (margin == 0) return copyWords<u32>(tile, to, from, body, read);
  copyWords<u32>(tile, to, from - skew % 4, body, [=](const u32* words) {
    return __funnelshift_r(read(words), read(words + 1), skew % 4 * 8);
  });
}

/// The first step of tileCopy, for whole words at aligned addresses. Returns whether it has made the copy.
DCGN_INLINE bool copiesWords(Tile tile, char* to, const char* from, u64 bytes) {
  const auto read = [](const auto* word) { return *word; };
  const auto alignment = static_cast<u32>(toWord(to) | toWord(from) | bytes);
  if (alignment % 16 == 0) return copyWords<uint4>(tile, to, from, bytes, read), true;
  if (alignment % 4 != 0 || bytes > 16 * tile.size) return false;
  return copyWords<u32>(tile, to, from, bytes, read), true;
}

template <class Word>
DCGN_INLINE void rotateWords(Tile tile, char* to, char* from, const char* refill, u64 bytes) {
  DCGN_NO_UNROLL
  for (u64 at = u64{tile.index} * sizeof(Word); at < bytes; at += u64{tile.size} * sizeof(Word)) {
    const Word taken = *reinterpret_cast<Word*>(from + at),
               given = *reinterpret_cast<const Word*>(refill + at);
    *reinterpret_cast<Word*>(to + at) = taken;
    *reinterpret_cast<Word*>(from + at) = given;
  }
}

/// Copies `from` to `to`, and `refill` to `from`. With `refill` equal to `to`, that is a swap.
DCGN_INLINE void tileRotate(Tile tile, char* to, char* from, const char* refill, u64 bytes) {
  const u64 alignment = toWord(to) | toWord(from) | toWord(refill) | bytes;
  if (alignment % 16 == 0) return rotateWords<uint4>(tile, to, from, refill, bytes);
  if (alignment % 4 == 0) return rotateWords<u32>(tile, to, from, refill, bytes);
  rotateWords<u8>(tile, to, from, refill, bytes);
}

#else

DCGN_INLINE bool copiesWords(Tile, char*, const char*, u64) { return false; }

DCGN_INLINE void tileRotate(Tile tile, char* to, char* from, const char* refill, u64 bytes) {
  const u64 first = bytes * tile.index / tile.size, end = bytes * (tile.index + 1) / tile.size;
  hostRotate(to + first, from + first, refill + first, end - first);
}

DCGN_INLINE Body readInline(const char* from, u32 bytes, bool = false) {
  Body body{};
  hostRead(body.words, from, bytes);
  return body;
}

DCGN_INLINE void writeInline(char* to, const Body& body, u32 bytes) { hostWrite(to, body.words, bytes); }

#endif

}  // namespace dcgn::detail

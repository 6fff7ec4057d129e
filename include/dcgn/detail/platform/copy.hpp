// Moving bytes: between a buffer and a cell's body, and between buffers by a tile of threads.
#pragma once

#include "dcgn/detail/platform/cell.hpp"

namespace dcgn::detail {

#ifdef __CUDA_ARCH__

// The loops are unrolled so that the body stays in registers, and reduce away for a constant length.

DCGN_INLINE Body readUnaligned(const char* from, u32 bytes) {
  Body body{};
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    DCGN_NO_UNROLL
    for (u32 at = i * 8; at < lesser(bytes, i * 8 + 8); ++at)
      body.words[i] |= u64{static_cast<u8>(from[at])} << (at % 8 * 8);
  }
  return body;
}

DCGN_INLINE void writeUnaligned(char* to, Body body, u32 bytes) {
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    DCGN_NO_UNROLL
    for (u32 at = i * 8; at < lesser(bytes, i * 8 + 8); ++at)
      to[at] = static_cast<char>(body.words[i] >> (at % 8 * 8));
  }
}

DCGN_INLINE Body readInline(const char* from, u32 bytes) {
  if (DCGN_RARELY((toWord(from) | bytes) % 4 != 0)) return readUnaligned(from, bytes);
  u32 halves[inlineBytes / 4] = {};
  DCGN_UNROLL
  for (u32 i = 0; i < inlineBytes / 4; ++i) {
    if (i == 2 && bytes <= 8) break;
    if (i * 4 < bytes) memcpy(halves + i, __builtin_assume_aligned(from + i * 4, 4), 4);
  }
  Body body;
  DCGN_UNROLL
  for (u32 i = 0; i < 4; ++i) body.words[i] = u64{halves[2 * i + 1]} << 32 | halves[2 * i];
  return body;
}

DCGN_INLINE void writeInline(char* to, const Body& body, u32 bytes) {
  if (DCGN_RARELY((toWord(to) | bytes) % 4 != 0)) return writeUnaligned(to, body, bytes);
  DCGN_UNROLL
  for (u32 i = 0; i < inlineBytes / 4; ++i) {
    if (i == 2 && bytes <= 8) return;
    const auto half = static_cast<u32>(body.words[i / 2] >> (i % 2 * 32));
    if (i * 4 < bytes) memcpy(__builtin_assume_aligned(to + i * 4, 4), &half, 4);
  }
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
  DCGN_NO_UNROLL
  while (from < end) put(next());
}

/// Touches no byte outside either buffer. A `fresh` copy reads global memory past the L1 cache.
template <bool fresh = false>
__device__ __forceinline__ void tileCopy(Tile tile, char* to, const char* from, u64 bytes) {
  const auto read = [](const auto* word) { return fresh ? __ldcg(word) : *word; };
  const u32 skew = (toWord(from) - toWord(to)) % 16;
  const u32 width = skew == 0 ? 16 : 4;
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
  if (skew == 0) return copyWords<uint4>(tile, to, from, body, read);
  if (margin == 0) return copyWords<u32>(tile, to, from, body, read);
  copyWords<u32>(tile, to, from - skew % 4, body, [=](const u32* words) {
    return __funnelshift_r(read(words), read(words + 1), skew % 4 * 8);
  });
}

#else

DCGN_INLINE Body readInline(const char* from, u32 bytes) {
  Body body{};
  hostRead(body.words, from, bytes);
  return body;
}

DCGN_INLINE void writeInline(char* to, const Body& body, u32 bytes) { hostWrite(to, body.words, bytes); }

#endif

}  // namespace dcgn::detail

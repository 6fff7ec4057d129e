// Where a message's bytes lie in its buffer, and copies by a tile of threads that follow such layouts.
#pragma once

#include "dcgn/detail/platform/ll_packets.hpp"

namespace dcgn::detail {

DCGN_INLINE u64 highProduct(u64 a, u64 b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  __extension__ using Wide = unsigned __int128;
  return static_cast<u64>(static_cast<Wide>(a) * b >> 64);
#endif
}

/// The message's byte `at` lies at `at + the sum over the levels of at / period * gap`.
struct BufferLayout {
  static constexpr u32 mostLevels = 3;

  struct Level {
    u64 period;   ///< the bytes of the message from one gap to the next
    u64 inverse;  ///< (2^64 - 1) / period, since a GPU divides slowly
    u64 gap;      ///< modulo 2^64, as a send's blocks may overlap
  };

  u64 bytes = 0;
  u32 depth = 0;      ///< the levels in use, from the shortest period; the others are zero
  u32 alignment = 0;  ///< the low bits of all periods and gaps
  Level levels[mostLevels] = {};

  DCGN_INLINE bool isContiguous() const { return depth == 0; }

  DCGN_INLINE void addLevel(u64 period, u64 gap) {
    DCGN_UNROLL
    for (u32 level = 0; level < mostLevels; ++level)
      if (level == depth) levels[level] = {period, ~u64{0} / period, gap};
    ++depth;
    alignment |= static_cast<u32>(period | gap);
  }

  DCGN_INLINE u64 offsetOf(u64 at) const {
    u64 offset = at;
    DCGN_NO_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const Level& level = levels[i];
      const u64 blocks = highProduct(at, level.inverse);  // or one too few
      offset += (at - blocks * level.period >= level.period ? blocks + 1 : blocks) * level.gap;
    }
    return offset;
  }
};

/// A position in a message, and that message's buffer.
struct Cursor {
  char* data;
  const BufferLayout* layout = nullptr;  ///< null if it is contiguous
  u64 at = 0;

  DCGN_INLINE char* address(u64 ahead) const {
    return data + (layout != nullptr ? layout->offsetOf(at + ahead) : at + ahead);
  }

  /// The low bits that decide how wide a word may be in a copy of so many bytes. Past what Addresses
  /// reach, that is a byte.
  DCGN_INLINE u32 alignment(u64 bytes) const {
    constexpr u64 shortReach = (u64{1} << 32) - (u64{1} << 28);  // with room for a tile's last steps
    return static_cast<u32>(toWord(data) | at | bytes) | (layout != nullptr ? layout->alignment : 0) |
           (at + bytes > shortReach ? 1 : 0);
  }
};

/// Several addresses of a message at once, so that their loads can be in flight together.
template <u32 count>
struct Addresses {
  char* each[count];

  /// Of the bytes `ahead(i)` from the cursor. Below 2^32 the product with an inverse needs no correction.
  template <class Ahead>
  DCGN_INLINE Addresses(const Cursor& cursor, Ahead ahead) {
    const auto at = [&](u32 i) { return static_cast<u32>(cursor.at) + ahead(i); };
    DCGN_UNROLL
    for (u32 i = 0; i < count; ++i) each[i] = cursor.data + at(i);
    if (cursor.layout == nullptr) return;
    DCGN_NO_UNROLL
    for (u32 level = cursor.layout->depth; level-- != 0;) {
      const u64 inverse = cursor.layout->levels[level].inverse, gap = cursor.layout->levels[level].gap;
      DCGN_UNROLL
      for (u32 i = 0; i < count; ++i) {
        const u64 next = at(i) + 1U, carried = next * static_cast<u32>(inverse) >> 32;
        each[i] = toAddress(toWord(each[i]) + ((next * (inverse >> 32) + carried) >> 32) * gap);
      }
    }
  }

  DCGN_INLINE char* operator[](u32 i) const { return each[i]; }
};

/// Where a packet's words belong.
DCGN_INLINE Addresses<3> thirdsAt(const Cursor& payload, u32 offset) {
  return {payload, [offset](u32 word) { return offset + word * stripeThird; }};
}

/// For a CPU rank: either side may be device memory.
void hostCopyLaidOut(const Cursor& to, const Cursor& from, u64 bytes);

// The copies below get each Cursor from a function, which they call anew at each step. One that loads it from
// memory then takes no registers in between.

struct FixedCursor {
  Cursor cursor;

  DCGN_INLINE const Cursor& operator()() const { return cursor; }
};

template <class Word, u32 inFlight, class To, class From>
DCGN_OUTLINE void copyLaidOutWords(Tile tile, To to, From from, u32 bytes) {
  const auto move = [](void* target, const void* source) {
    onGpu ? void(*static_cast<Word*>(target) = *static_cast<const Word*>(source))
          : void(memcpy(target, source, sizeof(Word)));
  };
  const u32 stride = tile.size * sizeof(Word);
  DCGN_NO_UNROLL
  for (u32 first = tile.index * sizeof(Word); first < bytes; first = unhoisted(first + inFlight * stride)) {
    // A thread with fewer words left takes its first again, which costs less than a branch.
    const auto ahead = [&](u32 i) { return first + i * stride < bytes ? first + i * stride : first; };
    Word held[inFlight];
    keepApart();
    const Addresses<inFlight> sources(from(), ahead);
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i) move(held + i, sources[i]);
    first = unhoisted(first);
    keepApart();
    const Addresses<inFlight> targets(to(), ahead);
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i) move(targets[i], held + i);
  }
}

template <class To, class From>
DCGN_OUTLINE void copyLaidOutBytes(Tile tile, To to, From from, u64 bytes) {
  DCGN_NO_UNROLL
  for (u64 at = tile.index; at < bytes; at += tile.size) {
    keepApart();
    const char byte = *from().address(at);
    keepApart();
    *to().address(at) = byte;
  }
}

/// A thread has up to `inFlight` words at a time.
template <u32 inFlight, class To, class From>
DCGN_INLINE void tileCopyLaidOut(Tile tile, To to, From from, u64 bytes) {
  const u32 alignment = to().alignment(bytes) | from().alignment(bytes);
  if (alignment % 16 == 0) return copyLaidOutWords<Packet, 2>(tile, to, from, static_cast<u32>(bytes));
  if (alignment % 8 == 0) return copyLaidOutWords<u64, inFlight>(tile, to, from, static_cast<u32>(bytes));
  if (alignment % 4 == 0) return copyLaidOutWords<u32, inFlight>(tile, to, from, static_cast<u32>(bytes));
  copyLaidOutBytes(tile, to, from, bytes);
}

/// Calls `use(address, word, shift)` for each byte of the payload that is in that packet.
template <class Use>
DCGN_INLINE void forEachByteOf(u32 packet, const Cursor& payload, u32 bytes, Use use) {
  DCGN_NO_UNROLL
  for (u32 i = 0; i < sizeof Packet::words; ++i)
    if (const u32 at = offsetOf(packet) + i / 4 * stripeThird + i % 4; at < bytes)
      use(payload.address(at), i / 4, i % 4 * 8);
}

// These two are tilePack and tileUnpack for a layout. A thread has `inFlight` packets at a time, and works
// out their addresses one packet after another, to spare registers.

template <u32 inFlight>
DCGN_INLINE void tilePackLaidOut(Tile tile, char* buffer, const Cursor& from, u32 bytes, u32 epoch) {
  auto* const packets = reinterpret_cast<Packet*>(buffer);
  const u32 count = packetsIn(bytes);
  if (DCGN_RARELY(from.alignment(bytes) % 4 != 0)) {
    DCGN_NO_UNROLL
    for (u32 index = tile.index; index < count; index += tile.size) {
      Packet packet{{}, epoch};
      forEachByteOf(index, from, bytes, [&](const char* byte, u32 word, u32 shift) {
        DCGN_UNROLL
        for (u32 i = 0; i < 3; ++i) packet.words[i] |= i == word ? u32{static_cast<u8>(*byte)} << shift : 0;
      });
      storePacket(packets + index, packet);
    }
    return;
  }
  DCGN_NO_UNROLL
  for (u32 first = tile.index; first < count; first += inFlight * tile.size) {
    Packet held[inFlight];
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i) {
      const u32 offset = offsetOf(unhoisted(first) + i * tile.size);
      held[i] = {{}, epoch};
      if (offset >= bytes) continue;
      const Addresses<3> thirds = thirdsAt(from, offset);
      DCGN_UNROLL
      for (u32 word = 0; word < 3; ++word)
        held[i].words[word] =
            readWord<true>(thirds[word], static_cast<int>(bytes - offset - word * stripeThird));
    }
    first = unhoisted(first);
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i)
      if (first + i * tile.size < count) storePacket(packets + (first + i * tile.size), held[i]);
  }
}

/// Unless the cursor is `aligned` to words, it writes single bytes.
template <bool aligned, u32 inFlight, class To, class Pause>
DCGN_INLINE void tileUnpackLaidOut(Tile tile, To to, const char* buffer, u32 bytes, u32 epoch, Pause pause) {
  const auto* const packets = reinterpret_cast<const Packet*>(buffer);
  DCGN_NO_UNROLL
  for (u32 first = tile.index; offsetOf(first = unhoisted(first)) < bytes;) {
    // A thread with fewer packets left loads its first again, which costs less than a branch.
    Packet held[inFlight];
    u32 stale = 0;
    DCGN_UNROLL
    for (u32 i = 0; i < inFlight; ++i)
      held[i] =
          loadPacket(packets + (offsetOf(first + i * tile.size) < bytes ? first + i * tile.size : first));
    DCGN_UNROLL
    for (u32 i = inFlight; i != 0; --i) stale |= held[i - 1].epoch ^ epoch;
    if (DCGN_RARELY(stale != 0)) {
      if (!pause()) return;
      continue;
    }
    DCGN_NO_UNROLL
    for (u32 left = inFlight; left != 0 && offsetOf(first) < bytes; --left, first += tile.size) {
      const u32* const words = held[0].words;
      if constexpr (aligned) {
        const u32 offset = offsetOf(first);
        const Addresses<3> thirds = thirdsAt(to(), offset);
        DCGN_UNROLL
        for (u32 word = 0; word < 3; ++word)
          writeWord<true>(thirds[word], static_cast<int>(bytes - offset - word * stripeThird), words[word]);
      } else {
        forEachByteOf(first, to(), bytes, [&](char* byte, u32 word, u32 shift) {
          *byte = static_cast<char>((word == 0 ? +words[0] : word == 1 ? +words[1] : +words[2]) >> shift);
        });
      }
      DCGN_UNROLL
      for (u32 i = 1; i < inFlight; ++i) held[i - 1] = held[i];
    }
  }
}

}  // namespace dcgn::detail

// Message buffers with known contents and guard bytes on both sides.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ranks/portable.hpp"

namespace ranks {

constexpr std::size_t guardBytes = 16;
constexpr std::size_t maxOffset = 16;

// What a buffer takes beyond its capacity.
constexpr std::size_t bufferOverhead = 2 * guardBytes + maxOffset;

// The threads that see the same copy of some memory: all of the rank, one block, or one thread.
struct Sharers {
  int index = 0;
  int count = 1;
  bool withLeader = true;
};

struct Buffer {
  unsigned char* data = nullptr;
  Sharers sharers;
  unsigned char* mirror = nullptr;  // stands in for device memory, which a CPU rank cannot touch

  DCGN_RANK Buffer shifted(std::size_t offset) const {
    return {data + offset, sharers, mirror != nullptr ? mirror + offset : nullptr};
  }

  template <class T>
  DCGN_RANK T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

// The pattern of one message, then guard bytes up to the buffer's capacity.
struct Contents {
  std::uint32_t seed = 0;
  std::size_t bytes = 0;
  std::size_t capacity = 0;

  // With the guards on both sides; positions count from the start of the first.
  DCGN_RANK std::size_t span() const { return capacity + 2 * guardBytes; }

  DCGN_RANK unsigned char at(std::size_t position) const {
    const std::size_t index = position - guardBytes;
    return index < bytes ? static_cast<unsigned char>(draw(seed, index)) : 0xa5;
  }
};

// Names a message, so that it can be told from every other.
DCGN_RANK constexpr std::uint32_t seedOf(int source, std::uint64_t id) { return draw(draw(0, source), id); }

// Every length up to 40, then each power of two with both neighbours: thresholds lie there.
DCGN_RANK constexpr std::size_t nextLength(std::size_t length) {
  if (length < 40) return length + 1;
  std::size_t power = 64;
  while (power < length) power *= 2;
  return length + 1 >= power ? length + 1 : power - 1;
}

// One length for each way that a payload travels: none, envelope, bounce buffer, rendezvous.
constexpr int sizeClasses = 6;

DCGN_RANK constexpr std::size_t lengthOfClass(int sizeClass, std::size_t limit) {
  switch (sizeClass % sizeClasses) {
    case 0: return limit;
    case 1: return smaller<std::size_t>(8, limit);
    case 2: return smaller<std::size_t>(20'001, limit);
    case 3: return 0;
    case 4: return smaller<std::size_t>(1'030, limit);
    default: return smaller<std::size_t>(333, limit);
  }
}

}  // namespace ranks

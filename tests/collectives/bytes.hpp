// Writes or checks every byte of a step's buffer: its parts, the gaps between them and the guards around.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "collectives/step.hpp"

namespace ranks::collectives {

constexpr long long noMismatch = -1'000;

// What the parts hold. Bytes that hold no message are filler, which differs from rank to rank.
enum class Holds {
  filler,
  ownInput,  // only the rank's own part has its message
  input,
  result,
  values,  // a reduction's, which values.hpp looks after
};

// Copies other than the leader's get other inputs and filler, which must neither be sent nor be lost.
DCGN_RANK inline std::uint32_t seedOfCopy(const Buffer& buffer, std::uint32_t seed) {
  return buffer.sharers.withLeader ? seed : ~seed;
}

// The memory that the rank's own code can touch.
DCGN_RANK inline unsigned char* reachable(const Buffer& buffer) {
  return buffer.mirror != nullptr ? buffer.mirror : buffer.data;
}

// Gigabytes take too long to go through, so there only samples are written and checked.
DCGN_RANK constexpr std::size_t sampleSpacing(std::size_t count) { return count > 10'000'000 ? 61 : 1; }

// Goes once through a buffer, as one of the threads that share it.
class Sweep {
 public:
  DCGN_RANK Sweep(const Buffer& buffer, bool writes)
      : data_(reachable(buffer)), sharers_(buffer.sharers), writes_(writes) {}

  DCGN_RANK void skip(std::size_t bytes) { position_ += static_cast<long long>(bytes); }

  RANK_FUNCTION void pass(std::size_t bytes, std::uint32_t seed) {
    constexpr std::size_t wordBytes = sizeof(std::uint64_t);
    const std::size_t words = bytes / wordBytes;
    const std::size_t spacing = sampleSpacing(words);
    for (std::size_t word = sharers_.index * spacing; word < words; word += sharers_.count * spacing) {
      visit(word * wordBytes, wordOf(seed, word));
    }
    for (std::size_t i = words * wordBytes + sharers_.index; i < bytes; i += sharers_.count) {
      visit(i, static_cast<unsigned char>(wordOf(seed, words) >> i % wordBytes * 8));
    }
    skip(bytes);
  }

  // The offset of the first wrong word.
  DCGN_RANK long long mismatch() const { return mismatch_; }

 private:
  static DCGN_RANK std::uint64_t wordOf(std::uint32_t seed, std::size_t index) {
    return draw(seed, index) * 0x9e3779b97f4a7c15;
  }

  template <class Word>
  DCGN_RANK void visit(std::size_t offset, Word expected) {
    unsigned char* address = data_ + position_ + offset;
    if (writes_) {
      memcpy(address, &expected, sizeof expected);
      return;
    }
    Word found;
    memcpy(&found, address, sizeof found);
    if (found != expected && mismatch_ == noMismatch) mismatch_ = address - data_;
  }

  unsigned char* data_;
  Sharers sharers_;
  bool writes_;
  long long position_ = -static_cast<long long>(guardBytes);
  long long mismatch_ = noMismatch;
};

RANK_FUNCTION inline long long sweep(const Buffer& buffer, const Step& step, Side side, Holds holds,
                                     bool writes) {
  Sweep cursor(buffer, writes);
  const std::uint32_t filler = seedOfCopy(buffer, draw(step.seed + 5, step.me));
  cursor.pass(guardBytes, filler);
  for (int position = 0; position < step.parts(side); ++position) {
    const Part part = step.partAt(side, position);
    const std::size_t bytes = part.count * step.elementBytes;
    if (part.gap != 0) cursor.pass(part.gap * step.elementBytes, filler);
    if (holds == Holds::values) {
      cursor.skip(bytes);
    } else if (holds == Holds::filler || (holds == Holds::ownInput && part.peer != step.me)) {
      cursor.pass(bytes, filler);
    } else {
      // In place, the part that a scatter leaves at its root is an output too.
      const bool staysAtRoot = !writes && isScatter(step.call) && step.hasOneBuffer() && part.peer == step.me;
      cursor.pass(bytes, holds == Holds::result || staysAtRoot ? part.seed : seedOfCopy(buffer, part.seed));
    }
  }
  cursor.pass(guardBytes, filler);
  return cursor.mismatch();
}

DCGN_RANK inline void writeBytes(const Buffer& buffer, const Step& step, Side side, Holds holds) {
  sweep(buffer, step, side, holds, true);
}

DCGN_RANK inline long long wrongByte(const Buffer& buffer, const Step& step, Side side, Holds holds) {
  return sweep(buffer, step, side, holds, false);
}

}  // namespace ranks::collectives

// The data that is sent. A pattern's round is written once, and gets Checked or Unchecked payloads.
#pragma once

#include <dcgn/clock.hpp>

#include "harness/seat.hpp"

namespace bench {

using Word = std::uint64_t;

/// Every byte differs from its value in the round before.
DCGN_INLINE Word wordOf(std::size_t index, Word message, int round) {
  const Word mixed = (index + 1 + message * 0x632be59bd9b4e019U) * 0x9e3779b97f4a7c15U;
  return mixed ^ (mixed >> 32) ^ (static_cast<Word>(round) * 0x0101010101010101U);
}

/// Tells apart the messages of one round.
DCGN_INLINE Word messageOf(int source, int index = 0) {
  return static_cast<Word>(source) << 32 | static_cast<Word>(index);
}

/// For the timed rounds, which send what the last checked round left.
struct Unchecked {
  DCGN_INLINE bool checks() const { return false; }
  DCGN_INLINE void fill(char*, std::size_t, Word) const {}
  DCGN_INLINE void verify(const char*, std::size_t, Word) const {}
  template <class IsRight>
  DCGN_INLINE void verifyEach(std::size_t, const IsRight&) const {}
  DCGN_INLINE void fillTerms(double*, std::size_t, int) const {}
  DCGN_INLINE void verifySums(const double*, std::size_t, std::size_t, int) const {}
};

/// The threads of `Group` share the work. Buffers are aligned to 8 bytes.
template <class Group>
struct Checked {
  const Group& group;
  int round;
  Outcome* outcome;

  DCGN_INLINE bool checks() const { return true; }

  DCGN_INLINE void fill(char* data, std::size_t bytes, Word message) const {
    const std::size_t words = bytes / sizeof(Word);
    share(0, words, [&](std::size_t i) { reinterpret_cast<Word*>(data)[i] = wordOf(i, message, round); });
    share(words * sizeof(Word), bytes, [&](std::size_t i) { data[i] = byteOf(i, message); });
  }

  DCGN_INLINE void verify(const char* data, std::size_t bytes, Word message) const {
    const std::size_t words = bytes / sizeof(Word);
    bool wrong = false;
    share(0, words, [&](std::size_t i) {
      wrong |= reinterpret_cast<const Word*>(data)[i] != wordOf(i, message, round);
    });
    share(words * sizeof(Word), bytes, [&](std::size_t i) { wrong |= data[i] != byteOf(i, message); });
    judge(wrong);
  }

  /// Asks `isRight(index, round)` for each index below `count`.
  template <class IsRight>
  DCGN_INLINE void verifyEach(std::size_t count, const IsRight& isRight) const {
    bool wrong = false;
    share(0, count, [&](std::size_t i) { wrong |= !isRight(i, round); });
    judge(wrong);
  }

  /// Whole numbers, so that a sum is exact in any order.
  DCGN_INLINE void fillTerms(double* terms, std::size_t count, int rank) const {
    share(0, count, [&](std::size_t i) { terms[i] = termOf(i) + rank; });
  }

  /// The sums over the first `ranks` ranks, of the terms from `first` on.
  DCGN_INLINE void verifySums(const double* sums, std::size_t first, std::size_t count, int ranks) const {
    bool wrong = false;
    share(0, count,
          [&](std::size_t i) { wrong |= sums[i] != ranks * (termOf(first + i) + (ranks - 1) / 2.0); });
    judge(wrong);
  }

 private:
  template <class Action>
  DCGN_INLINE void share(std::size_t first, std::size_t end, const Action& action) const {
    const std::size_t threads = group.threadCount();
    for (std::size_t i = first + group.threadRank(); i < end; i += threads) action(i);
  }

  DCGN_INLINE char byteOf(std::size_t offset, Word message) const {
    return static_cast<char>(wordOf(offset / sizeof(Word), message, round) >> offset % sizeof(Word) * 8);
  }

  DCGN_INLINE double termOf(std::size_t index) const {
    return static_cast<double>(wordOf(index, 0, round) % (1U << 20));
  }

  DCGN_INLINE void judge(bool wrong) const {
    if (wrong) outcome->damagedRound = round;
    group.sync();  // before the buffer is used again
  }
};

}  // namespace bench

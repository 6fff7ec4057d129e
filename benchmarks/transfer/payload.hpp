// What is transferred. Every word differs from its neighbours, and from itself in the round before.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <dcgn/dcgn.hpp>
#include <vector>

namespace bench {

using Word = std::uint64_t;

constexpr std::size_t kib = 1 << 10, mib = 1 << 20;
constexpr std::size_t leastBytes = 16, mostBytes = 64 * mib;

/// How long any wait on either side may last.
constexpr int patienceSeconds = 10;

enum class Direction { toGpu, toHost };
inline constexpr std::array directions{Direction::toGpu, Direction::toHost};

inline const char* nameOf(Direction direction) {
  return direction == Direction::toGpu ? "to GPU" : "to host";
}

DCGN_RANK constexpr Word payloadWord(std::size_t index, Word round) {
  const Word word = (index + 1) * 0x9e3779b97f4a7c15U;
  return round % 2 == 0 ? word : ~word;
}

/// The payloads of all rounds, in ordinary host memory.
class Payloads {
 public:
  Payloads() {
    for (Word round = 0; round < words_.size(); ++round) {
      words_[round].resize(mostBytes / sizeof(Word));
      for (std::size_t i = 0; i < words_[round].size(); ++i) words_[round][i] = payloadWord(i, round);
    }
  }

  const Word* of(Word round) const { return words_[round % 2].data(); }

  bool match(const Word* received, std::size_t bytes, Word round) const {
    return std::memcmp(received, of(round), bytes) == 0;
  }

 private:
  std::array<std::vector<Word>, 2> words_;
};

}  // namespace bench

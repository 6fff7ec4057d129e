// How a sample's values cross the bus. A 64-bit word holds three values and the sample's mark. Such a word
// never tears, so a reader that sees the mark has the values, and neither side needs a flag or a fence.
#pragma once

#include <cstdint>

#include "common/arithmetic.hpp"

namespace control {

using Word = std::uint64_t;
using Value = std::int16_t;

constexpr int valuesPerWord = 3;
constexpr int valueBits = 16;

DCGN_RANK constexpr int wordsFor(int values) { return samples::divideUp(values, valuesPerWord); }

/// Differs from the last sample's mark, and for sample 0 from zeroed memory.
DCGN_RANK constexpr Word markOf(int sample) { return static_cast<std::uint16_t>(sample + 1); }

DCGN_RANK constexpr bool belongsTo(Word word, int sample) {
  return word >> (valuesPerWord * valueBits) == markOf(sample);
}

/// Word `index` of the frame that carries `count` values.
template <class T>
DCGN_RANK Word pack(const T* values, int count, int index, int sample) {
  Word word = markOf(sample) << (valuesPerWord * valueBits);
  for (int i = 0; i < valuesPerWord; ++i) {
    const int at = index * valuesPerWord + i;
    if (at < count) word |= Word{static_cast<std::uint16_t>(values[at])} << (i * valueBits);
  }
  return word;
}

template <class T>
DCGN_RANK void unpack(Word word, T* values, int count, int index) {
  for (int i = 0; i < valuesPerWord; ++i) {
    const int at = index * valuesPerWord + i;
    if (at < count) values[at] = static_cast<Value>(word >> (i * valueBits));
  }
}

}  // namespace control

// One rank's part in a mixture-of-experts layer. Each rank has tokens, and is one expert.
#pragma once

#include <cstddef>

#include "common/progress.hpp"

namespace samples {

/// A token is a row of these.
struct alignas(16) Features {
  float values[4];
};

/// What an expert makes of a value. Every processor gets the same bits from these two.
DCGN_RANK inline float transformed(float value, int expert) { return value + static_cast<float>(expert + 1); }
DCGN_RANK inline float combined(float value, float answer) { return (value + answer) / 2; }

/// How many of a buffer's Features are for each rank or from it, and where they start.
struct Runs {
  std::size_t* counts;
  std::size_t* offsets;
};

/// Where a token lies in its expert's `arrived`.
struct Home {
  Features* token;
};

struct DispatchTask {
  int rounds;
  int tokenCount;
  int tokenLength;  // in Features
  Features* tokens;
  Features* sorted;   // the same in the order of their experts, and then the answers
  const int* places;  // of each token there
  Runs sent, received;
  Features* arrived;  // the tokens for this expert

  // For plain stores, which replace the collectives where every rank can address the others' memory.
  const Home* homes;  // of each token, or null
  int arrivalCount;

  bool onlySends;  // the tokens to their experts, as the last whole round did

  DCGN_RANK Features* token(int index) const { return tokens + index * tokenLength; }

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress progress) const;
};

}  // namespace samples

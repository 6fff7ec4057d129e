// The gate: which expert gets each token. It is random, and the same in every round.
#pragma once

#include <vector>

namespace samples {

int expertOf(int rank, int token, int experts);

/// A rank's tokens, sorted by their experts.
struct Routing {
  Routing(int rank, int tokens, int experts);

  std::vector<int> counts, firsts;  ///< for each expert
  std::vector<int> places;          ///< of each token
};

}  // namespace samples

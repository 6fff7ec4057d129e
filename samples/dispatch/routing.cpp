#include "dispatch/routing.hpp"

#include <cstdint>
#include <numeric>
#include <random>

namespace samples {

int expertOf(int rank, int token, int experts) {
  std::uint32_t bits = 0;
  std::seed_seq{rank, token}.generate(&bits, &bits + 1);
  return static_cast<int>(bits % experts);
}

Routing::Routing(int rank, int tokens, int experts) : counts(experts), firsts(experts), places(tokens) {
  for (int token = 0; token < tokens; ++token) places[token] = counts[expertOf(rank, token, experts)]++;
  std::exclusive_scan(counts.begin(), counts.end(), firsts.begin(), 0);
  for (int token = 0; token < tokens; ++token) places[token] += firsts[expertOf(rank, token, experts)];
}

}  // namespace samples

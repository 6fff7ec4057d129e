// Small numeric helpers that the samples share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <dcgn/dcgn.hpp>
#include <limits>

// Compiles a hot loop a second time for wide vectors and FMA, and picks one as the program loads, which is
// too early for ThreadSanitizer.
#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_THREAD__)
#define DCGN_SAMPLE_VECTORIZED
#elif __GNUC__ >= 12
#define DCGN_SAMPLE_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define DCGN_SAMPLE_VECTORIZED __attribute__((target_clones("fma", "default")))
#endif

namespace samples {

/// The block size of every sample's kernel.
constexpr int blockThreads = 256;
constexpr int warpThreads = 32;

DCGN_RANK constexpr int divideUp(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }

/// Random bits that depend only on the arguments, so that any process can make any part of an input.
/// The mixing constants are SplitMix64's.
constexpr std::uint64_t randomBits(std::uint32_t stream, std::uint32_t index) {
  std::uint64_t bits = ((std::uint64_t{stream} << 32U | index) + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

/// The larger of two errors. std::max would drop a NaN; here it is infinitely wrong.
inline double worse(double first, double second) {
  if (std::isnan(first) || std::isnan(second)) return std::numeric_limits<double>::infinity();
  return std::max(first, second);
}

}  // namespace samples

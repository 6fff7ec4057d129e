// The arithmetic of a mesh: its extents, and the bricks of its domains, processes and nodes.
//
// Every rank works these out for itself from the same few numbers, so all arrive at the same mesh.
#pragma once

#include "dcgn/detail/state/member.hpp"

namespace dcgn::detail {

/// A number for each dimension.
template <int dimensions>
struct Box {
  int values[dimensions];

  DCGN_INLINE int& operator[](int d) { return values[d]; }
  DCGN_INLINE int operator[](int d) const { return values[d]; }

  /// For a dimension that the program has named, and that may not exist.
  DCGN_INLINE int along(int dimension, int otherwise) const {
    for (int d = 0; d < dimensions; ++d)
      if (d == dimension) otherwise = values[d];
    return otherwise;
  }

  DCGN_INLINE static Box ofAll(int value) {
    Box box{};
    for (int& each : box.values) each = value;
    return box;
  }
};

/// The least divisor of `number` above `last`, or 0. It tries no more than the square root's worth.
DCGN_INLINE int nextDivisor(int number, int last) {
  int trial = last + 1;
  for (; trial <= number / trial; ++trial)
    if (number % trial == 0) return trial;
  for (int cofactor = number / trial; cofactor >= 1; --cofactor)
    if (number % cofactor == 0) return number / cofactor;
  return 0;
}

/// Visits, in lexicographic order, each way to write `number` as a product of divisors of the `multiples`.
template <int d = 0, int dimensions, class Visit>
DCGN_INLINE void forEachFactoring(int number, const Box<dimensions>& multiples, Box<dimensions> factors,
                                  const Visit& visit) {
  if constexpr (d == dimensions - 1) {
    factors[d] = number;
    if (multiples[d] % number == 0) visit(factors);
  } else {
    for (factors[d] = 1; factors[d] != 0; factors[d] = nextDivisor(number, factors[d]))
      if (multiples[d] % factors[d] == 0)
        forEachFactoring<d + 1>(number / factors[d], multiples, factors, visit);
  }
}

/// The first negative extent, or else the product of those that are given, which stops short of overflow.
template <int dimensions>
DCGN_INLINE std::int64_t productOfGiven(const int (&extents)[dimensions]) {
  std::int64_t product = 1;
  for (const int extent : extents) {
    if (extent < 0) return extent;
    if (extent != 0) product = product <= INT64_MAX / extent ? product * extent : INT64_MAX;
  }
  return product;
}

template <int dimensions>
DCGN_INLINE bool makesMesh(const int (&extents)[dimensions], int size) {
  const std::int64_t product = productOfGiven(extents);
  bool anyToChoose = false;
  for (const int extent : extents) anyToChoose = anyToChoose || extent == 0;
  return product == size || (anyToChoose && product > 0 && size % product == 0);
}

/// Fills in the zeros with numbers that do not increase, and whose largest and smallest differ the least.
template <int dimensions>
DCGN_OUTLINE Box<dimensions> chooseExtents(int size, Box<dimensions> given) {
  const auto rest = static_cast<int>(size / productOfGiven(given.values));
  Box<dimensions> multiples{}, best = given;
  for (int d = 0; d < dimensions; ++d) multiples[d] = given[d] == 0 ? rest : 1;
  int leastSpread = rest;
  forEachFactoring(rest, multiples, {}, [&](const Box<dimensions>& factors) {
    int largest = 0, smallest = rest;
    for (int d = 0; d < dimensions; ++d) {
      if (given[d] != 0) continue;
      if (factors[d] > smallest) return;
      smallest = factors[d];
      largest = greater(largest, smallest);
    }
    if (largest - smallest >= leastSpread) return;
    leastSpread = largest - smallest;
    for (int d = 0; d < dimensions; ++d) best[d] = given[d] != 0 ? given[d] : factors[d];
  });
  return best;
}

/// A mesh as bricks within bricks. Positions count through one brick before the next, at every level, and
/// within a level the last dimension is the fastest.
template <int dimensions>
struct Bricks {
  /// How many bricks of the level below, or ranks, lie along each dimension. The last level is the mesh.
  Box<dimensions> counts[Nesting::levels + 1];

  DCGN_INLINE Box<dimensions> coordinatesOf(int position) const {
    Box<dimensions> at{}, side = Box<dimensions>::ofAll(1);
    for (const Box<dimensions>& count : counts)
      for (int d = dimensions - 1; d >= 0; --d) {
        at[d] += position % count[d] * side[d];
        position /= count[d];
        side[d] *= count[d];
      }
    return at;
  }

  DCGN_INLINE int positionOf(Box<dimensions> at) const {
    int position = 0, stride = 1;
    for (const Box<dimensions>& count : counts)
      for (int d = dimensions - 1; d >= 0; --d) {
        position += at[d] % count[d] * stride;
        at[d] /= count[d];
        stride *= count[d];
      }
    return position;
  }
};

/// From the smallest bricks up, each level takes the shape that has the fewest pairs of neighbours in
/// different bricks, and among those the least surface. Any tie that remains has the first dimensions cut,
/// since their faces are the most nearly contiguous in memory.
template <int dimensions>
DCGN_OUTLINE Bricks<dimensions> chooseBricks(Box<dimensions> extents, Box<dimensions> periodic,
                                             Nesting nesting) {
  Bricks<dimensions> bricks{};
  Box<dimensions> left = extents;
  const auto size = static_cast<int>(productOfGiven(extents.values));
  int ranksBelow = 1;
  DCGN_NO_UNROLL
  for (int level = 0; level < Nesting::levels; ++level) {
    const int ranks = nesting.ranksIn[level];
    u64 leastCut = ~u64{0}, leastSurface = 0;
    forEachFactoring(ranks / ranksBelow, left, {}, [&](const Box<dimensions>& count) {
      u64 cut = 0, surface = 0;
      for (int d = 0; d < dimensions; ++d) {
        const int across = left[d] / count[d], planes = across == 1 ? 0 : across - 1 + periodic[d];
        cut += static_cast<u64>(planes * (size / extents[d]));
        surface += static_cast<u64>(ranks / (extents[d] / across));
      }
      if (cut > leastCut || (cut == leastCut && surface >= leastSurface)) return;
      leastCut = cut;
      leastSurface = surface;
      bricks.counts[level] = count;
    });
    for (int d = 0; d < dimensions; ++d) left[d] /= bricks.counts[level][d];
    ranksBelow = ranks;
  }
  bricks.counts[Nesting::levels] = left;
  return bricks;
}

}  // namespace dcgn::detail

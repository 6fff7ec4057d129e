// One rank's part in Cannon's algorithm for C = A B.
#pragma once

#include <cstddef>

#include "common/progress.hpp"

namespace samples {

/// A block's edge is a multiple of this, so that the multiply loops need no remainders in depth.
constexpr int edgeMultiple = 16;

/// Three square blocks. A is stored by columns and B by rows, so each step in depth reads a contiguous
/// run of both; C is stored by rows.
struct Blocks {
  float* a;
  float* b;
  float* c;
  int edge;

  DCGN_RANK std::size_t elements() const { return static_cast<std::size_t>(edge) * edge; }
};

/// The ranks that a block goes to and comes from in one rotation.
struct Rotation {
  int to;
  int from;
};

/// Rank r starts with the blocks at row r / side and column r % side, and ends with that block of C.
struct CannonTask {
  Blocks blocks;
  int side;
  float* spares[2];  // for the next blocks of A and B

  // The first rotation skews the grid, so that each rank holds a pair A(row, k) and B(k, column).
  // Every later one brings it the next k.
  DCGN_RANK Rotation leftwards(int rank, int step) const {
    const int distance = step == 0 ? rank / side : 1;
    return {neighbor(rank, 0, -distance), neighbor(rank, 0, distance)};
  }
  DCGN_RANK Rotation upwards(int rank, int step) const {
    const int distance = step == 0 ? rank % side : 1;
    return {neighbor(rank, -distance, 0), neighbor(rank, distance, 0)};
  }
  DCGN_RANK int neighbor(int rank, int down, int right) const {
    return (rank / side + down + side) % side * side + (rank % side + right + side) % side;
  }

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress progress) const;
};

/// C = A B, or C += A B with `accumulate`.
void multiplyOnCpu(const Blocks& blocks, bool accumulate, const Progress& progress);

}  // namespace samples

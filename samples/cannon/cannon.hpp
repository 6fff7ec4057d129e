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

/// Rank r starts with the blocks at row r / side and column r % side, and ends with that block of C.
struct CannonTask {
  Blocks blocks;
  int side;

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress progress) const;
};

/// C = A B, or C += A B with `accumulate`.
void multiplyOnCpu(const Blocks& blocks, bool accumulate, const Progress& progress);

}  // namespace samples

// One rank's part in drawing the Mandelbrot set.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "common/arithmetic.hpp"
#include "common/progress.hpp"

namespace samples {

/// How many points of a pixel's orbit c, c^2 + c, ... lie within radius 2 before the first that does not.
using Count = std::uint16_t;

constexpr int master = 0;

/// A square picture, cut into strips of whole rows.
struct View {
  int size;
  int iterations;  // the largest count
  int stripRows;
  float left;  // with top, the centre of the first pixel
  float top;
  float pitch;

  DCGN_RANK float real(int column) const { return fmaf(static_cast<float>(column), pitch, left); }
  DCGN_RANK float imaginary(int row) const { return fmaf(static_cast<float>(row), -pitch, top); }

  DCGN_RANK int strips() const { return divideUp(size, stripRows); }
  DCGN_RANK int firstRow(int strip) const { return strip * stripRows; }
  DCGN_RANK int rowsOf(int strip) const { return strip + 1 < strips() ? stripRows : size - firstRow(strip); }
  DCGN_RANK std::size_t pixelsIn(int rows) const { return static_cast<std::size_t>(rows) * size; }
};

struct MandelbrotTask {
  View view;
  Count* counts;     // the whole picture on the master, one strip on a worker
  int* painters;     // on the master, the rank that computed each strip
  unsigned* claims;  // a counter by which a slot's warps share out a strip

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress progress) const;
};

/// Takes z = x + iy to z^2 + c, and returns whether z was within radius 2. No product feeds a plain sum, so
/// compilers have nothing to contract, and CPUs and GPUs get the same bits.
DCGN_RANK inline bool advance(float& x, float& y, float real, float imaginary) {
  const bool within = fmaf(x, x, y * y) <= 4;
  const float nextX = fmaf(x, x, fmaf(-y, y, real));
  y = fmaf(x + x, y, imaginary);
  x = nextX;
  return within;
}

void renderOnCpu(const View& view, int strip, Count* counts);

}  // namespace samples

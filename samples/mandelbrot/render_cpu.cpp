// A CPU rank's share of the picture, with a pixel in each vector lane.
#include <algorithm>
#include <array>

#include "common/arithmetic.hpp"
#include "mandelbrot/mandelbrot.hpp"

namespace samples {
namespace {

constexpr int lanes = 32;

DCGN_SAMPLE_VECTORIZED void renderRun(const View& view, int row, int firstColumn, Count* counts) {
  const float imaginary = view.imaginary(row);
  std::array<float, lanes> real{};
  for (int lane = 0; lane < lanes; ++lane) real[lane] = view.real(firstColumn + lane);
  std::array<float, lanes> x = real;
  std::array<float, lanes> y{};
  y.fill(imaginary);
  std::array<int, lanes> count{};

  // A lane's count keeps up with `iteration` exactly as long as its orbit has stayed within the radius.
  int anyWithin = 1;
  for (int iteration = 0; iteration < view.iterations && anyWithin != 0; ++iteration) {
    anyWithin = 0;
#pragma GCC unroll 1  // unrolled first, the loop would not be vectorised
    for (int lane = 0; lane < lanes; ++lane) {
      const bool near = advance(x[lane], y[lane], real[lane], imaginary);
      const int within = static_cast<int>(near) & static_cast<int>(count[lane] == iteration);
      count[lane] += within;
      anyWithin |= within;
    }
  }
  std::copy_n(count.begin(), std::min(lanes, view.size - firstColumn), counts);
}

}  // namespace

void renderOnCpu(const View& view, int strip, Count* counts) {
  for (int row = 0; row < view.rowsOf(strip); ++row) {
    for (int column = 0; column < view.size; column += lanes) {
      renderRun(view, view.firstRow(strip) + row, column, counts + view.pixelsIn(row) + column);
    }
  }
}

}  // namespace samples

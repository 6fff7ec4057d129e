#include "mandelbrot/reference.hpp"

#include <atomic>
#include <cmath>
#include <complex>

#include "common/arithmetic.hpp"
#include "common/host.hpp"

namespace samples {
namespace {

using Complex = std::complex<float>;

/// Rounds at the same points as the ranks do: near the set's border, one other bit changes the count.
DCGN_SAMPLE_VECTORIZED int referenceCount(const View& view, int row, int column) {
  const Complex c(std::fma(static_cast<float>(column), view.pitch, view.left),
                  std::fma(static_cast<float>(-row), view.pitch, view.top));
  Complex z = c;
  Complex landmark = z;
  for (int count = 0, nextLandmark = 1; count < view.iterations; ++count) {
    if (std::fma(z.real(), z.real(), z.imag() * z.imag()) > 4) return count;
    z = {std::fma(z.real(), z.real(), std::fma(-z.imag(), z.imag(), c.real())),
         std::fma(2 * z.real(), z.imag(), c.imag())};
    // Brent's cycle test spares most of the interior: an orbit that repeats exactly never escapes.
    if (z == landmark) break;
    if (count == nextLandmark) {
      landmark = z;
      nextLandmark *= 2;
    }
  }
  return view.iterations;
}

}  // namespace

std::size_t countWrongPixels(const View& view, const std::vector<Count>& counts) {
  std::atomic<std::size_t> wrong{0};
  parallelFor(view.size, [&](int row) {
    for (int column = 0; column < view.size; ++column) {
      if (counts[view.pixelsIn(row) + column] != referenceCount(view, row, column)) ++wrong;
    }
  });
  return wrong;
}

}  // namespace samples

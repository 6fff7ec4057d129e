#include "mandelbrot/picture.hpp"

#include <cmath>
#include <limits>

#include "common/host.hpp"

namespace samples {
namespace {

constexpr int rankHues = 16;

/// A run of shades for each hue. Consecutive hues lie far apart on the colour wheel.
Palette huesAndShades() {
  constexpr int shades = paletteSize / rankHues;
  Palette palette{};
  for (int index = 0; index < paletteSize; ++index) {
    const int hue = index / shades * 7 % rankHues;
    const int shade = index % shades;
    const double light = shade == 0 ? 0.2 : 0.55 + 0.9 * shade / shades;
    for (int channel = 0; channel < 3; ++channel) {
      const double angle = 2 * M_PI * (static_cast<double>(hue) / rankHues - channel / 3.0);
      palette[index][channel] = toByte(light * (0.65 + 0.35 * std::cos(angle)));
    }
  }
  return palette;
}

/// The shade for every possible count: 0 inside the set, and from 1 up on a logarithmic scale outside.
std::vector<std::uint8_t> shadeTable(int iterations, int shades) {
  std::vector<std::uint8_t> table(std::size_t{std::numeric_limits<Count>::max()} + 1);
  for (int count = 0; count < iterations; ++count) {
    table[count] = static_cast<std::uint8_t>(1 + (shades - 1) * std::log1p(count) / std::log1p(iterations));
  }
  return table;
}

}  // namespace

void drawCounts(PictureFile& file, const View& view, const std::vector<Count>& counts,
                const std::vector<int>& painters) {
  const bool byRank = !painters.empty();
  const int shades = byRank ? paletteSize / rankHues : paletteSize;
  const Palette palette = byRank ? huesAndShades() : gradient();
  const std::vector<std::uint8_t> shadeOf = shadeTable(view.iterations, shades);

  std::vector<std::uint8_t> pixels(counts.size());
  parallelFor(view.size, [&](int row) {
    const int firstShade = byRank ? painters[row / view.stripRows] % rankHues * shades : 0;
    for (std::size_t i = view.pixelsIn(row); i < view.pixelsIn(row + 1); ++i) {
      pixels[i] = static_cast<std::uint8_t>(firstShade + shadeOf[counts[i]]);
    }
  });
  file.writePng(view.size, pixels, palette);
}

}  // namespace samples

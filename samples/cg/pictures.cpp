#include "cg/pictures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/arithmetic.hpp"

namespace samples {
namespace {

/// A round number that cuts `range` into at most eight parts.
int tickFor(int range) {
  for (int power = 1;; power *= 10)
    for (const int leading : {1, 2, 5})
      if (8 * leading * power >= range) return leading * power;
}

std::string label(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, text);
}

std::string gridLine(double x, double y, double toX, double toY) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='#ddd'/>\n", x, y, toX, toY);
}

}  // namespace

void plotResiduals(PictureFile& file, const std::vector<double>& residuals, int digits) {
  constexpr double left = 60, right = 620, top = 36, bottom = 350;
  const int iterations = std::max(static_cast<int>(residuals.size()) - 1, 1);
  // A residual may rise at first, and the last lies below the tolerance.
  const double highest = 1, lowest = -digits - 1;
  const auto xOf = [&](double iteration) { return left + (right - left) * iteration / iterations; };
  const auto yOf = [&](double decade) {
    return top + (bottom - top) * (highest - std::clamp(decade, lowest, highest)) / (highest - lowest);
  };

  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='400' font-family='sans-serif' "
      "font-size='13'>\n<rect width='640' height='400' fill='white'/>\n";
  for (int decade = 1; decade >= -digits - 1; --decade) {
    const double y = yOf(decade);
    svg += gridLine(left, y, right, y) + label(left - 8, y + 4, "end", fmt::format("1e{}", decade));
  }
  for (int iteration = 0; iteration <= iterations; iteration += tickFor(iterations)) {
    const double x = xOf(iteration);
    svg += gridLine(x, top, x, bottom) + label(x, bottom + 18, "middle", std::to_string(iteration));
  }
  svg += label((left + right) / 2, 22, "middle", "The residual's norm, relative to its first");
  svg += label((left + right) / 2, bottom + 40, "middle", "Iterations");
  svg += "<polyline fill='none' stroke='#1f5fbf' stroke-width='2' points='";
  for (std::size_t i = 0; i < residuals.size(); ++i)
    svg += fmt::format("{:.1f},{:.1f} ", xOf(static_cast<double>(i)), yOf(std::log10(residuals[i])));
  file.writeText(svg + "'/>\n</svg>\n");
}

void drawSlice(PictureFile& file, const std::vector<double>& values, int side) {
  constexpr int leastWidth = 512;
  const int zoom = divideUp(leastWidth, side), width = zoom * side;
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  std::vector<std::uint8_t> pixels;
  for (int row = 0; row < width; ++row)
    for (int column = 0; column < width; ++column) {
      const double level = (values[row / zoom * side + column / zoom] - *low) / (*high - *low);
      // The palette's black is left for a value that has no level, such as a NaN.
      pixels.push_back(level >= 0 && level <= 1 ? 1 + std::lround(level * (paletteSize - 2)) : 0);
    }
  file.writePng(width, pixels, gradient());
}

}  // namespace samples

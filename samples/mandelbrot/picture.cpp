#include "mandelbrot/picture.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <stdexcept>
#include <system_error>

#include "common/host.hpp"

namespace samples {
namespace {

constexpr int paletteSize = 256;
constexpr int rankHues = 16;

using Color = std::array<png_byte, 3>;
using Palette = std::array<Color, paletteSize>;

png_byte toByte(double level) {
  return static_cast<png_byte>(std::lround(255 * std::clamp(level, 0.0, 1.0)));
}

/// Black for the set itself, then from deep blue through gold to white.
Palette gradient() {
  Palette palette{};
  for (int shade = 1; shade < paletteSize; ++shade) {
    const double t = static_cast<double>(shade) / (paletteSize - 1);
    const double gold = std::exp(-std::pow((t - 0.7) / 0.17, 2));
    palette[shade] = {toByte(2.4 * t * t), toByte(1.25 * t - 0.15 * gold),
                      toByte(0.15 + 1.1 * t - 0.75 * gold)};
  }
  return palette;
}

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
std::vector<png_byte> shadeTable(int iterations, int shades) {
  std::vector<png_byte> table(std::size_t{std::numeric_limits<Count>::max()} + 1);
  for (int count = 0; count < iterations; ++count) {
    table[count] = static_cast<png_byte>(1 + (shades - 1) * std::log1p(count) / std::log1p(iterations));
  }
  return table;
}

std::string cannotWrite(const std::string& path, const std::string& why) {
  return fmt::format("cannot write '{}': {}", path, why);
}

std::string lastError() { return std::generic_category().message(errno); }

}  // namespace

std::optional<Stop> PictureFile::create(const std::string& path) {
  path_ = path;
  file_.reset(std::fopen(path.c_str(), "wb"));
  if (!file_) return Stop{cannotWrite(path, lastError())};
  return std::nullopt;
}

void PictureFile::write(const View& view, const std::vector<Count>& counts,
                        const std::vector<int>& painters) {
  const bool byRank = !painters.empty();
  const int shades = byRank ? paletteSize / rankHues : paletteSize;
  const Palette palette = byRank ? huesAndShades() : gradient();
  const std::vector<png_byte> shadeOf = shadeTable(view.iterations, shades);

  std::vector<png_byte> pixels(counts.size());
  parallelFor(view.size, [&](int row) {
    const int firstShade = byRank ? painters[row / view.stripRows] % rankHues * shades : 0;
    for (std::size_t i = view.pixelsIn(row); i < view.pixelsIn(row + 1); ++i) {
      pixels[i] = static_cast<png_byte>(firstShade + shadeOf[counts[i]]);
    }
  });

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = view.size;
  image.height = view.size;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = paletteSize;
  if (png_image_write_to_stdio(&image, file_.get(), 0, pixels.data(), 0, palette.data()) == 0) {
    throw std::runtime_error(cannotWrite(path_, std::ferror(file_.get()) != 0 ? lastError() : image.message));
  }
  if (std::fclose(file_.release()) != 0) throw std::runtime_error(cannotWrite(path_, lastError()));
}

}  // namespace samples

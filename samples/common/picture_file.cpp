#include "common/picture_file.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <stdexcept>
#include <system_error>

namespace samples {
namespace {

std::string cannotWrite(const std::string& path, const std::string& why) {
  return fmt::format("cannot write '{}': {}", path, why);
}

std::string lastError() { return std::generic_category().message(errno); }

}  // namespace

std::uint8_t toByte(double level) {
  return static_cast<std::uint8_t>(std::lround(255 * std::clamp(level, 0.0, 1.0)));
}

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

std::optional<Stop> PictureFile::create(const std::string& path) {
  path_ = path;
  file_.reset(std::fopen(path.c_str(), "wb"));
  if (!file_) return Stop{cannotWrite(path, lastError())};
  return std::nullopt;
}

void PictureFile::writePng(int side, const std::vector<std::uint8_t>& pixels, const Palette& palette) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = side;
  image.height = side;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = paletteSize;
  if (png_image_write_to_stdio(&image, file_.get(), 0, pixels.data(), 0, palette.data()) == 0) {
    throw std::runtime_error(cannotWrite(path_, std::ferror(file_.get()) != 0 ? lastError() : image.message));
  }
  close();
}

void PictureFile::writeText(const std::string& text) {
  if (std::fputs(text.c_str(), file_.get()) == EOF) throw std::runtime_error(cannotWrite(path_, lastError()));
  close();
}

void PictureFile::close() {
  if (std::fclose(file_.release()) != 0) throw std::runtime_error(cannotWrite(path_, lastError()));
}

}  // namespace samples

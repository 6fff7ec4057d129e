// Saves a sample's picture.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/command_line.hpp"

namespace samples {

constexpr int paletteSize = 256;

using Color = std::array<std::uint8_t, 3>;
using Palette = std::array<Color, paletteSize>;

/// From a level of 0 to 1.
std::uint8_t toByte(double level);

/// Black, and then from deep blue through gold to white.
Palette gradient();

/// One of the writes follows `create`, and closes the file. It throws if it fails.
class PictureFile {
 public:
  /// Creates the file ahead of the picture, so that a bad path costs no computing. Returns why it cannot.
  std::optional<Stop> create(const std::string& path);

  /// A square, whose pixels are indices into the palette.
  void writePng(int side, const std::vector<std::uint8_t>& pixels, const Palette& palette);
  void writeText(const std::string& text);

 private:
  struct Closer {
    // Only a file that was never written is closed here, so no data can be lost.
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  void close();

  std::string path_;
  std::unique_ptr<std::FILE, Closer> file_;
};

}  // namespace samples

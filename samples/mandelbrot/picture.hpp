// Turns escape counts into a PNG file.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "mandelbrot/mandelbrot.hpp"

namespace samples {

class PictureFile {
 public:
  /// Creates the file ahead of the picture, so that a bad path costs no computing. Returns why it cannot.
  std::optional<Stop> create(const std::string& path);

  /// Shades pixels by their counts. Unless `painters` is empty, each strip takes its painter's hue.
  void write(const View& view, const std::vector<Count>& counts, const std::vector<int>& painters);

 private:
  struct Closer {
    // Only a file that was never written is closed here, so no data can be lost.
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  std::string path_;
  std::unique_ptr<std::FILE, Closer> file_;
};

}  // namespace samples

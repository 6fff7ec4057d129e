// Turns escape counts into a PNG file.
#pragma once

#include <vector>

#include "common/picture_file.hpp"
#include "mandelbrot/mandelbrot.hpp"

namespace samples {

/// Shades pixels by their counts, and the set itself black. Unless `painters` is empty, each strip takes its
/// painter's hue.
void drawCounts(PictureFile& file, const View& view, const std::vector<Count>& counts,
                const std::vector<int>& painters);

}  // namespace samples

// What the solver can save: a plot of its residual, and a picture of a slice of its solution.
#pragma once

#include <vector>

#include "common/picture_file.hpp"

namespace samples {

/// As an SVG file. The residuals are relative to the first, and the scale ends at `digits` decades below 1.
void plotResiduals(PictureFile& file, const std::vector<double>& residuals, int digits);

/// As a PNG file, from blue for the lowest value to white for the highest. The values are a square's rows.
void drawSlice(PictureFile& file, const std::vector<double>& values, int side);

}  // namespace samples

#pragma once

#include <cstddef>
#include <vector>

#include "mandelbrot/mandelbrot.hpp"

namespace samples {

/// Computes every pixel again, with code that the ranks do not use, and counts those that differ at all.
std::size_t countWrongPixels(const View& view, const std::vector<Count>& counts);

}  // namespace samples

// The bound of docs/settings.md on the device memory of a job with one GPU and one CPU rank.
#pragma once

#include <array>
#include <cstddef>

namespace limits {

constexpr std::size_t mostKibibytes(int slots) { return std::size_t{256} * 1024 + slots * std::size_t{64}; }

/// Each count is the last before a budget is divided again.
constexpr std::array tightestSlotCounts{9, 144, 576, 1024, 2112, 4224, 4634, 8448};

}  // namespace limits

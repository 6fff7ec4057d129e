// Uploads many small blocks in one launch, by reading pinned memory across the bus. The copy engines cost the
// host about as long for each such block as its copy takes.
#pragma once

#include <cstddef>

#include "flow/device.hpp"

namespace dcgn::flow::detail {

/// The kernel's one parameter. Each row of its grid makes one copy, between the starts of two Memory.
struct UploadList {
  static constexpr std::size_t most = 32;

  Copy copies[most];
};

const void* uploadKernel();

}  // namespace dcgn::flow::detail

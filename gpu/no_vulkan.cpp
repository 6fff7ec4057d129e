#include <stdexcept>

#include "mapped_memory.hpp"

namespace dcgn::detail {

MappedMemory allocateThroughVulkan(int /*device*/, std::size_t /*bytes*/) {
  throw std::runtime_error(
      "DCGN was built without the Vulkan headers; install libvulkan-dev and configure it again");
}

}  // namespace dcgn::detail

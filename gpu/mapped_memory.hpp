// Device memory that the CPU maps through BAR1, on a stock driver: Vulkan allocates it, and CUDA
// imports it.
#pragma once

#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// Throws std::runtime_error, saying what is missing and where to get it.
MappedMemory allocateThroughVulkan(int device, std::size_t bytes);

}  // namespace dcgn::detail

#pragma once

#include "dcgn/shape.hpp"
#include "device/copy_cost_model.hpp"
#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// The grid for a shape, on a GPU that `sharers` launches divide equally. Slots wait for one another,
/// so all must be resident at once; throws std::runtime_error, with the limit, if they cannot be.
LaunchGeometry planGeometry(const Shape& shape, int slots, const KernelLimits& limits, int sharers);

/// The limit that planGeometry applies.
int mostSlots(const Shape& shape, const KernelLimits& limits, int sharers);

/// What each slot has of that grid, and whether the copy kernel will fit beside it.
SlotGroup slotGroupOf(const LaunchGeometry& geometry, int slots, const KernelLimits& limits, int sharers);

/// The size from which the comm thread schedules a copy between two slots of the GPU, instead of the receiver
/// making it.
std::uint64_t helpedBytes(SlotGroup slotGroup, int slots);

}  // namespace dcgn::detail

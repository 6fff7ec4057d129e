#include "geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace dcgn::detail {
namespace {

constexpr int warpThreads = 32;

class Planner {
 public:
  Planner(const Shape& shape, int slots, const KernelLimits& limits, int sharers)
      : shape_(shape), slots_(slots), limits_(limits), sharers_(sharers) {}

  /// A slot is one block or more.
  Geometry blocks() const {
    if (shape_.threads < 1 || shape_.threads > limits_.maxThreads)
      throw std::runtime_error(
          fmt::format("blocks of {} threads, but this kernel, at {} registers a thread, allows 1 to {}",
                      shape_.threads, limits_.registers, limits_.maxThreads));
    const int room = resident(shape_.threads);
    const int each =
        shape_.rank == Shape::Rank::block ? 1 : shape_.blocksEach.value_or(std::max(1, room / slots_));
    if (each < 1)
      throw std::runtime_error(fmt::format("perGrid has {} blocks for each slot; it needs at least 1", each));
    if (slots_ > room / each) refuse(room / each);
    return {slots_ * each, shape_.threads, shape_.dynamicSharedBytes};
  }

  /// Several slots may share a block. The smallest blocks spread them best, and a size that divides
  /// the slot count launches no idle thread.
  Geometry packed(int threadsEach) const {
    std::optional<Geometry> padded;
    int most = 0;
    for (int perBlock = 1; perBlock * threadsEach <= limits_.maxThreads; ++perBlock) {
      const Geometry geometry{(slots_ + perBlock - 1) / perBlock, perBlock * threadsEach,
                              shape_.dynamicSharedBytes};
      const int room = resident(geometry.threads);
      most = std::max(most, room * perBlock);
      if (geometry.blocks > room) continue;
      if (slots_ % perBlock == 0) return geometry;
      if (!padded) padded = geometry;
    }
    if (!padded) refuse(most);
    return *padded;
  }

 private:
  int resident(int threads) const { return limits_.residentBlocks(threads) / sharers_; }

  [[noreturn]] void refuse(int most) const {
    throw std::runtime_error(fmt::format(
        "{} slots cannot all be resident: the limit is {} for this kernel and shape ({} registers a thread, "
        "{} bytes of "
        "dynamic shared memory{}). Lower --slots-per-gpu, or use smaller blocks or __launch_bounds__",
        slots_, most, limits_.registers, shape_.dynamicSharedBytes,
        sharers_ > 1 ? fmt::format(", 1/{} of a shared GPU", sharers_) : ""));
  }

  const Shape& shape_;
  int slots_;
  const KernelLimits& limits_;
  int sharers_;
};

}  // namespace

Geometry planGeometry(const Shape& shape, int slots, const KernelLimits& limits, int sharers) {
  const Planner planner(shape, slots, limits, sharers);
  if (shape.rank == Shape::Rank::warp) return planner.packed(warpThreads);
  if (shape.rank == Shape::Rank::thread) return planner.packed(1);
  return planner.blocks();
}

SlotCrew crewOf(const Geometry& geometry, int slots, const KernelLimits& limits, int sharers) {
  const int threads = std::min(geometry.threads, geometry.blocks * geometry.threads / slots);
  const bool room = 4 * geometry.blocks * sharers <= 3 * limits.residentBlocks(geometry.threads);
  return {static_cast<std::uint32_t>(std::max(1, geometry.blocks / slots)),
          static_cast<std::uint16_t>(threads), static_cast<std::uint16_t>(room)};
}

}  // namespace dcgn::detail

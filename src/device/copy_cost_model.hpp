// The measured speed of each copy backend, from which the runtime picks the fastest for a payload.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace dcgn::detail {

enum class Way { down, up, within };  ///< to the GPU, to the host, and between device buffers

/// The threads of each slot in the kernel that is running.
struct alignas(8) SlotGroup {
  std::uint32_t blocks = 1;
  std::uint16_t threadsPerBlock = 1;
  std::uint16_t leavesRoom = 0;  ///< nonzero if the copy kernel fits beside this kernel
};

/// Rates are in bytes per microsecond, and times in microseconds.
struct CopyCostModel {
  struct Threads {
    double warp = 1, block = 1, copyKernel = 1;
  };

  std::array<Threads, 3> byWay;
  double jobTime = 0;               ///< to post a copy to the GPU's threads and see it complete
  double storing = 1, staging = 1;  ///< the CPU's copies to mapped device memory and to pinned memory
  double millisecondsTaken = 0;

  const Threads& of(Way way) const { return byWay[static_cast<int>(way)]; }

  double slotTime(Way way, double bytes, SlotGroup slotGroup) const {
    constexpr double warpThreads = 32, bytesPerTrip = 64 * warpThreads;
    const Threads& rate = of(way);
    const double each = std::min(rate.warp * slotGroup.threadsPerBlock / warpThreads, rate.block);
    return std::max(bytesPerTrip / rate.warp,
                    bytes / std::min(each * slotGroup.blocks, std::max(each, rate.copyKernel)));
  }

  double copyKernelTime(Way way, double bytes) const { return jobTime + bytes / of(way).copyKernel; }

  bool copyKernelPays(Way way, double bytes, SlotGroup slotGroup) const {
    return copyKernelTime(way, bytes) < slotTime(way, bytes, slotGroup);
  }

  /// The kind of host memory that holds a payload for the GPU. A slot may read a bounce buffer as soon as it
  /// has the envelope; the others need a rendezvous.
  enum class Source { bounce, pinned, pageable };

  /// Whether it is faster for the CPU to store a payload into mapped device memory than for GPU threads to
  /// read it from the host.
  bool storingPays(double bytes, Source source, SlotGroup slotGroup) const {
    double reading = slotTime(Way::down, bytes, slotGroup);
    if (source != Source::bounce && slotGroup.leavesRoom != 0)
      reading = std::min(reading, copyKernelTime(Way::down, bytes));
    // A rendezvous takes four cells between the slot and the comm thread.
    if (source != Source::bounce) reading += 4 * jobTime;
    if (source == Source::pageable) reading += bytes / staging;
    return bytes / storing + slotTime(Way::within, bytes, slotGroup) < reading;
  }
};

}  // namespace dcgn::detail

// What a value of --dcgn-transfer means for each part of a GPU's traffic.
#pragma once

#include "memory/copy_kernel.hpp"

namespace dcgn::detail {

struct TransferMethods {
  Transfer uplink = Transfer::hpin, downlink = Transfer::hpin;
  /// How payloads in a slot's device memory travel. With dma the copy engines move them; otherwise GPU
  /// threads copy them through memory of the given kind.
  Transfer payloadUp = Transfer::hpin, payloadDown = Transfer::hpin;
  bool bouncesUp = true;    ///< slots may put payloads in pinned bounce buffers
  bool bouncesDown = true;  ///< slots may read payloads from pinned memory with the envelope
  bool usesMapped = false;  ///< the comm thread may store payloads into mapped device memory
  bool hasCopyKernel = false;
  CopyCostModel costModel;

  /// Under `auto`, warns and turns to pinned memory. False under a method that was asked for by name.
  bool doWithoutMapping(const NoRoomToMap& error);
};

/// Whether `auto` may choose mapped memory. It is tested on x86-64 only, and Arm orders stores to a BAR
/// differently.
#ifdef __x86_64__
inline constexpr bool mapsByDefault = true;
#else
inline constexpr bool mapsByDefault = false;
#endif

/// This measures the GPU, once in a process. Throws if it lacks the method.
TransferMethods chooseMethods(Transfer transfer, GpuDevice& gpu, CopyKernel& copyKernel);

/// Readable text with the measured rates, and the thresholds that follow for a block of 256 threads.
std::string describe(const TransferMethods& methods);

}  // namespace dcgn::detail

// What a value of --dcgn-transfer means for each part of a GPU's traffic.
#pragma once

#include "gpu_system.hpp"

namespace dcgn::detail {

struct Methods {
  Transfer uplink = Transfer::hpin, downlink = Transfer::hpin;
  /// For a slot's device memory: dma by the copy engines; else by the slot's threads, through such memory.
  Transfer payloadUp = Transfer::hpin, payloadDown = Transfer::hpin;
  bool bouncesUp = true;    ///< slots may put payloads in pinned bounce buffers
  bool bouncesDown = true;  ///< slots may read payloads from pinned memory with the envelope
  /// The comm thread stores payloads up to this size into mapped device memory ahead of the envelope.
  std::size_t mappedLandingBytes = 0;

  bool usesMapped() const { return mappedLandingBytes != 0; }
};

/// For `automatic` this measures the GPU, for a few milliseconds. Throws if it lacks the method.
Methods chooseMethods(Transfer transfer, GpuDevice& gpu);

}  // namespace dcgn::detail

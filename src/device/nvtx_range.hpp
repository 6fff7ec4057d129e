#pragma once

#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// Shows a scope of the calling thread to a profiler, if one is attached.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name) { gpuSystem().pushRange(name); }
  ~NvtxRange() { gpuSystem().popRange(); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
};

}  // namespace dcgn::detail

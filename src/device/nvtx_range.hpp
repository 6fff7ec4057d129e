#pragma once

#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// Shows a scope of the calling thread to a profiler, if one is attached.
class ProfiledRange {
 public:
  explicit ProfiledRange(const char* name) { gpuSystem().pushRange(name); }
  ~ProfiledRange() { gpuSystem().popRange(); }
  ProfiledRange(const ProfiledRange&) = delete;
  ProfiledRange& operator=(const ProfiledRange&) = delete;
};

}  // namespace dcgn::detail

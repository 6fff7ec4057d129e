#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "common/host.hpp"

namespace samples {

/// Ends the job if a CUDA call has failed.
inline void check(cudaError_t result, const char* action, const char* advice = "") {
  if (result != cudaSuccess) fail(std::string(action) + " failed: " + cudaGetErrorString(result) + advice);
}

}  // namespace samples

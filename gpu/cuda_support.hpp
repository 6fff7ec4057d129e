// Checked calls and owned handles for the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <memory>
#include <stdexcept>

#include "diagnostics.hpp"

namespace dcgn::detail {

inline void checkCuda(cudaError_t result, const char* action) {
  if (result == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // reported here, so not again to the application
  throw std::runtime_error(fmt::format("{}: {}", action, cudaGetErrorString(result)));
}

/// For destructors. At exit CUDA may have gone first, which is no fault.
inline void checkRelease(cudaError_t result, const char* action) {
  if (result != cudaSuccess && result != cudaErrorCudartUnloading)
    warn(fmt::format("{}: {}", action, cudaGetErrorString(result)));
}

/// Makes a device current for a scope, and then leaves the thread as it was.
class DeviceScope {
 public:
  explicit DeviceScope(int device) : device_(device) {
    checkCuda(cudaGetDevice(&previous_), "cudaGetDevice");
    checkCuda(cudaSetDevice(device), "cudaSetDevice");
  }
  ~DeviceScope() {
    if (previous_ != device_) checkRelease(cudaSetDevice(previous_), "cudaSetDevice");
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int device_, previous_ = 0;
};

using Stream = std::shared_ptr<CUstream_st>;
using Event = std::shared_ptr<CUevent_st>;

/// On the current device. It never waits for the default stream.
inline Stream makeStream() {
  cudaStream_t stream = nullptr;
  checkCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream, [](cudaStream_t owned) { checkRelease(cudaStreamDestroy(owned), "destroying a stream"); }};
}

inline Event makeEvent(unsigned flags = 0) {
  cudaEvent_t event = nullptr;
  checkCuda(cudaEventCreateWithFlags(&event, flags | cudaEventDisableTiming), "creating an event");
  return {event, [](cudaEvent_t owned) { checkRelease(cudaEventDestroy(owned), "destroying an event"); }};
}

}  // namespace dcgn::detail

// Checked calls and owned handles for CUDA.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdio>
#include <memory>

#include "flow/refuse.hpp"

namespace dcgn::flow::detail {

inline bool succeeded(cudaError_t result) {
  if (result != cudaSuccess) static_cast<void>(cudaGetLastError());  // or the next launch would be blamed
  return result == cudaSuccess;
}

inline void check(cudaError_t result, const char* action) {
  if (!succeeded(result)) refuse("{}: {}", action, cudaGetErrorString(result));
}

/// For where nothing may be thrown. A fault makes every later call fail, so only the first is shown.
inline void warnIfFailed(cudaError_t result, const char* action) {
  thread_local cudaError_t shown = cudaSuccess;
  if (result == cudaSuccess || result == cudaErrorCudartUnloading) return;
  static_cast<void>(cudaGetLastError());
  if (std::exchange(shown, result) != result)
    std::fprintf(stderr, "dcgn::flow: %s: %s\n", action, cudaGetErrorString(result));
}

/// Makes a device current for a scope.
class OnDevice {
 public:
  explicit OnDevice(int device) : device_(device) {
    check(cudaGetDevice(&previous_), "asking for the current device");
    if (previous_ != device_) check(cudaSetDevice(device_), "choosing a device");
  }
  ~OnDevice() {
    if (previous_ != device_) warnIfFailed(cudaSetDevice(previous_), "restoring the current device");
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  int device_, previous_ = 0;
};

template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    warnIfFailed(Destroy(handle), "releasing a resource");
  }
};

using Stream = std::unique_ptr<CUstream_st, Destroyer<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Destroyer<cudaEventDestroy>>;
using MemoryPool = std::unique_ptr<CUmemPoolHandle_st, Destroyer<cudaMemPoolDestroy>>;
using CudaGraph = std::unique_ptr<CUgraph_st, Destroyer<cudaGraphDestroy>>;
using CudaGraphExec = std::unique_ptr<CUgraphExec_st, Destroyer<cudaGraphExecDestroy>>;

/// The blocks of a stream with a lower `priority` start first. CUDA clamps it to what the device has.
inline Stream newStream(int priority = 0) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority), "making a stream");
  return Stream(stream);
}

inline Event newEvent(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "making an event");
  return Event(event);
}

}  // namespace dcgn::flow::detail

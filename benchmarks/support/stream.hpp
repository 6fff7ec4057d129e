#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdlib>

#include "common/cuda_check.hpp"

namespace samples {

/// Under MPS a process has fewer hardware queues by default, and streams that share one wait for each other.
/// Call this before CUDA starts, which a CUDA-aware MPI_Init makes it do.
inline void keepStreamsApart() { setenv("CUDA_DEVICE_MAX_CONNECTIONS", "8", /*replace=*/0); }

class Stream {
 public:
  Stream() { check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream"); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { check(cudaStreamDestroy(stream_), "destroying a stream"); }

  cudaStream_t get() const { return stream_; }
  void finish() const { check(cudaStreamSynchronize(stream_), "work on the GPU"); }

  template <class T>
  void copy(T* to, const T* from, std::size_t count, cudaMemcpyKind kind = cudaMemcpyDefault) const {
    if (count != 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), kind, stream_), "a copy");
  }

  template <class T>
  void zero(T* value) const {
    check(cudaMemsetAsync(value, 0, sizeof(T), stream_), "clearing GPU memory");
  }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace samples

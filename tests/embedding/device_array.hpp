// What the tests on a GPU share.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <numeric>
#include <vector>

#include "catch.hpp"

#define CUDA(call) REQUIRE((call) == cudaSuccess)

namespace embedding {

/// Freeing waits for kernels, so one is declared before its runtime.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    void* memory = nullptr;
    CUDA(cudaMalloc(&memory, size_ * sizeof(T)));
    memory_.reset(memory, cudaFree);
    CUDA(cudaMemcpy(memory, values.data(), size_ * sizeof(T), cudaMemcpyDefault));
    CUDA(cudaDeviceSynchronize());
  }
  explicit DeviceArray(std::size_t size) : DeviceArray(std::vector<T>(size)) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::vector<T> read() const {
    std::vector<T> values(size_);
    CUDA(cudaMemcpy(values.data(), data(), size_ * sizeof(T), cudaMemcpyDefault));
    return values;
  }

 private:
  std::size_t size_;
  std::shared_ptr<void> memory_;
};

inline std::shared_ptr<CUstream_st> makeStream() {
  cudaStream_t stream = nullptr;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

inline std::vector<int> countingFrom(int first, std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace embedding

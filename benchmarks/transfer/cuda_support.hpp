#pragma once

#include <cuda_runtime_api.h>

#include <dcgn/dcgn.hpp>
#include <memory>

#include "common/cuda_check.hpp"

namespace bench {

using samples::check;

inline int multiprocessors(const dcgn::Gpu& gpu) {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, gpu.device()), "describing the GPU");
  return count;
}

/// Plain device memory, which must outlive every waiting kernel, since freeing it waits for them.
template <class T>
std::shared_ptr<T> allocateOn(const dcgn::Gpu& gpu, std::size_t count) {
  void* memory = nullptr;
  check(cudaSetDevice(gpu.device()), "selecting the GPU");
  check(cudaMalloc(&memory, count * sizeof(T)), "allocating device memory");
  return {static_cast<T*>(memory), [](T* owned) { check(cudaFree(owned), "freeing device memory"); }};
}

}  // namespace bench

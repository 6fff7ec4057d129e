#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "common/cuda_check.hpp"

namespace samples {

struct FreePinned {
  void operator()(void* memory) const { check(cudaFreeHost(memory), "freeing pinned memory"); }
};

/// Host memory that kernels and the copy engines can reach.
template <class T>
using Pinned = std::unique_ptr<T, FreePinned>;

template <class T>
Pinned<T> allocatePinned(std::size_t count) {
  void* memory = nullptr;
  if (count != 0)
    check(cudaMallocHost(&memory, count * sizeof(T)), "pinning memory", "; try a smaller --size");
  return Pinned<T>(static_cast<T*>(memory));
}

}  // namespace samples

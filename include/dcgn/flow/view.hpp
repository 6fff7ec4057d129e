// What kernels and CPU functions see of a block.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define DCGN_FLOW_ANYWHERE __host__ __device__
#else
#define DCGN_FLOW_ANYWHERE
#endif

namespace dcgn::flow {

struct Extent {
  std::size_t x = 1, y = 1, z = 1;

  DCGN_FLOW_ANYWHERE std::size_t count() const { return x * y * z; }
};

/// A block's elements in one memory. x varies fastest.
template <class T>
struct View {
  T* data = nullptr;
  Extent extent{0};

  DCGN_FLOW_ANYWHERE std::size_t size() const { return extent.count(); }
  DCGN_FLOW_ANYWHERE T* begin() const { return data; }
  DCGN_FLOW_ANYWHERE T* end() const { return data + size(); }
  DCGN_FLOW_ANYWHERE T& operator[](std::size_t index) const { return data[index]; }
  DCGN_FLOW_ANYWHERE T& operator()(std::size_t x, std::size_t y, std::size_t z = 0) const {
    return data[(z * extent.y + y) * extent.x + x];
  }
};

/// What a metadata port carries: where one variable-length record lies in its block, in elements.
struct Record {
  std::uint64_t offset, length;
};

}  // namespace dcgn::flow

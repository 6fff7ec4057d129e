#include "upload_kernel.hpp"

namespace dcgn::flow::detail {
namespace {

static_assert(alignment % sizeof(uint4) == 0);

__global__ void upload(const __grid_constant__ UploadList list) {
  const Copy copy = list.copies[blockIdx.y];
  const std::size_t thread = blockIdx.x * blockDim.x + threadIdx.x, words = copy.bytes / sizeof(uint4);
  for (std::size_t i = thread; i < words; i += gridDim.x * blockDim.x)
    static_cast<uint4*>(copy.to)[i] = static_cast<const uint4*>(copy.from)[i];
  if (const std::size_t i = words * sizeof(uint4) + thread; i < copy.bytes)
    static_cast<char*>(copy.to)[i] = static_cast<const char*>(copy.from)[i];
}

}  // namespace

const void* uploadKernel() { return reinterpret_cast<const void*>(upload); }

}  // namespace dcgn::flow::detail

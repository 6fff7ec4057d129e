#include <cuda/std/chrono>
#include <dcgn/dcgn.hpp>

#include "kernels.hpp"

namespace tests {
namespace {

__device__ std::size_t threadX() { return blockIdx.x * std::size_t{blockDim.x} + threadIdx.x; }

__global__ void add(const int* a, const int* b, View<int> sum) {
  if (const std::size_t i = threadX(); i < sum.size()) sum[i] = a[i] + b[i];
}

__global__ void number(const int* first, View<int> numbers, int step) {
  const std::size_t x = threadX(), y = blockIdx.y * blockDim.y + threadIdx.y,
                    z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= numbers.extent.x || y >= numbers.extent.y || z >= numbers.extent.z) return;
  int& element = numbers(x, y, z);
  element = *first + step * static_cast<int>(&element - numbers.data);
}

__global__ void sumRecords(const int* elements, View<const Record> records, int* sums) {
  const std::size_t i = threadX();
  if (i >= records.size()) return;
  sums[i] = 0;
  for (std::size_t k = 0; k < records[i].length; ++k) sums[i] += elements[records[i].offset + k];
}

__global__ void viaShared(const int* in, View<int> out, int step) {
  extern __shared__ int tripled[];
  const std::size_t i = threadX();
  const unsigned place = blockDim.x - 1 - threadIdx.x;
  if (i < out.size()) tripled[place] = 3 * in[i];
  __syncthreads();
  if (i < out.size()) out[i] = tripled[place] + step;
}

__global__ void viaLocal(const int* in, View<int> out, char step) {
  constexpr int count = 64;
  const std::size_t i = threadX();
  if (i >= out.size()) return;
  volatile int multiples[count];
  for (int k = 0; k < count; ++k) multiples[(k + i) % count] = k * in[i];
  out[i] = multiples[(3 + i) % count] + step;
}

__global__ void viaTable(const int* in, View<int> out, Table steps) {
  if (const std::size_t i = threadX(); i < out.size())
    out[i] = 3 * in[i] + steps.values[0] + steps.values[499];
}

#if __CUDA_ARCH__ >= 900
#define DCGN_TEST_PAIRED __cluster_dims__(2, 1, 1)
#else
#define DCGN_TEST_PAIRED
#endif

__global__ void DCGN_TEST_PAIRED inPairs(const int* in, View<int> out, int step) {
  if (const std::size_t i = threadX(); i < out.size()) out[i] = 3 * in[i] + step;
}

__global__ void countPositive(View<const int> values, std::uint64_t* count) {
  *count = 0;
  for (const int value : values) *count += value > 0;
}

__global__ void keepPositive(View<const int> values, int* kept) {
  for (const int value : values) {
    if (value > 0) *kept++ = value;
  }
}

__global__ void linger(const int* in, int* out, int microseconds) {
  using Clock = cuda::std::chrono::system_clock;
  const auto end = Clock::now() + cuda::std::chrono::microseconds(microseconds);
  while (Clock::now() < end) __nanosleep(1000);
  *out = *in;
}

__global__ void fault(const int*, int*) { __trap(); }

__global__ void waiter(dcgn::Slots slots) {
  int word = 0;
  dcgn::WarpComm(slots).recv(0, &word, 1);
}

}  // namespace

const Kernels& kernels() {
  static const Kernels all{add,     number,        sumRecords,   viaShared, viaLocal, viaTable,
                           inPairs, countPositive, keepPositive, linger,    fault};
  return all;
}

void launchWaiter(dcgn::Gpu& gpu) { gpu.launch(waiter, dcgn::perWarp()); }

}  // namespace tests

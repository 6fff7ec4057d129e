#include "transfer/cuda_support.hpp"
#include "transfer/matrix_kernels.hpp"

namespace bench {
namespace {

constexpr int tileThreads = tileSide * tileSide;

__global__ void __launch_bounds__(tileThreads) add(const Element* a, const Element* b, Element* c) {
  const int at = blockIdx.x * tileThreads + threadIdx.x;
  c[at] = a[at] + b[at];
}

__global__ void __launch_bounds__(tileThreads)
    multiply(const Element* a, const Element* b, Element* c, int side) {
  __shared__ Element tileA[tileSide][tileSide], tileB[tileSide][tileSide];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * tileSide + y, column = blockIdx.x * tileSide + x;
  Element sum = 0;
  for (int start = 0; start < side; start += tileSide) {
    tileA[y][x] = a[row * side + start + x];
    tileB[y][x] = b[(start + y) * side + column];
    __syncthreads();
    for (int k = 0; k < tileSide; ++k) sum += tileA[y][k] * tileB[k][x];
    __syncthreads();
  }
  c[row * side + column] = sum;
}

}  // namespace

void compute(const dcgn::Gpu& gpu, Operation operation, const Element* a, const Element* b, Element* c,
             int side) {
  const int tiles = side / tileSide;
  check(cudaSetDevice(gpu.device()), "selecting the GPU");
  if (operation == Operation::add)
    add<<<tiles * tiles, tileThreads, 0, gpu.stream()>>>(a, b, c);
  else
    multiply<<<dim3(tiles, tiles), dim3(tileSide, tileSide), 0, gpu.stream()>>>(a, b, c, side);
  check(cudaGetLastError(), "launching a matrix kernel");
  check(cudaStreamSynchronize(gpu.stream()), "running a matrix kernel");
}

}  // namespace bench

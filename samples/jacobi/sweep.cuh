// The computation, which the original and the port share.
#pragma once

#include "jacobi/jacobi.hpp"

namespace jacobi {

__host__ __device__ inline int tilesAcross(const Strip& strip) {
  return (strip.columns + threads - 1) / threads;
}

__host__ __device__ inline int tileCount(const Strip& strip) {
  return tilesAcross(strip) * ((strip.rows + tileRows - 1) / tileRows);
}

/// Returns the thread's largest change. All loads come first, so that they are in flight together.
__device__ inline double sweepTile(const Strip& strip, int iteration, int tile) {
  const int first = tile / tilesAcross(strip) * tileRows, lane = threadIdx.x % 32;
  const int column = min(tile % tilesAcross(strip) * threads + threadIdx.x, strip.columns);
  const double* const from = strip.row(iteration, first) + column;
  double* const to = strip.row(iteration + 1, first) + column;
  const int pitch = strip.pitch, rows = column == strip.columns ? 0 : strip.rows - first;
  double own[tileRows + 2], beyondWarp[tileRows] = {};
#pragma unroll
  for (int row = -1; row <= tileRows; ++row) own[row + 1] = from[row * pitch];
  if (lane == 0 || lane == 31) {
#pragma unroll
    for (int row = 0; row < tileRows; ++row) beyondWarp[row] = from[row * pitch + (lane == 0 ? -1 : 1)];
  }

  double change = 0;
#pragma unroll
  for (int row = 0; row < tileRows; ++row) {
    const double left = __shfl_up_sync(~0U, own[row + 1], 1), right = __shfl_down_sync(~0U, own[row + 1], 1);
    const double across = (lane == 0 ? beyondWarp[row] : left) + (lane == 31 ? beyondWarp[row] : right);
    const double value = __dmul_rn(0.25, across + (own[row] + own[row + 2]));
    if (row < rows) to[row * pitch] = value;
    change = max(change, row < rows ? abs(value - own[row + 1]) : 0);
  }
  return change;
}

/// One iteration, by a grid of any size. Returns the thread's largest change.
__device__ inline double sweep(const Strip& strip, int iteration) {
  const int blocks = gridDim.x;
  double change = 0;
  // Blocks claim further tiles in order, as a GPU starts blocks, so that a tile's neighbours are in the
  // cache.
  __shared__ int claimed[2];
  for (int tile = blockIdx.x, turn = 0; tile < tileCount(strip); turn ^= 1) {
    const bool more = blocks < tileCount(strip);
    const int claim = more && threadIdx.x == 0 ? atomicAdd(strip.claims + iteration, 1) : 0;
    change = max(change, sweepTile(strip, iteration, tile));
    if (!more) break;
    if (threadIdx.x == 0) claimed[turn] = blocks + claim;
    __syncthreads();
    tile = claimed[turn];
  }
  return change;
}

}  // namespace jacobi

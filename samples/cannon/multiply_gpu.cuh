// A slot's matrix multiplication. Each thread block makes 128 x 128 tiles of C, 8 x 8 elements to a
// thread, from slabs of A and B that it copies to shared memory one ahead of their use.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cannon/cannon.hpp"
#include "common/arithmetic.hpp"

namespace samples {
namespace sgemm {

constexpr int quad = 4;  // floats in one vector access
constexpr int tileEdge = 128;
constexpr int tileQuads = tileEdge / quad;
constexpr int slabDepth = 16;
constexpr int threadEdge = 2 * quad;
// A thread's two quads lie half a tile apart, so that neighbouring threads read neighbouring banks.
constexpr int halfQuads = tileQuads / 2;

static_assert(edgeMultiple % slabDepth == 0 && blockThreads == halfQuads * halfQuads);

using Slab = float4[slabDepth][tileQuads];
using Sums = float[threadEdge][threadEdge];

/// Where this thread's first quad of a tile's first slab comes from. Past the matrix's edge it repeats
/// the last quad, which feeds only sums that are never stored.
__device__ __forceinline__ const float* slabSource(const float* matrix, int edge, int tileStart) {
  const int thread = static_cast<int>(threadIdx.x);
  return matrix + thread / tileQuads * edge + min(tileStart + thread % tileQuads * quad, edge - quad);
}

/// Starts this thread's share of a slab's copy, and moves `source` on to the next slab.
__device__ __forceinline__ void fetch(Slab& slab, const float*& source, int edge) {
  constexpr int depthPerPass = blockThreads / tileQuads;
#pragma unroll
  for (int k = 0; k < slabDepth; k += depthPerPass) {
    __pipeline_memcpy_async(&slab[k + threadIdx.x / tileQuads][threadIdx.x % tileQuads], source,
                            sizeof(float4));
    source += depthPerPass * edge;
  }
}

template <int unrolled>
__device__ __forceinline__ void multiplySlabs(const Slab& a, const Slab& b, int rowQuad, int columnQuad,
                                              Sums& sums) {
#pragma unroll unrolled
  for (int k = 0; k < slabDepth; ++k) {
    const float4 top = a[k][rowQuad];
    const float4 bottom = a[k][rowQuad + halfQuads];
    const float4 left = b[k][columnQuad];
    const float4 right = b[k][columnQuad + halfQuads];
    const float fromA[] = {top.x, top.y, top.z, top.w, bottom.x, bottom.y, bottom.z, bottom.w};
    const float fromB[] = {left.x, left.y, left.z, left.w, right.x, right.y, right.z, right.w};
#pragma unroll
    for (int i = 0; i < threadEdge; ++i) {
#pragma unroll
      for (int j = 0; j < threadEdge; ++j) sums[i][j] = fmaf(fromA[i], fromB[j], sums[i][j]);
    }
  }
}

__device__ __forceinline__ void store(const Sums& sums, float* c, int edge, int firstRow, int firstColumn,
                                      bool accumulate) {
#pragma unroll
  for (int i = 0; i < threadEdge; ++i) {
#pragma unroll
    for (int j = 0; j < threadEdge; j += quad) {
      const int row = firstRow + i / quad * (tileEdge / 2) + i % quad;
      const int column = firstColumn + j / quad * (tileEdge / 2);
      if (row >= edge || column >= edge) continue;
      auto* const out = reinterpret_cast<float4*>(c + static_cast<std::size_t>(row) * edge + column);
      const float4 old = accumulate ? *out : float4{};
      *out = {old.x + sums[i][j], old.y + sums[i][j + 1], old.z + sums[i][j + 2], old.w + sums[i][j + 3]};
    }
  }
}

}  // namespace sgemm

/// C = A B, or C += A B with `accumulate`, over A's first `depth` columns and as many rows of B.
/// All threads of the slot's `blockCount` thread blocks call it. The loop in depth is `unrolled` that often.
template <int unrolled>
__device__ __noinline__ void multiplyOnGpu(const Blocks& blocks, int depth, bool accumulate, int blockIndex,
                                           int blockCount, const Progress& progress) {
  using namespace sgemm;
  __shared__ struct { Slab a, b; } buffers[2];

  // A warp covers 4 x 8 threads, so each of its reads from a slab spans at most 128 bytes.
  const int warp = static_cast<int>(threadIdx.x) / warpThreads;
  const int lane = static_cast<int>(threadIdx.x) % warpThreads;
  const int rowQuad = warp / 2 * 4 + lane / 8;
  const int columnQuad = warp % 2 * 8 + lane % 8;

  const int edge = blocks.edge;
  const int tilesAcross = divideUp(edge, tileEdge);
  for (int tile = blockIndex; tile < tilesAcross * tilesAcross; tile += blockCount) {
    progress.reached(tile, tilesAcross * tilesAcross);
    const int tileRow = tile / tilesAcross * tileEdge;
    const int tileColumn = tile % tilesAcross * tileEdge;
    const float* a = slabSource(blocks.a, edge, tileRow);
    const float* b = slabSource(blocks.b, edge, tileColumn);
    const auto fetchBoth = [&](int buffer) {
      fetch(buffers[buffer].a, a, edge);
      fetch(buffers[buffer].b, b, edge);
      __pipeline_commit();
    };

    Sums sums = {};
    // Counting down spares the registers that would otherwise spill in this loop.
    fetchBoth((depth / slabDepth - 1) % 2);
    for (int slabsLeft = depth / slabDepth - 1; slabsLeft >= 0; --slabsLeft) {
      const int buffer = slabsLeft % 2;
      __pipeline_wait_prior(0);
      __syncthreads();  // this buffer is full, and nobody still reads the other
      if (slabsLeft > 0) fetchBoth(buffer ^ 1);
      multiplySlabs<unrolled>(buffers[buffer].a, buffers[buffer].b, rowQuad, columnQuad, sums);
    }
    __syncthreads();  // the next tile may refill either
    store(sums, blocks.c, edge, tileRow + rowQuad * quad, tileColumn + columnQuad * quad, accumulate);
  }
}

}  // namespace samples

// A CPU rank's matrix multiplication: 4 x 16 tiles of C in registers, from panels packed to stay in cache.
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "cannon/cannon.hpp"
#include "common/arithmetic.hpp"

namespace samples {
namespace {

constexpr std::size_t tileRows = 4;
constexpr std::size_t tileColumns = 16;
constexpr std::size_t panelDepth = 256;
static_assert(edgeMultiple % tileRows == 0 && edgeMultiple % tileColumns == 0);

using Lanes = float __attribute__((vector_size(32)));
constexpr std::size_t laneCount = sizeof(Lanes) / sizeof(float);

template <std::size_t Width>
void pack(const float* matrix, std::size_t edge, std::size_t depth, float* panel) {
  for (std::size_t k = 0; k < depth; ++k) std::copy_n(matrix + k * edge, Width, panel + k * Width);
}

DCGN_SAMPLE_VECTORIZED void addTile(const float* a, const float* b, std::size_t depth, float* c,
                                    std::size_t edge) {
  std::array<std::array<Lanes, tileColumns / laneCount>, tileRows> sums{};
  for (std::size_t k = 0; k < depth; ++k) {
    for (std::size_t j = 0; j < tileColumns / laneCount; ++j) {
      Lanes fromB{};
      std::memcpy(&fromB, b + k * tileColumns + j * laneCount, sizeof fromB);
      for (std::size_t i = 0; i < tileRows; ++i) sums[i][j] += a[k * tileRows + i] * fromB;
    }
  }
  for (std::size_t i = 0; i < tileRows; ++i) {
    for (std::size_t j = 0; j < tileColumns / laneCount; ++j) {
      float* const out = c + i * edge + j * laneCount;
      Lanes total{};
      std::memcpy(&total, out, sizeof total);
      total += sums[i][j];
      std::memcpy(out, &total, sizeof total);
    }
  }
}

}  // namespace

void multiplyOnCpu(const Blocks& blocks, bool accumulate, const Progress& progress) {
  const auto edge = static_cast<std::size_t>(blocks.edge);
  std::vector<float> panelsOfA(edge * panelDepth);
  std::vector<float> panelOfB(tileColumns * panelDepth);
  if (!accumulate) std::fill_n(blocks.c, blocks.elements(), 0.0F);

  for (std::size_t k = 0; k < edge; k += panelDepth) {
    progress.reached(static_cast<int>(k), blocks.edge);
    const std::size_t depth = std::min(panelDepth, edge - k);
    for (std::size_t row = 0; row < edge; row += tileRows) {
      pack<tileRows>(blocks.a + k * edge + row, edge, depth, &panelsOfA[row * depth]);
    }
    for (std::size_t column = 0; column < edge; column += tileColumns) {
      pack<tileColumns>(blocks.b + k * edge + column, edge, depth, panelOfB.data());
      for (std::size_t row = 0; row < edge; row += tileRows) {
        addTile(&panelsOfA[row * depth], panelOfB.data(), depth, blocks.c + row * edge + column, edge);
      }
    }
  }
}

}  // namespace samples

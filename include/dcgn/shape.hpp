// How a kernel's threads are divided among a GPU's slots.
#pragma once

#include <cstddef>
#include <optional>

namespace dcgn {

struct Shape {
  enum class Rank { grid, block, warp, thread };

  Rank rank = Rank::block;
  int threads = 0;                ///< per block, for a grid or a block
  std::optional<int> blocksEach;  ///< for a grid; without it, as many as fit
  std::size_t dynamicSharedBytes = 0;

  /// The same shape with this much dynamic shared memory per block.
  Shape sharedBytes(std::size_t bytes) const {
    Shape shape = *this;
    shape.dynamicSharedBytes = bytes;
    return shape;
  }
};

/// GridComm ranks that fill the GPU between them.
inline Shape perGrid(int threads) { return {Shape::Rank::grid, threads, std::nullopt, 0}; }
inline Shape perGrid(int threads, int blocksEach) { return {Shape::Rank::grid, threads, blocksEach, 0}; }
inline Shape perBlock(int threads) { return {Shape::Rank::block, threads, std::nullopt, 0}; }
inline Shape perWarp() { return {Shape::Rank::warp, 0, std::nullopt, 0}; }
inline Shape perThread() { return {Shape::Rank::thread, 0, std::nullopt, 0}; }

}  // namespace dcgn

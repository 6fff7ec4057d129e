#pragma once

#include <array>
#include <functional>
#include <unordered_map>
#include <vector>

#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// Blocks in powers of two, cut from slabs. It never touches them, so they may be device memory, and
/// never frees a slab, since that can wait for kernels.
class BlockPool {
 public:
  /// Allocates the first slab now, so that most jobs allocate nothing while kernels run.
  BlockPool(std::size_t slabBytes, std::function<Allocation(std::size_t)> allocate);
  /// A pool over one slab that the caller owns. It cannot grow, so use only tryTake.
  BlockPool(std::size_t slabBytes, char* slab);

  static std::size_t blockSize(std::size_t bytes);
  char* take(std::size_t bytes);
  /// Null rather than a new slab.
  char* tryTake(std::size_t bytes) { return hasRoomFor(bytes) ? take(bytes) : nullptr; }
  /// Returns the block's size.
  std::size_t give(char* block);

 private:
  bool hasRoomFor(std::size_t bytes);
  std::vector<char*>& freeOf(std::size_t size) { return free_[__builtin_ctzll(size)]; }

  std::size_t slabBytes_;
  std::function<Allocation(std::size_t)> allocate_;
  std::vector<Allocation> slabs_;
  char* next_ = nullptr;
  std::size_t left_ = 0, taken_ = 0;
  std::unordered_map<char*, std::size_t> sizes_;
  std::array<std::vector<char*>, 64> free_;  ///< by the logarithm of their size
};

}  // namespace dcgn::detail

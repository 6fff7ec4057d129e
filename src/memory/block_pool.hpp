#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// Blocks in powers of two, cut from slabs. It never touches them, so they may be device memory, and
/// never frees a slab, since that can wait for kernels.
class BlockPool {
 public:
  static constexpr std::size_t slabBytes = std::size_t{32} << 20;

  /// Allocates the first slab now, so that most jobs allocate nothing while kernels run.
  explicit BlockPool(std::function<Allocation(std::size_t)> allocate);
  /// A pool over one slab that the caller owns. It cannot grow, so use only tryTake.
  explicit BlockPool(char* slab);

  static std::size_t blockSize(std::size_t bytes);
  char* take(std::size_t bytes);
  /// Null rather than a new slab.
  char* tryTake(std::size_t bytes) { return hasRoomFor(bytes) ? take(bytes) : nullptr; }
  /// Returns the block's size.
  std::size_t give(char* block);

 private:
  bool hasRoomFor(std::size_t bytes);

  std::function<Allocation(std::size_t)> allocate_;
  std::vector<Allocation> slabs_;
  char* next_ = nullptr;
  std::size_t left_ = 0, taken_ = 0;
  std::unordered_map<char*, std::size_t> sizes_;
  std::unordered_map<std::size_t, std::vector<char*>> free_;
};

}  // namespace dcgn::detail

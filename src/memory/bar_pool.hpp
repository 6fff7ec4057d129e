#pragma once

#include <cstring>

#include "memory/block_pool.hpp"
#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {

/// Blocks of mapped device memory through which payloads pass. They are named by their device
/// address. The pool never grows: BAR1 may be small, and every user has another way.
class MappedBlocks {
 public:
  /// `window` has BlockPool::slabBytes.
  explicit MappedBlocks(const Window& window) : window_(window), pool_(window.device()) {}

  /// Null if there is no room.
  char* take(std::size_t bytes) { return pool_.tryTake(bytes); }
  void give(char* block) { pool_.give(block); }
  bool holds(const char* address) const {
    return address >= window_.device() && address < window_.device() + window_.bytes();
  }

  /// The bytes reach the GPU before any cell that is posted later.
  void write(const char* block, const char* from, std::size_t bytes) const {
    std::memcpy(window_.writable() + offsetOf(block), from, bytes);
    window_.publish(offsetOf(block), bytes);
  }

  void read(char* to, const char* block, std::size_t bytes) const {
    window_.fetch(offsetOf(block), bytes);
    std::memcpy(to, window_.readable() + offsetOf(block), bytes);
  }

 private:
  std::size_t offsetOf(const char* block) const { return block - window_.device(); }

  const Window& window_;
  BlockPool pool_;
};

}  // namespace dcgn::detail

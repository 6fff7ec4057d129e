#pragma once

#include <cstring>
#include <utility>

#include "memory/block_pool.hpp"
#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {

/// Blocks of a buffer that both the CPU and ranks address, identified by the ranks' address. The pool never
/// grows: BAR1 may be small, and every caller has a fallback.
class MappedPool {
 public:
  explicit MappedPool(const MappedBuffer& buffer) : buffer_(buffer), pool_(buffer.bytes(), buffer.device()) {}

  /// Null if there is no room.
  char* take(std::size_t bytes) { return pool_.tryTake(bytes); }
  void give(char* block) { pool_.give(block); }
  bool holds(const char* address) const {
    return address >= buffer_.device() && address < buffer_.device() + buffer_.bytes();
  }

  /// Where the caller is to store that many bytes of the block. A fence takes longer than a short payload, so
  /// one `publish` serves any number of blocks.
  char* toWrite(const char* block, std::size_t bytes) {
    written_ = offsetOf(block) + bytes;
    return buffer_.writable() + offsetOf(block);
  }

  /// What has been written reaches the GPU before any cell that is posted later.
  void publish() {
    if (written_ != 0) buffer_.publish(std::exchange(written_, 0) - 1, 1);
  }

  void read(char* to, const char* block, std::size_t bytes) const {
    buffer_.fetch(offsetOf(block), bytes);
    std::memcpy(to, buffer_.readable() + offsetOf(block), bytes);
  }

 private:
  std::size_t offsetOf(const char* block) const { return block - buffer_.device(); }

  const MappedBuffer& buffer_;
  BlockPool pool_;
  std::size_t written_ = 0;  ///< the end of the last write, until it is published
};

}  // namespace dcgn::detail

#pragma once

#include <cstring>
#include <utility>

#include "memory/block_pool.hpp"
#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {

/// Staging blocks in device memory that the CPU maps through BAR1, identified by their device address. The
/// pool never grows: BAR1 may be small, and every caller has a fallback.
class BarPool {
 public:
  /// `buffer` holds BlockPool::slabBytes.
  explicit BarPool(const MappedBuffer& buffer) : buffer_(buffer), pool_(buffer.device()) {}

  /// Null if there is no room.
  char* take(std::size_t bytes) { return pool_.tryTake(bytes); }
  void give(char* block) { pool_.give(block); }
  bool holds(const char* address) const {
    return address >= buffer_.device() && address < buffer_.device() + buffer_.bytes();
  }

  /// A fence takes longer than a short payload, so one `publish` serves any number of these.
  void write(const char* block, const char* from, std::size_t bytes) {
    std::memcpy(buffer_.writable() + offsetOf(block), from, bytes);
    written_ = offsetOf(block) + bytes;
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

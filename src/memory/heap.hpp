#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {

/// Memory for scratch, exchanges and windows, which may be large and last long. So unlike a BlockPool it does
/// not round sizes, and joins free neighbours. It never frees a slab, since that can wait for kernels, and
/// never touches one.
class Heap {
 public:
  struct Slab {
    Allocation device;         ///< where ranks have it
    char* host = nullptr;      ///< where the CPU writes it, if it can
    MappedBuffer bar = {};     ///< its owner, if that is across the bus
    MemoryHandle handle = {};  ///< for peers, if they are in other processes
    std::size_t bytes = 0;
  };

  /// Its last copy gives it back.
  class Block {
   public:
    Block() = default;

    explicit operator bool() const { return start_ != nullptr; }
    char* device() const { return start_.get(); }
    /// Null unless the CPU can write it.
    char* host() const {
      return slab_->host != nullptr ? slab_->host + (device() - slab_->device.get()) : nullptr;
    }
    const Slab& slab() const { return *slab_; }

   private:
    friend class Heap;

    Allocation start_;
    const Slab* slab_ = nullptr;
  };

  static constexpr std::size_t alignment = 256;

  /// `allocate` throws std::runtime_error if there is no room.
  explicit Heap(std::function<Slab(std::size_t)> allocate) : allocate_(std::move(allocate)) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  Block take(std::size_t bytes);
  /// Empty rather than a new slab.
  Block tryTake(std::size_t bytes);
  /// Adds a slab of at least that size.
  void grow(std::size_t bytes);

 private:
  struct Range {
    std::size_t bytes;
    const Slab* slab;
  };

  void give(char* start, Range range);
  std::map<char*, Range>::iterator remove(std::map<char*, Range>::iterator range);

  std::function<Slab(std::size_t)> allocate_;
  std::deque<Slab> slabs_;
  std::size_t total_ = 0;
  std::map<char*, Range> free_;
  std::set<std::pair<std::size_t, char*>> bySize_;
};

constexpr std::size_t roundUp(std::size_t bytes, std::size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

}  // namespace dcgn::detail

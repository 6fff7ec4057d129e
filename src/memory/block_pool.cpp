#include "memory/block_pool.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t smallestBlock = 256;

}  // namespace

BlockPool::BlockPool(std::size_t slabBytes, std::function<Allocation(std::size_t)> allocate)
    : slabBytes_(slabBytes),
      allocate_(std::move(allocate)),
      slabs_{allocate_(slabBytes)},
      next_(slabs_.back().get()),
      left_(slabBytes) {}

BlockPool::BlockPool(std::size_t slabBytes, char* slab)
    : BlockPool(slabBytes, [slab](std::size_t) { return Allocation(Allocation(), slab); }) {}

std::size_t BlockPool::blockSize(std::size_t bytes) {
  std::size_t size = smallestBlock;
  while (size < bytes) size *= 2;
  return size;
}

bool BlockPool::hasRoomFor(std::size_t bytes) {
  if (blockSize(bytes) <= left_ || !freeOf(blockSize(bytes)).empty()) return true;
  if (taken_ != 0 || slabs_.size() != 1 || bytes > slabBytes_) return false;
  // All of the slab is free, but in blocks of other sizes.
  free_ = {};
  sizes_.clear();
  next_ = slabs_.front().get();
  left_ = slabBytes_;
  return true;
}

char* BlockPool::take(std::size_t bytes) {
  const std::size_t size = blockSize(bytes);
  const bool fits = hasRoomFor(bytes);
  char* block = nullptr;
  if (std::vector<char*>& spare = freeOf(size); !spare.empty()) {
    block = spare.back();
    spare.pop_back();
    ++taken_;
    return block;
  }
  if (!fits && size > slabBytes_ / 4) {
    block = slabs_.emplace_back(allocate_(size)).get();
  } else {
    if (!fits) {
      next_ = slabs_.emplace_back(allocate_(slabBytes_)).get();
      left_ = slabBytes_;
    }
    block = next_;
    next_ += size;
    left_ -= size;
  }
  sizes_[block] = size;
  ++taken_;
  return block;
}

std::size_t BlockPool::give(char* block) {
  const std::size_t size = sizes_.at(block);
  freeOf(size).push_back(block);
  --taken_;
  return size;
}

}  // namespace dcgn::detail

#include "memory/heap.hpp"

#include <algorithm>

namespace dcgn::detail {
namespace {

constexpr std::size_t mib = 1 << 20;
/// A slab has half as much as all before it, within these, so that requests which grow leave few unused.
constexpr std::size_t leastSlabBytes = 4 * mib, mostSpareBytes = 1024 * mib;

}  // namespace

void Heap::grow(std::size_t bytes) {
  const std::size_t needed = roundUp(bytes, devicePageBytes);
  std::size_t size =
      std::max(needed, roundUp(std::clamp(total_ / 2, leastSlabBytes, mostSpareBytes), devicePageBytes));
  try {
    slabs_.push_back(allocate_(size));
  } catch (const std::runtime_error&) {
    if (size == needed) throw;
    slabs_.push_back(allocate_(size = needed));
  }
  total_ += slabs_.back().bytes = size;
  give(slabs_.back().device.get(), {size, &slabs_.back()});
}

std::map<char*, Heap::Range>::iterator Heap::remove(std::map<char*, Range>::iterator range) {
  bySize_.erase({range->second.bytes, range->first});
  return free_.erase(range);
}

void Heap::give(char* start, Range range) {
  auto next = free_.lower_bound(start);
  if (next != free_.end() && next->second.slab == range.slab && next->first == start + range.bytes) {
    range.bytes += next->second.bytes;
    next = remove(next);
  }
  if (next != free_.begin())
    if (const auto last = std::prev(next);
        last->second.slab == range.slab && last->first + last->second.bytes == start) {
      start = last->first;
      range.bytes += last->second.bytes;
      remove(last);
    }
  free_.emplace(start, range);
  bySize_.emplace(range.bytes, start);
}

Heap::Block Heap::take(std::size_t bytes) {
  if (Block block = tryTake(bytes)) return block;
  grow(bytes);
  return tryTake(bytes);
}

Heap::Block Heap::tryTake(std::size_t bytes) {
  bytes = roundUp(std::max<std::size_t>(bytes, 1), alignment);
  const auto best = bySize_.lower_bound({bytes, nullptr});
  if (best == bySize_.end()) return {};
  char* const start = best->second;
  const Range found = free_.at(start);
  remove(free_.find(start));
  if (found.bytes != bytes) give(start + bytes, {found.bytes - bytes, found.slab});
  Block block;
  block.start_ =
      Allocation(start, [this, range = Range{bytes, found.slab}](char* taken) { give(taken, range); });
  block.slab_ = found.slab;
  return block;
}

}  // namespace dcgn::detail

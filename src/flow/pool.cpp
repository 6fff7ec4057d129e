#include "pool.hpp"

#include <algorithm>

#include "signal.hpp"

namespace dcgn::flow::detail {

std::size_t pooledBytes(std::size_t bytes) {
  std::size_t step = alignment;
  while (step * 16 <= bytes) step *= 2;
  return std::max((bytes + step - 1) & ~(step - 1), step);
}

Memory Pool::take(std::size_t bytes) {
  bytes = pooledBytes(bytes);
  const Lock lock = acquire(mutex_);
  Memory memory;
  if (std::vector<Memory>& fitting = spare_[bytes]; !fitting.empty()) {
    memory = std::move(fitting.back());
    fitting.pop_back();
    usage_.spare -= bytes;
  } else {
    if (bytes > limit_ - usage_.used) return nullptr;
    shrinkTo(limit_ - usage_.used - bytes);
    memory = source_(bytes);
    if (!memory) {  // others have taken what the limit counted on
      shrinkTo(0);
      memory = source_(bytes);
    }
    if (!memory) return nullptr;
    ++usage_.allocations;
  }
  usage_.used += bytes;
  return memory;
}

void Pool::give(Memory memory, std::size_t bytes) {
  bytes = pooledBytes(bytes);
  const Lock lock = acquire(mutex_);
  usage_.used -= bytes;
  // One block over the limit stays, or a stream of such blocks would allocate each anew.
  shrinkTo(spareLimit_ - std::min(bytes, spareLimit_));
  spare_[bytes].push_back(std::move(memory));
  usage_.spare += bytes;
}

Pool::Usage Pool::usage() const {
  const Lock lock = acquire(mutex_);
  return usage_;
}

void Pool::shrinkTo(std::size_t spare) {
  for (auto size = spare_.rbegin(); usage_.spare > spare; ++size) {
    for (; !size->second.empty() && usage_.spare > spare; size->second.pop_back())
      usage_.spare -= size->first;
  }
}

}  // namespace dcgn::flow::detail

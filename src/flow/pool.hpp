#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "device.hpp"

namespace dcgn::flow::detail {

/// What a pool takes for that many bytes: at most an eighth more, or the next multiple of the alignment.
std::size_t pooledBytes(std::size_t bytes);

/// Keeps freed memory of one kind for the next block of about that size. Any thread may use it.
class Pool {
 public:
  using Source = std::function<Memory(std::size_t)>;

  struct Usage {
    std::size_t used = 0, spare = 0;
    std::uint64_t allocations = 0;
  };

  /// It never holds more than `limit`, nor keeps more than `spareLimit` unused.
  Pool(Source source, std::size_t limit, std::size_t spareLimit)
      : source_(std::move(source)), limit_(limit), spareLimit_(spareLimit) {}

  /// Null if the memory in use leaves no room.
  Memory take(std::size_t bytes);
  void give(Memory memory, std::size_t bytes);

  std::size_t limit() const { return limit_; }
  Usage usage() const;

 private:
  void shrinkTo(std::size_t spare);

  const Source source_;
  const std::size_t limit_, spareLimit_;
  mutable std::mutex mutex_;
  std::map<std::size_t, std::vector<Memory>> spare_;
  Usage usage_;
};

}  // namespace dcgn::flow::detail

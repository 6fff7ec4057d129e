#pragma once

#include <algorithm>
#include <vector>

#include "memory/heap.hpp"

namespace dcgn::detail {

/// The comm thread's stores to exchanges and windows. A fence takes longer than a short payload, so flags and
/// signals wait for a `flush`, and then follow all payloads.
class HostStores {
 public:
  /// Where the caller is to store that many bytes of the block.
  char* toWrite(const Heap::Block& block, std::size_t offset, std::size_t bytes) {
    char* const start = block.host() + offset;
    const Heap::Slab* const slab = &block.slab();
    if (bytes == 0 || slab->bar.bytes() == 0) return start;
    auto last =
        std::find_if(written_.begin(), written_.end(), [&](const Written& w) { return w.slab == slab; });
    if (last == written_.end()) last = written_.insert(last, {slab, 0});
    last->offset = start + bytes - 1 - slab->host;
    return start;
  }

  void announce(u32* flag, u32 value) { flags_.emplace_back(flag, value); }
  void announce(u64* signal, u64 value) { signals_.emplace_back(signal, value); }

  void flush() {
    if (written_.empty() && flags_.empty() && signals_.empty()) return;
    flushStores();
    for (const Written& last : written_) last.slab->bar.publish(last.offset, 1);
    for (const auto& [flag, value] : flags_) store<Scope::system>(flag, value);
    for (const auto& [signal, value] : signals_) store<Scope::system>(signal, value);
    flushStores();
    written_.clear();
    flags_.clear();
    signals_.clear();
  }

 private:
  struct Written {
    const Heap::Slab* slab;
    std::size_t offset;  ///< of the last byte
  };

  std::vector<Written> written_;
  std::vector<std::pair<u32*, u32>> flags_;
  std::vector<std::pair<u64*, u64>> signals_;
};

}  // namespace dcgn::detail

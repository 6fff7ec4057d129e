#pragma once

#include "dcgn/detail/state/endpoint.hpp"
#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {

/// The comm thread's end of an uplink, by any method.
class UplinkReader {
 public:
  /// `publishedHead` is where the ranks see how far it has read.
  UplinkReader(const MappedBuffer& ring, u64& publishedHead);

  /// The next cell; this acquires what its sender released. It never waits.
  bool take(Cell& cell);
  /// Makes take() see all that the ranks have posted by now. It waits for a copy.
  void catchUp();
  /// How many copies of the ring have ended.
  u64 fetches() const { return fetches_; }

 private:
  void fetchAhead();

  const MappedBuffer& ring_;
  u64& publishedHead_;
  u64 head_ = firstUplinkTicket, fetches_ = 0;
  std::unique_ptr<Copier> copier_;
  bool fetching_ = false;
  std::vector<u32> ended_;
};

}  // namespace dcgn::detail

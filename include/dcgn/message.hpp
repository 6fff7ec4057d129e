#pragma once

#include "dcgn/detail/p2p/count_or_layout.hpp"
#include "dcgn/detail/p2p/span.hpp"

namespace dcgn {

/// One send or receive of an exchange. A default one is for noRank, and so is skipped.
struct Message {
  Message() = default;
  /// `count` may be a Strided or a Subarray.
  DCGN_INLINE Message(int rank, detail::Span<const void> data, const detail::CountOrLayout& count,
                      int itsTag = 0)
      : peer(rank), tag(itsTag), buffer(count.in(data.data, data.each)) {}

  int peer = noRank;
  int tag = 0;
  detail::LaidOut buffer;  ///< opaque
};

}  // namespace dcgn

// One rank's trace buffer in the Trace Event format, which Perfetto reads.
#pragma once

#include <string>
#include <vector>

#include "base/rank_map.hpp"
#include "dcgn/detail/p2p/trace_buffer.hpp"

namespace dcgn::detail {

/// Two readings of a rank's clock, each with what is to be added to get the time since the job began. The
/// clocks drift apart by microseconds each second.
struct ClockMap {
  struct Point {
    std::int64_t time = 0, offset = 0;
  };
  Point first, last;

  std::int64_t operator()(std::int64_t time) const;
};

/// Each of these returns JSON objects, each preceded by a comma.
std::string processRow(int process);
std::string rankRow(int rank, const RankMap& ranks, const std::vector<TraceEvent>& events,
                    const ClockMap& clock);

}  // namespace dcgn::detail

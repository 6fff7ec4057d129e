#pragma once

#include <unordered_map>

#include "monitor/state_dump.hpp"

namespace dcgn::detail {

/// Times the ranks' wait records, so that they need no clock, and asks for a report when one passes a limit.
class Watchdog {
 public:
  /// In seconds; 0 is never.
  struct Limits {
    double stall = 0, timeout = 0;
  };

  Watchdog(Limits limits, Switchboard& switchboard, Inquest& inquest)
      : limits_(limits), switchboard_(switchboard), inquest_(inquest) {}

  void check(Clock::time_point now);

 private:
  struct Sighting {
    u32 serial = 0;
    Clock::time_point first;
  };

  Limits limits_;
  Switchboard& switchboard_;
  Inquest& inquest_;
  bool stalled_ = false;
  std::unordered_map<int, Sighting> sightings_;
};

}  // namespace dcgn::detail

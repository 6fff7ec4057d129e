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

  Watchdog(Limits limits, Router& router, StateDump& stateDump)
      : limits_(limits), router_(router), stateDump_(stateDump) {}

  void check(Clock::time_point now);
  /// While this process waits for the others to finish. They may take any time, but must go on answering.
  void checkEnding(Clock::time_point now);

 private:
  struct Sighting {
    u32 serial = 0;
    Clock::time_point first;
  };

  Limits limits_;
  Router& router_;
  StateDump& stateDump_;
  bool stalled_ = false;
  std::optional<Clock::time_point> lastStallRollCall_, lastTimeoutRollCall_;
  std::unordered_map<int, Sighting> sightings_;
};

}  // namespace dcgn::detail

#pragma once

#include <chrono>
#include <unordered_map>

#include "switchboard.hpp"

namespace dcgn::detail {

/// Enforces --dcgn-timeout from the ranks' wait records, so that they need no clock.
class Watchdog {
 public:
  /// 0 seconds is no limit.
  explicit Watchdog(double timeout) : timeout_(timeout) {}

  /// Throws JobFailure if a call has waited too long.
  void check(Switchboard& switchboard);

 private:
  struct Sighting {
    u32 serial = 0;
    Clock::time_point first;
  };

  std::chrono::duration<double> timeout_;
  Clock::time_point nextScan_;
  std::unordered_map<int, Sighting> sightings_;
};

}  // namespace dcgn::detail

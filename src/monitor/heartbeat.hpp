#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "monitor/watchdog.hpp"

namespace dcgn::detail {

/// Reports a comm thread that is blocked in CUDA or MPI. That thread makes all other reports, so this needs a
/// thread of its own.
class Heartbeat {
 public:
  Heartbeat(Watchdog::Limits limits, const LaunchState& launchState, int process);
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  void beat() { beaten_.store(true, std::memory_order_relaxed); }

 private:
  void watch();

  Watchdog::Limits limits_;
  const LaunchState& launchState_;
  int process_;
  std::atomic<bool> beaten_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  bool over_ = false;
  std::thread thread_;
};

}  // namespace dcgn::detail

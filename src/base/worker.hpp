#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "base/launch_state.hpp"
#include "base/mpsc_queue.hpp"

namespace dcgn::detail {

/// A CPU-kernel or GPU-kernel thread: it runs launches in order, and sleeps between them.
class Worker {
 public:
  /// Work for the time between launches. It returns how soon to call it again, if before the next launch.
  using WhileIdle = std::function<std::optional<std::chrono::nanoseconds>()>;

  Worker(LaunchState& launchState, int number, std::function<void()> onStart, WhileIdle whileIdle = {});
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// The launch must not throw.
  void enqueue(std::function<void()> launch);

 private:
  void give(std::function<void()> launch);
  void run();

  LaunchState& launchState_;
  int number_;
  WhileIdle whileIdle_;
  MpscQueue<std::function<void()>> launches_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread thread_;
};

}  // namespace dcgn::detail

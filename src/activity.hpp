#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace dcgn::detail {

/// What a process's threads know of one another.
class Activity {
 public:
  void launchQueued() { ++launches_; }

  void launchEnded() {
    const std::lock_guard lock(mutex_);
    if (--launches_ == 0) idle_.notify_all();
  }

  void waitForLaunches() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return launches_ == 0; });
  }

  bool hasLaunches() const { return launches_.load(std::memory_order_relaxed) != 0; }

  std::atomic<int> kernelsRunning{0};
  std::atomic<bool> ending{false};

 private:
  std::atomic<int> launches_{0};
  std::mutex mutex_;
  std::condition_variable idle_;
};

}  // namespace dcgn::detail

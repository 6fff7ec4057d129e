#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace dcgn::detail {

/// What a process's threads know of one another.
class Activity {
 public:
  void launchQueued() {
    ++launches_;
    rouse();
  }

  /// The comm thread sleeps here while it has nothing to do.
  void doze(std::chrono::microseconds longest) {
    std::unique_lock lock(mutex_);
    alarm_.wait_for(lock, longest, [this] { return std::exchange(roused_, false); });
  }

  void rouse() {
    const std::lock_guard lock(mutex_);
    roused_ = true;
    alarm_.notify_one();
  }

  void launchEnded() {
    const std::lock_guard lock(mutex_);
    if (--launches_ == 0) idle_.notify_all();
  }

  void waitForLaunches() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return launches_ == 0; });
  }

  int launches() const { return launches_.load(std::memory_order_relaxed); }
  bool hasLaunches() const { return launches() != 0; }

  std::atomic<int> kernelsRunning{0};
  std::atomic<bool> ending{false};

 private:
  std::atomic<int> launches_{0};
  std::mutex mutex_;
  std::condition_variable idle_, alarm_;
  bool roused_ = false;
};

}  // namespace dcgn::detail

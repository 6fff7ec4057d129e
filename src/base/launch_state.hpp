#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

namespace dcgn::detail {

/// Counts the launches and attached threads of each worker, so that the program can wait for them and the
/// comm thread can tell which ranks may be running.
class LaunchState {
 public:
  explicit LaunchState(std::size_t workers) : byWorker_(workers), attached_(workers), answered_(workers) {
    for (auto& answered : answered_) answered = noProgress;
  }

  void launchQueued(int worker) {
    ++changes_;
    ++byWorker_[worker];
    ++launches_;
    wake();
  }

  /// The comm thread sleeps here while it is idle, until the time has passed or another thread calls wake().
  void sleepFor(std::chrono::microseconds longest) {
    std::unique_lock lock(mutex_);
    wakeUp_.wait_for(lock, longest, [this] { return std::exchange(woken_, false); });
  }

  void wake() {
    const std::lock_guard lock(mutex_);
    woken_ = true;
    wakeUp_.notify_one();
  }

  void launchEnded(int worker) {
    const std::lock_guard lock(mutex_);
    --launches_;
    idle_.notify_all();
    ++changes_;
    --byWorker_[worker];  // last, or the deadlock detector could see a waiting program with no launch
  }

  /// Makes the calling thread the worker's rank, once the worker's launches have ended. Returns false if
  /// another thread is attached already.
  bool attach(int worker) {
    std::unique_lock lock(mutex_);
    if (attached_[worker].exchange(true)) return false;
    idle_.wait(lock, [&] { return byWorker_[worker] == 0; });
    ++changes_;
    ++byWorker_[worker];
    ++attachments_;
    lock.unlock();
    wake();
    return true;
  }

  void detach(int worker) {
    ++changes_;
    --byWorker_[worker];
    --attachments_;
    attached_[worker] = false;
  }

  /// Blocks until all launches have ended. `attachedAs` is the caller's worker, or -1. That rank cannot run
  /// during the wait, so it counts as having no launch.
  void waitForLaunches(int attachedAs) {
    std::unique_lock lock(mutex_);
    ++changes_;
    if (attachedAs >= 0) --byWorker_[attachedAs];
    ++waiters_;
    idle_.wait(lock, [this] { return launches_ == 0; });
    --waiters_;
    if (attachedAs >= 0) ++byWorker_[attachedAs];
  }

  int launches() const { return launches_.load(std::memory_order_relaxed); }
  bool hasLaunches() const { return launches() != 0 || hasAttachments(); }
  int attachments() const { return attachments_.load(std::memory_order_relaxed); }
  bool hasAttachments() const { return attachments() != 0; }
  bool isAttached(int worker) const { return attached_[worker]; }
  bool isLaunched(int worker) const { return byWorker_[worker] != 0; }
  /// Whether the program is in Runtime::wait, and will not come out by itself.
  bool programWaits() const { return waiters_ != 0 && launches_ != 0; }
  /// Grows whenever the result of isLaunched or programWaits may have changed, and with each drain.
  std::uint64_t changes() const { return changes_; }

  // The progress thread and the progress kernel work for ranks that look idle. So the deadlock detector asks
  // them too, and they answer with a whole look at a worker's ranks that started after the query.

  void progressBegan(int worker) { answered_[worker] = 0; }
  void progressEnded(int worker) {
    ++changes_;
    answered_[worker] = noProgress;
  }
  bool hasProgress(int worker) const { return answered_[worker] != noProgress; }
  /// To be read before a look, and passed to progressLooked.
  std::uint64_t progressQuery() const { return query_; }
  void progressLooked(int worker, std::uint64_t query, bool drained) {
    if (drained) ++changes_;
    answered_[worker] = query;
    if (drained) wake();  // the drain may have posted cells for the comm thread
  }
  void askProgress() { ++query_; }
  bool progressHasAnswered() const {
    return std::all_of(answered_.begin(), answered_.end(),
                       [&](const auto& query) { return query >= query_; });
  }

  std::atomic<int> kernelsRunning{0};
  std::atomic<bool> ending{false};
  /// The program may be running kernels of its own on some slots, at any time.
  std::atomic<bool> userLaunched{false};

 private:
  static constexpr std::uint64_t noProgress = UINT64_MAX;

  std::atomic<int> launches_{0}, waiters_{0}, attachments_{0};
  std::vector<std::atomic<int>> byWorker_;
  std::vector<std::atomic<bool>> attached_;
  std::atomic<std::uint64_t> changes_{0}, query_{0};
  std::vector<std::atomic<std::uint64_t>> answered_;
  std::mutex mutex_;
  std::condition_variable idle_, wakeUp_;
  bool woken_ = false;
};

}  // namespace dcgn::detail

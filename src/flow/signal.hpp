// Locking and waiting. Going to sleep and being woken cost more than a small kernel, so both first spin.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "dcgn/flow/channel.hpp"

namespace dcgn::flow::detail {

using Clock = std::chrono::steady_clock;
using Time = std::chrono::time_point<Clock, Seconds>;
using Lock = std::unique_lock<std::mutex>;

inline constexpr Seconds forever{1e9};
inline constexpr Seconds spinTime{200e-6};

template <class Done>
bool spinUntil(Done done, Time deadline = Time(forever * 10)) {
  if (done()) return true;
  const Time begun = Clock::now();
  deadline = std::min<Time>(deadline, begun + spinTime);
  for (Time now = begun; now < deadline; now = Clock::now()) {
    // The lock is held for less time than a system call takes.
    if (now - begun > Seconds(3e-6)) std::this_thread::yield();
    if (done()) return true;
  }
  return false;
}

inline void relock(Lock& lock) {
  if (!spinUntil([&] { return lock.try_lock(); })) lock.lock();
}

inline Lock acquire(std::mutex& mutex) {
  Lock lock(mutex, std::defer_lock);
  relock(lock);
  return lock;
}

/// A condition variable. Both calls need the lock, which orders all that the waiter then reads.
class Signal {
 public:
  void notify() {
    version_.fetch_add(1, std::memory_order_relaxed);
    sleepers_.notify_all();
  }

  /// Returns after a notify or after `patience`, or if `polled`, which runs unlocked during the spin, is
  /// true.
  template <class Polled>
  void wait(Lock& lock, Seconds patience, Polled polled) {
    const Time deadline = Clock::now() + std::min(patience, forever);
    const auto notified = [this, seen = version_.load(std::memory_order_relaxed)] {
      return version_.load(std::memory_order_relaxed) != seen;
    };
    lock.unlock();
    const bool done = spinUntil([&] { return notified() || polled(); }, deadline);
    relock(lock);
    if (!done && Clock::now() < deadline)
      sleepers_.wait_until(lock, std::chrono::ceil<Clock::duration>(deadline), notified);
  }

  void wait(Lock& lock, Seconds patience = forever) {
    wait(lock, patience, [] { return false; });
  }

 private:
  std::atomic<unsigned> version_{0};
  std::condition_variable sleepers_;
};

/// How long a thread that has to poll may wait, given how long it has found nothing. At first it only spins.
inline Seconds napAfter(Seconds idle) { return std::clamp(idle / 8, spinTime, Seconds(2e-3)); }

}  // namespace dcgn::flow::detail

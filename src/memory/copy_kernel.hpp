#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "device/copy_cost_model.hpp"
#include "device/gpu_system.hpp"

namespace dcgn::detail {

using Clock = std::chrono::steady_clock;

/// The host's end of one GPU's helper kernel. The comm thread calls for it, the GPU-kernel thread
/// launches it, and it gets work only once it is seen to run: so nothing waits for that launch.
class Helper {
 public:
  static constexpr u32 blockThreads = 512;

  explicit Helper(GpuDevice& gpu);

  // For the GPU-kernel thread.
  void setCrew(SlotCrew crew) { crew_.store(crew, std::memory_order_relaxed); }
  /// Sleeps for up to this long, and launches the helper if it is called for.
  void standBy(std::chrono::nanoseconds longest);

  // For the comm thread.
  SlotCrew crew() const { return crew_.load(std::memory_order_relaxed); }
  /// Does nothing if the running kernel leaves no room.
  void call(Clock::time_point now);
  /// Whether it runs, or has been called lately.
  bool expected(Clock::time_point now) const;
  bool takesJobs() const { return state_ == State::running && tokens_.size() < helperJobs - 1; }
  /// Whether its kernel may be on the GPU.
  bool mayRun() const { return launched_ && load<Scope::system>(&mail().firstNotTaken) == 0; }
  void post(char* to, const char* from, u64 bytes, u32 token);
  /// Appends the tokens of the jobs that it has finished, and of those that it left behind.
  void poll(std::vector<u32>& finished, std::vector<u32>& left);

  // For start-up and the end, when one thread has it.
  /// Runs the posted jobs on a helper of this size, and returns how long that took.
  Clock::duration timeJobs(u32 blocks, u32 threads);
  void awaitEnd() { gpu_.awaitHelper(); }

 private:
  enum class State { away, called, running };

  HelperMail& mail() const { return *reinterpret_cast<HelperMail*>(mail_.get()); }
  HelperLaunch launchOf(u32 blocks, u32 threads, std::chrono::nanoseconds wait) const;
  void reset();

  GpuDevice& gpu_;
  Allocation mail_, board_;
  std::atomic<SlotCrew> crew_{SlotCrew{1, 256, 0}};  // a guess at the program's own kernels

  std::atomic<bool> launched_{false};
  State state_ = State::away;
  Clock::time_point calledAt_;
  u32 firstUnfinished_ = 0;
  std::deque<u32> tokens_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool wanted_ = false;
};

}  // namespace dcgn::detail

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

/// The host's side of one GPU's copy kernel. The comm thread requests it and the GPU-kernel thread launches
/// it. It gets jobs only once it is seen to run, so nothing waits for a launch that may be blocked.
class CopyKernel {
 public:
  static constexpr u32 blockThreads = 512;

  explicit CopyKernel(GpuDevice& gpu);

  // For the GPU-kernel thread.
  void setSlotGroup(SlotGroup slotGroup) { slotGroup_.store(slotGroup, std::memory_order_relaxed); }
  /// Sleeps for up to this long, and launches the copy kernel if the comm thread requests it.
  void launchOnRequest(std::chrono::nanoseconds longest);

  // For the comm thread.
  SlotGroup slotGroup() const { return slotGroup_.load(std::memory_order_relaxed); }
  /// Does nothing if the running kernel leaves no room.
  void requestLaunch(Clock::time_point now);
  /// Whether it is running, or was requested so recently that it may be about to.
  bool expected(Clock::time_point now) const;
  bool takesJobs() const { return state_ == State::running && tokens_.size() < copyKernelJobs - 1; }
  /// Whether its kernel may be on the GPU.
  bool mayRun() const { return launched_ && load<Scope::system>(&mailbox().firstNotTaken) == 0; }
  void post(char* to, const char* from, u64 bytes, u32 token);
  /// Appends the tokens of finished jobs to `finished`. If the kernel has exited, appends those of the jobs
  /// that it did not take to `left`.
  void poll(std::vector<u32>& finished, std::vector<u32>& left);

  // For start-up and shutdown, when only one thread uses the object.
  /// Runs the posted jobs on a copy kernel of this size, and returns how long that took.
  Clock::duration timeJobs(u32 blocks, u32 threads);
  void awaitEnd() { gpu_.awaitCopyKernel(); }

 private:
  enum class State { stopped, requested, running };

  CopyKernelMailbox& mailbox() const { return *reinterpret_cast<CopyKernelMailbox*>(mailbox_.get()); }
  CopyKernelLaunch launchOf(u32 blocks, u32 threads, std::chrono::nanoseconds wait) const;
  void reset();

  GpuDevice& gpu_;
  Allocation mailbox_, queue_;
  std::atomic<SlotGroup> slotGroup_{SlotGroup{1, 256, 0}};  // a guess at the program's own kernels

  std::atomic<bool> launched_{false};
  State state_ = State::stopped;
  Clock::time_point requestedAt_;
  u32 firstUnfinished_ = 0;
  std::deque<u32> tokens_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool wanted_ = false;
};

}  // namespace dcgn::detail

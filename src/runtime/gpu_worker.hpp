#pragma once

#include <deque>
#include <mutex>

#include "base/worker.hpp"
#include "dcgn/stream_comm.hpp"
#include "device/gpu_system.hpp"
#include "memory/mapped_buffer.hpp"
#include "proxy/comm_thread.hpp"
#include "runtime/exiting.hpp"
#include "runtime/slot_progress.hpp"

namespace dcgn::detail {

/// One GPU's launches. The caller queues each kernel on the stream itself, so that its later work follows it.
/// The GPU-kernel thread then watches for the kernel's end, and launches the copy kernel beside it on demand.
/// Between launches it runs the progress kernel.
class GpuWorker {
 public:
  GpuWorker(const GpuShare& gpu, const DomainMemory& memory, const RankMap& ranks, CommThread& commThread,
            LaunchState& launchState, std::function<void()> onStart)
      : gpu_(gpu),
        memory_(memory),
        ranks_(ranks),
        commThread_(commThread),
        launchState_(launchState),
        progress_(gpu, memory, launchState),
        worker_(launchState, memory.workerOf(memory.firstRank()), std::move(onStart),
                [this] { return progress_.step(); }) {}

  ~GpuWorker();
  GpuWorker(const GpuWorker&) = delete;
  GpuWorker& operator=(const GpuWorker&) = delete;

  const GpuShare& gpu() const { return gpu_; }
  const DomainMemory& memory() const { return memory_; }
  bool wasLaunched() const { return gpu_.launches->latest != 0 || memory_.isUserLaunched(); }
  void launch(Kernel kernel, KernelCall call, const Shape& shape);
  int mostSlots(Kernel kernel, const Shape& shape);
  std::size_t queuedLaunches();
  /// Whether a kernel with slots may be running.
  bool mayHaveKernels() {
    return queuedLaunches() != 0 || memory_.isUserLaunched() || launchState_.kernelsRunning > 0;
  }
  /// The program may run kernels of its own on the slots from now on.
  void allowUserLaunches(const char* call);
  /// If user launches are allowed, queues a task that ends when the program's kernels have ended.
  void followUserKernels();
  /// Once no kernel can start any more: ends the job if one has left a request on shared or local memory.
  void checkForLeftBehind();
  /// Where a stream's split leaves its outcome for the host.
  Membership& joinedBy(int slot);
  void startProgress() { progress_.startFirstRun(); }
  /// Once no launch is left, and while the comm thread still runs.
  void stopProgress() { progress_.end(); }

  /// Ends the job if the action throws, or if the GPU can no longer be used.
  template <class Action>
  auto guarded(const char* call, Action action) {
    try {
      outrunDestructors();
      commThread_.refuseIfClosed();
      gpu_.handle->refuseIfReset();
      return action();
    } catch (const std::exception& error) {
      fail(call, error.what());
    }
  }

 private:
  struct Launch {
    SlotGroup slotGroup;
    std::function<bool()> hasEnded;  ///< empty for the last
  };

  void follow(u32 launch);
  void awaitKernel();
  /// The job's last message if a kernel has left a request on shared or local memory, and else empty.
  std::string findLeftBehind() const;
  /// For an action that ends with the kernels that `LaunchState::kernelsRunning` has counted for it.
  void await(const std::function<void()>& kernels);
  [[noreturn]] void fail(const char* call, const char* why);

  const GpuShare& gpu_;
  const DomainMemory& memory_;
  const RankMap& ranks_;
  CommThread& commThread_;
  LaunchState& launchState_;
  std::mutex launching_;  ///< keeps the launches' numbers in the stream's order
  std::mutex queuedMutex_;
  std::deque<Launch> queued_;  ///< those that are not known to have ended
  std::once_flag allocatesJoined_;
  MappedBuffer joined_;
  SlotProgress progress_;
  Worker worker_;
};

}  // namespace dcgn::detail

#pragma once

#include <mutex>
#include <optional>

#include "base/launch_state.hpp"
#include "memory/domain_memory.hpp"

namespace dcgn::detail {

/// Runs the progress kernel while a GPU's slots have no other, so that a posted receive completes its send as
/// MPI's progress rule asks. Each run is short, so it holds up neither cudaFree nor the program's kernels,
/// and runs are repeated for as long as any slot needs progress.
class SlotProgress {
 public:
  SlotProgress(const GpuShare& gpu, const DomainMemory& memory, LaunchState& launchState);
  ~SlotProgress();
  SlotProgress(const SlotProgress&) = delete;
  SlotProgress& operator=(const SlotProgress&) = delete;

  /// For the GPU-kernel thread, when that launch has ended. It does nothing if another may follow unseen, or
  /// has been queued.
  void begin(u32 launch);
  /// For the GPU-kernel thread, between launches. Returns how soon to call again, if at all.
  std::optional<std::chrono::nanoseconds> step();
  /// For Runtime::wait: starts the first run now, if it has been put off. The program may reset the device
  /// next, and a launch must not overlap that.
  void startFirstRun();
  /// For any thread, once Launches shows why. On return no progress kernel uses the slots, and none will
  /// until the next `begin`.
  void end();

 private:
  ProgressMailbox& mailbox() const { return *reinterpret_cast<ProgressMailbox*>(mailbox_.get()); }
  /// The block's ProgressBits in the latest run.
  u32 bitsOf(u32 block) const;
  void startRun(Clock::time_point now);
  void followRun(Clock::time_point now);
  bool kernelIsGone(Clock::time_point now);
  void endRun();
  void deactivate();

  const GpuShare& gpu_;
  const DomainMemory& memory_;
  LaunchState& launchState_;
  int worker_;
  Allocation mailbox_;
  u32 blocks_;
  std::mutex mutex_;  ///< for all below
  bool active_ = false, running_ = false;
  bool sawTraffic_ = false;  ///< since `begin`
  u32 run_ = 0;
  u64 query_ = 0;  ///< LaunchState::progressQuery when the run started
  Clock::time_point lastRun_, nextRun_, lastWork_;
};

}  // namespace dcgn::detail

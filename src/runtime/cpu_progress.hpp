#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "proxy/comm_thread.hpp"

namespace dcgn::detail {

/// The progress thread. It drains the CPU ranks that are outside the library, so that a posted receive
/// completes its send as MPI's progress rule asks. The comm thread cannot do it, since a drain may wait for
/// that thread.
///
/// A rank that makes calls does better to match its own messages. So one look only marks Endpoint::inUse,
/// any call clears the mark, and the next look takes the rank if the mark is still there.
class CpuProgress {
 public:
  CpuProgress(const DomainMemory& memory, const RankMap& ranks, CommThread& commThread,
              LaunchState& launchState, std::function<void()> onStart);
  ~CpuProgress() { stop(); }
  CpuProgress(const CpuProgress&) = delete;
  CpuProgress& operator=(const CpuProgress&) = delete;

  /// Ends the thread. The comm thread must still be running.
  void stop();
  /// For a job that exit is ending. It waits only briefly, since a drain that fails never returns.
  void stopForExit();

 private:
  struct Rank {
    Clock::time_point lastWork, nextLook;
    u32 marksCleared = 0;  ///< since the thread last took the rank
  };

  void run();
  void look(int index, Clock::time_point now);
  /// For a rank that the thread has taken. Returns whether there was anything to do.
  bool serve(Endpoint& self);

  const DomainMemory& memory_;
  const RankMap& ranks_;
  CommThread& commThread_;
  LaunchState& launchState_;
  std::vector<Rank> states_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false, stopped_ = false, leftToExit_ = false;
  std::thread thread_;
};

}  // namespace dcgn::detail

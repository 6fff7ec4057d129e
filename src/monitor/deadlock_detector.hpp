#pragma once

#include <optional>

#include "monitor/state_dump.hpp"
#include "rendezvous/chunk_pipeline.hpp"

namespace dcgn::detail {

/// Finds deadlock. Once it has been at a standstill for a while, process 0 asks all the others, twice.
///
/// A process is at a standstill if nothing is being copied, and each rank has polled in vain since the
/// question, or has no launch while the program is waiting for the runtime. If all give the same signature
/// both times, and every cell that was sent has arrived, then nothing ran between the rounds or ever will.
class DeadlockDetector {
 public:
  DeadlockDetector(const Communicator& world, Router& router, const ChunkPipeline& pipeline,
                   const LaunchState& launchState, StateDump& stateDump)
      : world_(world),
        router_(router),
        pipeline_(pipeline),
        launchState_(launchState),
        stateDump_(stateDump) {}

  /// A Kind::census from any process. This and `step` throw what StateDump::request throws.
  void handle(const Cell& cell);
  /// Every tenth of a second or so. `closing`: the runtime's destructor is waiting for the other processes.
  void step(Clock::time_point now, bool closing, u64 cellsRead);
  /// For another question to the ranks, which share one word for them all.
  u32 newRound() { return ++round_; }

 private:
  /// In a cell's `request`.
  enum Message : u32 { query, running, quiescent };

  /// They add up over processes.
  struct Sums {
    u64 signature = 0, waiting = 0, inFlight = 0;
  };

  struct Snapshot {
    Sums sums;
    bool echoed = true;  ///< all that wait have seen the latest question
  };

  void send(int process, Message message, const Sums& sums);
  /// False if a rank is running.
  bool snapshot(const DomainChannel& channel, bool closing, Snapshot& result) const;
  /// Empty if a rank or the program is running.
  std::optional<Snapshot> snapshot(bool closing, u64 cellsRead) const;
  void answer(const std::optional<Snapshot>& own);
  void count(const Cell& answer);

  const Communicator& world_;
  Router& router_;
  const ChunkPipeline& pipeline_;
  const LaunchState& launchState_;
  StateDump& stateDump_;
  u32 round_ = 0;
  bool unanswered_ = false;

  // Process 0's.
  Clock::time_point nextQuery_;
  u64 ownSignature_ = 0;
  int awaited_ = 0;
  std::optional<Sums> sums_, earlierSums_;
};

}  // namespace dcgn::detail

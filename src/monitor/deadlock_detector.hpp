#pragma once

#include <optional>

#include "monitor/state_dump.hpp"
#include "rendezvous/chunk_pipeline.hpp"

namespace dcgn::detail {

/// Detects deadlock by distributed snapshots. Once process 0 has been quiescent for a while, it queries all
/// processes, twice.
///
/// A process is quiescent if nothing is being copied, and each rank either has polled without progress since
/// the query, or has no launch while the program is waiting for the runtime. The progress thread and the
/// progress kernel must have looked at their ranks since the query too. If all give the same signature both
/// times, and every cell that was sent has arrived, then nothing ran between the rounds or ever will.
class DeadlockDetector {
 public:
  DeadlockDetector(const Communicator& world, Router& router, const ChunkPipeline& pipeline,
                   LaunchState& launchState, StateDump& stateDump)
      : world_(world),
        router_(router),
        pipeline_(pipeline),
        launchState_(launchState),
        stateDump_(stateDump) {}

  /// A Kind::deadlockQuery from any process. This and `step` throw what StateDump::request throws.
  void handle(const Cell& cell);
  /// Every tenth of a second or so. `closing`: the runtime's destructor is waiting for the other processes.
  void step(Clock::time_point now, bool closing, u64 cellsRead);
  /// A round number for another caller's query. All queries reach a rank through one word, so they share this
  /// counter.
  u32 newRound() { return ++round_; }

 private:
  /// In a cell's `request`.
  enum MessageType : u32 { query, running, quiescent };

  /// One process's counters, which process 0 sums over the job.
  struct Sums {
    u64 signature = 0, waiting = 0, inFlight = 0;
  };

  struct Snapshot {
    Sums sums;
    bool echoed = true;  ///< every waiting rank has seen the latest query
  };

  void send(int process, MessageType type, const Sums& sums);
  /// False if a rank is running.
  bool snapshot(const DomainChannel& channel, bool closing, Snapshot& result) const;
  /// Empty if a rank or the program is running.
  std::optional<Snapshot> snapshot(bool closing, u64 cellsRead) const;
  void answer(const std::optional<Snapshot>& own);
  void count(const Cell& answer);

  const Communicator& world_;
  Router& router_;
  const ChunkPipeline& pipeline_;
  LaunchState& launchState_;
  StateDump& stateDump_;
  u32 round_ = 0;
  bool unanswered_ = false;

  // Used only by process 0.
  Clock::time_point nextQuery_;
  u64 ownSignature_ = 0;
  int awaited_ = 0;
  std::optional<Sums> sums_, earlierSums_;
};

}  // namespace dcgn::detail

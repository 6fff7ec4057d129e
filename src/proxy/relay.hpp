#pragma once

#include <cstdint>
#include <optional>

#include "base/log.hpp"
#include "one_sided/one_sided.hpp"
#include "proxy/comm_split.hpp"
#include "rendezvous/chunk_pipeline.hpp"
#include "rendezvous/eager_staging.hpp"
#include "transport/held_envelopes.hpp"

namespace dcgn::detail {

/// The comm thread's work: it carries cells and payloads between domains, and never waits.
class Relay {
 public:
  Relay(const Communicator& world, const RankMap& ranks,
        const std::vector<std::unique_ptr<DomainMemory>>& domains, std::optional<int> pinnedFor,
        const CudaAwareMpi& cudaAware, const std::function<void()>& onThreadStart);

  /// One pass over the uplinks, the MPI transport and the chunk pipeline. Returns whether anything moved.
  bool poll(int mostBatches = 8);
  /// Reads every uplink to its end.
  void drainUplinks();
  /// Sends the runs that exchanges have started. Returns whether there were any.
  bool readDoorbells(std::size_t mostPages = SIZE_MAX);
  /// Throws if a thread that has no slot has failed.
  void checkRefusals();
  bool transferring() { return pipeline_.busy() || !held_.empty() || router_.transport().movesPayloads(); }
  /// Takes what is still in flight, once no process posts any more.
  void close();
  const ChunkPipeline& pipeline() const { return pipeline_; }
  /// The total number of cells read from the uplinks, and of exchanges' runs. One that is held counts again
  /// when it goes on.
  u64 cellsRead() const { return cellsRead_; }
  /// The cells for DeadlockDetector and StateDump, each with the process that sent it.
  std::vector<std::pair<Cell, int>> takeMonitorCells() { return std::exchange(monitorCells_, {}); }
  Router& router() { return router_; }
  /// Processes that have said the job is ending, and with what status.
  const std::vector<int>& aborters() const { return aborters_; }
  int abortStatus() const { return abortStatus_; }

 private:
  bool readUplink(DomainChannel& channel, int most);
  bool readTransport(int mostBatches);
  bool releaseHeld();
  void passOn(Cell envelope);
  void deliver(DomainChannel& to, const Cell& envelope);
  void deliverStaged();
  void grantScratch(DomainChannel& channel, const Cell& cell);
  void growPool(const DomainMemory& memory);
  void fromRank(DomainChannel& channel, const Cell& cell);
  void fromProcess(Cell cell, const char* payload, int process);

  Router router_;
  BlockPool staging_;
  EagerStaging eagerStaging_{staging_};
  HeldEnvelopes held_;
  ChunkPipeline pipeline_;
  CommSplit commSplit_;
  OneSided oneSided_{router_, pipeline_, staging_};
  MpiTransport::Receiver receiver_;
  std::vector<Cell> staged_;  ///< envelopes that await a fence after their payloads, or follow one that does
  bool alone_;
  u64 cellsRead_ = 0;
  std::vector<std::pair<Cell, int>> monitorCells_;
  std::vector<int> aborters_;
  int abortStatus_ = 1;
};

}  // namespace dcgn::detail

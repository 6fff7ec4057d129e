#pragma once

#include <deque>
#include <unordered_map>

#include "rendezvous/dma_thread.hpp"
#include "transport/domain_channel.hpp"

namespace dcgn::detail {

/// Assigns each copy request of one domain to a backend: the copy kernel, the slot's own threads or, as a
/// last resort, the DMA engines. docs/transfers.md has the rules. A copy cannot be cancelled, so it goes only
/// to a backend that is known to be running.
class CopyScheduler {
 public:
  /// The outcomes of requests, by their tokens.
  struct Results {
    std::vector<u32> ended;
    std::vector<u32> parked;  ///< they wait for the rank's next call, which may be long
  };

  CopyScheduler(DomainChannel& channel, Results& results, std::function<void()> onThreadStart);
  ~CopyScheduler();
  CopyScheduler(const CopyScheduler&) = delete;
  CopyScheduler& operator=(const CopyScheduler&) = delete;

  void start(const CopyRequest& request);
  /// A Kind::copied from one of the domain's ranks.
  void handle(const Cell& cell);
  void poll();
  /// The number of requests that only a rank can complete. Polling for those is not worth a core.
  std::size_t withRanks() const { return withRanks_; }

 private:
  struct Waiting {
    CopyRequest request;
    std::shared_ptr<DmaThread::Offer> offer;
    bool awaitsHold = false;
  };
  struct Slot {
    bool holdRequested = false;
    int copies = 0;
    Clock::time_point lastHeard;
  };

  bool usesEnginesOnly(const CopyRequest& request) const;
  bool place(Waiting& waiting, Clock::time_point now);
  bool followOffer(Waiting& waiting);
  static bool isAway(const Slot& slot, Clock::time_point now);
  void requestHold(Waiting& waiting, Clock::time_point now);
  void assignHeldCopies(int rank);
  void askRank(const CopyRequest& request, int hold = 0);
  void refused(const CopyRequest& request);
  void count(std::atomic<u64> Tally::*backend, const CopyRequest& request) const;
  Slot& slotOf(int rank) { return slots_[rank - channel_.memory().firstRank()]; }

  DomainChannel& channel_;
  Results& results_;
  const CopyCostModel& costModel_;
  CopyKernel* copyKernel_;  ///< null for CPU ranks
  std::vector<Waiting> waiting_;
  std::vector<Slot> slots_;
  std::size_t withRanks_ = 0;
  std::unordered_map<u32, CopyRequest> withCopyKernel_;
  std::vector<u32> finished_, left_;
  std::unique_ptr<Copier> copier_;  ///< for the methods that ask for the engines
  DmaThread dmaThread_;
};

}  // namespace dcgn::detail

#pragma once

#include <deque>
#include <unordered_map>

#include "rendezvous/dma_thread.hpp"
#include "transport/domain_channel.hpp"

namespace dcgn::detail {

/// Gives each move of one domain to the helper kernel, the slot's own threads or, as a last resort, the copy
/// engines. docs/transfers.md has the rules. A move goes only to a mover that is known to be there, because
/// none can be called off.
class Movers {
 public:
  /// What became of some moves, by their tokens.
  struct News {
    std::vector<u32> ended;
    std::vector<u32> parked;  ///< they wait for the rank's next call, which may be long
  };

  Movers(Port& port, News& news, std::function<void()> onThreadStart);
  ~Movers();
  Movers(const Movers&) = delete;
  Movers& operator=(const Movers&) = delete;

  void start(const Move& move);
  /// A Kind::copied from one of the domain's ranks.
  void hear(const Cell& cell);
  void poll();
  /// Moves that only a rank can end, so that polling for them is not worth a core.
  std::size_t withRanks() const { return withRanks_; }

 private:
  struct Waiting {
    Move move;
    std::shared_ptr<EngineThread::Offer> offer;
    bool rankSummoned = false;
  };
  struct Slot {
    bool summoned = false;
    int copies = 0;
    Clock::time_point lastHeard;
  };

  bool usesEnginesOnly(const Move& move) const;
  bool place(Waiting& waiting, Clock::time_point now);
  bool followOffer(Waiting& waiting);
  static bool isAway(const Slot& slot, Clock::time_point now);
  void summon(Waiting& waiting, Clock::time_point now);
  void briefRank(int rank);
  void askRank(const Move& move, int hold = 0);
  void refused(const Move& move);
  void count(std::atomic<u64> Tally::*mover, const Move& move) const;
  Slot& slotOf(int rank) { return slots_[rank - port_.memory().firstRank()]; }

  Port& port_;
  News& news_;
  const Rates& rates_;
  Helper* helper_;  ///< null for CPU ranks
  std::vector<Waiting> waiting_;
  std::vector<Slot> slots_;
  std::size_t withRanks_ = 0;
  std::unordered_map<u32, Move> withHelper_;
  std::vector<u32> finished_, left_;
  std::unique_ptr<Copier> copier_;  ///< for the methods that ask for the engines
  EngineThread engines_;
};

}  // namespace dcgn::detail

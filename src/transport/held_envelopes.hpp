#pragma once

#include <vector>

#include "transport/host_packets.hpp"

namespace dcgn::detail {

/// A slot posts an envelope before it stores the packets. The envelope waits here until they have arrived,
/// and so do that slot's later ones. Other slots' pass them, so a slow sender holds up only itself.
class HeldEnvelopes {
 public:
  /// For the ranks of one process.
  HeldEnvelopes(int firstRank, int rankCount) : firstRank_(firstRank), senders_(rankCount) {}

  bool empty() const { return waiting_.empty(); }

  /// Returns false if the envelope can go on at once.
  bool holds(const Cell& envelope) {
    if (empty() && (envelope.flags & packed) == 0) return false;
    Sender& sender = senders_[envelope.source - firstRank_];
    if (sender.envelopes.empty()) {
      if (sender.isWhole(envelope)) return false;
      waiting_.push_back(&sender);
    }
    sender.envelopes.push_back(envelope);
    return true;
  }

  /// Calls `passOn` for each envelope that can go on by now, and returns their number.
  template <class PassOn>
  std::size_t release(PassOn passOn) {
    std::size_t released = 0, kept = 0;
    for (Sender* const sender : waiting_) {
      std::vector<Cell>& envelopes = sender->envelopes;
      auto next = envelopes.begin();
      for (; next != envelopes.end() && sender->isWhole(*next); ++next, ++released) passOn(*next);
      envelopes.erase(envelopes.begin(), next);
      if (!envelopes.empty()) waiting_[kept++] = sender;
    }
    waiting_.resize(kept);
    return released;
  }

 private:
  struct Sender {
    /// For its oldest envelope. Each look goes on where the last has stopped.
    bool isWhole(const Cell& envelope) {
      if ((envelope.flags & packed) == 0) return true;
      const u32 count = packetsIn(static_cast<u32>(envelope.body[0]));
      arrived =
          firstMissingPacket(toAddress(envelope.body[1]), arrived, count, static_cast<u32>(envelope.body[2]));
      if (arrived != count) return false;
      arrived = 0;
      return true;
    }

    std::vector<Cell> envelopes;
    u32 arrived = 0;
  };

  int firstRank_;
  std::vector<Sender> senders_;
  std::vector<Sender*> waiting_;
};

}  // namespace dcgn::detail

#pragma once

#include <map>
#include <vector>

#include "one_sided/exchange_relay.hpp"
#include "one_sided/peer_slabs.hpp"

namespace dcgn::detail {

/// One rank's side of an exchange: its staging, and the parts into which its threads divide the messages.
class ExchangePlan {
 public:
  /// Makes the staging for the receives, and adds that and the messages to the offer. The parts suit a rank
  /// of so many threads, and serve any.
  ExchangePlan(const DomainMemory& memory, int rank, std::vector<Described> messages, u32 threads,
               Offer& offer);

  /// Once it has the partners' sites, by their ranks. Fills in all of `made` but the image, which it returns.
  std::vector<char> complete(const std::map<int, Site>& sites, PeerSlabs& slabs, ExchangeRelay& relay,
                             Key traced, Made& made);

 private:
  /// A link's messages lie one after another in its staging, by tag and then in the program's order.
  struct Direction {
    std::vector<const Described*> messages;
    u64 payload = 0, bytes = 0;  ///< without the padding and packets, and with them
    u64 stride = 0;
    char* staging = nullptr;
    bool isPacked = false;

    void measure(bool packs);
  };

  struct Partner {
    Direction out, in;
    bool isNear = false;
    const char* flags = nullptr;  ///< those of `in`
    ExchangeRelay::Inbound inbound = {};
  };

  void takeFarStaging(Partner& partner);
  void connect(Partner& partner, const Site& site, PeerSlabs& slabs, ExchangeLink& link);
  ExchangeState::Side divide(bool receives, u64 links, std::vector<ExchangePart>& parts) const;
  const BufferLayout* layoutOf(const Described& message) const;

  const DomainMemory& memory_;
  int rank_;
  u32 threads_;
  std::vector<Described> messages_;
  std::map<int, Partner> partners_;
  std::vector<ExchangeRelay::Outbound> outbound_;
  std::shared_ptr<u32> doorbell_;
  Heap::Block near_, state_;
  u64 nearBytes_ = 0;
  u64 layouts_ = 0;  ///< where the rank has those of the messages
  std::vector<Heap::Block> farStaging_;
};

}  // namespace dcgn::detail

#pragma once

#include <vector>

#include "dcgn/detail/state/one_sided.hpp"
#include "one_sided/doorbells.hpp"
#include "one_sided/host_stores.hpp"
#include "transport/router.hpp"

namespace dcgn::detail {

/// Carries the runs of the links whose ranks are not neighbours.
class ExchangeRelay {
 public:
  /// A link of up to this length travels in a batch, with the process's other cells, and is stored where its
  /// receiver reads fastest. MPI moves a longer one from staging to staging.
  static constexpr u64 mostBatchedBytes = MpiTransport::mostPayloadBytes;

  struct Inbound {
    Heap::Block flags, staging;
    u64 stride;  ///< from the staging of the even runs to the other
  };

  struct Outbound {
    int sender, receiver;
    u64 inbound;  ///< the address of an Inbound in the receiver's process
    u64 bytes;    ///< 0 if the sender has filled the receiver's staging itself
    const char* staging;
    u64 stride;
  };

  ExchangeRelay(Router& router, HostStores& stores) : router_(router), stores_(stores) {}

  /// In which the rank is to store the number of each run that it has packed. The links outlive it.
  std::shared_ptr<u32> addDoorbell(Heap& heap, const std::vector<Outbound>& links) {
    return doorbells_.add(heap, links, firstRun - 1);
  }
  /// Returns how many there were, in that many pages of doorbells.
  std::size_t sendStartedRuns(std::size_t mostPages) {
    return doorbells_.poll(mostPages,
                           [this](const std::vector<Outbound>& links, u32 run) { send(links, run); });
  }
  /// Another process's Kind::run.
  void receive(const Cell& cell, const char* payload, int process);

 private:
  void send(const std::vector<Outbound>& links, u32 number);
  void store(const Cell& cell, const char* payload);

  Router& router_;
  HostStores& stores_;
  Doorbells<std::vector<Outbound>> doorbells_;
};

}  // namespace dcgn::detail

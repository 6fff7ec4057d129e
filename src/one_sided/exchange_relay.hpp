#pragma once

#include <vector>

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

  /// A rank's Kind::run, which names a vector of its Outbound links.
  void send(const Cell& cell);
  /// Another process's.
  void receive(const Cell& cell, const char* payload, int process);

 private:
  void store(const Cell& cell, const char* payload);

  Router& router_;
  HostStores& stores_;
};

}  // namespace dcgn::detail

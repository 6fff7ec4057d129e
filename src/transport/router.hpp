#pragma once

#include <memory>
#include <vector>

#include "base/rank_map.hpp"
#include "transport/domain_channel.hpp"
#include "transport/mpi_transport.hpp"

namespace dcgn::detail {

/// Takes a cell one hop towards its destination: down a port of this process, or onto the wire.
class Switchboard {
 public:
  Switchboard(const Communicator& world, const RankMap& ranks,
              const std::vector<std::unique_ptr<DomainMemory>>& domains)
      : ranks_(ranks), wire_(world, !domains.empty()) {
    ports_.reserve(domains.size());
    for (const auto& domain : domains) ports_.emplace_back(*domain);
  }

  const RankMap& ranks() const { return ranks_; }
  Wire& wire() { return wire_; }
  std::vector<Port>& ports() { return ports_; }

  /// Null for another process's rank.
  Port* portOf(int rank) {
    for (Port& port : ports_)
      if (rank >= port.memory().firstRank() && rank - port.memory().firstRank() < port.memory().rankCount())
        return &port;
    return nullptr;
  }

  void forward(const Cell& cell) {
    const bool credit = cell.kind == Kind::credit;
    const bool bounce = cell.kind == Kind::complete && (cell.flags & bounced) != 0;
    Port* port = portOf(cell.destination);
    if (port == nullptr)
      wire_.post(ranks_.processOf(cell.destination), cell, !credit && !bounce);
    else if (credit)
      port->returnCredits(cell.destination, cell.request);
    else if (bounce)
      port->returnBounce(cell.destination, cell.request);
    else
      port->post(cell);
  }

 private:
  const RankMap& ranks_;
  Wire wire_;
  std::vector<Port> ports_;
};

}  // namespace dcgn::detail

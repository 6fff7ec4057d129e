#pragma once

#include <memory>
#include <vector>

#include "base/rank_map.hpp"
#include "transport/domain_channel.hpp"
#include "transport/mpi_transport.hpp"

namespace dcgn::detail {

/// Forwards a cell one hop towards its destination: to a domain of this process, or over MPI to another
/// process.
class Router {
 public:
  Router(const Communicator& world, const RankMap& ranks,
         const std::vector<std::unique_ptr<DomainMemory>>& domains)
      : ranks_(ranks), process_(world.rank()), transport_(world, !domains.empty()) {
    channels_.reserve(domains.size());
    for (const auto& domain : domains) channels_.emplace_back(*domain);
  }

  const RankMap& ranks() const { return ranks_; }
  int process() const { return process_; }
  MpiTransport& transport() { return transport_; }
  std::vector<DomainChannel>& channels() { return channels_; }

  /// Null for another process's rank.
  DomainChannel* channelOf(int rank) {
    for (DomainChannel& channel : channels_)
      if (rank >= channel.memory().firstRank() &&
          rank - channel.memory().firstRank() < channel.memory().rankCount())
        return &channel;
    return nullptr;
  }

  void forward(const Cell& cell) {
    const bool credit = cell.kind == Kind::credit;
    const bool bounce = cell.kind == Kind::complete && (cell.flags & bounced) != 0;
    DomainChannel* channel = channelOf(cell.destination);
    if (channel == nullptr)
      transport_.post(ranks_.processOf(cell.destination), cell, !credit && !bounce);
    else if (credit)
      channel->returnCredits(cell.destination, cell.request);
    else if (bounce)
      channel->returnBounce(cell.destination, cell.request);
    else
      channel->post(cell);
  }

 private:
  const RankMap& ranks_;
  int process_;
  MpiTransport transport_;
  std::vector<DomainChannel> channels_;
};

}  // namespace dcgn::detail

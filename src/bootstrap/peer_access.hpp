#pragma once

#include <memory>
#include <vector>

#include "bootstrap/mpi_session.hpp"
#include "memory/domain_memory.hpp"

namespace dcgn::detail {

/// Sets up the direct route: maps the domain memory of the node's GPUs into one another, by peer access
/// within a process and by CUDA IPC between processes. A pair that fails in either direction uses the relay.
class PeerAccess {
 public:
  /// All processes make and destroy theirs together. This completes every domain.
  PeerAccess(const MpiSession& mpi, Route route, const std::vector<std::unique_ptr<DomainMemory>>& domains);
  /// Returns once no process maps this one's memory, which may then be freed.
  ~PeerAccess();
  PeerAccess(const PeerAccess&) = delete;
  PeerAccess& operator=(const PeerAccess&) = delete;

  /// Readable text: a line for each other GPU domain of the node, as seen from the one with this first rank.
  std::vector<std::string> routesOf(int firstRank) const;

 private:
  struct Offer;

  Offer offerOf(const DomainMemory& domain, Route route) const;
  u64 map(GpuDevice& viewer, const Offer& own, const Offer& other, const char*& whyNot);

  const Communicator& node_;
  int exceptionsAtStart_ = std::uncaught_exceptions();
  std::vector<Allocation> imports_;
  std::vector<std::pair<int, std::string>> routes_;
};

}  // namespace dcgn::detail

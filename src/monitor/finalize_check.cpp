#include "monitor/finalize_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "dcgn/detail/p2p/requests.hpp"

namespace dcgn::detail {
namespace {

/// The ranks that have left something, and one example.
struct Findings {
  void add(int rank, const std::string& what) {
    if (ranks.empty()) example = what;
    ranks.push_back(rank);
  }

  std::vector<int> ranks;
  std::string example;
};

std::optional<Cell> firstUnreceived(const Endpoint& rank, const char* inbox, const DomainChannel& channel) {
  for (const u32 entry : rank.unexpected)
    if (entry != nil) return channel.memory().read(&rank.domain.entries[entry].cell).front();
  const auto ring = std::make_unique<Inbox>();
  std::memcpy(ring.get(), inbox, sizeof(Inbox));
  if (Cell cell{}; loadCell<Scope::system>(placeIn(ring->cells, ringCells, rank.inboxHead), cell))
    return cell;
  return channel.firstUnread(rank.rank, rank.downlinkHead);
}

std::optional<RequestRecord> firstIncomplete(const DomainMemory& memory, const Endpoint& rank) {
  if (rank.recordsTaken == 0) return std::nullopt;
  const u32 used = std::min(windowSize + rank.freshRecords, rank.domain.recordsEach);
  for (const RequestRecord& record : memory.read(rank.records, used))
    if (record.handle != 0) return record;
  return std::nullopt;
}

void search(const DomainChannel& channel, Findings& messages, Findings& requests) {
  const DomainMemory& memory = channel.memory();
  const std::size_t stride = memory.peerMapping().inboxStride;
  const std::vector<char> inboxes = memory.read(memory.peerMapping().inboxes, memory.rankCount() * stride);
  for (const Endpoint& rank : memory.read(memory.endpoints(), memory.rankCount())) {
    if (const std::optional<Cell> cell =
            firstUnreceived(rank, &inboxes[(rank.rank - memory.firstRank()) * stride], channel))
      messages.add(rank.rank,
                   fmt::format("rank {} sent rank {} {}", cell->source, rank.rank,
                               (cell->context & collectiveContext) != 0
                                   ? "its part of a collective"
                                   : fmt::format("{} bytes with tag {}", cell->length(), cell->tag)));
    if (const std::optional<RequestRecord> record = firstIncomplete(memory, rank))
      requests.add(rank.rank, fmt::format("rank {}'s {}", rank.rank,
                                          describeWait(record->call,
                                                       record->call >= Call::barrier ? noRank : record->peer,
                                                       record->tag)));
  }
}

}  // namespace

void checkAtFinalize(Router& router) {
  Findings messages, requests;
  for (const DomainChannel& channel : router.channels()) {
    try {
      search(channel, messages, requests);
    } catch (const std::runtime_error&) {
      // A global runtime can outlive CUDA, and its job has not failed for that.
    }
  }
  if (!messages.ranks.empty())
    warn(fmt::format("messages to {} were never received; for one, {}", nameRanks(messages.ranks),
                     messages.example));
  if (!requests.ranks.empty())
    warn(fmt::format("requests of {} were never completed; for one, {}", nameRanks(requests.ranks),
                     requests.example));
}

}  // namespace dcgn::detail

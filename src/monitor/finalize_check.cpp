#include "monitor/finalize_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "dcgn/detail/ring/rings.hpp"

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

std::optional<Cell> firstUnreceived(const Endpoint& rank, const Inbox& inbox, const DomainChannel& port) {
  if (rank.unexpected.first != nil)
    return port.memory().read(&rank.domain.entries[rank.unexpected.first].cell).front();
  if (Cell cell{}; loadCell<Scope::system>(placeIn(inbox.cells, ringCells, rank.inboxHead), cell))
    return cell;
  return port.firstUnread(rank.rank, rank.downlinkHead);
}

std::optional<RequestRecord> firstIncomplete(const DomainMemory& memory, const Endpoint& rank) {
  if (rank.freshRecords == 0) return std::nullopt;
  const std::vector<RequestRecord> records = memory.read(rank.records, firstUserRecord + rank.freshRecords);
  std::vector<bool> isFree(records.size());
  for (u32 index = rank.freeRecords; index != nil; index = records[index].links.next) isFree[index] = true;
  for (u32 index = firstUserRecord; index < records.size(); ++index)
    if (!isFree[index]) return records[index];
  return std::nullopt;
}

void search(const DomainChannel& port, Findings& messages, Findings& requests) {
  const DomainMemory& memory = port.memory();
  const std::vector<Inbox> inboxes = memory.read(memory.site().inboxes, memory.rankCount());
  for (const Endpoint& rank : memory.read(memory.endpoints(), memory.rankCount())) {
    if (const std::optional<Cell> cell = firstUnreceived(rank, inboxes[rank.rank - memory.firstRank()], port))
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

void checkAtFinalize(Router& switchboard) {
  Findings messages, requests;
  for (const DomainChannel& port : switchboard.channels()) {
    try {
      search(port, messages, requests);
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

#include "proxy/comm_split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/log.hpp"
#include "dcgn/detail/collectives/splitting.hpp"

namespace dcgn::detail {

namespace {

/// Scrambles contexts so that they do not look like ordinary data. A stale handle is caught by comparing its
/// context with memory that may hold anything by then.
constexpr u64 unlikeData = 0x5dc6'9e3b'71a4'f28c;

}  // namespace

void CommSplit::ask(Cell cell) {
  const RankMap& ranks = router_.ranks();
  if (cell.request != byColor) {
    const auto locality = static_cast<Locality>(cell.request - 1);
    cell.body[0] = locality == Locality::gpu       ? ranks.domainOf(cell.source)
                   : locality == Locality::process ? process_
                                                   : ranks.nodeOf(process_);
  }
  if (router_.channelOf(cell.destination) != nullptr) return collect(cell);
  router_.forward(cell);
}

void CommSplit::collect(const Cell& cell) {
  const auto split = collected_.try_emplace({cell.context, cell.destination, cell.tag}).first;
  split->second.push_back(
      {static_cast<int>(cell.body[0]), static_cast<int>(cell.body[1]), cell.origin, cell.source});
  if (split->second.size() != cell.body[2]) return;
  std::vector<Entry> entries = std::move(collected_.extract(split).mapped());
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.color, a.key, a.parentRank) < std::tie(b.color, b.key, b.parentRank);
  });
  // No rank is in two of the new communicators, so they can share the id.
  const u64 context = (++sorted_ * processCount_ + process_) << 1 ^ unlikeData;
  std::vector<int> worldRanks;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].color < 0) continue;
    worldRanks.push_back(entries[i].worldRank);
    if (i + 1 != entries.size() && entries[i + 1].color == entries[i].color) continue;
    announce(context, worldRanks);
    worldRanks.clear();
  }
}

void CommSplit::announce(u64 context, const std::vector<int>& worldRanks) {
  std::set<int> processes;
  for (const int rank : worldRanks) processes.insert(router_.ranks().processOf(rank));
  const std::vector<RankRun> runs = runsOf(worldRanks);
  Cell cell = makeCell(Kind::roster, 0, 0);
  cell.context = context;
  cell.body[3] = worldRanks.size();
  for (const int process : processes) {
    for (std::size_t run = 0; run < runs.size(); ++run) {
      cell.body[0] = static_cast<u64>(runs[run].world);
      cell.body[1] = static_cast<u64>(runs[run].stride);
      cell.body[2] = run + 1 < runs.size() ? runs[run + 1].first : worldRanks.size();
      process == process_ ? handle(cell, process) : router_.transport().post(process, cell);
    }
  }
}

void CommSplit::handle(const Cell& cell, int process) {
  std::vector<int>& worldRanks = arriving_[process];
  for (u64 rank = cell.body[0]; worldRanks.size() < cell.body[2]; rank += cell.body[1])
    worldRanks.push_back(static_cast<int>(rank));
  if (worldRanks.size() != cell.body[3]) return;
  const CommunicatorTable commTable(cell.context, std::exchange(worldRanks, {}), router_.ranks());
  for (DomainChannel& channel : router_.channels()) install(channel, channel.memory().partOf(commTable));
}

void CommSplit::install(DomainChannel& channel, const CommunicatorTable::DomainTable& table) {
  const std::vector<int>& members = table.worldRanks();
  if (members.empty()) return;
  const int limit = channel.memory().mostCommunicators();
  for (const int rank : members)
    if (++memberships_[rank] > limit)
      throw JobFailure(
          fmt::format("{}: split: it is in more than the limit of {} communicators; release some, or raise "
                      "--dcgn-communicators",
                      router_.ranks().describe(rank), limit),
          1);
  char* const address = channel.takeScratch(table.bytes());
  char* const stage = channel.memory().onGpu() ? staging_.take(table.bytes()) : nullptr;
  table.write(stage != nullptr ? stage : address, address);
  Table& kept = tables_[address] = {members, members.size(), stage};
  if (stage == nullptr) return notifyMembers(address, kept);
  // The slot copies the table itself, since it is waiting in its call and the DMA engines may be blocked.
  channel.post(copyCell(members.front(), address, stage, table.bytes(), tableToken | toWord(address)));
}

void CommSplit::filled(u64 token) {
  char* const address = toAddress(token & ~tableToken);
  Table& table = tables_.at(address);
  staging_.give(table.stage);
  notifyMembers(address, table);
}

void CommSplit::notifyMembers(const char* address, Table& table) {
  for (const int rank : std::exchange(table.unnotified, {})) {
    Cell cell = makeCell(Kind::answer, rank, rank);
    cell.body[0] = toWord(address);
    router_.forward(cell);
    address += sizeof(Member);
  }
}

void CommSplit::leave(DomainChannel& channel, const Cell& cell) {
  --memberships_[cell.source];
  const auto table = tables_.lower_bound(toAddress(cell.body[0]));
  if (--table->second.users != 0) return;
  channel.giveScratch(table->first);
  tables_.erase(table);
}

}  // namespace dcgn::detail

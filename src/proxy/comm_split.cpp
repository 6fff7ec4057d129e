#include "proxy/comm_split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/log.hpp"
#include "dcgn/detail/collectives/splitting.hpp"

namespace dcgn::detail {

namespace {

/// A stale handle is caught by comparing its context with memory that may hold anything by then.
constexpr u64 unlikeData = 0x5dc6'9e3b'71a4'f28c;

}  // namespace

void Splits::ask(Cell cell) {
  const RankMap& ranks = switchboard_.ranks();
  if (cell.request != byColor) {
    const auto locality = static_cast<Locality>(cell.request - 1);
    cell.body[0] = locality == Locality::gpu       ? ranks.domainOf(cell.source)
                   : locality == Locality::process ? process_
                                                   : ranks.nodeOf(process_);
  }
  if (switchboard_.portOf(cell.destination) != nullptr) return enrol(cell);
  switchboard_.forward(cell);
}

void Splits::enrol(const Cell& cell) {
  const auto split = enrolled_.try_emplace({cell.context, cell.destination, cell.tag}).first;
  split->second.push_back(
      {static_cast<int>(cell.body[0]), static_cast<int>(cell.body[1]), cell.origin, cell.source});
  if (split->second.size() != cell.body[2]) return;
  std::vector<TraceEvent> entries = std::move(enrolled_.extract(split).mapped());
  std::sort(entries.begin(), entries.end(), [](const TraceEvent& a, const TraceEvent& b) {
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

void Splits::announce(u64 context, const std::vector<int>& worldRanks) {
  std::set<int> processes;
  for (const int rank : worldRanks) processes.insert(switchboard_.ranks().processOf(rank));
  const std::vector<RankRun> runs = runsOf(worldRanks);
  Cell cell = makeCell(Kind::roster, 0, 0);
  cell.context = context;
  cell.body[3] = worldRanks.size();
  for (const int process : processes) {
    for (std::size_t run = 0; run < runs.size(); ++run) {
      cell.body[0] = static_cast<u64>(runs[run].world);
      cell.body[1] = static_cast<u64>(runs[run].stride);
      cell.body[2] = run + 1 < runs.size() ? runs[run + 1].first : worldRanks.size();
      process == process_ ? hear(cell, process) : switchboard_.wire().post(process, cell);
    }
  }
}

void Splits::hear(const Cell& cell, int process) {
  std::vector<int>& worldRanks = arriving_[process];
  for (u64 rank = cell.body[0]; worldRanks.size() < cell.body[2]; rank += cell.body[1])
    worldRanks.push_back(static_cast<int>(rank));
  if (worldRanks.size() != cell.body[3]) return;
  const Roster roster(cell.context, std::exchange(worldRanks, {}), switchboard_.ranks());
  for (Port& port : switchboard_.ports())
    install(port, roster.tableFor(port.memory().firstRank(), port.memory().rankCount()));
}

void Splits::install(Port& port, const Roster::Table& table) {
  const std::vector<int>& members = table.worldRanks();
  if (members.empty()) return;
  const int limit = port.memory().mostCommunicators();
  for (const int rank : members)
    if (++memberships_[rank] > limit)
      throw JobFailure(
          fmt::format("{}: split: it is in more than the limit of {} communicators; release some, or raise "
                      "--dcgn-communicators",
                      switchboard_.ranks().describe(rank), limit),
          1);
  char* const address = port.takeScratch(table.bytes());
  char* const stage = port.memory().onGpu() ? staging_.take(table.bytes()) : nullptr;
  table.write(stage != nullptr ? stage : address, address);
  Table& kept = tables_[address] = {members, members.size(), stage};
  if (stage == nullptr) return welcome(address, kept);
  // The slot is waiting in its call, and the copy engines may be held up.
  port.post(copyCell(members.front(), address, stage, table.bytes(), tableToken | toWord(address)));
}

void Splits::filled(u64 token) {
  char* const address = toAddress(token & ~tableToken);
  Table& table = tables_.at(address);
  staging_.give(table.stage);
  welcome(address, table);
}

void Splits::welcome(const char* address, Table& table) {
  for (const int rank : std::exchange(table.newcomers, {})) {
    Cell cell = makeCell(Kind::joined, rank, rank);
    cell.body[0] = toWord(address);
    switchboard_.forward(cell);
    address += sizeof(Member);
  }
}

void Splits::leave(Port& port, const Cell& cell) {
  --memberships_[cell.source];
  const auto table = tables_.lower_bound(toAddress(cell.body[0]));
  if (--table->second.users != 0) return;
  port.giveScratch(table->first);
  tables_.erase(table);
}

}  // namespace dcgn::detail

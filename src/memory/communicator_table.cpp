#include "memory/communicator_table.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "dcgn/detail/platform/cell.hpp"
#include "dcgn/types.hpp"

namespace dcgn::detail {
namespace {

std::vector<int> placesOf(const std::vector<int>& worldRanks) {
  std::vector<int> ranks(worldRanks.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::sort(ranks.begin(), ranks.end(), [&](int a, int b) { return worldRanks[a] < worldRanks[b]; });
  return ranks;
}

std::vector<int> sorted(std::vector<int> values) {
  std::sort(values.begin(), values.end());
  return values;
}

/// Adds a node to a binomial tree, and returns its parent.
int join(std::vector<int>& tree, int node) {
  const std::size_t place = tree.size();
  tree.push_back(node);
  return place == 0 ? -1 : tree[place & (place - 1)];
}

template <class T>
std::size_t bytesIn(const std::vector<T>& values) {
  return values.size() * sizeof(T);
}

}  // namespace

std::vector<RankRun> runsOf(const std::vector<int>& worldRanks) {
  std::vector<RankRun> runs;
  for (int rank = 0; rank < static_cast<int>(worldRanks.size()); ++rank) {
    const int step = rank == 0 ? 0 : worldRanks[rank] - worldRanks[rank - 1];
    if (rank != 0 && runs.back().first == rank - 1)
      runs.back().stride = step;
    else if (rank == 0 || runs.back().stride != step)
      runs.push_back({rank, worldRanks[rank], 0});
  }
  return runs;
}

// A run of ranks in one domain is a binomial tree. The heads of a process's runs form another, and
// the heads of those a third.
CommunicatorTable::Tree::Tree(std::vector<int> sequence, const RankMap& ranks)
    : world(std::move(sequence)), parent(world.size()), last(world.size()) {
  std::vector<int> processes, domains, slots;
  int process = -1, domain = -1;
  for (int index = 0; index < static_cast<int>(world.size()); ++index) {
    if (const int its = ranks.domainOf(world[index]); its != domain) {
      domain = its;
      slots.clear();
      if (ranks.processOf(world[index]) != process) domains.clear();
      process = ranks.processOf(world[index]);
    }
    int above = join(slots, index);
    if (above < 0) above = join(domains, index);
    if (above < 0) above = join(processes, index);
    parent[index] = above;
  }
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t index = world.size() - 1; index > 0; --index)
    last[parent[index]] = std::max(last[parent[index]], last[index]);
}

Branch CommunicatorTable::Tree::branchAt(int index, std::vector<int>& children) const {
  Branch branch{nullptr, 0, parent[index] < 0 ? noRank : world[parent[index]]};
  for (int child = index + 1; child <= last[index]; child = last[child] + 1, ++branch.childCount)
    children.push_back(world[child]);
  return branch;
}

CommunicatorTable::CommunicatorTable(u64 context, std::vector<int> worldRanks, const RankMap& ranks)
    : context_(context),
      rankAt_(placesOf(worldRanks)),
      byRank_(std::move(worldRanks), ranks),
      byPlace_(sorted(byRank_.world), ranks) {}

CommunicatorTable::DomainTable CommunicatorTable::tableFor(int firstRank, int rankCount) const {
  const std::vector<int>& places = byPlace_.world;
  const auto first = std::lower_bound(places.begin(), places.end(), firstRank);
  DomainTable table;
  table.worldRanks_.assign(first, std::lower_bound(first, places.end(), firstRank + rankCount));
  table.runs_ = runsOf(byRank_.world);
  Member member{};
  member.context = context_;
  member.runCount = static_cast<int>(table.runs_.size());
  member.size = static_cast<int>(places.size());
  member.top = rankAt_.front();
  member.shuffled = places != byRank_.world;
  member.users = 1;
  member.sequence = 0U - 8;  // so that every test sees the counter wrap around
  for (auto place = static_cast<int>(first - places.begin());
       table.members_.size() < table.worldRanks_.size(); ++place) {
    member.rank = rankAt_[place];
    member.byPlace = byPlace_.branchAt(place, table.children_);
    member.byRank = byRank_.branchAt(member.rank, table.children_);
    member.lastBelow = places[byPlace_.last[place]];
    member.headsDomain = table.members_.empty();
    const auto children = table.children_.end() - member.byRank.childCount;
    member.nearChildren =
        static_cast<u8>(std::count_if(children - member.byPlace.childCount, children,
                                      [&](int child) { return child < firstRank + rankCount; }));
    table.members_.push_back(member);
  }
  table.assignTableSlots(table.members_.size() == places.size());
  return table;
}

// Each rank reads every slot of its table, so the tables below the highest level are as narrow as the level
// above allows.
void CommunicatorTable::DomainTable::assignTableSlots(bool whole) {
  const auto all = static_cast<u32>(members_.size());
  const auto parts = [](u32 count, u32 each) { return (count + each - 1) / each; };
  for (u32 spacing = 1; spacing < all;) {
    const u32 participants = parts(all, spacing);
    const u32 width = participants <= mostInTable
                          ? participants
                          : std::clamp(parts(participants, mostInTable), tableColumns, mostInTable);
    for (u32 first = 0; first < participants; first += width) {
      TableSlot tableSlot{};
      tableSlot.round = tableSlot.results = firstRound;
      tableSlot.count = static_cast<u8>(std::min(width, participants - first));
      tableSlot.spans = whole && width == participants;
      if (tableSlot.spans) tableBytes_ += counterBytes;
      tableSlot.table = reinterpret_cast<u64*>(toAddress(tableBytes_));
      tableSlot.ranks = reinterpret_cast<const int*>(toAddress(sizeof(int) * first * spacing));
      tableSlot.spacing = spacing;
      tableBytes_ += tableBytes(tableSlot.count);
      for (; tableSlot.index < tableSlot.count; ++tableSlot.index) {
        Member& member = members_[std::size_t{first + tableSlot.index} * spacing];
        member.tables[member.tableCount++] = tableSlot;
        member.spanned = whole;
      }
    }
    spacing *= width;
  }
}

std::size_t CommunicatorTable::DomainTable::tablesAt() const {
  constexpr std::size_t line = 128;
  return (bytesIn(members_) + bytesIn(runs_) + bytesIn(children_) + bytesIn(worldRanks_) + line - 1) / line *
         line;
}

void CommunicatorTable::DomainTable::write(char* to, const char* address) const {
  const std::size_t runsAt = bytesIn(members_), childrenAt = runsAt + bytesIn(runs_),
                    ranksAt = childrenAt + bytesIn(children_);
  std::memset(to, 0, bytes());
  if (!worldRanks_.empty()) std::memcpy(to + ranksAt, worldRanks_.data(), bytesIn(worldRanks_));
  std::memcpy(to + runsAt, runs_.data(), bytesIn(runs_));
  if (!children_.empty()) std::memcpy(to + childrenAt, children_.data(), bytesIn(children_));
  const int* children = reinterpret_cast<const int*>(address + childrenAt);
  for (Member member : members_) {
    member.runs = reinterpret_cast<const RankRun*>(address + runsAt);
    for (Branch* branch : {&member.byPlace, &member.byRank}) {
      branch->children = children;
      children += branch->childCount;
    }
    for (u32 level = 0; level < member.tableCount; ++level) {
      TableSlot& tableSlot = member.tables[level];
      tableSlot.table =
          reinterpret_cast<u64*>(toAddress(toWord(address) + tablesAt() + toWord(tableSlot.table)));
      tableSlot.ranks = reinterpret_cast<const int*>(address + ranksAt + toWord(tableSlot.ranks));
    }
    std::memcpy(to, &member, sizeof member);
    to += sizeof member;
  }
}

}  // namespace dcgn::detail

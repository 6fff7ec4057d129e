#include "memory/communicator_table.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "dcgn/detail/platform/cell.hpp"
#include "dcgn/types.hpp"

namespace dcgn::detail {
namespace {

std::vector<int> ranksByPlace(const std::vector<int>& worldRanks) {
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

/// The number of ranks in each run that shares a domain, a process or a node.
using Runs = std::array<std::vector<int>, Nesting::levels>;

Runs runsByLevel(const std::vector<int>& worldRanks, const RankMap& ranks) {
  Runs runs;
  std::array<int, Nesting::levels> last{-1, -1, -1};
  for (const int rank : worldRanks) {
    const int process = ranks.processOf(rank);
    const std::array<int, Nesting::levels> owners{ranks.domainOf(rank), process, ranks.nodeOf(process)};
    for (int level = 0; level < Nesting::levels; ++level) {
      if (owners[level] != last[level]) runs[level].push_back(0);
      ++runs[level].back();
    }
    last = owners;
  }
  return runs;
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

std::vector<int> CommunicatorTable::Tree::childrenOf(int index) const {
  std::vector<int> children;
  for (int child = index + 1; child <= last[index]; child = last[child] + 1) children.push_back(world[child]);
  return children;
}

CommunicatorTable::CommunicatorTable(u64 context, std::vector<int> worldRanks, const RankMap& ranks)
    : context_(context),
      rankAt_(ranksByPlace(worldRanks)),
      byRank_(std::move(worldRanks), ranks),
      byPlace_(sorted(byRank_.world), ranks) {
  const std::vector<int>& places = byPlace_.world;
  for (int place = 0; place < static_cast<int>(places.size()); ++place)
    if (place == 0 || ranks.domainOf(places[place]) != ranks.domainOf(places[place - 1]))
      segments_.push_back({place, places[place]});
  segments_.push_back({static_cast<int>(places.size()), noRank});
  findNesting(ranks);
}

// The places keep domains and processes together, but mpirun may have dealt the processes to nodes in turn.
void CommunicatorTable::findNesting(const RankMap& ranks) {
  const auto nodeOf = [&](int rank) { return ranks.nodeOf(ranks.processOf(byRank_.world[rank])); };
  const auto byNode = [&](int a, int b) { return nodeOf(a) < nodeOf(b); };
  std::vector<int> order = rankAt_;
  if (!std::is_sorted(order.begin(), order.end(), byNode))
    std::stable_sort(order.begin(), order.end(), byNode);
  std::vector<int> together;
  together.reserve(order.size());
  for (const int rank : order) together.push_back(byRank_.world[rank]);

  const Runs fewest = runsByLevel(together, ranks), own = runsByLevel(byRank_.world, ranks);
  for (int level = 0; level < Nesting::levels; ++level) {
    for (const int count : fewest[level]) nesting_.ranksIn[level] = std::gcd(nesting_.ranksIn[level], count);
    if (own[level].size() != fewest[level].size()) nesting_.isReordered = 1;
  }
  if (nesting_.isReordered != 0) meshOrder_ = std::move(order);
}

template <class T>
T* CommunicatorTable::DomainTable::append(const std::vector<T>& values) {
  const std::size_t offset = image_.size();
  const auto* const first = reinterpret_cast<const char*>(values.data());
  image_.insert(image_.end(), first, first + values.size() * sizeof(T));
  return reinterpret_cast<T*>(toAddress(offset));
}

template <class T>
T* CommunicatorTable::DomainTable::appendZeros(std::size_t bytes) {
  constexpr std::size_t line = 128;
  const std::size_t offset = (image_.size() + line - 1) / line * line;
  image_.resize(offset + bytes);
  return reinterpret_cast<T*>(toAddress(offset));
}

CommunicatorTable::DomainTable CommunicatorTable::tableFor(int firstRank, int rankCount,
                                                           int mostOnPeer) const {
  const std::vector<int>& places = byPlace_.world;
  const auto first = std::lower_bound(places.begin(), places.end(), firstRank);
  DomainTable table;
  table.worldRanks_.assign(first, std::lower_bound(first, places.end(), firstRank + rankCount));
  if (table.worldRanks_.empty()) return table;
  table.appendZeros<Member>(table.worldRanks_.size() * sizeof(Member));

  Member member{};
  member.context = context_;
  member.users = 1;
  member.mostOnPeer = mostOnPeer;
  member.sequence = 0U - 8;  // so that every test sees the counter wrap around
  member.size = static_cast<int>(places.size());
  member.firstPlace = static_cast<int>(first - places.begin());
  member.segmentSize = static_cast<int>(table.worldRanks_.size());
  while (segments_[member.segment].firstPlace != member.firstPlace) ++member.segment;
  member.segmentCount = static_cast<int>(segments_.size()) - 1;
  member.segments = table.append(segments_);
  member.posted = table.appendZeros<Posted>(2 * table.worldRanks_.size() * sizeof(Posted));
  if (places != byRank_.world) {
    member.order = table.append(rankAt_);
    table.append(ranksByPlace(rankAt_));
  }
  member.nesting = table.append(std::vector{nesting_});
  table.append(meshOrder_);
  table.append(ranksByPlace(meshOrder_));
  const std::vector<RankRun> runs = runsOf(byRank_.world);
  member.runs = table.append(runs);
  member.runCount = static_cast<int>(runs.size());
  for (member.place = member.firstPlace; member.index() < member.segmentSize; ++member.place) {
    member.rank = rankAt_[member.place];
    const std::vector<int> byPlace = byPlace_.childrenOf(member.place),
                           byRank = byRank_.childrenOf(member.rank);
    member.byPlace = {table.append(byPlace), static_cast<int>(byPlace.size()),
                      byPlace_.parentOf(member.place)};
    member.byRank = {table.append(byRank), static_cast<int>(byRank.size()), byRank_.parentOf(member.rank)};
    member.lastBelow = places[byPlace_.last[member.place]];
    member.nearChildren = static_cast<u8>(
        std::lower_bound(byPlace.begin(), byPlace.end(), firstRank + rankCount) - byPlace.begin());
    table.members_.push_back(member);
  }
  table.assignTableSlots(member.segmentCount == 1);
  return table;
}

// Each rank of the highest table reads every column, and the first ranks of the others do. So those are as
// narrow as the level above allows.
void CommunicatorTable::DomainTable::assignTableSlots(bool whole) {
  constexpr u32 leastInTable = 32;
  const auto all = static_cast<u32>(members_.size());
  const auto parts = [](u32 count, u32 each) { return (count + each - 1) / each; };
  for (u32 spacing = 1, level = 0; spacing < all; ++level) {
    const u32 participants = parts(all, spacing);
    const u32 width = participants <= mostInTable
                          ? participants
                          : std::clamp(parts(participants, mostInTable), leastInTable, mostInTable);
    for (u32 first = 0; first < participants; first += width) {
      TableSlot slot{};
      slot.count = std::min(width, participants - first);
      if (width == participants)
        slot.spans = whole ? TableSlot::segment | TableSlot::all : TableSlot::segment;
      slot.reach = std::min(width * spacing, all - first * spacing);
      std::vector<int> ranks(slot.count);
      for (u32 index = 0; index < slot.count; ++index)
        ranks[index] = worldRanks_[std::size_t{first + index} * spacing];
      const int* const listed = append(ranks);
      slot.table = appendZeros<TableStart>(tableBytes(slot.count));
      auto* const forSchedules = appendZeros<TableStart>(tableBytes(slot.count));
      for (; slot.index < slot.count; ++slot.index) {
        Member& member = members_[std::size_t{first + slot.index} * spacing];
        member.tables[level] = member.scheduleTables[level] = slot;
        member.scheduleTables[level].table = forSchedules;
        member.tableRanks[level] = listed;
      }
    }
    spacing *= width;
  }
}

void CommunicatorTable::DomainTable::write(char* to, const char* address) const {
  std::copy(image_.begin(), image_.end(), to);
  const auto relocate = [&](auto*&... pointers) {
    ((pointers = reinterpret_cast<std::remove_reference_t<decltype(pointers)>>(
          toAddress(pointers != nullptr ? toWord(address) + toWord(pointers) : 0))),
     ...);
  };
  for (Member member : members_) {
    relocate(member.segments, member.posted, member.order, member.runs, member.byPlace.children,
             member.byRank.children, member.nesting);
    for (u32 level = 0; level < mostLevels; ++level)
      relocate(member.tables[level].table, member.scheduleTables[level].table, member.tableRanks[level]);
    std::memcpy(to, &member, sizeof member);
    to += sizeof member;
  }
}

}  // namespace dcgn::detail

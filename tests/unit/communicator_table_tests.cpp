// The tables and trees of communicators.
#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "catch.hpp"
#include "dcgn/detail/platform/built_in.hpp"
#include "dcgn/types.hpp"
#include "memory/communicator_table.hpp"

namespace dcgn::detail {
namespace {

/// Every domain's table, and its members by world rank.
struct Tables {
  Tables(const std::vector<int>& worldRanks, const RankMap& ranks) {
    const CommunicatorTable commTable(2, worldRanks, ranks);
    const std::vector<int>& starts = ranks.domainStarts();
    for (std::size_t domain = 0; domain + 1 < starts.size(); ++domain) {
      const CommunicatorTable::DomainTable table =
          commTable.tableFor(starts[domain], starts[domain + 1] - starts[domain]);
      Member* first = memory.emplace_back(table.bytes() / sizeof(Member) + 1).data();
      table.write(reinterpret_cast<char*>(first), reinterpret_cast<char*>(first));
      for (const int rank : table.worldRanks()) members[rank] = first++;
    }
  }

  void walk(int rank, Branch Member::*tree, std::vector<int>& order) const {
    order.push_back(rank);
    const Branch& branch = members.at(rank)->*tree;
    for (int child = 0; child < branch.childCount; ++child) {
      REQUIRE((members.at(branch.children[child])->*tree).parent == rank);
      walk(branch.children[child], tree, order);
    }
    if (tree == &Member::byPlace) REQUIRE(members.at(rank)->lastBelow == order.back());
  }

  std::vector<std::vector<Member>> memory;
  std::map<int, const Member*> members;
};

TEST_CASE("a domain's tables seat every rank once, and their first ranks once more at each level") {
  const int slots = GENERATE(1, 2, 160, 161, 4224, 5121, 25'601);
  const int cpuRanks = GENERATE(0, 1);
  const RankMap ranks({Layout{cpuRanks, 1, slots}});
  std::vector<int> everyone(ranks.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  const Tables tables(everyone, ranks);
  std::vector<int> climbers(everyone.begin() + cpuRanks, everyone.end());
  std::set<const TableStart*> distinct;
  bool right = true;
  for (u32 level = 0; climbers.size() > 1; ++level) {
    std::vector<int> heads;
    int covered = 0;
    for (const int rank : climbers) {
      const Member& member = *tables.members.at(rank);
      const TableSlot& slot = member.tables[level];
      const bool isHighest = slot.count == climbers.size();
      right = right && slot.count != 0 && slot.count <= mostInTable &&
              member.tableRanks[level][slot.index] == rank &&
              slot.table == tables.members.at(member.tableRanks[level][0])->tables[level].table &&
              ((slot.spans & TableSlot::segment) != 0) == isHighest &&
              ((slot.spans & TableSlot::all) != 0) == (cpuRanks == 0 && isHighest) &&
              (slot.index == 0 ? distinct.insert(slot.table).second : member.tables[level + 1].count == 0);
      if (slot.index != 0) continue;
      // The tables of a level cover the segment, one after another.
      right = right && member.index() == covered;
      covered += static_cast<int>(slot.reach);
      heads.push_back(rank);
    }
    REQUIRE(right);
    REQUIRE(covered == slots);
    climbers = heads;
  }
  REQUIRE(climbers.front() == cpuRanks);
  REQUIRE(tables.members.at(cpuRanks)->tables[mostLevels - 1].count == 0);  // it is the peers'
}

TEST_CASE("a communicator's trees keep their orders, and one edge enters each domain and each process") {
  std::mt19937 random(4);
  const auto upTo = [&](int most) { return static_cast<int>(random() % (most + 1)); };
  for (int round = 0; round < 200; ++round) {
    std::vector<Layout> layouts(1 + upTo(6));
    for (Layout& layout : layouts) layout = {upTo(3), upTo(2), 1 + upTo(20)};
    layouts.front().cpuRanks = 1;
    const RankMap ranks(layouts);
    std::vector<int> chosen(ranks.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    std::shuffle(chosen.begin(), chosen.end(), random);
    chosen.resize(1 + upTo(ranks.size() - 1));
    std::vector<int> sorted = chosen, byPlace, byRank;
    std::sort(sorted.begin(), sorted.end());

    const Tables tables(chosen, ranks);
    tables.walk(sorted.front(), &Member::byPlace, byPlace);
    tables.walk(chosen.front(), &Member::byRank, byRank);
    REQUIRE(byPlace == sorted);
    REQUIRE(byRank == chosen);
    std::set<int> domainsEntered, processesEntered;
    for (const auto& [rank, member] : tables.members) {
      REQUIRE(worldRankOf(*tables.members.at(chosen.front()), member->rank) == rank);
      REQUIRE(sorted.at(member->place) == rank);
      REQUIRE(member->rankAt(member->place) == member->rank);
      REQUIRE(member->placeOf(member->rank) == member->place);
      const Segment* const segment = member->segments + member->segment;
      REQUIRE(segment->head == sorted.at(member->firstPlace));
      REQUIRE(ranks.domainOf(segment->head) == ranks.domainOf(rank));
      REQUIRE(segment[1].firstPlace - segment->firstPlace == member->segmentSize);
      const int parent = member->byPlace.parent;
      if (parent == noRank || ranks.domainOf(parent) != ranks.domainOf(rank))
        REQUIRE(domainsEntered.insert(ranks.domainOf(rank)).second);
      if (parent == noRank || ranks.processOf(parent) != ranks.processOf(rank))
        REQUIRE(processesEntered.insert(ranks.processOf(rank)).second);
    }
  }
}

TEST_CASE("strided ranks are one run") {
  CHECK(runsOf({9, 6, 3, 0}).size() == 1);
  CHECK(runsOf({0, 1, 2, 10, 12, 14}).size() == 2);
}

TEST_CASE("every 16-bit float survives widening, and ties round to even") {
  for (const Number number : {Number::half, Number::bfloat}) {
    const ShortFloat format(number);
    REQUIRE(format.widen(number == Number::half ? 0xbe00 : 0xbfc0) == -1.5);
    int wrong = 0;
    for (u64 bits = 0; bits <= format.infinity; ++bits) {
      const double value = format.widen(bits);
      wrong += format.narrow(value) != bits || format.narrow(-value) != (bits | 0x8000) ? 1 : 0;
      if (bits + 1 < format.infinity)
        wrong += format.narrow((value + format.widen(bits + 1)) / 2) != bits + bits % 2 ? 1 : 0;
    }
    CHECK(wrong == 0);
    CHECK(format.narrow(1e60) == format.infinity);
    CHECK(format.narrow(format.widen(format.infinity + 1)) > format.infinity);
  }
}

}  // namespace
}  // namespace dcgn::detail

// The protocol's parts, at edges that whole programs seldom reach.
#include <algorithm>
#include <memory>
#include <random>
#include <set>
#include <thread>

#include "bare_domain.hpp"
#include "base/mpsc_queue.hpp"
#include "catch.hpp"
#include "dcgn/detail/collectives/counted_barrier.hpp"

namespace dcgn::detail {
namespace {

Cell randomCell(std::mt19937_64& random) {
  u64 words[8];
  for (u64& word : words) word = random();
  Cell cell{};
  std::memcpy(&cell, words, sizeof cell);
  return cell;
}

TEST_CASE("a cell keeps every bit, and is not there until all of its words are") {
  std::mt19937_64 random(1);
  StoredCell ring[1]{};
  for (u32 position = 0; position < 200; ++position) {
    const StoredCell before = ring[0];
    const Cell sent = position % 5 == 0 ? Cell{} : randomCell(random);
    Cell got{};
    REQUIRE_FALSE(loadCell<Scope::system>(placeIn(ring, 1, position), got));
    storeCell<Scope::system>(placeIn(ring, 1, position), sent);
    for (int late = 0; late < 8; ++late) {
      StoredCell torn = ring[0];
      torn.words[late] = before.words[late];
      REQUIRE_FALSE(loadCell<Scope::system>(placeIn(&torn, 1, position), got));
    }
    REQUIRE(loadCell<Scope::system>(placeIn(ring, 1, position), got));
    got.epochs = sent.epochs;
    REQUIRE(std::memcmp(&got, &sent, sizeof got) == 0);
  }
}

TEST_CASE("a cell is stored the same from memory as from registers") {
  std::mt19937_64 random(4);
  for (u32 position = 0; position < 400; ++position) {
    const Cell cell = randomCell(random);
    const bool strided = random() % 2 == 0;
    StoredCell fromRegisters[2]{}, fromMemory[2]{};
    storeCell<Scope::system>(placeIn(fromRegisters, 2, position, strided), cell);
    storeCellFromMemory<Scope::system>(placeIn(fromMemory, 2, position, strided), cell);
    REQUIRE(std::memcmp(fromRegisters, fromMemory, sizeof fromMemory) == 0);
  }
}

TEST_CASE("the cells of a sectorStrided ring share no word, and a cell's pairs share no sector") {
  const auto lane = std::make_unique<Downlink>();
  std::set<const u64*> pairs;
  for (u32 position = 0; position < ringCells; ++position) {
    const auto place = placeIn(lane->cells, ringCells, position, true);
    REQUIRE(place.stride * sizeof(u64) == 32);
    for (u32 pair = 0; pair < 4; ++pair) pairs.insert(place.words + pair * place.stride);
  }
  CHECK(pairs.size() == 4 * ringCells);
  CHECK(*pairs.begin() == lane->cells[0].words);
  CHECK(*pairs.rbegin() == lane->cells[ringCells - 1].words + 6);
}

TEST_CASE("a barrier's counter reaches its total only with every slot, and all at one sequence") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const u32 count = 3 + random() % (mostInTable - 2), own = random(), apart = 1 + random() % 127;
    const u64 total = weightOf(own) * count;
    REQUIRE(weightOf(own) * (count - 1) != total);
    REQUIRE(weightOf(own) * (count - 1) + weightOf(own + apart) != total);
    REQUIRE(weightOf(own) * (count - 2) + weightOf(own + apart) + weightOf(own - apart) != total);
  }
}

TEST_CASE("a slot counts once in a barrier, whether it leaves the straight line early, late or never") {
  constexpr u32 slots = 2;
  std::vector<u64> table((counterBytes + tableBytes(slots)) / sizeof(u64));
  const auto self = std::make_unique<Endpoint>();
  self->domain.spinLimit = 2;
  Member members[slots]{};
  for (u8 slot = 0; slot < slots; ++slot)
    members[slot].tables[0] = {
        table.data() + counterBytes / sizeof(u64), firstRound, slot, slots, true, false, nullptr, 1, 0};
  const auto attempt = [&](Member& member) {
    return CountedBarrier<LoneThread>::attempt(*self, member, worldContext);
  };
  for (int round = 0; round < 6; ++round) {
    if (round % 3 != 0) REQUIRE_FALSE(attempt(members[0]));
    countIn(members[0]);
    REQUIRE(attempt(members[1]));
    leaveTable(members[0], TableSlot(members[0].tables[0]), members[0].sequence);
  }
}

TEST_CASE("a receive takes the earliest unmatched envelope that fits, wherever that is in its bucket") {
  constexpr u32 most = 40;
  std::mt19937 random(3);
  BarePlan plan;
  plan.entries = most;
  BareDomain domain(plan);
  Endpoint& self = domain[0];

  std::vector<Cell> waiting;
  for (u32 turn = 0; turn < 20'000; ++turn) {
    Cell cell = makeCell(Kind::message, static_cast<int>(random() % 2 + random() % 2 * plan.buckets), 0);
    cell.tag = static_cast<int>(random() % 4);
    cell.request = turn;
    if (random() % most >= waiting.size()) {
      keepUnexpected(self, waiting.emplace_back(cell));
      continue;
    }
    const int source = random() % 2 == 0 ? anySource : cell.source,
              tag = random() % 4 == 0 ? anyTag : cell.tag;
    const auto earliest = std::find_if(waiting.begin(), waiting.end(), [&](const Cell& each) {
      return matches(keyOf(each), {0, source, tag});
    });
    const u32 entry = findUnexpected(self, {0, source, tag});
    REQUIRE((entry == nil) == (earliest == waiting.end()));
    if (entry == nil) continue;
    REQUIRE(self.domain.entries[entry].cell.request == earliest->request);
    removeUnexpected(self, entry);
    waiting.erase(earliest);
  }
}

TEST_CASE("an inbox keeps the order through overflows and its counters' wrap") {
  constexpr u32 burst = 5 * ringCells + 7;
  BarePlan plan;
  plan.ranks = 1;
  plan.entries = burst;
  BareDomain domain(plan);
  Endpoint& self = domain[0];

  int sent = 0, received = 0;
  for (int round = 0; round < 4; ++round) {
    for (u32 i = 0; i < burst; ++i) postTag(self, sent++);
    Cell cell{};
    for (Reader reader(self); reader.watch(fromInbox).loadCells(self, SerialWarp<1>(), 1, 1, &cell) != 0;
         reader = Reader(self)) {
      REQUIRE(cell.tag == received++);
      reader.afterNext().save(self);
      if (endsBatch(self)) releaseBatches<LoneThread>(self);
    }
    REQUIRE(received == sent);
  }
}

TEST_CASE("a handover keeps the order across its segments") {
  constexpr int count = 5000;
  MpscQueue<int> handover;
  std::thread giver([&] {
    for (int i = 0; i < count; ++i) handover.give(i);
  });
  int taken = 0, misplaced = 0;
  while (taken < count)
    if (const auto value = handover.take()) misplaced += *value != taken++ ? 1 : 0;
  giver.join();
  CHECK(misplaced == 0);
  CHECK(handover.take() == nullptr);
}

}  // namespace
}  // namespace dcgn::detail

// The protocol's parts, at edges that whole programs seldom reach.
#include <algorithm>
#include <memory>
#include <random>
#include <set>
#include <thread>

#include "bare_domain.hpp"
#include "base/mpsc_queue.hpp"
#include "catch.hpp"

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
    cell.tag = static_cast<int>(random() % 4) * 16;  // two of them share each bit of unexpectedTags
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
    const bool sharesBit = std::any_of(waiting.begin(), waiting.end(), [&](const Cell& each) {
      return tag == anyTag || each.tag % 32 == tag % 32;
    });
    REQUIRE((unexpectedFor(self, tag) != 0) == sharesBit);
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

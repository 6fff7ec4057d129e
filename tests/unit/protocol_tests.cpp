// The protocol's parts, at edges that whole programs seldom reach.
#include <memory>
#include <random>
#include <set>
#include <thread>

#include "catch.hpp"
#include "dcgn/detail/lanes.hpp"
#include "handover.hpp"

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
    got.marks = sent.marks;
    REQUIRE(std::memcmp(&got, &sent, sizeof got) == 0);
  }
}

TEST_CASE("the cells of a spread ring share no word, and a cell's pairs share no sector") {
  const auto lane = std::make_unique<Downlink>();
  std::set<const u64*> pairs;
  for (u32 position = 0; position < laneCells; ++position) {
    const auto place = placeIn(lane->cells, laneCells, position, true);
    REQUIRE(place.stride * sizeof(u64) == 32);
    for (u32 pair = 0; pair < 4; ++pair) pairs.insert(place.words + pair * place.stride);
  }
  CHECK(pairs.size() == 4 * laneCells);
  CHECK(*pairs.begin() == lane->cells[0].words);
  CHECK(*pairs.rbegin() == lane->cells[laneCells - 1].words + 6);
}

TEST_CASE("a gate issues each ticket once, through overflows and the counter's wrap") {
  const auto inbox = std::make_unique<Inbox>();
  u32 head = 0U - 3 * laneCells, next = head;
  inbox->gate = u64{head} << 32;
  for (int round = 0; round < 12; ++round) {
    u32 ticket = 0;
    while (takeTicket(*inbox, ticket)) REQUIRE(ticket == next++);
    REQUIRE(next - head == laneCells);
    for (int extra = 0; extra < round; ++extra) REQUIRE_FALSE(takeTicket(*inbox, ticket));
    REQUIRE_FALSE(hasRoom(*inbox));
    reopen(*inbox, head += laneBatch);
    REQUIRE(hasRoom(*inbox));
  }
}

TEST_CASE("a handover keeps the order across its segments") {
  constexpr int count = 5000;
  Handover<int> handover;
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

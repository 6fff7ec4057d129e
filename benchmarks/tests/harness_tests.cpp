#include <vector>

#include "catch.hpp"
#include "harness/repeat.hpp"
#include "harness/seating.hpp"
#include "patterns/sweep.hpp"

namespace bench {
namespace {

constexpr std::size_t bytes = 21;  // whole words and a tail
const OneThread thread;

bool passes(const char* data, Word message, int round) {
  Outcome outcome{};
  Checked<OneThread>{thread, round, &outcome}.verify(data, bytes, message);
  return outcome.damagedRound == 0;
}

TEST_CASE("a payload's check finds a wrong byte, an old round and another message") {
  std::vector<Word> words(3);
  char* const data = reinterpret_cast<char*>(words.data());
  Checked<OneThread>{thread, 2, nullptr}.fill(data, bytes, messageOf(5, 1));
  CHECK(passes(data, messageOf(5, 1), 2));
  CHECK_FALSE(passes(data, messageOf(5, 1), 3));
  CHECK_FALSE(passes(data, messageOf(5, 2), 2));
  CHECK_FALSE(passes(data, messageOf(4, 1), 2));
  for (std::size_t i = 0; i < bytes; ++i) {
    data[i] ^= 1;
    CHECK_FALSE(passes(data, messageOf(5, 1), 2));
    data[i] ^= 1;
  }
}

TEST_CASE("a damaged payload gives an error in place of a time") {
  Seating seating(Memory::pageable, 7);
  const Seat& seat = *seating.arrange({{true, true, bytes, bytes}}, {1, 4});
  const bool delivers = GENERATE(true, false);
  copy(Memory::pageable, seat.in, std::vector<char>(bytes).data(), bytes);
  repeat(thread, seat, [&](const auto& payloads) {
    payloads.fill(seat.out, bytes, 0);
    if (delivers) copy(Memory::pageable, seat.in, seat.out, bytes);
    payloads.verify(seat.in, bytes, 0);
  });
  if (delivers)
    CHECK(seating.collect().rounds.size() == 4);
  else
    CHECK_THROWS_WITH(seating.collect(), "rank 7 received a damaged payload in checked round 3");
}

TEST_CASE("a round's time is what its clock counts") {
  Seating seating(Memory::pageable, 0);
  const Seat& seat = *seating.arrange({{true, true}}, {1, 3});
  Ticks spent = 0;
  const auto noMeeting = [] {};
  repeat(
      thread, seat, [&](const auto&) { spent += 7; }, noMeeting, [&] { return spent; });
  for (const double microseconds : seating.collect().rounds) {
    CHECK(microseconds > 0.006);
    CHECK(microseconds < 0.014);
  }
}

TEST_CASE("a sweep has sizes between the powers of two, which double too") {
  CHECK(sweptSizes({8, 16, 32}) == std::vector<std::size_t>{8, 11, 16, 22, 32});
  CHECK(sweptSizes({0, 1, 2, 4}) == std::vector<std::size_t>{0, 1, 2, 4});
  CHECK(sweptSizes({512}) == std::vector<std::size_t>{512});
}

TEST_CASE("a torus is as square as the ranks allow") {
  const auto extents = [](const char* test, int ranks) {
    const Everyday pattern = everydayOf(test, 8, 1, ranks);
    return std::vector<int>{pattern.width, pattern.height, pattern.depth};
  };
  CHECK(extents("halo-2d", 128) == std::vector<int>{16, 8, 1});
  CHECK(extents("halo-3d", 128) == std::vector<int>{8, 4, 4});
  CHECK(extents("halo-3d", 27) == std::vector<int>{3, 3, 3});
  CHECK(extents("shifts", 7) == std::vector<int>{7, 1, 1});
}

TEST_CASE("a corner's neighbours wrap around, and leave out the idle ranks") {
  const Links links = everydayOf("halo-3d", 8, 1, 128).linksOf(1, Seat{});
  const std::vector<int> expected{8, 2, 25, 9, 97, 33};
  REQUIRE(links.count == 6);
  for (int side = 0; side < links.count; ++side) CHECK(links.peer(side) == expected[side]);
}

TEST_CASE("percentiles go by nearest rank") {
  Times times;
  for (int round = 200; round > 0; --round) times.add({{static_cast<double>(round)}, 2});
  CHECK(times.percentile(50) == 100);
  CHECK(times.percentile(99) == 198);
  CHECK(times.mean() == 2);
}

}  // namespace
}  // namespace bench

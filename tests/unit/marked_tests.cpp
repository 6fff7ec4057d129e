// The two formats that validate themselves beside cells: marked payloads and a row's entries.
#include <algorithm>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "catch.hpp"
#include "dcgn/detail/collectives/table.hpp"
#include "dcgn/detail/platform/ll_packets.hpp"

namespace dcgn::detail {
namespace {

TEST_CASE("a marked payload arrives whole, or as far as it is wanted, at any alignment and by any crews") {
  std::mt19937 random(7);
  constexpr u32 capacity = 2048, guard = 8;
  std::vector<Unit> buffer(markedBytes(capacity) / sizeof(Unit));
  char* const units = reinterpret_cast<char*>(buffer.data());
  for (u32 mark = 1; mark < 400; ++mark) {
    const u32 align = mark % 2 == 0 ? ~3U : ~0U;
    const u32 bytes = (mark < 3 ? capacity : random() % capacity) & align;
    const u32 wanted = mark % 3 == 0 ? random() % (bytes + 1) & align : bytes;
    const u32 fromAt = random() % guard & align, toAt = random() % guard & align;
    const u32 senders = 1 + random() % 70, receivers = 1 + random() % 70;
    std::vector<char> from(fromAt + bytes), to(toAt + wanted + guard, 'g');
    for (char& byte : from) byte = static_cast<char>(random());
    std::vector<char> expected = to;
    std::copy_n(from.begin() + fromAt, wanted, expected.begin() + toAt);
    REQUIRE(unitsIn(bytes) <= buffer.size());

    // The receiver starts first, on the units of earlier payloads.
    std::thread receiver([&] {
      for (u32 i = 0; i < receivers; ++i)
        crewUnpack({i, receivers}, to.data() + toAt, units, wanted, mark, [] { return false; });
    });
    for (u32 i = senders; i-- != 0;)
      crewPack({i, senders}, units, from.data() + fromAt, bytes, mark, unitsIn(bytes));
    receiver.join();
    REQUIRE(to == expected);
  }
  char unwritten[4] = {};
  CHECK_FALSE(crewUnpack({0, 1}, unwritten, units, sizeof unwritten, 0U - 1, [] { return true; }));
}

TEST_CASE("a row's entry keeps all of a ballot, and is not there until all of its words are") {
  std::mt19937_64 random(8);
  std::vector<u64> row(rowBytes(mostInRow) / sizeof(u64));
  RowSeat seat{};
  seat.row = row.data();
  seat.count = mostInRow;
  for (u32 round = firstRound; round != 100; ++round) {
    const Ballot sent{random() >> (8 + random() % 56),
                      static_cast<int>(random() >> 33),
                      static_cast<Call>(random() % (static_cast<u32>(Call::duplicate) + 1)),
                      static_cast<OpCode>(random() % (static_cast<u32>(OpCode::MaxLoc) + 1)),
                      false,
                      static_cast<u8>(random()),
                      {random(), random()}};
    const RowEntry entry = entryOf(sent, round, round);
    RowEntry got{};
    REQUIRE_FALSE(loadEntry(seat, seat.count, round, got));
    const std::vector<u64> before = row;
    storeEntry(row.data(), seat, seat.count, round, entry);
    for (u32 word = 0; word < 4; ++word) {
      const u32 at = pairAt(seat, seat.count, round, word / 2) + word % 2;
      const u64 fresh = std::exchange(row.at(at), before[at]);
      REQUIRE_FALSE(loadEntry(seat, seat.count, round, got));
      row[at] = fresh;
    }
    REQUIRE(loadEntry(seat, seat.count, round, got));
    const Ballot heard = ballotIn(got);
    REQUIRE(std::memcmp(&heard, &sent, sizeof sent) == 0);

    Ballot other = sent;
    other.payload[round % 2] = random();
    REQUIRE(agree(entry, entryOf(other, round, round)));
    REQUIRE_FALSE(agree(entry, entryOf(other, round + 1, round)));
    other.bytes ^= u64{1} << round % 56;
    REQUIRE_FALSE(agree(entry, entryOf(other, round, round)));
  }
}

}  // namespace
}  // namespace dcgn::detail

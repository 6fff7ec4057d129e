// The two formats that validate themselves beside cells: payloads in packets and a table's entries.
#include <algorithm>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "base/rank_map.hpp"
#include "catch.hpp"
#include "dcgn/detail/collectives/table.hpp"
#include "dcgn/detail/platform/ll_packets.hpp"

namespace dcgn::detail {
namespace {

TEST_CASE("packets bring a payload whole, or as far as it is wanted, at any alignment and by any tiles") {
  std::mt19937 random(7);
  constexpr u32 capacity = 2048, guard = 8;
  std::vector<Packet> buffer(packedBytes(capacity) / sizeof(Packet));
  char* const packets = reinterpret_cast<char*>(buffer.data());
  for (u32 epoch = 1; epoch < 400; ++epoch) {
    const u32 align = epoch % 2 == 0 ? ~3U : ~0U;
    const u32 bytes = (epoch < 3 ? capacity : random() % capacity) & align;
    const u32 wanted = epoch % 3 == 0 ? random() % (bytes + 1) & align : bytes;
    const u32 fromAt = random() % guard & align, toAt = random() % guard & align;
    const u32 senders = 1 + random() % 70, receivers = 1 + random() % 70;
    std::vector<char> from(fromAt + bytes), to(toAt + wanted + guard, 'g');
    for (char& byte : from) byte = static_cast<char>(random());
    std::vector<char> expected = to;
    std::copy_n(from.begin() + fromAt, wanted, expected.begin() + toAt);
    REQUIRE(packetsIn(bytes) <= buffer.size());

    // The receiver starts first, on the packets of earlier payloads.
    std::thread receiver([&] {
      for (u32 i = 0; i < receivers; ++i)
        tileUnpack({i, receivers}, to.data() + toAt, packets, wanted, epoch,
                   [] { std::this_thread::yield(); });
    });
    for (u32 i = senders; i-- != 0;) tilePack({i, senders}, packets, from.data() + fromAt, bytes, epoch);
    receiver.join();
    REQUIRE(to == expected);
  }
}

TEST_CASE("a receiver pauses for a packet of another epoch, and writes nothing of it") {
  Packet buffer[stripePackets]{};
  char* const packets = reinterpret_cast<char*>(buffer);
  const u32 earlier = 1, sent = 2;
  u32 got = 0, pauses = 0;
  tilePack({0, 1}, packets, reinterpret_cast<const char*>(&earlier), sizeof earlier, 1);
  tileUnpack({0, 1}, reinterpret_cast<char*>(&got), packets, sizeof got, 2, [&] {
    REQUIRE(got == 0);
    if (++pauses == 3) tilePack({0, 1}, packets, reinterpret_cast<const char*>(&sent), sizeof sent, 2);
  });
  CHECK(pauses == 3);
  CHECK(got == sent);
}

TEST_CASE("a table's entry keeps all of a header, and is not there until all of its words are") {
  std::mt19937_64 random(8);
  std::vector<u64> table(tableBytes(mostInTable) / sizeof(u64));
  TableSlot tableSlot{};
  tableSlot.table = table.data();
  tableSlot.count = mostInTable;
  for (u32 round = firstRound; round != 100; ++round) {
    const Header sent{random() >> (8 + random() % 56),
                      static_cast<int>(random() % mostRanks),
                      static_cast<Call>(random() % (static_cast<u32>(Call::duplicate) + 1)),
                      static_cast<OpCode>(random() % (static_cast<u32>(OpCode::MaxLoc) + 1)),
                      false,
                      static_cast<u8>(random()),
                      {random(), random()}};
    const TableEntry entry = entryOf(sent, round, round);
    TableEntry got{};
    REQUIRE_FALSE(loadEntry(tableSlot, tableSlot.count, round, got));
    // A rank that has left a barrier by its counter may see what that barrier has replaced.
    REQUIRE_FALSE(loadEntry(tableSlot, tableSlot.count, round + 2, got));
    const std::vector<u64> before = table;
    storeEntry(table.data(), tableSlot, tableSlot.count, round, entry);
    for (u32 word = 0; word < 4; ++word) {
      const u32 at = pairAt(tableSlot, tableSlot.count, round, word / 2) + word % 2;
      const u64 fresh = std::exchange(table.at(at), before[at]);
      REQUIRE_FALSE(loadEntry(tableSlot, tableSlot.count, round, got));
      table[at] = fresh;
    }
    REQUIRE(loadEntry(tableSlot, tableSlot.count, round, got));
    const Header heard = headerIn(got);
    REQUIRE(std::memcmp(&heard, &sent, sizeof sent) == 0);

    Header other = sent;
    other.payload[round % 2] = random();
    REQUIRE(agree(entry, entryOf(other, round, round)));
    REQUIRE_FALSE(agree(entry, entryOf(other, round + 1, round)));
    other.bytes ^= u64{1} << round % 56;
    REQUIRE_FALSE(agree(entry, entryOf(other, round, round)));
  }
}

}  // namespace
}  // namespace dcgn::detail

// The comm thread's end of a slot's packets.
#include <algorithm>
#include <random>
#include <vector>

#include "catch.hpp"
#include "transport/held_envelopes.hpp"

namespace dcgn::detail {
namespace {

constexpr u32 capacity = 2048;

struct Chunk {
  char* data() { return reinterpret_cast<char*>(packets.data()); }

  std::vector<Packet> packets = std::vector<Packet>(packedBytes(capacity) / sizeof(Packet));
};

TEST_CASE("the comm thread reads a slot's packets and a slot reads its, at any length and alignment") {
  std::mt19937 random(11);
  constexpr u32 guard = 16;
  Chunk up, down;
  for (u32 bytes = 1; bytes <= capacity; bytes += bytes < 2 * stripeBytes ? 1 : 37) {
    const u32 at = random() % guard, wanted = bytes % 3 == 0 ? random() % bytes : bytes, epoch = bytes;
    std::vector<char> from(at + bytes), onHost(at + wanted + guard, 'g'), onGpu = onHost, expected = onHost;
    for (char& byte : from) byte = static_cast<char>(random());
    std::copy_n(from.begin() + at, wanted, expected.begin() + at);

    REQUIRE(firstMissingPacket(up.data(), 0, packetsIn(bytes), epoch) == 0);
    tilePack({0, 1}, up.data(), from.data() + at, bytes, epoch);
    REQUIRE(firstMissingPacket(up.data(), 0, packetsIn(bytes), epoch) == packetsIn(bytes));
    unpack(onHost.data() + at, up.data(), wanted);
    REQUIRE(onHost == expected);

    pack(down.data(), from.data() + at, bytes, epoch);
    tileUnpack({0, 1}, onGpu.data() + at, down.data(), wanted, epoch, [] {
      FAIL("a packet is missing");
      return false;
    });
    REQUIRE(onGpu == expected);
    const auto past = down.packets.begin() + packedBytes(bytes) / sizeof(Packet);
    REQUIRE(std::all_of(past, down.packets.end(), [](const Packet& packet) { return packet.epoch == 0; }));
  }
}

TEST_CASE("an envelope waits for all of its packets, and holds up only its sender's later ones") {
  constexpr int slow = 10, quick = 11;
  const std::vector<char> payload(capacity);
  Chunk first, second;
  const auto envelope = [](int source, int tag, Chunk* chunk) {
    Cell cell = makeCell(Kind::message, source, 0);
    cell.tag = tag;
    cell.flags = chunk != nullptr ? bounced | packed : inlined;
    cell.body[0] = capacity;
    cell.body[1] = chunk != nullptr ? toWord(chunk->data()) : 0;
    cell.body[2] = tag;
    return cell;
  };
  HeldEnvelopes held(slow, 2);
  const auto released = [&] {
    std::vector<int> tags;
    const std::size_t count = held.release([&](const Cell& cell) { tags.push_back(cell.tag); });
    CHECK(count == tags.size());
    return tags;
  };

  CHECK(held.holds(envelope(slow, 1, &first)));
  CHECK(held.holds(envelope(slow, 2, nullptr)));
  CHECK(held.holds(envelope(slow, 3, &second)));
  CHECK_FALSE(held.holds(envelope(quick, 4, nullptr)));
  tilePack({1, 2}, first.data(), payload.data(), capacity, 1);
  tilePack({0, 2}, second.data(), payload.data(), capacity, 3);
  CHECK(released().empty());
  tilePack({0, 2}, first.data(), payload.data(), capacity, 1);
  CHECK(released() == std::vector{1, 2});
  tilePack({1, 2}, second.data(), payload.data(), capacity, 3);
  CHECK(released() == std::vector{3});
  CHECK(held.empty());
  CHECK_FALSE(held.holds(envelope(slow, 1, &first)));
}

}  // namespace
}  // namespace dcgn::detail

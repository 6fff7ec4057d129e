// Payloads in packets.
#include <algorithm>
#include <random>
#include <thread>
#include <vector>

#include "catch.hpp"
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
                   [] { return std::this_thread::yield(), true; });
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
    return true;
  });
  CHECK(pauses == 3);
  CHECK(got == sent);
}

}  // namespace
}  // namespace dcgn::detail

#include "transport/host_packets.hpp"

#include <array>

namespace dcgn::detail {
namespace {

constexpr std::size_t packedStripeBytes = stripePackets * sizeof(Packet);

/// A packet, or a word from each of four.
using Words = u32 __attribute__((vector_size(sizeof(Packet))));
using Line = std::array<Words, 4>;

Words loadWords(const char* from) {
  Words words;
  std::memcpy(&words, from, sizeof words);
  return words;
}

/// In steps that are one instruction each.
Line transposed(Words a, Words b, Words c, Words d) {
  const auto low = [](Words x, Words y) { return Words{x[0], y[0], x[1], y[1]}; };
  const auto high = [](Words x, Words y) { return Words{x[2], y[2], x[3], y[3]}; };
  const Words lowAC = low(a, c), lowBD = low(b, d), highAC = high(a, c), highBD = high(b, d);
  return {low(lowAC, lowBD), high(lowAC, lowBD), low(highAC, highBD), high(highAC, highBD)};
}

// These take the packets of a cache line at a time.

void unpackStripe(char* to, const char* packets, std::size_t count) {
  for (const char* end = to + count * sizeof(u32); to < end; to += sizeof(Words), packets += sizeof(Line)) {
    const auto packet = [&](std::size_t index) { return loadWords(packets + index * sizeof(Packet)); };
    const Line thirds = transposed(packet(0), packet(1), packet(2), packet(3));
    for (std::size_t i = 0; i < 3; ++i) std::memcpy(to + i * stripeThird, &thirds[i], sizeof(Words));
  }
}

void packStripe(char* packets, const char* from, std::size_t count, u32 epoch) {
  for (const char* end = from + count * sizeof(u32); from < end;
       from += sizeof(Words), packets += sizeof(Line)) {
    const auto third = [&](std::size_t index) { return loadWords(from + index * stripeThird); };
    const Line line = transposed(third(0), third(1), third(2), Words{epoch, epoch, epoch, epoch});
    for (std::size_t i = 0; i < line.size(); ++i)
      std::memcpy(packets + i * sizeof(Packet), &line[i], sizeof(Packet));
  }
}

}  // namespace

u32 firstMissingPacket(const char* packets, u32 first, u32 count, u32 epoch) {
  const auto* const all = reinterpret_cast<const Packet*>(packets);
  while (first < count && load<Scope::system>(&all[first].epoch) == epoch) ++first;
  return first;
}

void unpack(char* to, const char* packets, std::size_t bytes) {
  for (; bytes >= stripeBytes; bytes -= stripeBytes, to += stripeBytes, packets += packedStripeBytes)
    unpackStripe(to, packets, stripePackets);
  std::array<char, stripeBytes> last;
  unpackStripe(last.data(), packets, packetsIn(static_cast<u32>(bytes)));
  std::memcpy(to, last.data(), bytes);
}

void pack(char* packets, const char* from, std::size_t bytes, u32 epoch) {
  for (; bytes >= stripeBytes; bytes -= stripeBytes, from += stripeBytes, packets += packedStripeBytes)
    packStripe(packets, from, stripePackets, epoch);
  std::array<char, stripeBytes> last{};
  std::memcpy(last.data(), from, bytes);
  packStripe(packets, last.data(), packetsIn(static_cast<u32>(bytes)), epoch);
}

}  // namespace dcgn::detail

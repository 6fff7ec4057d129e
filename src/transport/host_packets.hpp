// The comm thread's end of the packets in ll_packets.hpp. Only slots see packets: MPI carries plain bytes.
#pragma once

#include "dcgn/detail/platform/ll_packets.hpp"

namespace dcgn::detail {

/// The first packet from `first` on that has yet to arrive, or `count`. This acquires those before it.
u32 firstMissingPacket(const char* packets, u32 first, u32 count, u32 epoch);

/// Takes the first `bytes` of a payload whose packets have all arrived.
void unpack(char* to, const char* packets, std::size_t bytes);

/// Stores whole cache lines in their order, as write-combined memory needs. They take up to packedBytes.
void pack(char* packets, const char* from, std::size_t bytes, u32 epoch);

/// A message's payload in this process's host memory.
struct Payload {
  const char* data;
  std::size_t bytes;
  bool isPacked;

  /// For an envelope from a rank of this process.
  static Payload of(const Cell& envelope) {
    return {toAddress(envelope.body[1]), envelope.body[0], (envelope.flags & packed) != 0};
  }

  void copyTo(char* to) const {
    if (isPacked)
      unpack(to, data, bytes);
    else
      std::memcpy(to, data, bytes);
  }
};

}  // namespace dcgn::detail

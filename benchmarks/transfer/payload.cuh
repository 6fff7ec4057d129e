// Payloads in a kernel. `threads` threads share the work, 16 bytes at a time.
#pragma once

#include "transfer/payload.hpp"

namespace bench {

__device__ inline void writePayload(Word* data, std::size_t bytes, Word round, int thread, int threads) {
  auto* const pairs = reinterpret_cast<ulonglong2*>(data);
  for (std::size_t i = thread; i < bytes / sizeof *pairs; i += threads)
    pairs[i] = {payloadWord(2 * i, round), payloadWord(2 * i + 1, round)};
}

/// Whether this thread's share has a wrong word.
__device__ inline bool payloadDiffers(const Word* data, std::size_t bytes, Word round, int thread,
                                      int threads) {
  const auto* const pairs = reinterpret_cast<const ulonglong2*>(data);
  Word difference = 0;
#pragma unroll 4
  for (std::size_t i = thread; i < bytes / sizeof *pairs; i += threads) {
    const ulonglong2 pair = pairs[i];
    difference |= (pair.x ^ payloadWord(2 * i, round)) | (pair.y ^ payloadWord(2 * i + 1, round));
  }
  return difference != 0;
}

}  // namespace bench

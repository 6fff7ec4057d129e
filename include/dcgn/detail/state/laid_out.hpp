// A buffer with a layout: as a call has it, and as the progress engine does.
#pragma once

#include "dcgn/detail/platform/layout.hpp"
#include "dcgn/types.hpp"

namespace dcgn::detail {

/// What is wrong with a layout, and the numbers for the Failure.
struct LayoutError {
  u64 a = 0, b = 0;
  int c = 0;
  Error error = Error::none;
};

struct LaidOut {
  char* data = nullptr;  ///< the message's first byte
  BufferLayout layout;
  LayoutError wrong;

  DCGN_INLINE Cursor start() const { return {data, &layout}; }
  /// A send may repeat bytes.
  DCGN_INLINE bool isRefused(bool isReceive) const {
    return wrong.error != Error::none && (isReceive || wrong.error != Error::badStride);
  }
};

/// A request's buffer, and behind that room for its packed bytes, on routes that cannot follow a layout.
/// Records, envelopes and work items name a stage by its address and these bits, in place of a buffer.
struct alignas(128) Stage {
  static constexpr u64 bit = u64{1} << 63, privateBit = u64{1} << 62;

  char* data;
  BufferLayout layout;

  DCGN_INLINE char* packed() { return reinterpret_cast<char*>(this + 1); }
  DCGN_INLINE char* name(bool isPrivate) const {
    return toAddress(toWord(this) | bit | (isPrivate ? privateBit : 0));
  }
};

DCGN_INLINE bool namesStage(const char* buffer) { return (toWord(buffer) & Stage::bit) != 0; }
DCGN_INLINE bool namesPrivateStage(const char* buffer) { return (toWord(buffer) & Stage::privateBit) != 0; }

DCGN_INLINE Stage& stageOf(const char* name) {
  return *reinterpret_cast<Stage*>(toAddress(toWord(name) & ~(Stage::bit | Stage::privateBit)));
}

/// For a buffer, or the name of a stage.
DCGN_INLINE Cursor cursorOf(const char* buffer) {
  if (!namesStage(buffer)) return {const_cast<char*>(buffer)};
  return {stageOf(buffer).data, &stageOf(buffer).layout};
}

}  // namespace dcgn::detail

// What the comm thread builds for a rank's exchanges and windows, and what the rank tells it for that.
#pragma once

#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {

/// One message of a new exchange. It goes up in Kind::describe cells.
struct alignas(inlineBytes) Described {
  char* data;
  BufferLayout layout;
  int peer, tag;  ///< the peer is a world rank
  u32 index;      ///< in the program's array
  u32 isReceive;
};

/// The answer to a Kind::create. The rank copies the image and zeroes its memory, and then meets the others.
struct Made {
  const char* image;
  char* copy;  ///< an ExchangeState, or the table of a window's Targets
  u64 imageBytes;
  char* zeroed;  ///< an exchange's staging, or a WindowState
  u64 zeroedBytes;
  const u64* farSignals;  ///< a window's, which the comm thread counts; null if all ranks are neighbours
  u64 id;                 ///< never 0, and never used again
  Error error;
};

/// An exchange's runs have these numbers. Each differs in bit 1 from the last but one, and the first two from
/// zeroed memory. They soon wrap, so that every test crosses that.
inline constexpr u32 firstRun = 0U - 6;

/// All that two ranks send each other in an exchange. Each direction has staging for even and for odd runs.
struct ExchangeLink {
  const char* arrival;  ///< takes the number of each run that the partner starts: a flag, or a packet's epoch
  u64 arrivalStride;    ///< from that of the even runs to the other
  u32* flags;           ///< the partner's two, if this rank stores them
  u64 sentBytes, receivedBytes;
  int peer, tag;  ///< for reports; the tag is that of the first receive
  u32 filler;     ///< the payload of a link of packets that has no other

  DCGN_INLINE const u32* arrivalOf(u32 run) const {
    return reinterpret_cast<const u32*>(arrival + run % 2 * arrivalStride);
  }
  DCGN_INLINE bool hasStarted(u32 run) const { return load<Scope::system>(arrivalOf(run)) == run; }
};

/// The share of a message that one tile of threads moves.
struct alignas(64) ExchangePart {
  Cursor buffer;
  char* staging;
  u64 stagingStride;
  const ExchangeLink* link;
  u32 bytes;
  u32 isPacked;

  DCGN_INLINE char* stagingOf(u32 run) const { return staging + run % 2 * stagingStride; }
};

/// The parts of the sends follow it, and then those of the receives.
struct alignas(128) ExchangeState {
  struct Side {
    u32 parts;
    u32 tileShift;  ///< the logarithm of the threads for each
  };

  /// What must follow the packing, as bits of a set.
  enum Ending : u32 {
    raisesFlags = 1,  ///< some link that it sends by is of plain bytes
    isInPlace = 2     ///< some receive may overwrite a send
  };

  u64 id;   ///< 0 once it is released
  u32 run;  ///< the one in progress, or the next; see ExchangeCalls::keepsTurn
  u32 isStarted;
  Side sends, receives;
  const ExchangeLink* links;
  u32 linkCount;
  u32 ending;
  u32* doorbell;             ///< takes each run's number, if the comm thread serves any of the links
  Key traced;                ///< stands for the context and tag of its messages
  const void* deviceBuffer;  ///< one of a CPU rank's that is a GPU's, if any is

  DCGN_INLINE const ExchangePart* parts() const { return reinterpret_cast<const ExchangePart*>(this + 1); }
};

inline constexpr u32 signalCount = maxSignal + 1;

/// A rank's window follows it.
struct alignas(256) WindowState {
  u64 id;                                 ///< 0 once it is released
  u32 hasRelayed;                         ///< a put has gone to the comm thread since the last flush
  alignas(256) u64 signals[signalCount];  ///< what neighbours have added
};

/// A rank's window, as one domain sees it.
struct alignas(32) Target {
  enum Reach : u32 { relayed, inDomain, onPeer };

  char* data;  ///< if it is relayed, in the target's process
  u64 count;
  int rank;  ///< of the world
  Reach reach;
};

/// A put's envelope has the target's address in its context, and its signal plus 1 as its tag. A flush has
/// this tag.
inline constexpr int flushTag = -1;

}  // namespace dcgn::detail

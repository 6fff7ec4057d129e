// The 64-byte record that every ring carries, and how it is stored without a fence.
#pragma once

#include "dcgn/detail/platform.hpp"

namespace dcgn::detail {

inline constexpr u32 inlineBytes = 32;

/// "Up" is rank to comm thread and "down" the reverse. Each kind names the body words that it uses.
enum class Kind : u8 {
  message,   ///< any ring: an envelope, with the payload or with {bytes, address}
  credit,    ///< up, then between processes: `destination` gets an eager credit back
  complete,  ///< up, between processes, down: `request` of `destination` is done; {landing block}
  fetch,     ///< up: move a matched payload; {bytes, sender's address, buffer, receiver's request}
  copy,      ///< down: the rank's threads copy; {bytes, from, to, token}
  copied,    ///< up: {token}
  scratch,   ///< up: {bytes} wanted; down: {bytes, address} granted
  failure,   ///< up: end the job; the body is a FailureRecord
  chunk,     ///< between processes: send {bytes, address} under MPI tag `tag`
  abort,     ///< between processes: the job is ending with exit status `tag`
};

enum Flag : u8 {
  inlined = 1,       ///< the body is the payload
  onCredit = 2,      ///< the send is complete already; matching returns its credit
  reachable = 4,     ///< the receiver's threads can read the address
  bounced = 8,       ///< the address is a bounce buffer in host memory
  landed = 16,       ///< the address is a block that this process's comm thread owns
  privateFrom = 32,  ///< only the sender's threads can read the payload
  privateTo = 64,    ///< only the receiver's threads can write the buffer
};

struct Cell {
  u8 marks;  // belongs to storeCell and loadCell
  Kind kind;
  u8 flags;
  u8 inlineLength;
  u32 request;  ///< the sender's
  int source;   ///< ranks are world ranks
  int destination;
  int tag;
  u32 unused;
  u64 context;
  u64 body[4];

  DCGN_INLINE u64 length() const { return (flags & inlined) ? inlineLength : body[0]; }
};

DCGN_INLINE Cell makeCell(Kind kind, int source, int destination) {
  Cell cell{};
  cell.kind = kind;
  cell.source = source;
  cell.destination = destination;
  return cell;
}

DCGN_INLINE u64 toWord(const void* address) { return reinterpret_cast<u64>(address); }

// NOLINTNEXTLINE(performance-no-int-to-ptr): addresses travel in cells
DCGN_INLINE char* toAddress(u64 word) { return reinterpret_cast<char*>(word); }

/// A cell in a ring. Eight bytes is the widest store that is atomic on every path, so each word
/// carries the lap mark in its low bit, and the bits that this displaces are kept in `Cell::marks`.
struct alignas(64) StoredCell {
  u64 words[8];
};
static_assert(sizeof(Cell) == sizeof(StoredCell));

/// Rings start zeroed, so the first lap's mark is 1. `capacity` is a power of two.
DCGN_INLINE u32 lapMark(u32 position, u32 capacity) { return (position & capacity) ? 0 : 1; }

template <Scope scope>
DCGN_INLINE void storeCell(StoredCell* ring, u32 capacity, u32 position, const Cell& cell) {
  const u32 mark = lapMark(position, capacity);
  u64 words[8];
  memcpy(words, &cell, sizeof words);
  u32 marks = mark;
  DCGN_UNROLL
  for (int i = 1; i < 8; ++i) {
    marks |= (static_cast<u32>(words[i]) & 1) << i;
    words[i] = (words[i] & ~u64{1}) | mark;
  }
  words[0] = (words[0] & ~u64{0xff}) | marks;
  u64* stored = ring[position & (capacity - 1)].words;
  DCGN_UNROLL
  for (int i = 0; i < 8; i += 2) storePair<scope>(stored + i, words[i], words[i + 1]);
}

/// One load instead of four, for a reader that expects nothing.
template <Scope scope>
DCGN_INLINE bool cellBegun(const StoredCell* ring, u32 capacity, u32 position) {
  return (load<scope>(ring[position & (capacity - 1)].words) & 1) == lapMark(position, capacity);
}

/// False until all of the cell has arrived.
template <Scope scope>
DCGN_INLINE bool loadCell(const StoredCell* ring, u32 capacity, u32 position, Cell& cell) {
  const u32 mark = lapMark(position, capacity);
  const u64* stored = ring[position & (capacity - 1)].words;
  u64 words[8];
  DCGN_UNROLL
  for (int i = 0; i < 8; i += 2) loadPair<scope>(stored + i, words[i], words[i + 1]);
  u32 stale = 0;
  DCGN_UNROLL
  for (const u64 word : words) stale |= static_cast<u32>(word) ^ mark;
  if (stale & 1) return false;
  DCGN_UNROLL
  for (int i = 1; i < 8; ++i) words[i] = (words[i] & ~u64{1}) | ((static_cast<u32>(words[0]) >> i) & 1);
  memcpy(&cell, words, sizeof words);
  return true;
}

}  // namespace dcgn::detail

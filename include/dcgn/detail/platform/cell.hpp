// The 64-byte record that every ring carries, and how it is stored without a fence.
#pragma once

#include "dcgn/detail/platform/primitives.hpp"

namespace dcgn::detail {

inline constexpr u32 inlineBytes = 32;

/// "Up" is rank to comm thread and "down" the reverse. Each kind names the body words that it uses.
enum class Kind : u8 {
  message,   ///< any ring: an envelope, with the payload or with {bytes, address}
  credit,    ///< up, then between processes: `destination` gets `request` eager credits back
  complete,  ///< up, between processes, down: `destination` gets its `request` or bounce back; {landing
             ///< block}
  fetch,     ///< up: move a matched payload; {bytes, sender's address, buffer, receiver's request}
  copy,      ///< down: the rank's threads copy, and `tag` adds to Endpoint::holds; {bytes, from, to, token}
  copied,    ///< up, between processes: {token}
  scratch,   ///< up: {bytes, 0, a Scratch}; down: {bytes, address, that Scratch}
  bulk,      ///< up: MPI broadcasts {bytes, address} among the processes, from that of `destination`
  split,     ///< up, between processes: to the top of the parent; {colour, key, the parent's size}
  roster,    ///< between processes: a run of a new communicator; {world rank, stride, its end, the size}
  answer,    ///< down: {the rank's Member, or a Made}
  leave,     ///< up: {the Member} is done with
  describe,  ///< up: the next words of a Described
  create,    ///< up: the Call in `request`, an Error in `flags`; {count, element, size, segments and threads}
  created,   ///< up: the Made is done with
  dispose,   ///< up: {the id of an exchange or a window}
  parcel,    ///< between processes: a piece of a Parcel, the last if `request` is 1; {bytes, address}
  run,       ///< between processes: an exchange's run `request`; {bytes, address, the receiver's link}
  flush,  ///< between processes: asks whether the puts of `source` have arrived; with `request` 1, they have
  failure,        ///< up: end the job; the body is a FailureRecord
  chunk,          ///< between processes: send {bytes, address} under MPI tag `tag`, or copy it to a {stage}
  deadlockQuery,  ///< between processes: the search for deadlock; see DeadlockDetector
  stateQuery,     ///< between processes: where the ranks are; see StateDump
  abort,          ///< between processes: the job is ending with exit status `tag`
};

enum Flag : u8 {
  inlined = 1,       ///< the body is the payload
  onCredit = 2,      ///< the send is complete already; matching returns its credit
  reachable = 4,     ///< the receiver's threads can read the address
  bounced = 8,       ///< the address is in the sender's bounce memory, whose chunks are `request`
  landed = 16,       ///< the address is a block that this process's comm thread owns
  privateFrom = 32,  ///< only the sender's threads can read the payload
  privateTo = 64,    ///< only the receiver's threads can write the buffer
  packed = 128,      ///< as packets: {bytes, address, epoch}; a neighbour's is counted from its inbox
};

struct Body {
  u64 words[inlineBytes / sizeof(u64)];

  /// Up to four, within one word. An index would put the body in local memory.
  DCGN_INLINE u32 bytesFrom(u32 at) const {
    return static_cast<u32>(
        (at < 16 ? (at < 8 ? +words[0] : +words[1]) : (at < 24 ? +words[2] : +words[3])) >> at % 8 * 8);
  }
};

struct alignas(16) Cell {
  u8 epochs;  // belongs to storeCell and loadCell
  Kind kind;
  u8 flags;
  u8 inlineLength;
  u32 request;  ///< the sender's; on credit, 1 if that may come back late
  int source;   ///< ranks are world ranks
  int destination;
  int tag;
  int origin;  ///< the sender's rank in the communicator
  u64 context;
  u64 body[4];

  DCGN_INLINE Body payload() const { return {{body[0], body[1], body[2], body[3]}}; }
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

/// Tells the compiler so.
template <class T>
DCGN_INLINE T* inGlobalMemory(T* address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

DCGN_INLINE Cell copyCell(int rank, const char* to, const char* from, u64 bytes, u64 token) {
  Cell cell = makeCell(Kind::copy, rank, rank);
  cell.body[0] = bytes;
  cell.body[1] = toWord(from);
  cell.body[2] = toWord(to);
  cell.body[3] = token;
  return cell;
}

/// A cell in a ring. Eight bytes is the widest store that is atomic on every path, so each word
/// carries the lap epoch in its low bit, and the bits that this displaces are kept in `Cell::epochs`.
struct alignas(64) StoredCell {
  u64 words[8];
};
static_assert(sizeof(Cell) == sizeof(StoredCell));

/// Where one cell of a ring lies: four pairs of words, `stride` words apart.
template <class Word>
struct Place {
  Word* words;
  u32 stride;
  u32 epoch;
};

/// Rings start zeroed, so the first lap's epoch is 1. `capacity` is a power of two.
///
/// A GPU thread's loads from one 32-byte sector of host memory cross the bus one after another. So in
/// a `sectorStrided` ring each pair has a sector, which it shares with the cell half a lap away.
template <class Stored>
DCGN_INLINE auto placeIn(Stored* ring, u32 capacity, u32 position, bool sectorStrided = false) {
  const u32 index = position & (capacity - 1), half = capacity / 2;
  const u32 offset = sectorStrided ? index % half * 16 + index / half * 2 : index * 8;
  auto* words = reinterpret_cast<std::conditional_t<std::is_const_v<Stored>, const u64, u64>*>(ring) + offset;
  return Place<std::remove_pointer_t<decltype(words)>>{words, sectorStrided ? 4U : 2U,
                                                       (position & capacity) ? 0U : 1U};
}

/// The low bits of the cell's later words, for `Cell::epochs`.
DCGN_INLINE u32 displacedBits(const Cell& cell) {
  const auto low = [](auto word, u32 place) { return (static_cast<u32>(word) & 1) << place; };
  return low(cell.source, 1) | low(cell.tag, 2) | low(cell.context, 3) | low(cell.body[0], 4) |
         low(cell.body[1], 5) | low(cell.body[2], 6) | low(cell.body[3], 7);
}

template <Scope scope>
DCGN_INLINE void storeCell(Place<u64> place, const Cell& cell) {
  const u32 epoch = place.epoch;
  const auto pair = [](auto low, auto high) {
    return u64{static_cast<u32>(high)} << 32 | static_cast<u32>(low);
  };
  u64 words[8] = {
      pair(static_cast<u32>(cell.kind) << 8 | u32{cell.flags} << 16 | u32{cell.inlineLength} << 24,
           cell.request),
      pair(cell.source, cell.destination),
      pair(cell.tag, cell.origin),
      cell.context,
      cell.body[0],
      cell.body[1],
      cell.body[2],
      cell.body[3]};
  DCGN_UNROLL
  for (int i = 1; i < 8; ++i) words[i] = (words[i] & ~u64{1}) | epoch;
  words[0] = words[0] | withDifference(displacedBits(cell), epoch, 0);  // the epoch may come last
  DCGN_UNROLL
  for (u32 i = 0; i < 8; i += 2) storePair<scope>(place.words + i / 2 * place.stride, words[i], words[i + 1]);
}

/// The same in few registers, for a function that many others call.
template <Scope scope>
DCGN_INLINE void storeCellFromMemory(Place<u64> place, const Cell& cell) {
  u32 epochs = 0;
  DCGN_NO_UNROLL
  for (u32 pair = 4; pair-- != 0;) {
    u64 words[2];
    memcpy(words, __builtin_assume_aligned(reinterpret_cast<const char*>(&cell) + pair * sizeof words, 16),
           sizeof words);
    epochs = epochs << 2 | (static_cast<u32>(words[1]) & 1) << 1 | (static_cast<u32>(words[0]) & 1);
    if (pair == 0) words[0] = (words[0] & ~u64{0xff}) | epochs;
    storePair<scope>(place.words + pair * place.stride, (words[0] & ~u64{1}) | place.epoch,
                     (words[1] & ~u64{1}) | place.epoch);
  }
}

/// One load instead of four, for a reader that expects nothing.
template <Scope scope, class Word>
DCGN_INLINE bool cellBegun(Place<Word> place) {
  return (load<scope>(place.words) & 1) == place.epoch;
}

/// A cell's words as they were stored, in halves, since a GPU's registers are that wide.
struct RawCell {
  u32 halves[16];

  DCGN_INLINE u32 low(u32 word) const { return (halves[2 * word] & ~1U) | (halves[0] >> word & 1); }
  DCGN_INLINE u64 word(u32 i) const { return u64{halves[2 * i + 1]} << 32 | low(i); }

  /// Field by field, so that the compiler drops those that nobody reads.
  DCGN_INLINE Cell decoded() const {
    return {0,
            static_cast<Kind>(halves[0] >> 8),
            static_cast<u8>(halves[0] >> 16),
            static_cast<u8>(halves[0] >> 24),
            halves[1],
            static_cast<int>(low(1)),
            static_cast<int>(halves[3]),
            static_cast<int>(low(2)),
            static_cast<int>(halves[5]),
            word(3),
            {word(4), word(5), word(6), word(7)}};
  }
};
static_assert(offsetof(Cell, request) == 4 && offsetof(Cell, source) == 8 && offsetof(Cell, tag) == 16 &&
              offsetof(Cell, context) == 24);
#ifdef __BYTE_ORDER__
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
#endif

/// False until all of the cell has arrived.
template <Scope scope, class Word>
DCGN_INLINE bool loadCell(Place<Word> place, RawCell& raw) {
  DCGN_UNROLL
  for (u32 pair = 0; pair < 4; ++pair)
    loadPairInHalves<scope>(place.words + pair * place.stride, raw.halves + 4 * pair);
  // From the last word, or ptxas may wait for the first loads before it starts the others.
  u32 stale = 0, others = 0;
  DCGN_UNROLL
  for (u32 i = 4; i != 0; --i) {
    stale = withDifference(stale, raw.halves[4 * i - 2], place.epoch);
    others = withDifference(others, raw.halves[4 * i - 4], place.epoch);
  }
  return (withDifference(stale, others, 0) & 1) == 0;
}

template <Scope scope, class Word>
DCGN_INLINE bool loadCell(Place<Word> place, Cell& cell) {
  RawCell raw;
  if (!loadCell<scope>(place, raw)) return false;
  cell = raw.decoded();
  return true;
}

/// One of a cell's four pairs of words.
struct alignas(16) CellQuarter {
  u32 halves[4];

  /// False until it has arrived.
  template <class Word>
  DCGN_INLINE bool load(Place<Word> place, u32 pair) {
    loadPairInHalves<Scope::system>(place.words + pair * place.stride, halves);
    return (withDifference(halves[0] ^ place.epoch, halves[2], place.epoch) & 1) == 0;
  }

  /// As quarter number `at` of some cells. `start` is the first half of its cell.
  DCGN_INLINE CellQuarter decoded(u32 at, u32 start) const {
    const u32 bits = start >> at % 4 * 2;
    return {{(halves[0] & ~1U) | (bits & 1), halves[1], (halves[2] & ~1U) | (bits >> 1 & 1), halves[3]}};
  }

  DCGN_INLINE void decodeTo(Cell* cells, u32 at, u32 start) const {
    const CellQuarter plain = decoded(at, start);
    memcpy(__builtin_assume_aligned(reinterpret_cast<char*>(cells) + at * sizeof plain, 16), &plain,
           sizeof plain);
  }
};

}  // namespace dcgn::detail

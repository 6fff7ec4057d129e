// Buffers that are divided among the ranks, and how a rank's threads copy many parts at once.
#pragma once

#include "dcgn/detail/collectives/collective.hpp"

namespace dcgn::detail {

DCGN_INLINE char* writable(const void* data) { return const_cast<char*>(static_cast<const char*>(data)); }

DCGN_INLINE Parts onePart(const void* data, u64 bytes) {
  return {writable(data), bytes, 0, nullptr, nullptr};
}
DCGN_INLINE Parts equalParts(const void* data, u64 bytes) {
  return {writable(data), bytes, bytes, nullptr, nullptr};
}
DCGN_INLINE Parts varyingParts(const void* data, u64 each, const std::size_t* counts,
                               const std::size_t* offsets) {
  return {writable(data), each, Parts::varying, counts, offsets};
}

DCGN_INLINE bool varies(const Parts& parts) { return parts.step == Parts::varying; }

struct Part {
  char* data;
  u64 bytes;
};

/// The parts have been checked, and their arrays are readable.
template <bool mayVary = true>
DCGN_INLINE Part partOf(const Parts& parts, int rank) {
  if (!mayVary || !varies(parts)) return {parts.data + rank * parts.step, parts.bytes};
  // An empty part's offset means nothing.
  const u64 bytes = parts.counts[rank] * parts.bytes, offset = parts.offsets[rank] * parts.bytes;
  return {parts.data + (bytes == 0 ? 0 : offset), bytes};
}

/// Parts of up to this length travel in batches between segments, and PartCopies::run makes them all.
inline constexpr u32 mostShortBytes = 4096;

struct PartSizes {
  u64 extent, longest;
  u64 usual;  ///< the mean length, of those that are not empty
};

/// A copy, which then refills its source from `refill`, if that is not null.
struct PartCopy {
  char* to;
  char* from;
  u64 bytes;
  const char* refill;
};

/// The ranks that a failure names, by their places, and the lengths that they have for a part.
struct Mismatch {
  int receiver, sender;
  u64 expected, sent;
};

template <class Group>
class PartCopies {
  using Collective = detail::Collective<Group>;

 public:
  /// Of varying parts. All threads read the arrays, or those that see the leader's copy of them.
  DCGN_OUTLINE PartSizes measure(Collective c, Parts parts) {
    Endpoint& self = c.self;
    char* global = c.scratch(Group::template combineScratch<Tally>(self));
    const Tile counters = Group::tileOf(self, global, reinterpret_cast<const char*>(parts.counts)),
               placers = Group::tileOf(self, global, reinterpret_cast<const char*>(parts.offsets));
    const Tile tile = counters.size < placers.size ? counters : placers;
    const auto read = [&](const std::size_t* at) {
      std::size_t value = 0;
      (Group::onHost && !onGpu) ? readOnHost(value, at) : void(value = *at);
      return bytesOf(value, parts.bytes);
    };
    const auto join = [](const Tally& a, const Tally& b) {
      return Tally{greater(a.extent, b.extent), greater(a.longest, b.longest), a.total + b.total,
                   a.filled + b.filled};
    };
    Tally sizes{};
    DCGN_NO_UNROLL
    for (u32 rank = tile.index; tile.size != 0 && rank < static_cast<u32>(c.member.size); rank += tile.size) {
      const u64 bytes = read(parts.counts + rank), offset = read(parts.offsets + rank);
      sizes = join(sizes, {bytes == 0 ? 0 : offset + bytes, bytes, static_cast<float>(bytes), bytes != 0});
    }
    sizes = Group::combine(self, sizes, join);
    if (Group::spansBlocks) Group::sync(self);  // the scratch is free again
    return {sizes.extent, sizes.longest,
            static_cast<u64>(sizes.total / static_cast<float>(greater(sizes.filled, 1U)))};
  }

  /// Makes the copies `at(0)` to `at(count - 1)`, all in global memory, by tiles of threads that suit the
  /// `usual` length. It leaves out any that would hold up its tile, and returns the length that those exceed.
  /// A sync must follow.
  template <class At>
  static DCGN_INLINE u64 run(Endpoint& self, u32 count, u64 usual, At at) {
    constexpr u32 bytesInFlight = 64, mostTrips = 16;
    const Tile all = Work<Group>::everyone(self);
    const auto wanted = static_cast<u32>(lesser<u64>(usual / bytesInFlight, all.size));
    const u32 shift = highestBit(greater(wanted, all.size / greater(count, 1U)) | 1),
              tiles = all.size >> shift;
    const Tile tile = tiles == 1 ? all : Tile{all.index & lanesBelow(shift), 1U << shift};
    const u64 most = tiles == 1 ? greater<u64>(self.launch.helpedBytes - 1, mostShortBytes)
                                : u64{bytesInFlight * mostTrips} << shift;
    const u32 first = tiles == 1 ? 0 : all.index >> shift;
    // A tile's parts come one after another, so all threads first bring what describes them into the cache.
    DCGN_NO_UNROLL
    for (u32 part = all.index; onGpu && count > 2 * tiles && tile.size != 1 && part < count;
         part += all.size) {
      const PartCopy copy = at(part);
      unhoisted(static_cast<u32>(toWord(copy.from) | toWord(copy.to)));
    }
    DCGN_NO_UNROLL
    for (u32 part = first < tiles ? first : count; part < count; part += tiles) {
      const PartCopy copy = at(part);
      if (copy.bytes - 1 >= most) continue;
      if (DCGN_RARELY(copy.refill != nullptr || copy.to == copy.from ||
                      !copiesWords(tile, inGlobalMemory(copy.to), inGlobalMemory(copy.from), copy.bytes)))
        make(copy, tile);
    }
    return most;
  }

  /// One that `run` has left out, for all of the rank's threads.
  static DCGN_INLINE void runLong(Endpoint& self, const PartCopy& copy) {
    if (copy.bytes < self.launch.helpedBytes || copy.refill != nullptr || copy.to == copy.from)
      return make(copy, Work<Group>::everyone(self));
    // As a message to itself, the copy may have the whole GPU.
    Messages<Group>::swap(self, {self.rank, copy.from, copy.bytes}, {self.rank, copy.to, copy.bytes});
  }

  /// For any thread, in place of a copy whose two lengths differ.
  static DCGN_INLINE PartCopy noteMismatch(Endpoint& self, u32 part) {
    store<Scope::domain>(&self.mismatch, part + 1);
    return {};
  }

  /// Syncs. If a thread has noted a mismatch, it ends the job with the leader's `describe(part)`.
  template <class Describe>
  static DCGN_INLINE void failOnMismatch(const Collective& c, Describe describe) {
    Endpoint& self = c.self;
    Group::sync(self);
    // The header has settled any length that does not vary.
    if (c.call < Call::gatherV || DCGN_USUALLY(self.mismatch == 0)) return;
    Calls<Group>::run(self, c.call, [&] {
      const Mismatch found = describe(self.mismatch - 1);
      const auto worldRankAt = [&](int place) { return worldRankOf(c.member, c.member.rankAt(place)); };
      // The receiver may be another rank of the segment.
      self.composed = failureCell(worldRankAt(found.receiver),
                                  {found.expected, found.sent, worldRankAt(found.sender),
                                   static_cast<int>(Aspect::count), Failure::disagreement, c.call});
      postUp(self);
      setFailed(self);
    });
  }

 private:
  struct Tally {
    u64 extent, longest;
    float total;
    u32 filled;
  };

  static DCGN_INLINE void readOnHost([[maybe_unused]] std::size_t& value,
                                     [[maybe_unused]] const std::size_t* at) {
#ifndef __CUDA_ARCH__
    hostRead(&value, at, sizeof value);
#endif
  }

  DCGN_OUTLINE void make(PartCopy copy, Tile tile) {
    if (DCGN_RARELY(copy.refill != nullptr))
      return tileRotate(tile, copy.to, copy.from, copy.refill, copy.bytes);
    if (copy.bytes != 0 && copy.to != copy.from)
      Group::copy(tile, inGlobalMemory(copy.to), inGlobalMemory(copy.from), copy.bytes);
  }
};

}  // namespace dcgn::detail

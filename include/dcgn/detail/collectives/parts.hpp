// Buffers that are divided among the ranks, and how a rank's threads copy many parts at once.
#pragma once

#include "dcgn/detail/collectives/collective.hpp"
#include "dcgn/detail/collectives/combine.hpp"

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

struct PartSizes {
  u64 extent, longest;
  u64 usual;  ///< the mean length, of those that are not empty
};

/// Of the buffers of a call whose parts vary.
struct PartTally {
  u64 inExtent, outExtent, longest;
  float taken;  ///< the bytes of the output's parts
  u32 filled;   ///< how many of those are not empty

  DCGN_INLINE u64 usual() const { return static_cast<u64>(taken / static_cast<float>(greater(filled, 1U))); }

  static DCGN_INLINE PartTally join(const PartTally& a, const PartTally& b) {
    return {greater(a.inExtent, b.inExtent), greater(a.outExtent, b.outExtent), greater(a.longest, b.longest),
            a.taken + b.taken, a.filled + b.filled};
  }
};

/// A copy, which then refills its source from `refill`, if that is not null.
struct PartCopy {
  char* to;
  char* from;
  u64 bytes;
  const char* refill;

  DCGN_INLINE bool isHelped(u64 leastBytes) const {
    return bytes >= leastBytes && refill == nullptr && to != from;
  }
};

template <class Group>
class PartCopies {
 public:
  /// For all of the rank's threads, which have just compared their arguments.
  static DCGN_INLINE PartTally measure(Endpoint& self, Call call, int ranks, Parts in, Parts out) {
    PartTally tally{};
    forEachPart(self, ranks, in, [&](u64 end, u64 bytes) {
      tally = PartTally::join(tally, {end, 0, bytes, 0, 0});
    });
    forEachPart(self, ranks, out, [&](u64 end, u64 bytes) {
      tally = PartTally::join(tally, {0, end, bytes, static_cast<float>(bytes), 1});
    });
    syncEachBlock<Group>(self);
    const auto join = [](const PartTally& a, const PartTally& b) { return PartTally::join(a, b); };
    return combine<Group>(self, call, 0, tally, join);
  }

  /// Tiles of threads that suit `count` copies of the `usual` length. They take the copies in turn.
  class Tiling {
   public:
    DCGN_INLINE Tiling(const Endpoint& self, u32 count, u64 usual, Tile all) : all_(all), count_(count) {
      constexpr u32 bytesInFlight = 64, mostTrips = 16;
      const auto wanted = static_cast<u32>(lesser<u64>(usual / bytesInFlight, all_.size));
      shift_ = highestBit(greater(wanted, all_.size / greater(count, 1U)) | 1);
      most_ = leastHelpedBytes(self) - 1;
      if (tiles() != 1) most_ = lesser(most_, u64{bytesInFlight * mostTrips} << shift_);
    }

    DCGN_INLINE Tile all() const { return all_; }
    DCGN_INLINE u32 tiles() const { return all_.size >> shift_; }
    /// The caller's.
    DCGN_INLINE Tile tile() const {
      return tiles() == 1 ? all_ : Tile{all_.index & lanesBelow(shift_), 1U << shift_};
    }
    DCGN_INLINE u32 firstCopy() const {
      return tiles() == 1 ? 0 : all_.index >> shift_ < tiles() ? all_.index >> shift_ : count_;
    }
    /// A longer copy would hold up its tile, or may have more of the GPU.
    DCGN_INLINE u64 most() const { return most_; }

    /// A tile's copies come one after another, so all threads first bring their starts into the cache.
    template <class At>
    DCGN_INLINE void prefetch(At at) const {
      DCGN_NO_UNROLL
      for (u32 index = all_.index; onGpu && count_ > 2 * tiles() && shift_ != 0 && index < count_;
           index += all_.size)
        detail::prefetch(at(index).from);
    }

   private:
    Tile all_;
    u32 count_, shift_;
    u64 most_;
  };

  /// The caller's part of one copy, in global memory.
  template <bool mayRotate>
  static DCGN_INLINE void make(Endpoint& self, const PartCopy& copy, Tile tile) {
    if (mayRotate && DCGN_RARELY(copy.refill != nullptr)) return rotate(copy, tile);
    if (copy.to != copy.from) Work<Group>::copy(self, copy.to, copy.from, copy.bytes, tile);
  }

  /// For any thread, in place of a copy whose two lengths differ.
  static DCGN_INLINE PartCopy noteMismatch(Endpoint& self, const Mismatch& found) {
    if (exchange(&self.hasMismatch, 1) == 0) self.mismatch = found;
    return {};
  }

  /// Syncs, and returns whether a thread has noted a mismatch. The leader has then ended the job, and the
  /// progress engine is to stop the rank.
  static DCGN_INLINE bool failsOnMismatch(Endpoint& self, const Member& member, Call call) {
    Group::sync(self);
    return hasFailedOnMismatch(self, member, call);
  }

  /// The same after a sync.
  static DCGN_INLINE bool hasFailedOnMismatch(Endpoint& self, const Member& member, Call call) {
    if (DCGN_USUALLY(self.hasMismatch == 0)) return false;
    if (Calls<Group>::leads(self)) report(self, member, call);
    return true;
  }

 private:
  /// Calls `visit(end, bytes)` for the caller's share of the varying parts that are not empty. All threads
  /// read the arrays, or those that see the leader's copy of them.
  template <class Visit>
  static DCGN_INLINE void forEachPart(const Endpoint& self, u32 ranks, const Parts& parts, Visit visit) {
    if (!varies(parts)) return;
    char* global = self.scratch.data;
    const Tile counters = Group::tileOf(self, global, reinterpret_cast<const char*>(parts.counts)),
               placers = Group::tileOf(self, global, reinterpret_cast<const char*>(parts.offsets));
    const Tile tile = counters.size < placers.size ? counters : placers;
    const auto read = [&](const std::size_t* at) {
      std::size_t value = 0;
      (Group::onHost && !onGpu) ? readOnHost(value, at) : void(value = *at);
      return value;
    };
    DCGN_NO_UNROLL
    for (u32 rank = tile.index; tile.size != 0 && rank < ranks; rank += tile.size) {
      const std::size_t count = read(parts.counts + rank), offset = read(parts.offsets + rank);
      if (const u64 bytes = bytesOf(count, parts.bytes); bytes != 0)
        visit(bytesOf(offset, parts.bytes) + bytes, bytes);
    }
  }

  static DCGN_INLINE void readOnHost([[maybe_unused]] std::size_t& value,
                                     [[maybe_unused]] const std::size_t* at) {
#ifndef __CUDA_ARCH__
    hostRead(&value, at, sizeof value);
#endif
  }

  DCGN_OUTLINE void rotate(PartCopy copy, Tile tile) {
    tileRotate(tile, copy.to, copy.from, copy.refill, copy.bytes);
  }

  DCGN_OUTLINE void report(Endpoint& self, const Member& member, Call call) {
    const Mismatch& found = self.mismatch;
    const auto worldRankAt = [&](int place) { return worldRankOf(member, member.rankAt(place)); };
    // The receiver may be another rank of the segment.
    self.composed = failureCell(worldRankAt(found.receiver),
                                {found.expected, found.sent, worldRankAt(found.sender),
                                 static_cast<int>(Aspect::count), Failure::disagreement, call});
    postUp(self);
    setFailed(self);
  }
};

}  // namespace dcgn::detail

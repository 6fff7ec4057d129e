// A blocking reduction with a built-in operation, by way of the outboxes (outbox_steps.hpp).
//
// After the meeting, each rank reduces what it wants of all inputs, in the order of the ranks. Where all
// would so repeat much work, each reduces a slice into its own outbox, and after a second meeting copies the
// slices.
#pragma once

#include "dcgn/detail/collectives/outbox_steps.hpp"
#include "dcgn/detail/collectives/reduction_steps.hpp"

namespace dcgn::detail {

template <class Group, class Code>
class OutboxReduction {
  using Turn = OutboxTurn<Group>;

 public:
  /// All ranks that agree come to the same answer.
  static DCGN_INLINE bool takes(const Endpoint& self, const Member& member, const Header& header,
                                const Reduction& what) {
    if (anyOf(member.mostOnPeer == 0, member.size > mostRanks, what.bytes - 1 >= self.outboxBytes,
              header.bytes > mostOutboxPart))
      return false;
    if (what.fold != Fold::total) return repeatsLittle(member, header);
    return 2 * what.bytes * member.mostOnPeer <= mostSharedOfGpu;
  }

  /// For all of the rank's threads, after a sync. It ends with one.
  static DCGN_INLINE void run(Endpoint& self, Member* entry, Header header, Reduction what, Code code) {
    const Blocking<Group> c{self, *inGlobalMemory(entry)};
    const u32 which = Turn::begin(self, header.call), size = c.member.size, rank = c.member.rank,
              bytes = static_cast<u32>(what.bytes);
    char* const own = outboxOf(self, self.rank, which);
    Work<Group>::copy(self, own, what.in, bytes);
    // The meeting empties the L1 cache, so the addresses are found first.
    char** const outboxes = inGlobalMemory(reinterpret_cast<char**>(self.scratch.data));
    const Tile all = Work<Group>::everyone(self);
    DCGN_NO_UNROLL
    for (u32 other = all.index; other < size; other += all.size)
      outboxes[other] = outboxOf(self, c.member, static_cast<int>(other), which);
    const bool isSliced = header.call != Call::reduceScatter && !repeatsLittle(c.member, header);
    const u32 slice = padded((bytes - 1) / size + 1);
    const auto startOf = [&](u32 other) { return lesser(other * slice, bytes); };
    const u32 first = isSliced ? startOf(rank) : static_cast<u32>(what.first),
              end = isSliced ? startOf(rank + 1) : static_cast<u32>(what.end),
              ranks = what.fold == Fold::total ? size : rank + (what.fold == Fold::inclusive ? 1 : 0);
    c.meetAsBarrier(header);

    reduce(self, code, outboxes, ranks, first, end, isSliced ? own + first : what.out);
    if (isSliced) {
      c.meetAsBarrier(header);
      const typename PartCopies<Group>::Tiling tiling(self, size, slice, Group::tileOf(self, what.out, own));
      DCGN_NO_UNROLL
      for (u32 index = what.end != 0 ? tiling.firstCopy() : size; index < size; index += tiling.tiles()) {
        const u32 other = (index + rank) % size, at = startOf(other);
        Work<Group>::copy(self, what.out + at, outboxes[other] + at, startOf(other + 1) - at, tiling.tile());
      }
    }
    Turn::end(c, which, {0, c.member.size}, c.member.size);
  }

 private:
  /// A thread takes the ranks one after another.
  static constexpr int mostRanks = 32;
  static_assert(mostRanks * sizeof(char*) <= firstScratchBytes);

  struct alignas(16) Chunk {
    Words bits;
  };

  /// Whether the reads that slices would save take less time than a meeting.
  static DCGN_INLINE bool repeatsLittle(const Member& member, const Header& header) {
    constexpr u64 mostBytes = 64 * 1024;
    return header.bytes * (member.size - 2) <= mostBytes;
  }

  /// The caller's share of the bytes from `first` to `end`, of that many ranks' inputs. They go to every
  /// thread's `to`.
  static DCGN_INLINE void reduce(const Endpoint& self, Code code, char* const* outboxes, u32 ranks, u32 first,
                                 u32 end, char* to) {
    constexpr u32 inFlight = 4, each = sizeof(Chunk);
    const Tile tile = Group::tileOf(self, to, inGlobalMemory(writable(outboxes)));
    DCGN_NO_UNROLL
    for (u32 at = (first / each + tile.index) * each; greater(at, first) < end; at += tile.size * each) {
      Words total{};
      DCGN_NO_UNROLL
      for (u32 rank = 0; rank < ranks; rank += inFlight) {
        Chunk loaded[inFlight];
        DCGN_UNROLL
        for (u32 i = 0; i < inFlight; ++i) {
          const char* const input = inGlobalMemory(inGlobalMemory(outboxes)[lesser(rank + i, ranks - 1)]);
          memcpy(loaded + i, __builtin_assume_aligned(input + at, each), each);
        }
        DCGN_UNROLL
        for (u32 i = 0; i < inFlight; ++i)
          if (rank + i < ranks) total = rank + i == 0 ? loaded[i].bits : combine(code, total, loaded[i].bits);
      }
      const u32 start = greater(at, first);
      store(to + (start - first), settle(code, total), start - at, lesser(end - at, each));
    }
  }

  static DCGN_INLINE Words combine(Code code, const Words& left, const Words& right) {
    if (code.how().stride > sizeof(u64)) return code.combineWords(left, right, sizeof(Words));
    const auto word = [&](u32 i) {
      return code.combineWords({{left.words[i], 0}}, {{right.words[i], 0}}, sizeof(u64)).words[0];
    };
    return {{word(0), word(1)}};
  }

  static DCGN_INLINE Words settle(Code code, const Words& total) {
    if (code.how().stride > sizeof(u64)) return code.settle(total);
    return {{code.settle({{total.words[0], 0}}).words[0], code.settle({{total.words[1], 0}}).words[0]}};
  }

  /// Those bytes of the chunk.
  static DCGN_INLINE void store(char* to, const Words& bits, u32 first, u32 end) {
    const Chunk chunk{bits};
    const u32 mixed = static_cast<u32>(toWord(to)) | first | end;
    if (DCGN_USUALLY(mixed % sizeof chunk == 0))
      return void(memcpy(__builtin_assume_aligned(to, sizeof chunk), &chunk, sizeof chunk));
    const u32 width = 1U << lowestBit(mixed | sizeof(u64));
    DCGN_NO_UNROLL
    for (u32 at = first; at < end; at += width)
      storeBits(to + (at - first), width,
                (at < sizeof(u64) ? bits.words[0] : bits.words[1]) >> at % sizeof(u64) * 8);
  }
};

}  // namespace dcgn::detail

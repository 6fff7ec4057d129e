// The collectives that move data and compute nothing. They work on bytes.
#pragma once

#include "dcgn/detail/collectives/collective.hpp"

namespace dcgn::detail {

/// How a buffer is divided among a communicator's ranks.
struct Parts {
  const std::size_t *counts, *offsets;
  u64 bytes;  ///< of an element if the parts vary, and else of each part
  bool varies;

  static DCGN_INLINE Parts equal(u64 bytesEach) { return {nullptr, nullptr, bytesEach, false}; }
  /// What all ranks must agree on before any message.
  DCGN_INLINE u64 common() const { return varies ? 0 : bytes; }
};

struct Part {
  u64 offset, bytes;
};

template <class Group>
struct Exchanges {
  using Collective = detail::Collective<Group>;

  static DCGN_INLINE u64 read(Endpoint& self, const std::size_t* value) {
    if constexpr (Group::onHost && !onGpu) {
      u64 copy = 0;
      hostRead(&copy, value, sizeof copy);
      return copy;
    } else {
      return Group::isReplicated(value) ? Group::share(self, u64{*value}) : *value;
    }
  }

  DCGN_OUTLINE Part partOf(Endpoint& self, const Parts& parts, int rank) {
    if (!parts.varies) return {bytesOf(static_cast<u64>(rank), parts.bytes), parts.bytes};
    const u64 bytes = bytesOf(read(self, parts.counts + rank), parts.bytes);
    // An empty part's offset means nothing.
    return {bytes == 0 ? 0 : bytesOf(read(self, parts.offsets + rank), parts.bytes), bytes};
  }

  DCGN_OUTLINE void needParts(Collective& c, const void* buffer, const Parts& parts) {
    if (parts.varies)
      c.argumentError.need(parts.offsets != nullptr ? parts.counts : nullptr, sizeof(std::size_t));
    if (c.argumentError.error != Error::none) return;
    Group::sync(c.self);  // any thread may have written the arrays
    DCGN_NO_UNROLL
    for (int rank = parts.varies ? 0 : c.member.size - 1; rank < c.member.size; ++rank) {
      const Part part = partOf(c.self, parts, rank);
      c.argumentError.need(buffer, part.offset + part.bytes);
    }
  }

  static DCGN_INLINE SchedulePlan planBroadcast(Collective& c, int root, void* data, u64 bytes) {
    c.needRoot(root);
    c.argumentError.need(data, bytes);
    const int source = c.argumentError.error == Error::none ? worldRankOf(c.member, root) : noRank;
    return c.plan(SchedulePlan::checks | SchedulePlan::broadcasts, data, data, bytes, source);
  }

  static DCGN_INLINE Error barrier(Collective c) {
    if (c.refused()) return c.argumentError.error;
    c.agree(c.header(0, 0));
    return c.finish();
  }

  static DCGN_INLINE Error broadcast(Collective c, int root, void* data, u64 bytes) {
    const SchedulePlan plan = planBroadcast(c, root, data, bytes);
    if (c.refused()) return c.argumentError.error;
    c.schedule(c.header(root, bytes), plan);
    return c.finish();
  }

  /// Empty parts are sent too, so that a count of 0 against another is noticed.
  DCGN_OUTLINE void collect(const Collective& c, int root, const char* in, u64 bytes, char* out,
                            const Parts& parts) {
    if (c.member.rank != root) return c.send(worldRankOf(c.member, root), in, bytes);
    DCGN_NO_UNROLL
    for (int rank = 0; rank < c.member.size; ++rank) {
      const Part part = partOf(c.self, parts, rank);
      if (rank != root) {
        c.receive(worldRankOf(c.member, rank), out + part.offset, part.bytes);
        continue;
      }
      c.expectBytes(c.self.rank, part.bytes, bytes);
      c.copy(out + part.offset, in, bytes);
    }
  }

  /// In place, a rank's own part stays where it is in the whole buffer.
  template <class Char>
  static DCGN_INLINE void needOwnPart(Collective& c, Char*& own, u64& bytes, const void* whole,
                                      const Parts& parts) {
    needParts(c, whole, parts);
    if (own != whole || own == nullptr || c.argumentError.error != Error::none) return;
    const Part part = partOf(c.self, parts, c.member.rank);
    own += part.offset;
    bytes = part.bytes;
  }

  DCGN_OUTLINE Error gather(Collective c, int root, const char* in, u64 bytes, char* out, Parts parts) {
    c.needRoot(root);
    if (c.member.rank == root) needOwnPart(c, in, bytes, out, parts);
    c.argumentError.need(in, bytes);
    if (c.refused()) return c.argumentError.error;
    c.agree(c.header(root, parts.common()));
    collect(c, root, in, bytes, out, parts);
    return c.finish();
  }

  DCGN_OUTLINE Error scatter(Collective c, int root, const char* in, Parts parts, char* out, u64 bytes) {
    c.needRoot(root);
    const bool isRoot = c.member.rank == root;
    if (isRoot) needOwnPart(c, out, bytes, in, parts);
    c.argumentError.need(out, bytes);
    if (c.refused()) return c.argumentError.error;
    c.agree(c.header(root, parts.common()));
    if (!isRoot) c.receive(worldRankOf(c.member, root), out, bytes);
    DCGN_NO_UNROLL
    for (int rank = 0; isRoot && rank < c.member.size; ++rank) {
      const Part part = partOf(c.self, parts, rank);
      if (rank != root) {
        c.send(worldRankOf(c.member, rank), in + part.offset, part.bytes);
        continue;
      }
      c.expectBytes(c.self.rank, part.bytes, bytes);
      c.copy(out, in + part.offset, bytes);
    }
    return c.finish();
  }

  /// The top's counts go to every rank, which compares them with its own.
  static DCGN_INLINE void compareCounts(const Collective& c, const Parts& parts) {
    const Member& member = c.member;
    const int most = static_cast<int>(firstScratchBytes / sizeof(u64)), top = worldRankOf(member, member.top);
    DCGN_NO_UNROLL
    for (int first = 0; first < member.size; first += most) {
      const int count = lesser(most, member.size - first);
      auto* const tops = reinterpret_cast<u64*>(c.scratch(count * sizeof(u64)));
      DCGN_NO_UNROLL
      for (int i = 0; member.rank == member.top && i < count; ++i)
        Calls<Group>::output(c.self, tops + i, partOf(c.self, parts, first + i).bytes);
      c.broadcast(member.top, tops, count * sizeof(u64));
      DCGN_NO_UNROLL
      for (int i = 0; i < count; ++i) c.expectBytes(top, partOf(c.self, parts, first + i).bytes, tops[i]);
    }
  }

  /// Copies the parts of these ranks to the scratch, or from it.
  DCGN_OUTLINE void pack(const Collective& c, char* out, const Parts& parts, int first, int end,
                         bool unpacks) {
    char* packed = c.self.scratch.data;
    DCGN_NO_UNROLL
    for (int rank = first; rank < end; ++rank) {
      const Part part = partOf(c.self, parts, rank);
      c.copy(unpacks ? out + part.offset : packed, unpacks ? packed : out + part.offset, part.bytes);
      packed += part.bytes;
    }
  }

  /// Ranks may lay the parts out differently, so these travel packed, a bounded batch at a time.
  static DCGN_INLINE void broadcastParts(const Collective& c, char* out, const Parts& parts) {
    const Member& member = c.member;
    DCGN_NO_UNROLL
    for (int first = 0, end = 0; first < member.size; first = end) {
      const Part leading = partOf(c.self, parts, end++);
      u64 bytes = leading.bytes;
      DCGN_NO_UNROLL
      for (; end < member.size; ++end) {
        const u64 more = bytes + partOf(c.self, parts, end).bytes;
        if (more > c.self.domain.pieceBytes) break;
        bytes = more;
      }
      const bool packs = bytes != leading.bytes;
      char* const batch = packs ? c.scratch(bytes) : out + leading.offset;
      if (packs && member.rank == member.top) pack(c, out, parts, first, end, false);
      c.broadcast(member.top, batch, bytes);
      if (packs && member.rank != member.top) pack(c, out, parts, first, end, true);
    }
  }

  DCGN_OUTLINE Error allGather(Collective c, const char* in, u64 bytes, char* out, Parts parts) {
    needOwnPart(c, in, bytes, out, parts);
    c.argumentError.need(in, bytes);
    if (c.refused()) return c.argumentError.error;
    c.agree(c.header(0, parts.common()));
    if (parts.varies) compareCounts(c, parts);
    collect(c, c.member.top, in, bytes, out, parts);
    if (parts.varies)
      broadcastParts(c, out, parts);
    else
      c.broadcast(c.member.top, out, c.member.size * parts.bytes);
    return c.finish();
  }

  /// In each round the ranks pair off, so the same order serves in place.
  DCGN_OUTLINE Error allToAll(Collective c, const char* in, Parts inParts, char* out, Parts outParts) {
    if (in == out && in != nullptr) inParts = outParts;
    needParts(c, in, inParts);
    needParts(c, out, outParts);
    if (c.refused()) return c.argumentError.error;
    c.agree(c.header(0, outParts.common()));
    const int me = c.member.rank, size = c.member.size;
    DCGN_NO_UNROLL
    for (int round = 0; round < size; ++round) {
      const int peer = round >= me ? round - me : round - me + size;
      const Part given = partOf(c.self, inParts, peer), received = partOf(c.self, outParts, peer);
      if (peer != me) {
        c.swap(worldRankOf(c.member, peer), in + given.offset, given.bytes, out + received.offset,
               received.bytes);
        continue;
      }
      c.expectBytes(c.self.rank, received.bytes, given.bytes);
      c.copy(out + received.offset, in + given.offset, given.bytes);
    }
    return c.finish();
  }
};

}  // namespace dcgn::detail

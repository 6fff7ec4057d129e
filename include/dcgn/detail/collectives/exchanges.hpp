// broadcast, gather, scatter, allGather, allToAll and the V forms: the collectives that move bytes and
// compute nothing. Where input and output are one buffer, a rank's own part stays where it is in the whole.
//
// Each rank posts its buffers, and after a meeting copies its parts from the segment's senders, all at once.
// A second meeting frees the buffers. What others cannot address goes through the scratch. An input that fits
// a table is one meeting, for a broadcast, or where that table is the whole communicator.
#pragma once

#include "dcgn/detail/collectives/exchange_plan.hpp"
#include "dcgn/detail/collectives/pull.hpp"

namespace dcgn::detail {

template <class Group>
class Exchanges {
  using Collective = detail::Collective<Group>;
  using Exchange = detail::Exchange<Group>;

 public:
  static DCGN_INLINE Error broadcast(Collective c, int root, void* data, u64 bytes) {
    if (bytes > oneShotBytes)
      return run<Call::broadcast>(c, root, onePart(data, bytes), onePart(data, bytes));
    c.needRoot(root);
    c.argumentError.need(data, bytes);
    if (c.refused()) return c.argumentError.error;
    // The root's other threads get the leader's value as well.
    const bool wants = c.member.rank != root || Group::isReplicated(data);
    c.template carry<ValueUse::broadcast>(
        c.header(root, bytes),
        {writable(data), writable(data), wants, static_cast<u32>(bytes), c.member.placeOf(root)});
    return Error::none;
  }

  /// Any other. The root is 0 where there is none.
  template <Call call>
  static DCGN_INLINE Error run(const Collective& c, int root, const Parts& in, const Parts& out) {
    return callTogether<Group, start<call>>(c.self, &c.member, c.argumentError.error, root, in, out);
  }

 private:
  /// The first step of `runAny`, compiled for one call: the segment is the communicator, and stages nothing.
  template <Call call>
  static DCGN_INLINE Error start(Endpoint& self, Member* member, Error error, int root, Parts in, Parts out) {
    Exchange x{{self, *member, call, {error}}, root, in, out};
    constexpr bool mayVary = call >= Call::gatherV,
                   mayRotate = call == Call::allToAll || call == Call::allToAllV;
    x.check();
    const Collective& c = x.c;
    if (c.refused()) return c.argumentError.error;
    if constexpr (!Group::onHost && !mayVary && call != Call::broadcast)
      if (fitsTable(x)) return readTable(x);
    c.begin();
    if (DCGN_RARELY(c.member.segmentCount != 1 || !x.isOpen(x.in) || !x.isOpen(x.out))) {
      Exchange kept = x;  // in memory, since nested calls add up their registers
      runAny(kept);
      return c.finish();
    }
    x.findOwnPart();
    if (Calls<Group>::leads(c.self)) c.member.posted[c.member.index()] = {x.in, x.out};
    const Pull<Group, mayVary, mayRotate> pull(c.member, x.nearSenders(), false, true);
    c.meetAll(x.header());
    pull.run(c, x.outSizes);
    c.meetSegment();
    return c.finish();
  }

  DCGN_OUTLINE void runAny(Exchange& x) {
    u64 longest = x.isVarying() ? greater(x.inSizes.longest, x.outSizes.longest) : x.common;
    if (x.agreesFirst()) longest = longestOfAll(x, longest);
    if (x.hasRemoteParts()) x.batches = Batches::of(x.c.self, x.c.member, longest);
    x.spare = post(x, x.batches.scratchBytes(x.c.member, x.isAllToAll(), x.isInPlace));
    x.agreesFirst() ? x.c.meetSegment() : x.c.meetAll(x.header());

    if (!x.entersByHead() || x.c.member.index() == 0) pull(x, false);
    if (x.hasRemoteParts())
      RemoteParts<Group>::exchange(x.c, x.pattern, x.batches, x.spare);
    else if (x.entersByHead() && x.c.member.index() == 0)
      passAmongHeads(x.c, x.root);
    if (x.entersByHead()) {
      x.c.meetSegment();
      // Nothing but its own threads' copies may write a root's buffer.
      if (x.c.member.index() != 0) pull(x, x.c.call != Call::broadcast || x.c.member.rank != x.root);
    }
    x.c.meetSegment();
    if (x.outSizes.extent != 0 && Group::isPrivate(x.out.data)) unstage(x);
  }

  /// It ends with a sync.
  DCGN_OUTLINE void pull(const Exchange& x, bool isFromHead) {
    Pull<Group, true, true>(x.c.member, isFromHead ? x.pattern.senders : x.nearSenders(), isFromHead,
                            x.isAllToAll())
        .run(x.c, x.outSizes);
  }

  /// CPU ranks meet so quickly that they gain nothing by it.
  static DCGN_INLINE bool fitsTable(const Exchange& x) {
    constexpr u64 mostBytesRead = 2048;
    const TableSlot& slot = x.c.member.tables[0];
    return allOf((slot.spans & TableSlot::all) != 0, slot.count == static_cast<u32>(x.c.member.size),
                 x.common <= oneShotBytes,
                 x.common * slot.count <= (x.scatters() || x.isAllToAll() ? oneShotBytes : mostBytesRead));
  }

  static DCGN_INLINE Error readTable(Exchange& x) {
    const Collective& c = x.c;
    const auto each = static_cast<u32>(x.common);
    x.findOwnPart();
    const Tile tile = Group::tileOf(c.self, x.out.data, c.self.scratch.data);
    const u32 shift = lowestBit(each | static_cast<u32>(toWord(x.out.data)) | sizeof(u64)),
              units = static_cast<u32>(x.out.bytes) >> shift;
    const u32 start = x.scatters() || x.isAllToAll() ? c.member.rank * each : 0;
    c.template carry<ValueUse::posted>(x.header(),
                                       {x.in.data, nullptr, false, static_cast<u32>(x.inSizes.extent), 0});
    TableSlot slot = c.member.tables[0];
    --slot.round;
    DCGN_NO_UNROLL
    for (u32 item = tile.index; item < units * x.pattern.senders.size(); item += tile.size) {
      const u32 place = x.pattern.senders.first + item / units, within = item % units << shift,
                at = start + within;
      const u64 word = loadWord(c.self, slot, packetAt(slot, place, at / sizeof(u64)));
      storeBits(partOf<false>(x.out, c.member.rankAt(static_cast<int>(place))).data + within, 1U << shift,
                word >> at % sizeof(u64) * 8);
    }
    Group::sync(c.self);
    return Error::none;
  }

  /// A meeting of all ranks.
  DCGN_OUTLINE u64 longestOfAll(const Exchange& x, u64 own) {
    u64 longest = own;
    char* const at = reinterpret_cast<char*>(&longest);
    x.c.template carry<ValueUse::reduced>(x.header(), {at, at, true, sizeof longest, 0},
                                          KnownCode<u64, Max>{});
    return longest;
  }

  /// Shows the buffers to the segment, or their copies. Returns scratch of `spareBytes`, with a sync if it
  /// has copied. It leaves the part that is in place in `out`.
  DCGN_OUTLINE char* post(Exchange& x, u64 spareBytes) {
    const Collective& c = x.c;
    Parts &in = x.in, &out = x.out;
    const auto roomFor = [](u64 bytes) { return (bytes + 15) / 16 * 16; };
    const u64 arrayBytes = c.member.size * sizeof(std::size_t);
    const auto roomForArrays = [&](const Parts& parts) {
      return !varies(parts) ? 0
                            : roomFor(arrayBytes) *
                                  (u32{c.isUnreadable(parts.counts)} + u32{c.isUnreadable(parts.offsets)});
    };
    const u64 inRoom = Group::isPrivate(in.data) ? roomFor(x.inSizes.extent) : 0,
              outRoom = Group::isPrivate(out.data) ? roomFor(x.outSizes.extent) : 0;
    char* next = c.scratch(roomForArrays(in) + roomForArrays(out) + inRoom + outRoom + spareBytes);
    const auto stage = [&](auto*& data, u64 bytes, u64 room) {
      c.copy(next, data, bytes);
      data = reinterpret_cast<std::remove_reference_t<decltype(data)>>(next);
      next += room;
    };
    const auto stageArrays = [&](Parts& parts) {
      if (varies(parts) && c.isUnreadable(parts.counts)) stage(parts.counts, arrayBytes, roomFor(arrayBytes));
      if (varies(parts) && c.isUnreadable(parts.offsets))
        stage(parts.offsets, arrayBytes, roomFor(arrayBytes));
    };
    stageArrays(in);
    stageArrays(out);
    x.findOwnPart();
    if (DCGN_RARELY(inRoom != 0)) stage(in.data, in.step == 0 ? in.bytes : x.inSizes.extent, inRoom);
    if (Calls<Group>::leads(c.self)) {
      Posted& own = c.member.posted[c.member.index()];
      own = {in, out};
      if (outRoom != 0) own.out.data = next;
    }
    return next + outRoom;
  }

  /// A broadcast, or an allGather.
  static DCGN_INLINE void passAmongHeads(const Collective& c, int root) {
    const Parts& out = c.member.posted->out;
    if (c.call != Call::broadcast) return RemoteParts<Group>::gatherByDoubling(c, out);
    const int source = worldRankOf(c.member, root);
    Messages<Group>::spread(c.self, c.member, Messages<Group>::treeOfHeads(c.member), source,
                            c.self.domain.holds(source) ? noRank : towards(c.self, c.member, source),
                            out.data, out.bytes);
  }

  /// It leaves the gaps between varying parts alone.
  static DCGN_INLINE void unstage(const Exchange& x) {
    const Collective& c = x.c;
    const Parts& out = x.out;
    const Parts& staged = c.member.posted[c.member.index()].out;
    DCGN_NO_UNROLL
    for (int rank = 0; rank < (varies(out) ? c.member.size : 1); ++rank) {
      const Part part = varies(out) ? partOf(staged, rank)
                                    : Part{staged.data, out.step == 0 ? out.bytes : x.outSizes.extent};
      Work<Group>::copy(c.self, out.data + (part.data - staged.data), part.data, part.bytes);
    }
    Group::sync(c.self);
  }
};

}  // namespace dcgn::detail

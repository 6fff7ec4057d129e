// The steps of a collective that moves bytes, blocking or not.
//
// Each rank posts its buffers, and after a meeting copies its parts within the segment, all at once. Those of
// other segments travel in batches (batches.hpp). A last meeting frees the buffers. What others cannot
// address goes through the scratch.
#pragma once

#include "dcgn/detail/collectives/outbox.hpp"

namespace dcgn::detail {

/// It lies in memory, since nested calls add up their registers.
struct StagedExchange : Exchange {
  Posted shown = {};  ///< the buffers, or their copies
  Batch batch = {};   ///< the current one

  /// Ranks that are alone in their segments just swap their own parts, unless they pass on others'.
  DCGN_INLINE bool hasBatches(const Member& member) const {
    return member.segmentCount != 1 && (pattern.isShared || member.size != member.segmentCount) &&
           (isVarying() || header.bytes != 0);
  }
};

/// For all of the rank's threads, which copy to the scratch what they must. It leaves the part that is in
/// place in `out`.
template <class Group>
DCGN_OUTLINE void stage(Blocking<Group> c, StagedExchange& x, Scratch& scratch, bool blocks) {
  u64 listBytes = 0, batchBytes = 0;
  if (x.hasBatches(c.member)) {
    x.batch = {&c.member, nullptr, x.pattern,
               BatchSizes::of(c.self, c.member, x.pattern.isShared, x.isVarying(), x.header.bytes, blocks)};
    listBytes = BatchMessages<Group>::listBytes(x.batch);
    batchBytes = BatchMessages<Group>::measure(x.batch);
    if (c.member.index() != 0) batchBytes = 0;
  }
  // A varying part may find room in a message only after the one that replaces it has come.
  const bool copiesInput = x.isInPlace && x.isAllToAll() && (!blocks || x.batch.sizes.vary);
  Parts &in = x.in, &out = x.out;
  const u64 arrayBytes = c.member.size * sizeof(std::size_t);
  const auto isHidden = [](const Parts& parts, const std::size_t* array) {
    return varies(parts) && isUnreadable<Group>(array);
  };
  const auto roomForArrays = [&](const Parts& parts) {
    return padded(arrayBytes) * (u32{isHidden(parts, parts.counts)} + u32{isHidden(parts, parts.offsets)});
  };
  const u64 inRoom = copiesInput || Group::isPrivate(in.data) ? padded(x.inExtent) : 0,
            outRoom = Group::isPrivate(out.data) ? padded(x.outExtent) : 0;
  char* next = c.reserve(x.header.call, scratch,
                         roomForArrays(in) + roomForArrays(out) + inRoom + outRoom + listBytes + batchBytes);
  const auto replace = [&](auto*& data, u64 bytes) {
    c.copy(next, data, bytes);
    data = reinterpret_cast<std::remove_reference_t<decltype(data)>>(next);
    next += padded(bytes);
  };
  const auto replaceArrays = [&](Parts& parts) {
    if (isHidden(parts, parts.counts)) replace(parts.counts, arrayBytes);
    if (isHidden(parts, parts.offsets)) replace(parts.offsets, arrayBytes);
  };
  replaceArrays(in);
  replaceArrays(out);
  x.findOwnPart(c.member);
  if (inRoom != 0) replace(in.data, in.step == 0 ? in.bytes : x.inExtent);
  x.shown = {in, out};
  if (outRoom != 0) x.shown.out.data = next;
  x.batch.copies = reinterpret_cast<ListedCopy*>(next + outRoom);
  x.shown.batches = next + outRoom + listBytes;
  if (batchBytes != 0 && c.leads()) BatchMessages<Group>::open(x.shown.batches);
}

template <class Runner>
class ExchangeSteps {
  using Group = typename Runner::Group;
  using Copies = ListedCopies<Group, true>;
  using Batches = BatchMessages<Group>;

 public:
  DCGN_OUTLINE void run(Runner c, StagedExchange& x) {
    if constexpr (Runner::blocks || Group::onHost) {
      moveAll(c, x);  // a blocking call has tried the outboxes before it staged anything
    } else {
      auto* const served =
          OutboxPlan::isWorthTrying(c.self, c.member, x) ? tryOutboxes(c, x, x.shown) : nullptr;
      moveAll(c, x);
      c.land(served);
    }
    if (x.shown.out.data != x.out.data) unstage(c, x);
  }

 private:
  static DCGN_INLINE auto* tryOutboxes(Runner c, const Exchange& given, const Posted& shown) {
    Exchange x = given;
    x.out = shown.out;
    if (x.out.data != given.out.data) {
      c.post(c.posted()[c.member.index()], shown);  // for `unstage`
      x.isInPlace = false;
    }
    return c.tryOutboxes(x, true);
  }

  static DCGN_INLINE void moveAll(Runner c, StagedExchange& x) {
    const Member& member = c.member;
    c.post(c.posted()[member.index()], x.shown);
    c.meetAll(x.header);
    if (!x.entersByHead(member) || member.index() == 0) pull(c, x, false);
    x.batch.posted = c.posted();
    if (x.hasBatches(member))
      x.batch.forEach([&] { play(c, x); });
    else if (member.size == member.segmentCount && !x.pattern.isShared)
      swapOwn(c, x);
    else
      meet(c);
    if (x.entersByHead(member)) {
      if (member.index() != 0) pull(c, x, true);
      meet(c);
    }
  }

  static DCGN_INLINE void meet(Runner c) {
    if (c.member.segmentSize != 1) c.meetSegment();
  }

  static DCGN_INLINE void move(Runner c, const PartList& list) {
    if constexpr (Runner::blocks)
      moveParts(c, list);
    else
      c.move(list);
  }

  DCGN_OUTLINE void pull(Runner c, const StagedExchange& x, bool isFromHead) {
    const PartList list = pulledParts(c.self, c.member, c.posted(), x, isFromHead);
    if (list.count != 0) move(c, list);
    if constexpr (Runner::blocks) {
      DCGN_NO_UNROLL
      for (u32 index = 0; list.longest >= list.leastHelped && index < list.count; ++index)
        if (const PartCopy copy = Copies::at(c.self, list, index); copy.isHelped(list.leastHelped))
          c.swap({c.self.rank, copy.from, copy.bytes}, {c.self.rank, copy.to, copy.bytes});
    }
  }

  /// An empty part is sent too, so that a count of 0 against another is noticed.
  DCGN_OUTLINE void swapOwn(Runner c, const StagedExchange& x) {
    const Member& member = c.member;
    const Range rounds = roundsOf(member, x.pattern);
    DCGN_NO_UNROLL
    for (int round = rounds.first; round < rounds.end; ++round) {
      const int place = opposite(member.place, round, member.size), rank = member.rankAt(place);
      const auto sideOf = [&](const Parts& parts, int sender, int receiver) {
        if (!x.pattern.senders.holds(sender) || !x.pattern.receivers.holds(receiver)) return Side{};
        const Part part = partOf(parts, rank);
        return Side{member.segments[place].head, part.data, part.bytes};
      };
      if (place != member.place)
        swapParts(c, x.header.call,
                  {sideOf(x.shown.in, member.place, place), sideOf(x.shown.out, place, member.place)});
    }
  }

  /// It ends with a meeting.
  DCGN_OUTLINE void play(Runner c, StagedExchange& x) {
    Batch* const batch = c.keep(x.batch);
    const BatchSizes& sizes = x.batch.sizes;
    c.repeat(batch, [&] {
      if (sizes.packs) {
        movePacked(c, x, batch, true);
        meet(c);
        swapAsAgent(c, x, batch, false);
        meet(c);
        movePacked(c, x, batch, false);
      }
      if (sizes.vary || !sizes.packs) swapLongParts(c, x, batch);
      if (sizes.packs && c.self.domain.peerCount != 0) {
        meet(c);
        swapAsAgent(c, x, batch, true);
      }
      meet(c);
    });
  }

  DCGN_OUTLINE void movePacked(Runner c, const StagedExchange& x, const Batch* batch, bool packs) {
    typename CopyList<Group>::Extent extent{};
    if constexpr (Runner::blocks)
      extent = Batches::list(c.self, *batch, packs);
    else
      c.listCopies(batch, packs);
    const BatchSizes& sizes = x.batch.sizes;
    move(c, listedParts(x.header.call, c.member, x.batch.copies, extent,
                        sizes.vary ? sizes.mostPacked : sizes.partBytes));
  }

  /// The batch's messages go as greetings, which may be shorter than their buffer. The `answers` follow the
  /// unpacking, and free the messages that peers have lent.
  DCGN_OUTLINE void swapAsAgent(Runner c, const StagedExchange& x, const Batch* batch, bool answers) {
    DCGN_NO_UNROLL
    for (u32 index = 0; index < x.batch.links; ++index) {
      if (!x.batch.isAgent(index)) continue;
      if constexpr (Runner::blocks) {
        if (c.leads()) answers ? release<Scope::system>() : Batches::seal(c.self, *batch, index);
        c.sync();
        const Sides sides = Batches::sidesOf(*batch, index, answers);
        if (sides.out.peer != noRank || sides.in.peer != noRank)
          Messages<Group>::greet(c.self, x.header, sides.out, sides.in);
        if (c.self.domain.peerCount != 0) acquireGreeting<Group>(c.self);  // the message may be lent
      } else {
        c.swapAsAgent(batch, index, answers);
      }
    }
    c.sync();
  }

  /// It also finds out whether the batch is to be repeated.
  DCGN_OUTLINE void swapLongParts(Runner c, const StagedExchange& x, Batch* batch) {
    if constexpr (Runner::blocks) {
      const u32 flags = Batches::flagsOf(*batch);
      DCGN_NO_UNROLL
      for (u32 index = 0; (flags & BatchHeader::hasLongParts) && index < batch->dealtCount(); ++index) {
        if (batch->sizes.packs) {
          index = Group::announce(c.self, [&] { return Batches::findLong(c.self, *batch, index); });
          if (index == batch->dealtCount()) break;
        }
        swapParts(c, x.header.call, Batches::longParts(*batch, index));
      }
      batch->isRepeat = (flags & BatchHeader::isFull) != 0;
      c.sync();
    } else {
      c.swapLongParts(batch);
    }
  }

  /// A part that is replaced as it leaves waits in a scratch of its own.
  static DCGN_INLINE void swapParts(Runner c, [[maybe_unused]] Call call, Sides sides) {
    Side &out = sides.out, &in = sides.in;
    if constexpr (Runner::blocks)
      if (out.peer != noRank && in.peer != noRank && out.data == in.data && out.bytes != 0 && in.bytes != 0) {
        char* const aside = c.reserve(call, c.self.aside, out.bytes);
        c.copy(aside, out.data, out.bytes);
        out.data = aside;
      }
    c.swap(out, in);
  }

  /// It leaves the gaps between varying parts alone.
  static DCGN_INLINE void unstage(Runner c, const StagedExchange& x) {
    const Parts& staged = x.shown.out;
    if (!varies(staged))
      return c.copy(x.out.data, staged.data, staged.step == 0 ? staged.bytes : x.outExtent);
    PartList list{PartWay::unstage, x.header.call, static_cast<u32>(c.member.size), &c.member, c.posted(),
                  x.usual,          x.longest};
    list.output = x.out.data;
    move(c, list);
  }
};

}  // namespace dcgn::detail

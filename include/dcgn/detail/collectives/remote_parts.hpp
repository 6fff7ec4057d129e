// The parts that pass between segments. Each two segments meet in one of as many rounds as there are
// segments.
//
// Short parts travel together. Each batch of them has an agent on either side, which packs its segment's
// parts from where they lie, swaps that with the other agent, and unpacks. Long parts go from rank to rank.
#pragma once

#include "dcgn/detail/collectives/parts.hpp"

namespace dcgn::detail {

/// Who has a part for whom, by their places.
struct Pattern {
  Range senders, receivers;
  bool isShared;  ///< a sender has one part for all, so only the heads get it from other segments
};

/// The pairs of ranks with parts from one segment to another.
struct Flow {
  Range senders, receivers;
  /// Both flows between two segments number their pairs alike, so in place a batch replaces what it has sent.
  bool isBySender;

  static DCGN_INLINE Flow between(const Member& member, const Pattern& pattern, int from, int to) {
    const Range theirs = placesOf(member, to);
    return {pattern.senders.within(placesOf(member, from)),
            pattern.isShared ? Range{theirs.first, theirs.first + 1} : pattern.receivers.within(theirs),
            from < to};
  }

  DCGN_INLINE u64 size() const { return static_cast<u64>(senders.size()) * receivers.size(); }
  DCGN_INLINE bool has(int sender, int receiver) const {
    return senders.holds(sender) && receivers.holds(receiver);
  }
  DCGN_INLINE int senderOf(u64 pair) const {
    return senders.first + static_cast<int>(isBySender ? pair / receivers.size() : pair % senders.size());
  }
  DCGN_INLINE int receiverOf(u64 pair) const {
    return receivers.first + static_cast<int>(isBySender ? pair % receivers.size() : pair / senders.size());
  }
};

/// How parts of up to the `longest` length travel. All ranks work out the same.
struct Batches {
  u64 longest;
  u32 stride;  ///< of a part in a batch, whose last word is its length; 0 if they go from rank to rank
  u32 parts;   ///< in a full batch

  static DCGN_INLINE Batches of(const Endpoint& self, const Member& member, u64 longest) {
    // Beyond these, a message of its own costs little more, and another agent pays.
    constexpr u32 mostParts = 256, mostBytes = 64 * 1024;
    if (longest > mostShortBytes || member.segmentCount == member.size) return {longest, 0, 0};
    const u32 stride = (static_cast<u32>(longest) + sizeof(u64) + 15) / 16 * 16;
    return {longest, stride, lesser(mostParts, lesser(mostBytes, self.domain.pieceBytes) / stride)};
  }

  /// The agents are the segment's first ranks: at most one for each segment, and one more for each batch.
  DCGN_INLINE u64 scratchBytes(const Member& member, bool isAllToAll, bool isInPlace) const {
    if (stride == 0) return isAllToAll && isInPlace ? longest : 0;
    const u64 mostPairs = static_cast<u64>(member.size) * (isAllToAll ? member.segmentSize : 1);
    return static_cast<u64>(member.index()) <= member.segmentCount + mostPairs / parts
               ? u64{2} * stride * parts
               : 0;
  }
};

template <class Group>
class RemoteParts {
  using Collective = detail::Collective<Group>;
  using Messages = detail::Messages<Group>;
  using Copies = PartCopies<Group>;

 public:
  /// For all ranks, once their segment has posted its buffers. `spare` has Batches::scratchBytes.
  DCGN_OUTLINE void exchange(const Collective& c, const Pattern& pattern, const Batches& batches,
                             char* spare) {
    Round r{c, pattern, batches, spare, 0, 0, {}, {}, {}, 0};
    DCGN_NO_UNROLL
    for (; r.number < r.c.member.segmentCount; ++r.number) {
      const Member& member = r.c.member;
      r.other = opposite(member.segment, r.number, member.segmentCount);
      r.out = Flow::between(member, r.pattern, member.segment, r.other);
      r.in = Flow::between(member, r.pattern, r.other, member.segment);
      r.theirs = placesOf(member, r.other);
      if (r.other == member.segment || (r.out.size() | r.in.size()) == 0) continue;
      r.batches.stride == 0 ? swapEach(r) : swapBatches(r);
    }
  }

  /// An allGather of equal parts in the order of the places, for the heads. Each has its segment's in
  /// `parts`.
  DCGN_OUTLINE void gatherByDoubling(const Collective& c, const Parts& parts) {
    const Member& member = c.member;
    DCGN_NO_UNROLL
    for (int distance = 0; distance <= Doubling::lastDistance(member); distance = Doubling::after(distance)) {
      const Doubling round = Doubling::at(member, distance);
      if (round.partner < 0) continue;
      const auto sideOf = [&](const Range& range) {
        const int first = member.segments[range.first].firstPlace,
                  end = member.segments[range.end].firstPlace;
        return Side{range.size() != 0 ? member.segments[round.partner].head : noRank,
                    partOf(parts, first).data, (end - first) * parts.bytes};
      };
      Messages::swap(c.self, sideOf(round.given), sideOf(round.taken));
    }
  }

 private:
  /// In memory, since nested calls add up their registers.
  struct Round {
    const Collective& c;
    Pattern pattern;
    Batches batches;
    char* spare;
    int number;
    int other;     ///< the segment
    Range theirs;  ///< its places
    Flow out, in;
    u64 batch;

    DCGN_INLINE u32 partsOf(const Flow& flow) const {
      return static_cast<u32>(
          lesser<u64>(batches.parts, flow.size() - lesser(batch * batches.parts, flow.size())));
    }
    DCGN_INLINE char* memoryFor(bool packs) const {
      return spare + (packs ? 0 : batches.parts * batches.stride);
    }
  };

  /// Whom `own` meets in that round, of `count` that pair off.
  static DCGN_INLINE int opposite(int own, int round, int count) {
    return round >= own ? round - own : round - own + count;
  }

  /// Empty parts are sent too, so that a count of 0 against another is noticed.
  static DCGN_INLINE void swapEach(const Round& r) {
    DCGN_NO_UNROLL
    for (int round = 0; round < greater(r.c.member.segmentSize, r.theirs.size()); ++round) {
      const Member& member = r.c.member;
      const Posted& own = member.posted[member.index()];
      const int place =
          r.theirs.first + opposite(member.index(), round, greater(member.segmentSize, r.theirs.size()));
      const bool gives = r.out.has(member.place, place), takes = r.in.has(place, member.place);
      if (!gives && !takes) continue;
      const int rank = member.rankAt(place), peer = worldRankOf(member, rank);
      Part given = gives ? partOf(own.in, rank) : Part{};
      const Part taken = takes ? partOf(own.out, rank) : Part{};
      if (own.in.data == own.out.data && given.data == taken.data && given.bytes != 0 && taken.bytes != 0) {
        r.c.copy(r.spare, given.data, given.bytes);
        given.data = r.spare;
      }
      Messages::swap(r.c.self, {gives ? peer : noRank, given.data, given.bytes},
                     {takes ? peer : noRank, taken.data, taken.bytes});
    }
  }

  /// The first agent differs by segment, so that the rounds overlap.
  static DCGN_INLINE void swapBatches(Round& r) {
    DCGN_NO_UNROLL
    for (r.batch = opposite(r.other % r.c.member.segmentSize, r.c.member.index(), r.c.member.segmentSize);
         r.partsOf(r.out) + r.partsOf(r.in) != 0; r.batch += r.c.member.segmentSize) {
      move(r, true);
      const Member& member = r.c.member;
      const int place = r.theirs.first + static_cast<int>((r.batch + member.segment) % r.theirs.size());
      const int agent = worldRankOf(member, member.rankAt(place));
      const u32 given = r.partsOf(r.out) * r.batches.stride, taken = r.partsOf(r.in) * r.batches.stride;
      Messages::swap(r.c.self, {given != 0 ? agent : noRank, r.memoryFor(true), given},
                     {taken != 0 ? agent : noRank, r.memoryFor(false), taken});
      move(r, false);
    }
  }

  /// Between the batch and the buffers of the segment's ranks. It ends with a sync.
  DCGN_OUTLINE void move(const Round& r, bool packs) {
    const Collective& c = r.c;
    const Member& member = c.member;
    const Batches& batches = r.batches;
    const Flow& flow = packs ? r.out : r.in;
    const u64 first = r.batch * batches.parts;
    char* const batch = r.memoryFor(packs);
    const auto lengthOf = [&](u32 index) {
      return reinterpret_cast<u64*>(batch + u64{index + 1} * batches.stride) - 1;
    };
    const auto ownPart = [&](u32 index) {
      const int sender = flow.senderOf(first + index), receiver = flow.receiverOf(first + index);
      const Posted& posted = member.posted[(packs ? sender : receiver) - member.firstPlace];
      return partOf(packs ? posted.in : posted.out, member.rankAt(packs ? receiver : sender));
    };
    Copies::run(c.self, r.partsOf(flow), batches.longest, [&](u32 index) {
      const Part part = ownPart(index);
      char* const packed = batch + u64{index} * batches.stride;
      if (packs) {
        store<Scope::domain>(lengthOf(index), part.bytes);
        return PartCopy{packed, part.data, part.bytes, nullptr};
      }
      return *lengthOf(index) == part.bytes ? PartCopy{part.data, packed, part.bytes, nullptr}
                                            : Copies::noteMismatch(c.self, index);
    });
    Copies::failOnMismatch(c, [&](u32 index) {
      return Mismatch{flow.receiverOf(first + index), flow.senderOf(first + index), ownPart(index).bytes,
                      *lengthOf(index)};
    });
  }
};

}  // namespace dcgn::detail

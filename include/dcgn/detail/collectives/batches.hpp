// Which parts of a collective pass between two segments, and who moves them. Each two segments meet in one of
// as many rounds as there are segments. Parts that all ranks get are passed on instead, in a round for each
// doubling.
//
// The pairs of ranks that have a part for one another are dealt out in *batches*. Each batch has an *agent*
// in either segment, which moves the parts of any of its ranks (agent.hpp).
#pragma once

#include "dcgn/detail/collectives/parts.hpp"

namespace dcgn::detail {

/// Who has a part for whom, by their places.
struct Pattern {
  Range senders, receivers;
  bool isShared;  ///< a sender has one part for all, so only the heads get it from other segments
};

struct Pair {
  int sender, receiver;
};

/// The pairs of ranks with parts from one segment to another.
struct Flow {
  Range senders, receivers;
  /// Both flows between two segments number their pairs alike, so in place a batch replaces what it has sent.
  bool isBySender;

  static DCGN_INLINE Flow between(const Member& member, const Pattern& pattern, int from, int to) {
    return {pattern.senders.within(placesOf(member, from)), pattern.receivers.within(placesOf(member, to)),
            from < to};
  }

  /// The parts of those segments' ranks, for that one's head.
  static DCGN_INLINE Flow toHead(const Member& member, Range segments, int to) {
    const int head = member.segments[to].firstPlace;
    return {placesOf(member, segments), {head, head + 1}, true};
  }

  DCGN_INLINE u64 size() const { return static_cast<u64>(senders.size()) * receivers.size(); }

  DCGN_INLINE Pair operator[](u64 number) const {
    const u32 rowLength = isBySender ? receivers.size() : senders.size();
    const u64 rows = number / rowLength;
    const auto row = static_cast<int>(rows), column = static_cast<int>(number - rows * rowLength);
    return {senders.first + (isBySender ? row : column), receivers.first + (isBySender ? column : row)};
  }
};

/// What all ranks know of the lengths of the parts.
struct Lengths {
  u64 longest;         ///< impossibleBytes if they do not know
  u64 longestInPlace;  ///< of an allToAll's that are replaced as they leave
  bool vary;
};

/// Each part in a message starts at a multiple of 16 bytes.
template <class Bytes>
DCGN_INLINE Bytes padded(Bytes bytes) {
  return (bytes + 15) / 16 * 16;
}

/// Whom `own` meets in that round, of `count` that pair off.
DCGN_INLINE int opposite(int own, int round, int count) {
  return round >= own ? round - own : round - own + count;
}

/// The batches between two segments. Both work out the same.
struct Batches {
  u64 count;
  u32 pairs;        ///< in each but the last; 0 between two lone ranks, which just swap their own parts
  u32 mostPacked;   ///< a longer part is a message of its own
  u32 room;         ///< for a message of packed parts
  bool hasLengths;  ///< such a message starts a batch, and has the length of each of its parts

  /// `flow` is the number of pairs, in the direction that has more.
  static DCGN_INLINE Batches of(u32 pieceBytes, const Lengths& lengths, u64 flow, u32 ours, u32 theirs) {
    // Beyond these, another message costs little more, and another agent pays.
    constexpr u32 leastPairs = 64, mostPairs = 256, mostBytes = 64 * 1024;
    const auto groupsOf = [](auto items, u32 size) { return (items - 1) / size + 1; };
    if (flow == 1 && ours == 1 && theirs == 1) return {1, 0, 0, 0, false};
    const u32 room = lesser(mostBytes, pieceBytes / 16 * 16), mostPacked = room / 8,
              mostListed = lesser(mostPairs, room / 64);
    const bool areShort = lengths.longest <= mostPacked;
    if (!areShort && !lengths.vary) {
      const u32 pairs = lesser(mostListed, static_cast<u32>(groupsOf(flow, greater(ours, theirs))));
      return {groupsOf(flow, pairs), pairs, 0, 0, false};
    }

    const u32 lengthBytes = lengths.vary ? sizeof(u64) : 0,
              each = padded(static_cast<u32>(lesser<u64>(lengths.longest, mostPacked))) + lengthBytes,
              fitting = lesser(mostListed, (room - lengthBytes) / each);
    // Varying parts may take several messages, unless one could replace a part that has yet to leave.
    const u32 most = lengths.vary && lengths.longestInPlace == 0 ? mostListed : fitting;
    // An agent's share, in equal batches. If that is not worth a message, fewer agents take part.
    const auto share = static_cast<u32>(groupsOf(flow, lesser(ours, theirs)));
    const u32 least = areShort ? lesser(leastPairs, room / 4 / each) : 0;
    const u32 pairs =
        share < least ? static_cast<u32>(lesser<u64>(least, flow)) : groupsOf(share, groupsOf(share, most));
    return {groupsOf(flow, pairs), pairs, mostPacked, lesser(room, padded(pairs * each)), lengths.vary};
  }
};

/// What a rank has to swap with another segment.
struct Round {
  Range theirs;  ///< its places
  Flow out, in;
  Batches batches;
  u32 firstBatch;    ///< of the rank's, which follow at steps of its segment's size
  u32 firstPartner;  ///< that batch's other agent, by its index there

  /// Calls `take(round)` for each round in which the rank is an agent, and `meet()` before any that passes on
  /// what another has brought. The first agent differs by segment, so that the rounds overlap.
  template <class Take, class Meet>
  static DCGN_INLINE void forEach(const Endpoint& self, const Member& member, const Pattern& pattern,
                                  const Lengths& lengths, Take take, Meet meet) {
    if (lengths.longest == 0) return;
    const Range numbers = numbersFor(member, pattern);
    bool hasPlayed = false;
    DCGN_NO_UNROLL
    for (int number = numbers.first; number < numbers.end; ++number) {
      const Doubling doubling = pattern.isShared ? Doubling::at(member, (1 << number) / 2) : Doubling{};
      const int other =
          pattern.isShared ? doubling.partner : opposite(member.segment, number, member.segmentCount);
      if (other < 0 || other == member.segment) continue;
      if (pattern.isShared && hasPlayed) meet();
      hasPlayed = true;
      const Range theirs = placesOf(member, other);
      const Flow out = pattern.isShared ? Flow::toHead(member, doubling.given, other)
                                        : Flow::between(member, pattern, member.segment, other),
                 in = pattern.isShared ? Flow::toHead(member, doubling.taken, member.segment)
                                       : Flow::between(member, pattern, other, member.segment);
      const Batches batches = Batches::of(self.domain.pieceBytes, lengths, greater(out.size(), in.size()),
                                          member.segmentSize, theirs.size());
      const u32 first = opposite(other % member.segmentSize, member.index(), member.segmentSize);
      if (first < batches.count)
        take(Round{theirs, out, in, batches, first, (first + member.segment) % theirs.size()});
    }
  }

 private:
  /// Where there is a root, the other segments meet only that one's.
  static DCGN_INLINE Range numbersFor(const Member& member, const Pattern& pattern) {
    if (pattern.isShared) return {0, static_cast<int>(highestBit(member.segmentCount)) + 2};
    const Range& fewer = pattern.senders.size() == 1 ? pattern.senders : pattern.receivers;
    const int root = fewer.size() == 1 ? segmentOf(member, fewer.first) : member.segment;
    const int number = (member.segment + root) % member.segmentCount;
    return root == member.segment ? Range{0, member.segmentCount} : Range{number, number + 1};
  }
};

}  // namespace dcgn::detail

// Which parts of a collective pass between two segments, and when. Each two segments meet in one of as many
// rounds as there are segments. Parts that all ranks get are passed on instead, in a round for each doubling.
//
// A *batch* is one step of a few rounds at once. It has one message each way for each other segment
// (batch_messages.hpp). Its parts are dealt to all ranks of a segment, whoever owns them.
#pragma once

#include "dcgn/detail/collectives/copy_list.hpp"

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

template <class Bytes>
DCGN_INLINE Bytes padded(Bytes bytes) {
  return (bytes + 15) / 16 * 16;
}

/// Whom `own` meets in that round, of `count` that pair off.
DCGN_INLINE int opposite(int own, int round, int count) {
  return round >= own ? round - own : round - own + count;
}

/// Where there is a root, the other segments meet only that one's.
DCGN_INLINE Range roundsOf(const Member& member, const Pattern& pattern) {
  if (pattern.isShared) return {0, static_cast<int>(highestBit(member.segmentCount)) + 2};
  const Range& fewer = pattern.senders.size() == 1 ? pattern.senders : pattern.receivers;
  const int root = fewer.size() == 1 ? segmentOf(member, fewer.first) : member.segment;
  const int round = (member.segment + root) % member.segmentCount;
  return root == member.segment ? Range{0, member.segmentCount} : Range{round, round + 1};
}

inline constexpr u32 mostRoundsAtOnce = 8;

/// All ranks that agree on the call work out the same.
struct BatchSizes {
  u32 rounds;      ///< that are played at once
  u32 mostLinks;   ///< in those
  u32 pairs;       ///< in one direction of a round
  u32 bytes;       ///< of the parts in a message
  u32 mostPacked;  ///< a longer part is a message of its own, from and to where it lies
  u32 partBytes;   ///< unless they vary
  bool vary;
  bool packs;  ///< false if all parts are too long

  /// Each step has a fixed cost, so they are long. Each nonblocking collective has room of its own, so theirs
  /// are half as long.
  static DCGN_INLINE BatchSizes of(const Endpoint& self, const Member& member, bool isShared, bool vary,
                                   u64 partBytes, bool blocks) {
    constexpr u32 mostEach = 256 * 1024, mostInAll = 16 << 20, leastPerPair = 64;
    const auto ranks = static_cast<u32>((member.size - 1) / member.segmentCount + 1);
    const u32 rounds = isShared ? 1 : lesser(ranks, mostRoundsAtOnce),
              links = lesser<u32>(rounds, member.segmentCount - 1),
              inAll = lesser<u64>(mostInAll, u64{lesser(self.domain.pieceBytes, mostEach)} * ranks),
              bytes = inAll / (blocks ? 1 : 2) / links / 256 * 256,
              mostPacked = lesser(longestPacked(member, blocks), bytes / 4);
    const bool packs = vary || partBytes <= mostPacked;
    const u32 each = vary || !packs ? 0 : static_cast<u32>(partBytes);
    return {rounds, links, bytes / greater(each, leastPerPair), bytes, mostPacked, each, vary, packs};
  }

  /// Past this, a message of its own is faster; docs/performance.md has the figures.
  static DCGN_INLINE u32 longestPacked(const Member& member, bool blocks) {
    return !blocks ? 32 * 1024 : member.mostOnPeer != 0 ? 512 * 1024 : 128 * 1024;
  }

  DCGN_INLINE bool isLong(u64 part) const { return anyOf(!packs, part > mostPacked); }
};

/// A pair of ranks that a batch has dealt to this one, and the part on this segment's side.
struct DealtPart : Part {
  Pair pair;
  u32 number;  ///< in the batch
  u32 count;   ///< of the batch's pairs in that direction of its link

  DCGN_INLINE bool exists() const { return number < count; }
};

/// It lies in memory, since nested calls add up their registers.
struct alignas(16) Batch {
  const Member* member;
  const Posted* posted;
  Pattern pattern;
  BatchSizes sizes;
  ListedCopy* copies = nullptr;  ///< in the rank's scratch, one for each of its pairs
  u32 room = 0;                  ///< for a message, in the head's scratch
  Doubling doubling = {};        ///< the round, if the parts are passed on
  int firstRound = 0;
  u32 links = 0;                   ///< one for each segment that it meets in these rounds
  u32 idleRound = 0;               ///< from the first, in which the segment would meet itself
  u32 turns = 0;                   ///< in each, every rank is dealt one pair of each link
  u64 firstPair = 0, endPair = 0;  ///< of this batch, and of the last in these rounds
  bool isRepeat = false;           ///< for the varying parts that have found no room
  u32 nextLong = 0;                ///< of a nonblocking collective, among the rank's pairs

  /// Calls `take()` as the first batch of each few rounds.
  template <class Take>
  DCGN_INLINE void forEach(Take take) {
    const Range all = roundsOf(*member, pattern);
    DCGN_NO_UNROLL
    for (int first = all.first, end = 0; first < all.end; first = end) {
      end = lesser<int>(all.end, (first / sizes.rounds + 1) * sizes.rounds);
      firstPair = 0;
      endPair = begin({first, end});
      turns = (static_cast<u32>(lesser<u64>(sizes.pairs, endPair)) - 1) / member->segmentSize + 1;
      if (endPair != 0) take();
    }
  }

  /// Becomes the next batch of its rounds, unless it is to be repeated. Returns false after the last.
  DCGN_INLINE bool goOn() { return isRepeat || (firstPair += sizes.pairs) < endPair; }

  DCGN_INLINE int roundOf(u32 link) const {
    return firstRound + static_cast<int>(link) + (link >= idleRound ? 1 : 0);
  }

  DCGN_INLINE int segmentAt(u32 link) const {
    return pattern.isShared ? doubling.partner
                            : opposite(member->segment, roundOf(link), member->segmentCount);
  }

  /// To that segment, or from it.
  DCGN_INLINE Flow flowWith(int other, bool leaves) const {
    const int from = leaves ? member->segment : other, to = leaves ? other : member->segment;
    return pattern.isShared
               ? Flow::toHead(*member, leaves ? Range(doubling.given) : Range(doubling.taken), to)
               : Flow::between(*member, pattern, from, to);
  }

  DCGN_INLINE u32 pairsOf(const Flow& flow) const {
    return static_cast<u32>(lesser<u64>(sizes.pairs, flow.size() - lesser(firstPair, flow.size())));
  }

  /// The rank's pairs are numbered by link, and then by turn. Some numbers have none.
  DCGN_INLINE u32 dealtCount() const { return links * turns; }

  /// The world rank of the link's other segment that is dealt that pair.
  DCGN_INLINE int partnerFor(u32 link, u32 number) const {
    return rankOf(link,
                  number + shiftIn(number / placesOf(*member, segmentAt(link)).size()) + member->segment);
  }

  /// Each link has an *agent* in either segment, which sends and receives its messages.
  DCGN_INLINE bool isAgent(u32 link) const { return roundOf(link) % member->segmentSize == member->index(); }
  DCGN_INLINE int agentAt(u32 link) const { return rankOf(link, roundOf(link)); }

  DCGN_INLINE DealtPart dealt(u32 index, bool gives) const {
    const Member& own = *inGlobalMemory(member);
    const int other = segmentAt(index / turns);
    const Flow flow = flowWith(other, gives);
    const u32 turn = index % turns, size = own.segmentSize, count = pairsOf(flow),
              number = turn * size + opposite((shiftIn(turn) + other) % size, own.index(), size);
    if (number >= count) return {{}, {}, number, count};
    const Pair pair = flow[firstPair + number];
    const auto near = static_cast<u32>((gives ? pair.sender : pair.receiver) - own.firstPlace);
    // A part of another segment's is passed on from the head's output.
    const bool isPassedOn = near >= size, isInput = gives && !isPassedOn;
    const Posted& owner = inGlobalMemory(posted)[isPassedOn ? 0 : near];
    return {partOf(isInput ? owner.in : owner.out, own.rankAt(isInput ? pair.receiver : pair.sender)), pair,
            number, count};
  }

 private:
  /// The deal shifts further in each turn, so that no rank gets all parts of a busy sender or receiver, or of
  /// a diagonal.
  static DCGN_INLINE u32 shiftIn(u32 turn) { return turn * (turn + 1) / 2; }

  /// Returns the most pairs in any direction of those rounds.
  DCGN_INLINE u64 begin(Range together) {
    firstRound = together.first;
    if (pattern.isShared) doubling = Doubling::at(*member, (1 << firstRound) / 2);
    idleRound = !pattern.isShared      ? 2 * member->segment % member->segmentCount - firstRound
                : doubling.partner < 0 ? 0
                                       : 1;
    links = together.size() - (idleRound < static_cast<u32>(together.size()) ? 1 : 0);
    u64 most = 0;
    DCGN_NO_UNROLL
    for (u32 way = 0; way < 2 * links; ++way)
      most = greater(most, flowWith(segmentAt(way / 2), way % 2 != 0).size());
    return most;
  }

  DCGN_INLINE int rankOf(u32 link, u32 index) const {
    const Range theirs = placesOf(*member, segmentAt(link));
    return worldRankOf(*member, member->rankAt(theirs.first + static_cast<int>(index % theirs.size())));
  }
};

}  // namespace dcgn::detail

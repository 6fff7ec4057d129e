// A collective's messages. They pass only between segments, and mostly between their heads. Peers are world
// ranks.
#pragma once

#include "dcgn/detail/collectives/table.hpp"
#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

/// For the leader. Names the collective that the rank's messages and waits now serve.
DCGN_INLINE void beginCollective(Endpoint& self, const Member& member, Call call) {
  self.collective = call;
  self.collectiveOn = member.context;
  self.collectiveTag = static_cast<int>(member.sequence & maxTag);
}

/// Segments by their numbers, or ranks by their places.
struct Range {
  int first = 0, end = 0;

  DCGN_INLINE int size() const { return end - first; }
  DCGN_INLINE bool holds(int each) const { return static_cast<u32>(each - first) < static_cast<u32>(size()); }
  DCGN_INLINE Range within(const Range& other) const {
    const int start = greater(first, other.first);
    return {start, greater(start, lesser(end, other.end))};
  }
};

DCGN_INLINE Range placesOf(const Member& member, int segment) {
  return {member.segments[segment].firstPlace, member.segments[segment + 1].firstPlace};
}

/// A round of recursive doubling: the head swaps what it knows of some segments for what another knows.
struct Doubling {
  int partner = -1;  ///< a segment, or -1 if the head sits this round out
  Range given, taken;

  /// The rounds have the distances 0, 1, 2, 4 and so on, up to this.
  static DCGN_INLINE int lastDistance(const Member& member) { return 1 << highestBit(member.segmentCount); }
  static DCGN_INLINE int after(int distance) { return distance == 0 ? 1 : 2 * distance; }

  /// Where the segments are no power of two, the first few pair up. The second of a pair hands over in the
  /// first round, and gets the outcome in the last.
  static DCGN_INLINE Doubling at(const Member& member, int distance) {
    const int own = member.segment, pairs = member.segmentCount - lastDistance(member);
    const bool isPaired = own < 2 * pairs, isSecond = isPaired && own % 2 != 0;
    if (distance == 0 || distance == lastDistance(member)) {
      if (!isPaired) return {};
      const Range moved = distance == 0 ? Range{own | 1, (own | 1) + 1} : Range{0, member.segmentCount};
      return isSecond == (distance == 0) ? Doubling{own ^ 1, moved, {}} : Doubling{own ^ 1, {}, moved};
    }
    if (isSecond) return {};
    const auto segmentOf = [&](int player) { return player + lesser(player, pairs); };
    const auto around = [&](int player) {
      return Range{segmentOf(player & -distance), segmentOf((player & -distance) + distance)};
    };
    const int player = isPaired ? own / 2 : own - pairs;
    return {segmentOf(player ^ distance), around(player), around(player ^ distance)};
  }
};

/// One side of a swap, which has no message if `peer` is noRank.
struct Side {
  int peer = noRank;
  const void* data = nullptr;
  u64 bytes = 0;
};

/// Messages order no other memory, so a barrier fences between hearing and telling. The release pairs with
/// the acquire in the rank that is told.
DCGN_INLINE void orderBetweenHeads() {
  acquire<Scope::system>();
  release<Scope::system>();
}

/// A round in which the heads compare their headers, and reduce their values. With no operation, they take
/// the value of the one that has it. Partners reduce in the same order, and so get the same bits.
struct GreetingRound {
  int peer = noRank;  ///< unless the head sits it out
  bool gives = false, takes = false;
  bool isOutcome = false;  ///< what the head hears includes its own value
  bool isHeardFirst = false;

  static DCGN_INLINE GreetingRound at(const Member& member, int distance) {
    const Doubling round = Doubling::at(member, distance);
    if (round.partner < 0) return {};
    return {member.segments[round.partner].head, round.given.size() != 0, round.taken.size() != 0,
            round.taken.holds(member.segment), round.partner < member.segment};
  }

  DCGN_INLINE Side out(const Greeting* own, u32 valueBytes) const {
    return {gives ? peer : noRank, own, sizeof(Header) + valueBytes};
  }
  DCGN_INLINE Side in(const Greeting* heard) const { return {takes ? peer : noRank, heard, sizeof *heard}; }
};

/// The heads' part of the tree.
DCGN_INLINE Branch treeOfHeads(const Member& member) {
  const Branch& all = member.byPlace;
  return {all.children + member.nearChildren, all.childCount - member.nearChildren, all.parent};
}

/// The head's neighbour in the tree on whose side the source is, or noRank in the source's segment.
DCGN_INLINE int towards(const Endpoint& self, const Member& member, int source) {
  if (self.domain.holds(source)) return noRank;
  if (source < self.rank || source > member.lastBelow) return member.byPlace.parent;
  int child = member.byPlace.childCount - 1;
  DCGN_NO_UNROLL
  while (member.byPlace.children[child] > source) --child;
  return member.byPlace.children[child];
}

/// The data passes each edge of the tree once, away from `source`, and to the largest parts first. `from` is
/// the neighbour on that side, or noRank. A broadcast by MPI may replace the edges between processes.
template <class Runner>
DCGN_OUTLINE void spread(Runner c, Branch tree, int source, int from, char* data, u64 bytes) {
  const bool byMpi = c.spreadsByMpi(bytes);
  const auto isSent = [&](int peer) { return peer != noRank && (!byMpi || c.self.domain.inProcess(peer)); };
  if (isSent(from)) c.swap({}, {from, data, bytes});
  if constexpr (Runner::blocks)
    if (byMpi && c.self.rank == c.self.domain.processFirst) c.broadcastByMpi(source, data, bytes);
  DCGN_NO_UNROLL
  for (int which = tree.childCount; which >= 0; --which)
    if (const int next = tree.neighbour(which); next != from && isSent(next)) c.swap({next, data, bytes}, {});
}

/// A blocking collective's, for all of the rank's threads.
template <class Group>
class Messages {
  using Calls = detail::Calls<Group>;

 public:
  /// Returns the length of the message that comes, which must have at least `leastBytes`, or 0 if there is
  /// none. It ends with a sync.
  static DCGN_INLINE u64 swap(Endpoint& self, const Side& out, const Side& in, u64 leastBytes) {
    const Swap both{out, in, leastBytes};
    return callTogether<Group, transfer>(self, &both);
  }

  /// Has the comm thread take part in a broadcast by MPI.
  static DCGN_INLINE void broadcastByMpi(Endpoint& self, int source, const char* data, u64 bytes) {
    const auto ask = [&] {
      expectAnswer(self, RequestState::awaitsHost, source);
      ++self.relayedCount;
      release<Scope::system>();  // pairs with the acquire in UplinkReader::take
      Cell& cell = composeCell(self, Kind::bulk, source, blockingReceive);
      cell.body[0] = bytes;
      cell.body[1] = toWord(data);
      postUp(self);
    };
    Calls::run(self, Call::broadcast, ask, blockingReceive);
  }

 private:
  /// In memory, since nested calls add up their registers.
  struct Swap {
    Side out, in;
    u64 leastBytes;
  };

  static DCGN_INLINE u64 transfer(Endpoint& self, const Swap* both) {
    const Side &out = both->out, &in = both->in;
    const auto operationOf = [&](const Side& side) {
      return Calls::operation(self.collectiveOn | collectiveContext, side.peer, self.collectiveTag, 0,
                              side.data, side.bytes);
    };
    u32 handle = settledBit;
    if (out.peer != noRank) handle = Calls::startSend(self, Call::sendRecv, operationOf(out), 0);
    if (out.peer == noRank || in.peer == noRank) Group::sync(self);
    u64 bytes = 0;
    if (in.peer != noRank) {
      Group::warpOf(self).sync();
      bytes = Calls::receive(self, Call::sendRecv, operationOf(in), true).bytes;
    }
    const bool isShort = in.peer != noRank && bytes < both->leastBytes;
    const auto complain = [&] {
      if (isShort) failOnCount(self, self.collective, in.peer, in.bytes, bytes);
    };
    if (DCGN_RARELY(isShort || handle == blockingSend))
      Calls::run(self, Call::sendRecv, complain, isShort ? nil : blockingSend);
    return bytes;
  }
};

}  // namespace dcgn::detail

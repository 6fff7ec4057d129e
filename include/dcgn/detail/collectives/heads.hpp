// A collective's messages. They pass only between segments, and mostly between their heads. Peers are world
// ranks.
#pragma once

#include "dcgn/detail/collectives/table.hpp"
#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

/// Of the messages of the communicator's next collective.
DCGN_INLINE int tagOf(const Member& member) { return static_cast<int>(member.sequence & maxTag); }

/// For the leader. Names the collective that the rank's messages and waits now serve.
DCGN_INLINE void beginCollective(Endpoint& self, const Member& member, Call call) {
  self.collective = call;
  self.collectiveOn = member.context;
  self.collectiveTag = tagOf(member);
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

DCGN_INLINE Range placesOf(const Member& member, Range segments) {
  return {member.segments[segments.first].firstPlace, member.segments[segments.end].firstPlace};
}
DCGN_INLINE Range placesOf(const Member& member, int segment) {
  return placesOf(member, {segment, segment + 1});
}

DCGN_INLINE int segmentOf(const Member& member, int place) {
  int low = 0;
  DCGN_NO_UNROLL
  for (int high = member.segmentCount; high - low > 1;) {
    const int middle = (low + high) / 2;
    (member.segments[middle].firstPlace <= place ? low : high) = middle;
  }
  return low;
}

/// One side of a swap, which has no message if `peer` is noRank.
struct Side {
  int peer = noRank;
  const void* data = nullptr;
  u64 bytes = 0;
};

/// A round of recursive doubling: the head swaps what it knows of some segments for what another knows.
///
/// The heads of any collective start with these rounds, unless they share a table. Their messages are
/// *greetings*: each has the hash of the sender's header, and may have data. So heads that disagree always
/// find out, and none takes data from one that does not agree.
struct Doubling {
  int partner = -1;  ///< a segment, or -1 if the head sits this round out
  Range given, taken;

  /// The rounds have the distances 0, 1, 2, 4 and so on, up to this.
  static DCGN_INLINE int lastDistance(const Member& member) { return 1 << highestBit(member.segmentCount); }
  static DCGN_INLINE int after(int distance) { return distance == 0 ? 1 : 2 * distance; }

  /// Where the segments are no power of two, the first few pair up to form one *player*. The second of a pair
  /// hands over in the first round, and gets the outcome in the last.
  static DCGN_INLINE int pairsIn(const Member& member) { return member.segmentCount - lastDistance(member); }
  static DCGN_INLINE int playerOf(const Member& member, int segment) {
    return greater(segment / 2, segment - pairsIn(member));
  }

  static DCGN_INLINE Doubling at(const Member& member, int distance) {
    const int own = member.segment, pairs = pairsIn(member);
    const bool isPaired = own < 2 * pairs, isSecond = isPaired && own % 2 != 0;
    if (distance == 0 || distance == lastDistance(member)) {
      if (!isPaired) return {};
      const Range moved = distance == 0 ? Range{own | 1, (own | 1) + 1} : Range{0, member.segmentCount};
      return isSecond == (distance == 0) ? Doubling{own ^ 1, moved, {}} : Doubling{own ^ 1, {}, moved};
    }
    if (isSecond) return {};
    const auto firstOf = [&](int player) { return player + lesser(player, pairs); };
    const auto around = [&](int player) {
      return Range{firstOf(player & -distance), firstOf((player & -distance) + distance)};
    };
    const int player = playerOf(member, own);
    return {firstOf(player ^ distance), around(player), around(player ^ distance)};
  }

  /// Calls `take(round, distance)` for each round that the head plays.
  template <class Take>
  static DCGN_INLINE void forEach(const Member& member, Take take) {
    DCGN_NO_UNROLL
    for (int distance = 0; distance <= lastDistance(member); distance = after(distance))
      if (const Doubling round = at(member, distance); round.partner >= 0) take(round, distance);
  }

  DCGN_INLINE Side out(const Member& member, const void* data, u64 bytes) const {
    return {given.size() != 0 ? member.segments[partner].head : noRank, data, bytes};
  }
  DCGN_INLINE Side in(const Member& member, const void* data, u64 bytes) const {
    return {taken.size() != 0 ? member.segments[partner].head : noRank, data, bytes};
  }

  // In a reduction, partners combine their totals in the same order, and so get the same bits.
  DCGN_INLINE bool combines(const Member& member) const {
    return taken.size() != 0 && !taken.holds(member.segment);
  }
  DCGN_INLINE bool isHeardFirst(const Member& member) const { return partner < member.segment; }

  // In a broadcast from that segment, whether the data leaves or arrives.
  DCGN_INLINE bool passesOn(int source) const { return given.holds(source) && source != partner; }
  DCGN_INLINE bool brings(const Member& member, int source) const {
    return taken.holds(source) && source != member.segment;
  }
};

/// Messages order no other memory. So in a meeting that does, a head makes a release before each greeting
/// that it sends, and this acquire after each that it hears. Any lane of the leader's warp may have read
/// that.
template <class Group>
DCGN_INLINE void acquireGreeting(const Endpoint& self) {
  if (!Group::inWarp(self)) return;
  acquire<Scope::system>();
  Group::warpOf(self).sync();
}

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
DCGN_INLINE void spread(Runner c, Branch tree, int source, int from, char* data, u64 bytes) {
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
  /// The message that comes must fill its buffer. It ends with a sync.
  static DCGN_INLINE void swap(Endpoint& self, const Side& out, const Side& in) {
    callTogether<Group, transfer>(self, Swap{out, in, nullptr, 0});
  }

  /// The same for greetings, which may be shorter. Returns the length of the one that comes.
  static DCGN_INLINE u64 greet(Endpoint& self, const Header& own, const Side& out, const Side& in) {
    return callTogether<Group, transfer>(self, Swap{out, in, &own, hashOf(own)});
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
  struct Swap {
    Side out, in;
    const Header* header;  ///< of a greeting
    int hash;
  };

  /// Its Swap is in memory, since nested calls add up their registers; one in each caller would add up their
  /// stacks.
  static DCGN_INLINE u64 transfer(Endpoint& self, Swap both) {
    const Side &out = both.out, &in = both.in;
    const auto operationOf = [&](const Side& side) {
      return Calls::operation(self.collectiveOn | collectiveContext, side.peer, self.collectiveTag, both.hash,
                              side.data, side.bytes);
    };
    DCGN_NO_UNROLL
    for (;;) {
      u32 handle = settledBit;
      if (out.peer != noRank) handle = Calls::startSend(self, Call::sendRecv, operationOf(out), 0);
      if (out.peer == noRank || in.peer == noRank) Group::sync(self);
      u64 bytes = 0;
      bool isWrong = false;
      if (in.peer != noRank) {
        Group::warpOf(self).sync();
        const CommStatus status = Calls::receive(self, Call::sendRecv, operationOf(in), true);
        bytes = status.bytes;
        isWrong = both.hash != 0 ? status.source != both.hash : bytes != in.bytes;
      }
      if (DCGN_USUALLY(allOf(!isWrong, handle != blockingSend))) return bytes;
      const auto complain = [&] {
        if (isWrong) nameFault(self, both, bytes);
      };
      Calls::run(self, Call::sendRecv, complain, handle == blockingSend ? blockingSend : nil);
      if (!isWrong) return bytes;
      // The other head finds the difference too, at the latest by this message.
      both.out = {in.peer, both.header, sizeof(Header)};
      both.in = {in.peer, &self.heard.header, sizeof(Header)};
    }
  }

  /// Ends the job, unless the heads have yet to swap their whole headers.
  DCGN_OUTLINE void nameFault(Endpoint& self, const Swap& both, u64 bytes) {
    if (both.hash == 0) failOnCount(self, self.collective, both.in.peer, both.in.bytes, bytes);
    if (both.in.data == &self.heard.header)
      compareHeaders(self, *both.header, self.heard.header, both.in.peer);
  }
};

}  // namespace dcgn::detail

// A rank that moves batches of its segment's parts (batches.hpp), a message each way at a time.
//
// It first lists a batch's parts. It packs the short ones, with no gap for one that is empty, into as few
// messages as they fit. Each long one is then a message of its own, from and to where it lies. Both agents
// know all of the lengths, each from its own segment, and so plan the same messages. Where the lengths vary,
// the first message has them too, for the receiver to compare.
#pragma once

#include "dcgn/detail/collectives/batches.hpp"
#include "dcgn/detail/collectives/part_list.hpp"

namespace dcgn::detail {

/// One direction of a batch.
struct Consignment {
  Flow flow;
  char* buffer;       ///< for a message of packed parts
  u64* lengths;       ///< of all parts, if a message has them
  ListedPart* parts;  ///< the short ones from the front, and the long ones from the back
  PartList copies;    ///< between the buffer and the parts of the current message
  Side message = {};
  u32 lengthCount = 0;  ///< until their message is planned
  u32 shortCount = 0, longCount = 0, nextShort = 0, nextLong = 0;

  DCGN_INLINE bool isDone() const {
    return allOf(lengthCount == 0, nextShort == shortCount, nextLong == longCount);
  }
};

/// It lies in global memory, since the leader's warp plans for all threads, and may go on in another kernel.
struct alignas(16) Agent {
  Consignment out, in;
  Batches batches;
  Range theirs;
  u64 nextBatch;
  u32 nextPartner;
  bool isInPlace;    ///< so a long part must leave no later than the one that replaces it arrives
  u32 isPacked = 0;  ///< the current messages
  int partner = noRank;
  u32 lengthsDue = 0;  ///< in the message that comes
  u64 firstPair = 0;   ///< of the current batch

  /// A long part that is replaced as it leaves waits in the place of the buffers.
  static DCGN_INLINE u64 bufferBytes(const Batches& batches, const Lengths& lengths) {
    return greater<u64>(2 * batches.room,
                        lengths.longestInPlace > batches.mostPacked ? padded(lengths.longestInPlace) : 0);
  }

  static DCGN_INLINE u64 scratchBytes(const Batches& batches, const Lengths& lengths) {
    return bufferBytes(batches, lengths) + batches.pairs * (2 * sizeof(ListedPart) + sizeof(u64));
  }

  static DCGN_INLINE Agent of(const Member& member, const Posted* posted, Call call, const Round& round,
                              const Lengths& lengths, char* scratch) {
    const Batches& batches = round.batches;
    auto* const parts = reinterpret_cast<ListedPart*>(scratch + bufferBytes(batches, lengths));
    const auto copies = [&](PartWay way) {
      return PartList{way, call, 0, &member, posted, 0, 0, impossibleBytes};
    };
    return {{round.out, scratch, reinterpret_cast<u64*>(scratch), parts, copies(PartWay::pack)},
            {round.in, scratch + batches.room, reinterpret_cast<u64*>(parts + 2 * batches.pairs),
             parts + batches.pairs, copies(PartWay::unpack)},
            batches,
            round.theirs,
            round.firstBatch,
            round.firstPartner,
            lengths.longestInPlace != 0};
  }

  DCGN_INLINE bool unpacks() const { return isPacked != 0 && in.message.peer != noRank; }
};

/// For the leader's warp.
template <class Group>
class Agents {
  using Warp = typename Group::Warp;

 public:
  /// Plans the next message each way, of which one may be for noRank. Returns false if none is left.
  DCGN_OUTLINE bool plan(Endpoint& self, Agent& agent) {
    const Warp warp = Group::warpOf(self);
    warp.sync();
    warmAll(warp, agent);
    DCGN_NO_UNROLL
    while (agent.out.isDone() && agent.in.isDone()) {
      if (agent.nextBatch >= agent.batches.count) return false;
      warp.set([&] { beginBatch(agent); });
      DCGN_NO_UNROLL
      for (u32 way = 0; way < 2; ++way) list(warp, agent, way == 0 ? agent.out : agent.in);
    }
    warp.set([&] {
      if (!planPacked(agent)) planLong(agent);
    });
    return true;
  }

  /// After a message that is to be unpacked. That then ends the job, if a length differs.
  DCGN_OUTLINE void compareLengths(Endpoint& self, const Agent& agent) {
    const Warp warp = Group::warpOf(self);
    const u64* const sent = reinterpret_cast<const u64*>(agent.in.buffer);
    warp.each(~0U, [&](u32 lane) {
      DCGN_NO_UNROLL
      for (u32 index = lane; index < agent.lengthsDue; index += warp.size()) {
        if (DCGN_USUALLY(sent[index] == agent.in.lengths[index])) continue;
        const Pair pair = agent.in.flow[agent.firstPair + index];
        PartCopies<Group>::noteMismatch(self,
                                        {pair.receiver, pair.sender, agent.in.lengths[index], sent[index]});
      }
    });
  }

 private:
  /// A message empties the L1 cache. Each lane takes a sector.
  static DCGN_INLINE void warmAll(const Warp& warp, const Agent& agent) {
    if constexpr (onGpu && Warp::isWide)
      warp.each(lanesBelow(sizeof agent / 32),
                [&](u32 lane) { warm(toAddress(toWord(&agent) + lane * 32)); });
  }

  static DCGN_INLINE void beginBatch(Agent& agent) {
    const Member& member = *agent.out.copies.member;
    agent.firstPair = agent.nextBatch * agent.batches.pairs;
    agent.partner =
        worldRankOf(member, member.rankAt(agent.theirs.first + static_cast<int>(agent.nextPartner)));
    agent.nextBatch += member.segmentSize;
    agent.nextPartner = (agent.nextPartner + member.segmentSize) % agent.theirs.size();
  }

  static DCGN_INLINE Part partAt(const Consignment& way, u64 number) {
    const Member& member = *way.copies.member;
    const Pair pair = way.flow[number];
    const bool gives = way.copies.way == PartWay::pack;
    const auto near = static_cast<u32>((gives ? pair.sender : pair.receiver) - member.firstPlace);
    // A part of another segment's is passed on from the head's output.
    const bool isPassedOn = near >= static_cast<u32>(member.segmentSize), isInput = gives && !isPassedOn;
    const Posted& posted = way.copies.posted[isPassedOn ? 0 : near];
    return partOf(isInput ? posted.in : posted.out, member.rankAt(isInput ? pair.receiver : pair.sender));
  }

  /// Each lane takes a part at a time.
  static DCGN_INLINE void list(const Warp& warp, const Agent& agent, Consignment& way) {
    const Batches& batches = agent.batches;
    const auto count = static_cast<u32>(
        lesser<u64>(batches.pairs, way.flow.size() - lesser(agent.firstPair, way.flow.size())));
    u32 at = batches.hasLengths ? padded<u32>(count * sizeof(u64)) : 0, shorts = 0, longs = 0, lengthBits = 0;
    DCGN_NO_UNROLL
    for (u32 first = 0; first < count; first += warp.size()) {
      typename Warp::template Each<Part> parts{};
      typename Warp::template Each<u32> ends{};
      const u32 lanes = lanesBelow(lesser(count - first, warp.size()));
      const u32 areLong = warp.vote(lanes, [&](u32 lane) {
        parts[lane] = partAt(way, agent.firstPair + first + lane);
        if (batches.hasLengths) way.lengths[first + lane] = parts[lane].bytes;
        return parts[lane].bytes > batches.mostPacked;
      });
      const u32 areShort = warp.vote(lanes & ~areLong, [&](u32 lane) {
        return (ends[lane] = padded(static_cast<u32>(parts[lane].bytes))) != 0;
      });
      lengthBits |= warp.unite(areShort, [&](u32 lane) { return ends[lane]; });
      DCGN_NO_UNROLL
      for (u32 distance = 1; areShort != 0 && distance < warp.size(); distance *= 2) {
        auto left = warp.before(ends, distance);
        warp.each(~0U << distance, [&](u32 lane) { ends[lane] += left[lane]; });
      }
      warp.each(areShort | areLong, [&](u32 lane) {
        const Part& part = parts[lane];
        const bool isShort = (areShort >> lane & 1) != 0;
        const u32 before = bitCount((isShort ? areShort : areLong) & lanesBelow(lane));
        way.parts[isShort ? shorts + before : batches.pairs - 1 - (longs + before)] = {
            part, isShort ? at + ends[lane] - padded(static_cast<u32>(part.bytes)) : first + lane};
      });
      at += warp.from(ends, warp.size() - 1);
      shorts += bitCount(areShort);
      longs += bitCount(areLong);
    }
    warp.sync();
    warp.set([&] {
      way.lengthCount = batches.hasLengths ? count : 0;
      way.shortCount = shorts;
      way.longCount = longs;
      way.nextShort = way.nextLong = 0;
      way.copies.longest = lengthBits;
    });
  }

  static DCGN_INLINE bool planPacked(Agent& agent) {
    agent.lengthsDue = agent.in.lengthCount;
    bool isPacked = false;
    DCGN_NO_UNROLL
    for (u32 way = 0; way < 2; ++way) isPacked |= fillMessage(agent, way == 0 ? agent.out : agent.in);
    agent.isPacked = isPacked ? 1 : 0;
    // Until the lengths are compared, the message that comes may be of any length.
    if (agent.lengthsDue != 0) agent.in.message.bytes = agent.batches.room;
    return isPacked;
  }

  /// With as many of the short parts as fit. Returns false if there is nothing left to pack.
  static DCGN_INLINE bool fillMessage(const Agent& agent, Consignment& way) {
    const ListedPart* const parts = way.parts + way.nextShort;
    u32 count = way.shortCount - way.nextShort, bytes = way.lengthCount * sizeof(u64);
    const u32 start = count != 0 && bytes == 0 ? parts->at : 0;
    const auto bytesFor = [&](u32 some) {
      return parts[some - 1].at + static_cast<u32>(parts[some - 1].bytes) - start;
    };
    DCGN_NO_UNROLL
    for (u32 fitting = 1; count != 0 && (bytes = bytesFor(count)) > agent.batches.room;) {
      const u32 middle = (fitting + count) / 2;
      bytesFor(middle + 1) <= agent.batches.room ? fitting = middle + 1 : count = middle;
    }
    way.copies.count = count;
    way.copies.usual = bytes / greater(count, 1U);
    way.copies.listed = parts;
    way.copies.origin = toWord(way.buffer) - start;
    way.message = {bytes != 0 ? agent.partner : noRank, way.buffer, bytes};
    way.nextShort += count;
    way.lengthCount = 0;
    return bytes != 0;
  }

  static DCGN_INLINE void planLong(Agent& agent) {
    constexpr u32 none = ~0U;
    const auto next = [&](const Consignment& way) {
      return way.parts + (agent.batches.pairs - 1 - way.nextLong);
    };
    const auto pairOf = [&](const Consignment& way) {
      return way.nextLong != way.longCount ? next(way)->at : none;
    };
    const u32 out = pairOf(agent.out), in = pairOf(agent.in);
    const auto take = [&](Consignment& way, u32 own, u32 other) {
      if (own == none || (agent.isInPlace && other < own)) return;
      way.message = {agent.partner, next(way)->data, next(way)->bytes};
      ++way.nextLong;
    };
    take(agent.out, out, in);
    take(agent.in, in, out);
  }
};

}  // namespace dcgn::detail

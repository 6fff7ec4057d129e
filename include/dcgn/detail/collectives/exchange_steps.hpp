// The steps of a collective that moves bytes, blocking or not.
//
// Each rank posts its buffers, and after a meeting copies its parts within the segment, all at once.
// Agents move those of other segments (agent.hpp). A last meeting frees the buffers. What others cannot
// address goes through the scratch.
#pragma once

#include "dcgn/detail/collectives/agent.hpp"
#include "dcgn/detail/collectives/exchange_plan.hpp"

namespace dcgn::detail {

/// It lies in memory, since nested calls add up their registers.
struct StagedExchange : Exchange {
  Lengths lengths = {};  ///< of all ranks' parts, if there are other segments
  bool hasMetAll = false;
  Posted shown = {};      ///< the buffers, or their copies
  char* spare = nullptr;  ///< room for an Agent, and then for its scratch
};

template <class Group>
DCGN_OUTLINE u64 spareBytesOf(Blocking<Group> c, const StagedExchange& x) {
  u64 bytes = 0;
  const auto widen = [&](const Round& round) {
    bytes = greater(bytes, sizeof(Agent) + Agent::scratchBytes(round.batches, x.lengths));
  };
  Round::forEach(c.self, c.member, x.pattern, x.lengths, widen, [] {});
  return bytes;
}

/// For all of the rank's threads, which copy to the scratch what they must. It leaves the part that is in
/// place in `out`.
template <class Group>
DCGN_OUTLINE void stage(Blocking<Group> c, StagedExchange& x, Scratch& scratch, bool copiesInput) {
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
  const u64 spareBytes = c.member.segmentCount != 1 ? spareBytesOf(c, x) : 0;
  char* next = c.reserve(x.header.call, scratch,
                         roomForArrays(in) + roomForArrays(out) + inRoom + outRoom + spareBytes);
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
  x.spare = next + outRoom;
}

template <class Runner>
class ExchangeSteps {
  using Group = typename Runner::Group;
  using Copies = ListedCopies<Group, true>;

 public:
  DCGN_OUTLINE void run(Runner c, const StagedExchange& x) {
    const Member& member = c.member;
    c.post(c.posted()[member.index()], x.shown);
    x.hasMetAll ? c.meetSegment() : meetAll(c, x.header);

    if (!x.entersByHead(member) || member.index() == 0) pull(c, x, false);
    if (member.segmentCount != 1) swapWithOthers(c, x);
    if (member.segmentSize != 1) {
      if (x.entersByHead(member)) {
        c.meetSegment();
        if (member.index() != 0) pull(c, x, true);
      }
      c.meetSegment();
    }
    if (x.shown.out.data != x.out.data) unstage(c, x);
  }

 private:
  DCGN_OUTLINE void move(Runner c, const PartList& list) {
    if constexpr (Runner::blocks) {
      if (!Copies::run(c.self, list)) Calls<Group>::await(c.self, list.call);
      c.sync();
    } else {
      c.move(list);
    }
  }

  DCGN_OUTLINE void pull(Runner c, const StagedExchange& x, bool isFromHead) {
    const Range others = isFromHead ? x.pattern.senders : x.nearOthers(c.member);
    const PartList list{isFromHead ? PartWay::fromHead : x.nearWay(),
                        x.header.call,
                        static_cast<u32>(others.size()),
                        &c.member,
                        c.posted(),
                        x.usual,
                        x.longest,
                        leastHelpedBytes(c.self),
                        others,
                        x.isAllToAll()};
    if (list.count != 0) move(c, list);
    if constexpr (Runner::blocks) {
      DCGN_NO_UNROLL
      for (u32 index = 0; list.longest >= list.leastHelped && index < list.count; ++index)
        if (const PartCopy copy = Copies::at(c.self, list, index); copy.isHelped(list.leastHelped))
          c.swap({c.self.rank, copy.from, copy.bytes}, {c.self.rank, copy.to, copy.bytes});
    }
  }

  DCGN_OUTLINE void swapWithOthers(Runner c, const StagedExchange& x) {
    const auto take = [&](const Round& round) {
      if (round.batches.pairs == 0) return swapOwn(c, x, round);
      const auto agent = [&] {
        return Agent::of(c.member, c.posted(), x.header.call, round, x.lengths, x.spare + sizeof(Agent));
      };
      if constexpr (Runner::blocks) {
        if (c.leads()) *reinterpret_cast<Agent*>(x.spare) = agent();
        serve(c, x.header, *reinterpret_cast<Agent*>(x.spare));
      } else {
        c.serve(agent());
      }
    };
    Round::forEach(c.self, c.member, x.pattern, x.lengths, take, [&] {
      if (c.member.segmentSize != 1) c.meetSegment();
    });
  }

  /// An empty part is sent too, so that a count of 0 against another is noticed.
  static DCGN_INLINE void swapOwn(Runner c, const StagedExchange& x, const Round& round) {
    const int rank = c.member.rankAt(round.theirs.first), peer = worldRankOf(c.member, rank);
    const auto sideOf = [&](const Flow& flow, const Parts& parts) {
      const Part part = flow.size() != 0 ? partOf(parts, rank) : Part{};
      return Side{flow.size() != 0 ? peer : noRank, part.data, part.bytes};
    };
    swapParts(c, sideOf(round.out, x.shown.in), sideOf(round.in, x.shown.out),
              x.lengths.longestInPlace != 0 ? x.spare + sizeof(Agent) : nullptr);
  }

  /// `aside` has room for a part that is replaced as it leaves, or is null if there is none.
  static DCGN_INLINE void swapParts(Runner c, Side out, const Side& in, char* aside) {
    if (aside != nullptr && out.data == in.data && out.bytes != 0 && in.bytes != 0) {
      c.copy(aside, out.data, out.bytes);
      out.data = aside;
    }
    c.swap(out, in);
  }

  /// Packed parts go as greetings, which may be shorter than their buffer.
  DCGN_OUTLINE void serve(Runner c, const Header& header, Agent& agent) {
    DCGN_NO_UNROLL
    while (Group::announce(c.self, [&] { return u32{Agents<Group>::plan(c.self, agent)}; }) != 0) {
      if (agent.out.copies.count != 0) move(c, agent.out.copies);
      const Side out = agent.out.message, in = agent.in.message;
      // After the sync that ends the swap, the leader may be planning again.
      const bool isPacked = agent.isPacked != 0, unpacks = agent.unpacks();
      isPacked ? c.greet(header, out, in)
               : swapParts(c, out, in, agent.isInPlace ? agent.out.buffer : nullptr);
      if (!unpacks) continue;
      if (Group::inWarp(c.self)) Agents<Group>::compareLengths(c.self, agent);
      move(c, agent.in.copies);
    }
    c.sync();  // all have heard that, before the next round's first plan is announced
  }

  /// It leaves the gaps between varying parts alone. Parts that touch are one copy.
  static DCGN_INLINE void unstage(Runner c, const StagedExchange& x) {
    const Parts& staged = x.shown.out;
    const int count = varies(staged) ? c.member.size : 0;
    Part run{staged.data, varies(staged) ? 0 : staged.step == 0 ? staged.bytes : x.outExtent};
    DCGN_NO_UNROLL
    for (int rank = 0; rank <= count; ++rank) {
      const Part part = rank < count ? partOf(staged, rank) : Part{};
      if (rank < count && (part.bytes == 0 || part.data == run.data + run.bytes)) {
        run.bytes += part.bytes;
        continue;
      }
      if (run.bytes != 0) c.copy(x.out.data + (run.data - staged.data), run.data, run.bytes);
      run = part;
    }
  }
};

}  // namespace dcgn::detail

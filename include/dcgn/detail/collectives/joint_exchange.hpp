// A collective of equal parts over several segments, whose heads pass on the ranks' inputs as one *joint
// buffer*, in a step for each doubling of their number.
//
// Each rank copies its input into its head's joint buffer, and in the end copies out what it wants. So a
// rank's own buffers may be in any memory. Where a head has a buffer with that layout, that is the joint one.
#pragma once

#include "dcgn/detail/collectives/exchange_plan.hpp"

namespace dcgn::detail {

/// It lies in memory, since nested calls add up their registers.
struct JointExchange {
  Header header;
  Call kind;
  bool othersGive, othersTake;  ///< some rank of the segment does, beside the head
  int rootPlace;
  u64 inputBytes;  ///< of each sender
  char* joint;     ///< on the head
  SharedCopy given, taken;

  /// All ranks that agree come to the same answer. A head's scratch holds at most a piece. An allToAll takes
  /// all inputs to all heads, which pays only while they are short. Longer parts go straight to their
  /// segments, in batches.
  static DCGN_INLINE bool suits(const Endpoint& self, const Member& member, const Exchange& x) {
    if (member.segmentCount == 1 || x.isVarying()) return false;
    if (x.kind == Call::broadcast) return true;
    if (member.order != nullptr) return false;
    if (x.kind == Call::allGather) return true;
    const u64 all = bytesOf(x.header.bytes, static_cast<u64>(member.size));
    if (x.kind == Call::allToAll)
      return x.header.call != Call::iallToAll &&
             all <= lesser(self.domain.pieceBytes, mostGreetingBytes) / member.size;
    return x.header.bytes <= mostShortBytes &&
           all <= lesser<u64>(self.domain.pieceBytes, u64{mostGreetingBytes} / 2 * member.segmentCount);
  }

  /// For all of the rank's threads.
  template <class Group>
  static DCGN_INLINE JointExchange of(Blocking<Group> c, Exchange& x, Scratch& scratch) {
    const Member& member = c.member;
    x.findOwnPart(member);
    const bool isDealt = x.isDealt(), isRoot = member.rank == x.header.root;
    const u64 part = x.header.bytes, input = isDealt ? part * member.size : part,
              all = x.hasOneSender() ? input : input * member.size;
    const int root = member.placeOf(x.header.root);
    const bool hasOthers = member.segmentSize != 1,
               rootIsOther = Range{member.firstPlace + 1, member.firstPlace + member.segmentSize}.holds(root);
    JointExchange j{x.header,
                    x.kind,
                    x.hasOneSender() ? rootIsOther : hasOthers,
                    x.gathers() ? rootIsOther : hasOthers,
                    root,
                    input,
                    nullptr,
                    {nullptr, x.hasOneSender() ? 0 : member.place * input, x.in.data, input, true},
                    {nullptr, isDealt ? member.place * part : 0, x.out.data, isDealt ? part : all, false}};
    if (x.hasOneSender() && !isRoot) j.given.bytes = 0;
    // A root in place has its part already, but its other threads get the leader's too.
    if (x.gathers() ? !isRoot : x.hasOneSender() && x.isInPlace && !Group::isReplicated(x.out.data))
      j.taken.bytes = 0;
    if (member.index() != 0) return j;

    j.joint = x.scatters() ? x.in.data : x.isAllToAll() ? nullptr : x.out.data;
    if (j.joint == nullptr || Group::isPrivate(j.joint)) j.joint = c.reserve(x.header.call, scratch, all);
    const auto locate = [&](SharedCopy& copy) {
      copy.at += toWord(j.joint);
      if (copy.at == toWord(copy.own)) copy.bytes = 0;
    };
    locate(j.given);
    locate(j.taken);
    return j;
  }
};

template <class Runner>
class JointSteps {
  using Group = typename Runner::Group;

 public:
  DCGN_OUTLINE void run(Runner c, const JointExchange& x) {
    if (c.member.index() == 0 && (x.othersGive || x.othersTake)) c.post(c.posted()->out.data, x.joint);
    c.meetFirst(x.header);
    copy(c, x, x.given);
    if (x.othersGive) c.meetSegment();
    if (c.member.index() == 0) passOn(c, x);
    if (x.othersTake) c.meetSegment();
    copy(c, x, x.taken);
    if (x.othersTake) c.meetSegment();
  }

 private:
  static DCGN_INLINE void copy(Runner c, const JointExchange& x, SharedCopy what) {
    if (what.bytes == 0) return;
    if (c.member.index() != 0) what.head = c.posted();
    if constexpr (Runner::blocks)
      if (x.kind == Call::allToAll && !what.gives)
        return takeColumn(c.self, what.own, what.shared(), what.bytes, x.inputBytes);
    c.copy(what);
  }

  /// Takes one part from each of the inputs, which lie one after another.
  DCGN_OUTLINE void takeColumn(Endpoint& self, char* to, char* first, u64 partBytes, u64 inputBytes) {
    BufferLayout column{inputBytes};
    column.addLevel(partBytes, inputBytes - partBytes);
    Work<Group>::copyLaidOut(self, {to}, {first, &column}, inputBytes);
    Group::sync(self);
  }

  /// A long broadcast enters each process once, and a long scatter is divided on the way. Those two follow
  /// the greetings.
  static DCGN_INLINE void passOn(Runner c, const JointExchange& x) {
    const Member& member = c.member;
    const bool broadcasts = x.kind == Call::broadcast, hasOneSender = broadcasts || x.kind == Call::scatter;
    const bool follows = hasOneSender && x.inputBytes > (broadcasts ? mostGreetingBytes : mostShortBytes);
    const int root = hasOneSender || x.kind == Call::gather ? segmentOf(member, x.rootPlace) : 0;
    Doubling::forEach(member, [&](const Doubling& round, int distance) {
      Part given{x.joint, round.passesOn(root) && !follows ? x.inputBytes : 0},
          taken{x.joint, round.brings(member, root) && !follows ? x.inputBytes : 0};
      if (!hasOneSender) {
        const Doubling moved = x.kind == Call::gather ? towardsRoot(member, round, distance, root) : round;
        given = partsOf(member, x, moved.given, x.inputBytes);
        taken = partsOf(member, x, moved.taken, x.inputBytes);
      }
      c.greet(x.header, round.out(member, given.data, given.bytes),
              round.in(member, taken.data, taken.bytes));
    });
    if (DCGN_USUALLY(!follows)) return;
    if (!broadcasts) return divide(c, x, root);
    const int source = worldRankOf(member, x.header.root);
    spread(c, treeOfHeads(member), source, towards(c.self, member, source), x.joint, x.inputBytes);
  }

  /// A gather's rounds, backwards.
  static DCGN_INLINE void divide(Runner c, const JointExchange& x, int root) {
    const Member& member = c.member;
    const int nearest = root == (member.segment | 1) ? 1 : 0;  // the root's own segment needs nothing back
    DCGN_NO_UNROLL
    for (int distance = Doubling::lastDistance(member); distance >= nearest;
         distance -= greater(distance / 2, 1)) {
      const Doubling moved = towardsRoot(member, Doubling::at(member, distance), distance, root);
      const Part given = partsOf(member, x, moved.taken, x.header.bytes),
                 taken = partsOf(member, x, moved.given, x.header.bytes);
      const Doubling back{moved.partner, moved.taken, moved.given};
      c.swap(back.out(member, given.data, given.bytes), back.in(member, taken.data, taken.bytes));
    }
  }

  /// What a round has to move in a gather to that segment.
  static DCGN_INLINE Doubling towardsRoot(const Member& member, const Doubling& round, int distance,
                                          int root) {
    const int second = member.segment | 1;
    if (distance == 0) return round;
    if (distance == Doubling::lastDistance(member)) return root == second ? round : Doubling{};
    const int apart = Doubling::playerOf(member, member.segment) ^ Doubling::playerOf(member, root);
    if ((apart & (distance - 1)) != 0) return {};
    return (apart & distance) != 0 ? Doubling{round.partner, round.given, {}}
                                   : Doubling{round.partner, {}, round.taken};
  }

  /// Those of the segments' ranks, in the joint buffer.
  static DCGN_INLINE Part partsOf(const Member& member, const JointExchange& x, Range segments, u64 each) {
    const Range places = placesOf(member, segments);
    return {x.joint + places.first * each, places.size() * each};
  }
};

}  // namespace dcgn::detail

// A blocking collective by way of the outboxes (outbox.hpp): the rank fills one, meets the others, and reads
// theirs. Its buffers may be in any memory, unless their parts vary.
//
// No further meeting frees an outbox. The world's collectives use the two in turn: a rank fills one again
// only after the next one's meeting, to which the others have come from their copies. Any other communicator
// uses the one that is next for the world. Its ranks may never meet again, so each reader adds to a counter
// of the owner's.
#pragma once

#include "dcgn/detail/collectives/outbox.hpp"

namespace dcgn::detail {

/// For all of the rank's threads. Each step follows a sync, and ends with one.
template <class Group>
class OutboxTurn {
 public:
  /// Returns which outbox all ranks use.
  static DCGN_INLINE u32 begin(Endpoint& self, Call call) {
    if (DCGN_RARELY(self.outboxReaders != 0)) callTogether<Group, awaitReaders>(self, call);
    return self.nextOutbox;
  }

  /// The rank has read the outboxes of those ranks, and its own has that many `readers`.
  static DCGN_INLINE void end(Blocking<Group> c, u32 which, Range owners, int readers) {
    if (DCGN_RARELY(!c.isWorld())) return callTogether<Group, tellOwners>(c.self, &c.member, owners, readers);
    if (c.leads()) c.self.nextOutbox = which ^ 1;
    c.sync();
  }

 private:
  static DCGN_INLINE void tellOwners(Endpoint& self, const Member* member, Range owners, int readers) {
    Group::sync(self);
    if (Calls<Group>::leads(self)) self.outboxReaders = readers;
    const Tile all = Work<Group>::everyone(self);
    const int first = owners.first + static_cast<int>(all.index);
    if (first < owners.end) release<Scope::system>();  // pairs with the acquire in awaitReaders
    DCGN_NO_UNROLL
    for (int owner = first; owner < owners.end; owner += static_cast<int>(all.size))
      increment(&self.domain.findInbox(worldRankOf(*member, owner))->outboxReads);
    Group::sync(self);
  }

  /// The readers have come to the last meeting, so they need nothing more of this rank.
  static DCGN_INLINE void awaitReaders(Endpoint& self, Call call) {
    Group::sync(self);
    bool isEnding = false;
    if (Calls<Group>::leads(self)) {
      self.outboxReadsSeen += self.outboxReaders;
      self.outboxReaders = 0;
      DCGN_NO_UNROLL
      for (Backoff backoff;
           !isEnding && load<Scope::system>(&self.inbox->outboxReads) != self.outboxReadsSeen;)
        isEnding = !backoff.pause(self);
      acquire<Scope::system>();
    }
    if (Group::tell(self, isEnding)) Calls<Group>::run(self, call, [&] { setFailed(self); });
  }
};

/// For the collectives that move bytes.
template <class Group>
class OutboxSteps {
  using Turn = OutboxTurn<Group>;
  using Copies = OutboxCopies<Group>;

 public:
  /// For equal parts. All ranks that agree come to the same answer.
  static DCGN_INLINE bool take(const Endpoint& self, const Member& member, const Exchange& x) {
    return allOf(member.mostOnPeer != 0, !x.isVarying(), x.header.bytes <= mostOutboxPart) &&
           x.header.bytes * (x.isDealt() ? member.size : 1) <=
               lesser(self.outboxBytes, mostOutboxInput(member, x));
  }

  /// For all of the rank's threads, after a sync. It ends with one.
  static DCGN_INLINE void run(Blocking<Group> c, Exchange& x) {
    x.findOwnPart(c.member);
    // A root in place has its part already, but its other threads get the leader's too.
    const bool keeps = x.hasOneSender() && x.isInPlace && !Group::isReplicated(x.out.data);
    const Range senders = x.senders(c.member), readers = x.receivers(c.member);
    const u32 which = Turn::begin(c.self, x.header.call);
    callTogether<Group, pass>(c.self, &c.member, x.header, x.in.data, keeps ? nullptr : x.out.data, senders,
                              x.isDealt());
    Turn::end(c, which, readers.holds(c.member.rank) ? senders : Range{},
              senders.holds(c.member.rank) ? readers.size() : 0);
  }

  /// The same for varying parts. Returns false, on all ranks and with no output written, if one has refused.
  DCGN_OUTLINE bool runVarying(Blocking<Group> c, const Exchange& given) {
    if (!OutboxPlan::isWorthTrying(c.self, c.member, given)) return false;
    Exchange x = given;
    if (Copies::canUse(x)) x.findOwnPart(c.member);
    const OutboxPlan plan = Copies::planInScratch(c, x, Turn::begin(c.self, x.header.call));
    Copies::move(c, x, plan, Copies::listInput(c.self, plan, true));
    c.meetAsBarrier(x.header);
    const auto listed = Copies::listOutput(c.self, plan);
    Copies::move(c, x, plan, listed);
    Turn::end(c, plan.which, {0, c.member.size}, c.member.size);
    return !listed.isRefused;
  }

 private:
  /// A rank that lacks a buffer has null. If the input `isDealt`, it has a part for each rank.
  static DCGN_INLINE void pass(Endpoint& self, Member* member, Header header, const char* in, char* out,
                               Range senders, bool isDealt) {
    const Blocking<Group> c{self, *inGlobalMemory(member)};
    const u32 part = static_cast<u32>(header.bytes), count = senders.size(), which = self.nextOutbox,
              rank = c.member.rank;
    if (in != nullptr)
      Work<Group>::copy(self, outboxOf(self, self.rank, which), in, isDealt ? part * c.member.size : part);
    const Tile readers = Group::tileOf(self, out, self.scratch.data);
    const typename PartCopies<Group>::Tiling tiling(self, count, part, readers);
    // Each rank starts with another sender. The meeting empties the L1 cache, so its address is found first.
    const auto senderOf = [&](u32 index) { return (index + rank) % count; };
    const auto sourceOf = [&](u32 index) {
      return outboxOf(self, c.member, senders.first + static_cast<int>(senderOf(index)), which) +
             (isDealt ? rank * part : 0);
    };
    u32 index = out != nullptr ? tiling.firstCopy() : count;
    const char* from = sourceOf(index);
    c.meetAsBarrier(header);
    DCGN_NO_UNROLL
    for (; index < count; from = sourceOf(index += tiling.tiles()))
      Work<Group>::copy(self, out + u64{senderOf(index)} * part, from, part, tiling.tile());
  }
};

}  // namespace dcgn::detail

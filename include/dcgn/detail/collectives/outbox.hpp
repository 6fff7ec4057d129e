// How the slots of peers read one another's inputs. A peer cannot map a program's buffers, so each rank
// copies its input into an *outbox*. After a meeting it reads what it wants from all of the outboxes. A
// rank's own buffers may so be in place.
//
// A rank has two outboxes for blocking collectives (outbox_steps.hpp), and one for nonblocking ones. Varying
// parts, and all of a nonblocking collective's, follow a directory. A rank may have to *refuse* those: they
// may not fit, or another nonblocking collective may hold the outbox. Otherwise it tags the outbox with the
// communicator. After the meeting all ranks read all tags, and unless those are right they use batches
// instead.
#pragma once

#include "dcgn/detail/collectives/part_list.hpp"

namespace dcgn::detail {

inline constexpr u32 outboxForSchedules = outboxesEach - 1;
/// Past this, it pays that the copy kernel helps.
inline constexpr u64 mostOutboxPart = 1 << 20;

/// Of that world rank.
DCGN_INLINE char* outboxOf(const Endpoint& self, int rank, u32 which) {
  const PeerMapping& gpu = self.domain.mappingOf(rank);
  return toAddress(toWord(gpu.table) + outboxesOffset +
                   (outboxesEach * (rank - gpu.firstRank) + which) * self.outboxBytes);
}

/// The world's ranks need no look-up.
DCGN_INLINE int worldRankOf(const Endpoint& self, const Member& member, int rank) {
  return &member == &self.world ? rank : worldRankOf(member, rank);
}

/// Of that rank of the communicator.
DCGN_INLINE char* outboxOf(const Endpoint& self, const Member& member, int rank, u32 which) {
  return outboxOf(self, worldRankOf(self, member, rank), which);
}

/// It is never 0.
DCGN_INLINE u64 outboxTagOf(const Member& member) { return ~member.context; }

// These two are for the leader, and the communicator's oldest nonblocking collective.

DCGN_INLINE void claimOutbox(Endpoint& self, const Member& member) {
  if (self.outboxHolder == nullptr) self.outboxHolder = &member;
}

DCGN_INLINE void freeOutbox(Endpoint& self, const Member& member) {
  if (DCGN_USUALLY(self.outboxHolder != &member)) return;
  store<Scope::system>(self.inbox->outboxTags + outboxForSchedules, u64{0});
  self.outboxHolder = nullptr;
}

/// What all ranks together may read from one GPU's outboxes, where they want the same bytes. Past this, it
/// pays that data enters each GPU only once.
inline constexpr u32 mostSharedOfGpu = 8 << 20;

/// The longest input for which an outbox pays, in a communicator of peers.
DCGN_INLINE u32 mostOutboxInput(const Member& member, const Exchange& x) {
  constexpr u32 mostBytesOfRoot = 256 * 1024;  // past this, it pays that others share a root's copies
  const u32 size = member.size;
  if (x.gathers() || x.scatters())
    return member.mostOnPeer == 1 ? ~0U : mostBytesOfRoot / (x.gathers() ? size : 1);
  return x.isAllToAll() ? ~0U : mostSharedOfGpu / (size * (x.hasOneSender() ? 1 : member.mostOnPeer));
}

/// A rank's part in a collective that has directories.
struct OutboxPlan {
  /// A part's length, above its place.
  using Entry = u64;

  Parts in, out;  ///< global memory, with arrays that any of the rank's threads can read for all of them
  const Member* member;
  ListedCopy* copies;  ///< room for one for each rank
  Entry* own;          ///< the directory
  u32 which;           ///< of the rank's outboxes
  u32 mostBytes;       ///< of the parts, padded
  bool suits;          ///< false if the rank refuses, whatever their total
  u32 parts;           ///< of the input
  u32 entry;           ///< that it wants of each directory
  Range senders;       ///< whose directories it reads

  static DCGN_INLINE u32 directoryBytes(const Member& member) {
    return padded<u32>(member.size * sizeof(Entry));
  }

  /// Whether the ranks are to try it. All that agree come to the same answer.
  static DCGN_INLINE bool isWorthTrying(const Endpoint& self, const Member& member, const Exchange& x) {
    if (member.mostOnPeer == 0 || 2 * directoryBytes(member) > self.outboxBytes) return false;
    return x.isVarying() || (x.header.bytes - 1 < mostOutboxPart &&
                             padded(x.header.bytes) * partsOf(member, x) <= roomFor(self, member, x));
  }

  /// If the rank `canUse` its buffers, the exchange has found its own part.
  static DCGN_INLINE OutboxPlan of(const Endpoint& self, const Member& member, const Exchange& x, bool canUse,
                                   ListedCopy* copies, u32 which) {
    // A root in place has its part already.
    const bool takes = x.pattern.receivers.holds(member.place) && !(x.hasOneSender() && x.isInPlace);
    return {x.in,
            x.out,
            &member,
            copies,
            reinterpret_cast<Entry*>(outboxOf(self, self.rank, which)),
            which,
            roomFor(self, member, x),
            canUse && x.longest <= mostOutboxPart,
            x.pattern.senders.holds(member.place) ? partsOf(member, x) : 0,
            x.isDealt() ? static_cast<u32>(member.rank) : 0,
            takes ? x.senders(member) : Range{}};
  }

 private:
  static DCGN_INLINE u32 partsOf(const Member& member, const Exchange& x) {
    return x.isDealt() ? member.size : 1;
  }
  static DCGN_INLINE u32 roomFor(const Endpoint& self, const Member& member, const Exchange& x) {
    return lesser(self.outboxBytes - directoryBytes(member), mostOutboxInput(member, x));
  }
};

/// For all of the rank's threads.
template <class Group>
class OutboxCopies {
  using Listing = CopyList<Group>;

 public:
  using Listed = typename Listing::Extent;

  // These two end with a sync.

  /// Writes the directory and the tag, and lists the copies into the outbox, if the rank `holds` that.
  static DCGN_INLINE Listed listInput(Endpoint& self, const OutboxPlan& plan, bool holds) {
    const Tile all = Work<Group>::everyone(self);
    DCGN_NO_UNROLL
    for (u32 other = all.index; allOf(holds, plan.suits) && other < plan.parts; other += all.size) {
      const Part part = partOf(plan.in, static_cast<int>(other));
      u32 at = 0;
      if (part.bytes != 0) {
        const auto before = Listing::add(self, padded(static_cast<u32>(part.bytes)));
        at = OutboxPlan::directoryBytes(*plan.member) + static_cast<u32>(before.bytes);
        plan.copies[before.count] = {reinterpret_cast<char*>(plan.own) + at, part.data, part.bytes};
      }
      store<Scope::system>(plan.own + other, part.bytes << 32 | at);
    }
    const auto packed = Listing::close(self);
    const bool suits = allOf(holds, plan.suits, packed.bytes <= plan.mostBytes);
    if (holds && Calls<Group>::leads(self))
      store<Scope::system>(self.inbox->outboxTags + plan.which, suits ? outboxTagOf(*plan.member) : 0);
    return suits ? packed : Listed{0, true, 0};
  }

  /// After the meeting, lists the copies out of the outboxes. It may note a mismatch.
  static DCGN_INLINE Listed listOutput(Endpoint& self, const OutboxPlan& plan) {
    const Member& member = *inGlobalMemory(plan.member);
    const Tile all = Work<Group>::everyone(self);
    DCGN_NO_UNROLL
    for (int other = static_cast<int>(all.index); other < member.size; other += static_cast<int>(all.size)) {
      const int owner = worldRankOf(self, member, other);
      char* const outbox = outboxOf(self, owner, plan.which);
      // Both loads start at once, so the entry may be another collective's.
      const u64 entry = load<Scope::system>(reinterpret_cast<OutboxPlan::Entry*>(outbox) + plan.entry),
                tag = load<Scope::system>(self.domain.findInbox(owner)->outboxTags + plan.which);
      if (tag != outboxTagOf(member)) Listing::refuse(self);
      if (tag != outboxTagOf(member) || !plan.suits || !plan.senders.holds(other)) continue;
      const Part part = partOf(plan.out, other);
      if (DCGN_RARELY(part.bytes != entry >> 32))
        PartCopies<Group>::noteMismatch(self, {member.place, member.placeOf(other), part.bytes, entry >> 32});
      else if (part.bytes != 0)
        plan.copies[Listing::add(self, static_cast<u32>(part.bytes)).count] = {
            part.data, outbox + static_cast<u32>(entry), part.bytes};
    }
    return Listing::close(self);
  }

  // The rest is for a call that takes the steps itself.

  /// Whether any of the rank's threads can use the buffers and their arrays for all of them.
  static DCGN_INLINE bool canUse(const Exchange& x) { return canUse(x.in) && canUse(x.out); }

  static DCGN_INLINE OutboxPlan planInScratch(Blocking<Group> c, const Exchange& x, u32 which) {
    char* const list = c.reserve(x.header.call, c.self.scratch, c.member.size * sizeof(ListedCopy));
    return OutboxPlan::of(c.self, c.member, x, canUse(x), reinterpret_cast<ListedCopy*>(list), which);
  }

  static DCGN_INLINE void move(Blocking<Group> c, const Exchange& x, const OutboxPlan& plan,
                               const Listed& listed) {
    moveParts(c, listedParts(x.header.call, c.member, plan.copies, listed, x.longest));
  }

 private:
  static DCGN_INLINE bool canUse(const Parts& parts) {
    return (parts.data == nullptr || !Group::isPrivate(parts.data)) &&
           !(varies(parts) && (Group::isReplicated(parts.counts) || Group::isReplicated(parts.offsets)));
  }
};

}  // namespace dcgn::detail

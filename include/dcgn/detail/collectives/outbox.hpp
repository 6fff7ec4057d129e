// How the slots of peers read one another's inputs. A peer cannot map a program's buffers, so each rank
// copies its input into an *outbox*. After a meeting it reads what it wants from all of the outboxes. A
// rank's own buffers may so be in place.
//
// A rank has two outboxes for blocking collectives (outbox_steps.hpp), and one for nonblocking ones. Varying
// parts, and all of a nonblocking collective's, follow a directory. A rank may have to *refuse* those: they
// may not fit, or another nonblocking collective may hold the outbox. The meeting tells all ranks of that,
// and they use batches instead.
#pragma once

#include "dcgn/detail/collectives/exchange_plan.hpp"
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

/// Of that rank of the communicator.
DCGN_INLINE char* outboxOf(const Endpoint& self, const Member& member, int rank, u32 which) {
  return outboxOf(self, &member == &self.world ? rank : worldRankOf(member, rank), which);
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
  struct alignas(8) Entry {
    u32 at, bytes;
  };

  Parts in, out;  ///< global memory, with arrays that any of the rank's threads can read for all of them
  const Member* member;
  ListedCopy* copies;  ///< room for one for each rank
  Entry* own;          ///< the directory
  u32 which;           ///< of the rank's outboxes
  u32 mostBytes;       ///< of the parts, padded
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

  /// Once the exchange has found its own part.
  static DCGN_INLINE OutboxPlan of(const Endpoint& self, const Member& member, const Exchange& x,
                                   ListedCopy* copies, u32 which) {
    // A root in place has its part already.
    const bool takes = x.pattern.receivers.holds(member.place) && !(x.scatters() && x.isInPlace);
    return {x.in,
            x.out,
            &member,
            copies,
            reinterpret_cast<Entry*>(outboxOf(self, self.rank, which)),
            which,
            roomFor(self, member, x),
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

/// For all of the rank's threads. Each function ends with a sync.
template <class Group>
class OutboxCopies {
  using Listing = CopyList<Group>;
  using Entry = OutboxPlan::Entry;

 public:
  using Extent = typename Listing::Extent;

  /// Writes the directory, and lists the copies into the outbox. No part is over mostOutboxPart.
  static DCGN_INLINE Extent listInput(Endpoint& self, const OutboxPlan& plan) {
    const Tile all = Work<Group>::everyone(self);
    Entry* const own = inGlobalMemory(plan.own);
    DCGN_NO_UNROLL
    for (u32 other = all.index; other < plan.parts; other += all.size) {
      const Part part = partOf(plan.in, static_cast<int>(other));
      Entry entry{0, static_cast<u32>(part.bytes)};
      if (entry.bytes != 0) {
        const auto before = Listing::add(self, padded(entry.bytes));
        entry.at = OutboxPlan::directoryBytes(*plan.member) + static_cast<u32>(before.bytes);
        plan.copies[before.count] = {reinterpret_cast<char*>(own) + entry.at, part.data, part.bytes};
      }
      own[other] = entry;
    }
    return Listing::close(self);
  }

  /// After a meeting at which no rank has refused, lists the copies out of the outboxes.
  static DCGN_INLINE Extent listOutput(Endpoint& self, const OutboxPlan& plan) {
    const Member& member = *inGlobalMemory(plan.member);
    const Tile all = Work<Group>::everyone(self);
    DCGN_NO_UNROLL
    for (int other = plan.senders.first + all.index; other < plan.senders.end; other += all.size) {
      char* const outbox = inGlobalMemory(outboxOf(self, member, other, plan.which));
      const Entry entry = reinterpret_cast<Entry*>(outbox)[plan.entry];
      const Part part = partOf(plan.out, other);
      if (DCGN_RARELY(part.bytes != entry.bytes))
        PartCopies<Group>::noteMismatch(self, {member.place, member.placeOf(other), part.bytes, entry.bytes});
      else if (part.bytes != 0)
        plan.copies[Listing::add(self, entry.bytes).count] = {part.data, outbox + entry.at, part.bytes};
    }
    return Listing::close(self);
  }
};

}  // namespace dcgn::detail

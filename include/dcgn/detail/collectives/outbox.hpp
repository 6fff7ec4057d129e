// A blocking collective that moves bytes, where all ranks are slots of GPUs that are one another's peers. A
// peer cannot map a program's buffers, so each rank copies its input into its GPU's *outbox*. After one
// meeting it copies what it wants from all of the outboxes. A rank's own buffers may so be in place, and
// those of equal parts in any memory.
//
// An outbox has two halves, which take turns. So no meeting must free one: a rank fills it again only after
// the next collective's meeting, to which the others have come from their copies.
#pragma once

#include "dcgn/detail/collectives/exchange_plan.hpp"
#include "dcgn/detail/collectives/part_list.hpp"

namespace dcgn::detail {

template <class Group>
class Outboxes {
 public:
  /// For equal parts. All ranks that agree come to the same answer.
  static DCGN_INLINE bool take(const Member& member, const Exchange& x) {
    return allOf(member.mostOnOutbox != 0, !x.isVarying()) && pays(member, x, x.header.bytes * member.size);
  }

  /// For all of the rank's threads, after a sync. It ends with one.
  static DCGN_INLINE void run(Blocking<Group> c, Exchange& x) {
    x.findOwnPart(c.member);
    // A root in place has its part already, but its other threads get the leader's too.
    const bool keeps = x.hasOneSender() && x.isInPlace && !Group::isReplicated(x.out.data);
    callTogether<Group, pass>(c.self, &c.member, x.header, x.in.data, keeps ? nullptr : x.out.data,
                              x.pattern.senders, x.scatters() || x.isAllToAll());
  }

  /// For varying parts. Each rank has a fixed share of its outbox, which starts with a directory. Returns
  /// false, on all ranks and with no output written, if some rank's parts do not suit that.
  DCGN_OUTLINE bool runVarying(Blocking<Group> c, const Exchange& given) {
    Endpoint& self = c.self;
    const Member& member = c.member;
    if (member.mostOnOutbox == 0) return false;
    const u32 size = member.size, share = outboxBytes / member.mostOnOutbox / 256 * 256,
              directoryBytes = padded<u32>((size + 1) * sizeof(Entry)), half = self.outboxHalf;
    if (2 * directoryBytes > share) return false;
    const auto directoryOf = [&](u32 rank) {
      const PeerMapping& gpu = self.domain.mappingOf(static_cast<int>(rank));
      return reinterpret_cast<Entry*>(outboxOf(gpu) + (half * outboxBytes + (rank - gpu.firstRank) * share));
    };
    const auto placeOf = [&](Entry* directory, u32 at) {
      return reinterpret_cast<char*>(directory) + directoryBytes + at;
    };
    Exchange x = given;
    bool suits = x.longest <= mostPartBytes && isPlain(x.in) && isPlain(x.out);
    if (suits) x.findOwnPart(member);
    auto* const copies =
        reinterpret_cast<ListedCopy*>(c.reserve(x.header.call, self.scratch, size * sizeof(ListedCopy)));
    const Tile all = Work<Group>::everyone(self);
    const bool isDealt = x.scatters() || x.isAllToAll();

    Entry* const own = directoryOf(self.rank);
    DCGN_NO_UNROLL
    for (u32 rank = all.index; suits && x.pattern.senders.holds(self.rank) && rank < (isDealt ? size : 1);
         rank += all.size) {
      const Part part = partOf(x.in, static_cast<int>(rank));
      own[1 + rank] = {0, static_cast<u32>(part.bytes)};
      if (part.bytes == 0) continue;
      const auto before = Listing::add(self, padded(static_cast<u32>(part.bytes)));
      copies[before.count] = {placeOf(own, own[1 + rank].at = static_cast<u32>(before.bytes)), part.data,
                              part.bytes};
    }
    const auto packed = Listing::close(self);
    suits = suits && packed.bytes <= share - directoryBytes &&
            pays(member, x, packed.bytes * (isDealt ? 1 : size));
    if (c.leads()) own->bytes = suits ? 1 : 0;
    if (suits) moveParts(c, listedParts(x.header.call, member, copies, packed, x.longest));
    c.sync();
    c.meetAtTables(x.header);
    if (c.leads()) self.outboxHalf = half ^ 1;

    // A root in place has its part already.
    const bool takes = suits && x.pattern.receivers.holds(self.rank) && !(x.scatters() && x.isInPlace);
    DCGN_NO_UNROLL
    for (u32 rank = all.index; rank < size; rank += all.size) {
      Entry* const directory = directoryOf(rank);
      const Entry entry = directory[isDealt ? 1 + self.rank : 1];
      const bool hasPacked = directory->bytes != 0;
      suits = suits && hasPacked;
      if (!takes || !hasPacked || !x.pattern.senders.holds(static_cast<int>(rank))) continue;
      const Part part = partOf(x.out, static_cast<int>(rank));
      if (DCGN_RARELY(part.bytes != entry.bytes))
        PartCopies<Group>::noteMismatch(self, {self.rank, static_cast<int>(rank), part.bytes, entry.bytes});
      else if (part.bytes != 0)
        copies[Listing::add(self, entry.bytes).count] = {part.data, placeOf(directory, entry.at), part.bytes};
    }
    const auto heard = Listing::close(self);
    if (holdsForAny<Group>(self, !suits, x.header.call, 0)) {
      // Or another collective might report it.
      if (c.leads()) store<Scope::domain>(&self.hasMismatch, u64{0});
      return false;
    }
    moveParts(c, listedParts(x.header.call, member, copies, heard, x.longest));
    return true;
  }

 private:
  using Listing = CopyList<Group>;

  static constexpr u64 mostPartBytes = 1 << 20;

  /// Of a varying part. The first in a directory has only `bytes`, which is 0 if the rank has packed nothing.
  struct alignas(8) Entry {
    u32 at, bytes;
  };

  /// `bytes` are those that all ranks together read of this rank's input, or a gather's root of all inputs.
  /// Past these sizes it pays that data enters each GPU only once, that others share a root's copies, and
  /// that the copy kernel helps.
  static DCGN_INLINE bool pays(const Member& member, const Exchange& x, u64 bytes) {
    constexpr u64 mostBytesOfRoot = 256 * 1024;
    if (x.longest > mostPartBytes) return false;
    if (x.gathers() || x.scatters())
      return bytes <= (member.mostOnOutbox == 1 ? outboxBytes : mostBytesOfRoot);
    return bytes * (x.hasOneSender() ? 1 : member.mostOnOutbox) <=
           (x.isAllToAll() ? outboxBytes : outboxBytes / 2);
  }

  /// Whether any of the rank's threads can use the buffer and its arrays for all of them.
  static DCGN_INLINE bool isPlain(const Parts& parts) {
    return (parts.data == nullptr || !Group::isPrivate(parts.data)) &&
           !(varies(parts) && (Group::isReplicated(parts.counts) || Group::isReplicated(parts.offsets)));
  }

  /// A rank that lacks a buffer has null. If the input `isDealt`, it has a part for each rank.
  static DCGN_INLINE void pass(Endpoint& self, Member* member, Header header, const char* in, char* out,
                               Range senders, bool isDealt) {
    const Blocking<Group> c{self, *inGlobalMemory(member)};
    const u32 part = static_cast<u32>(header.bytes), count = senders.size(), half = self.outboxHalf,
              input = isDealt ? part * c.member.size : part;
    const auto inputOf = [&](int rank) {
      const PeerMapping& gpu = self.domain.mappingOf(rank);
      return outboxOf(gpu) + (half * outboxBytes + (count == 1 ? 0 : (rank - gpu.firstRank) * input));
    };
    if (in != nullptr) Work<Group>::copy(self, inputOf(self.rank), in, input);
    const Tile readers = Group::tileOf(self, out, self.scratch.data);
    const typename PartCopies<Group>::Tiling tiling(self, count, part, readers);
    // Each rank starts with another sender. The meeting empties the L1 cache, so its address is found first.
    const auto senderOf = [&](u32 index) { return (index + self.rank) % count; };
    const auto sourceOf = [&](u32 index) {
      return inputOf(senders.first + static_cast<int>(senderOf(index))) + (isDealt ? self.rank * part : 0);
    };
    u32 index = out != nullptr ? tiling.firstCopy() : count;
    const char* from = sourceOf(index);
    c.sync();
    c.meetAtTables(header);
    if (c.leads()) self.outboxHalf = half ^ 1;
    DCGN_NO_UNROLL
    for (; index < count; from = sourceOf(index += tiling.tiles()))
      Work<Group>::copy(self, out + u64{senderOf(index)} * part, from, part, tiling.tile());
    c.sync();
  }

  static DCGN_INLINE char* outboxOf(const PeerMapping& gpu) {
    return toAddress(toWord(gpu.table) + outboxOffset);
  }
};

}  // namespace dcgn::detail

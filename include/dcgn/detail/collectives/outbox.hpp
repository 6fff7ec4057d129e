// How the slots of peers read one another's inputs, in a blocking collective that moves bytes. A peer cannot
// map a program's buffers, so each rank copies its input into its *outbox*. After one meeting it copies what
// it wants from all of the outboxes. A rank's own buffers may so be in place, and those of equal parts in any
// memory.
//
// No second meeting frees an outbox. It has two halves, which the world's collectives use in turn: a rank
// fills one again only after the next one's meeting, to which the others have come from their copies. Any
// other communicator uses the half that is next for the world. Its ranks may never meet again, so each reader
// adds to a counter of the owner's.
#pragma once

#include "dcgn/detail/collectives/exchange_plan.hpp"
#include "dcgn/detail/collectives/part_list.hpp"

namespace dcgn::detail {

template <class Group>
class Outboxes {
 public:
  /// For equal parts. All ranks that agree come to the same answer.
  static DCGN_INLINE bool take(const Endpoint& self, const Member& member, const Exchange& x) {
    const u64 all = x.header.bytes * member.size;
    return allOf(member.mostOnPeer != 0, !x.isVarying(),
                 (x.isDealt() ? all : x.header.bytes) <= self.outboxBytes) &&
           pays(member, x, all);
  }

  /// For all of the rank's threads, after a sync. It ends with one.
  template <bool isWorld>
  static DCGN_INLINE void run(Blocking<Group> c, Exchange& x) {
    x.findOwnPart(c.member);
    // A root in place has its part already, but its other threads get the leader's too.
    const bool keeps = x.hasOneSender() && x.isInPlace && !Group::isReplicated(x.out.data);
    const Range all{0, c.member.size}, root{x.header.root, x.header.root + 1};
    const Range senders = x.hasOneSender() ? root : all, readers = x.gathers() ? root : all;
    awaitReaders(c.self, x.header.call);
    callTogether<Group, pass<isWorld>>(c.self, &c.member, x.header, x.in.data, keeps ? nullptr : x.out.data,
                                       senders, x.isDealt());
    if (!isWorld)
      callTogether<Group, tellOwners>(c.self, &c.member, readers.holds(c.member.rank) ? senders : Range{},
                                      senders.holds(c.member.rank) ? readers.size() : 0);
  }

  /// For varying parts, which follow a directory. Returns false, on all ranks and with no output written, if
  /// some rank's parts do not suit that.
  DCGN_OUTLINE bool runVarying(Blocking<Group> c, const Exchange& given) {
    Endpoint& self = c.self;
    const Member& member = c.member;
    const u32 size = member.size, rank = member.rank, half = self.outboxHalf,
              directoryBytes = padded<u32>((size + 1) * sizeof(Entry));
    if (member.mostOnPeer == 0 || 2 * directoryBytes > self.outboxBytes) return false;
    const auto placeOf = [&](Entry* directory, u32 at) {
      return reinterpret_cast<char*>(directory) + directoryBytes + at;
    };
    Exchange x = given;
    bool suits = x.longest <= mostPartBytes && isPlain(x.in) && isPlain(x.out);
    if (suits) x.findOwnPart(member);
    auto* const copies =
        reinterpret_cast<ListedCopy*>(c.reserve(x.header.call, self.scratch, size * sizeof(ListedCopy)));
    const Tile all = Work<Group>::everyone(self);

    awaitReaders(self, x.header.call);
    auto* const own = reinterpret_cast<Entry*>(outboxOf(self, self.rank, half));
    const u32 parts = !suits || !x.pattern.senders.holds(member.place) ? 0 : x.isDealt() ? size : 1;
    DCGN_NO_UNROLL
    for (u32 other = all.index; other < parts; other += all.size) {
      const Part part = partOf(x.in, static_cast<int>(other));
      own[1 + other] = {0, static_cast<u32>(part.bytes)};
      if (part.bytes == 0) continue;
      const auto before = Listing::add(self, padded(static_cast<u32>(part.bytes)));
      copies[before.count] = {placeOf(own, own[1 + other].at = static_cast<u32>(before.bytes)), part.data,
                              part.bytes};
    }
    const auto packed = Listing::close(self);
    suits = suits && packed.bytes <= self.outboxBytes - directoryBytes &&
            pays(member, x, packed.bytes * (x.isDealt() ? 1 : size));
    if (c.leads()) own->bytes = suits ? 1 : 0;
    if (suits) moveParts(c, listedParts(x.header.call, member, copies, packed, x.longest));
    meet(c, x.header, c.isWorld());

    // A root in place has its part already.
    const bool takes = suits && x.pattern.receivers.holds(member.place) && !(x.scatters() && x.isInPlace);
    DCGN_NO_UNROLL
    for (int other = static_cast<int>(all.index); other < member.size; other += static_cast<int>(all.size)) {
      auto* const directory =
          reinterpret_cast<Entry*>(outboxOf(self, c.isWorld() ? other : worldRankOf(member, other), half));
      const Entry entry = directory[x.isDealt() ? 1 + rank : 1];
      const bool hasPacked = directory->bytes != 0;
      suits = suits && hasPacked;
      if (!takes || !hasPacked || (x.hasOneSender() && other != x.header.root)) continue;
      const Part part = partOf(x.out, other);
      if (DCGN_RARELY(part.bytes != entry.bytes))
        PartCopies<Group>::noteMismatch(self, {member.place, member.placeOf(other), part.bytes, entry.bytes});
      else if (part.bytes != 0)
        copies[Listing::add(self, entry.bytes).count] = {part.data, placeOf(directory, entry.at), part.bytes};
    }
    const auto heard = Listing::close(self);
    suits = !holdsForAny<Group>(self, !suits, x.header.call, 0);
    if (suits)
      moveParts(c, listedParts(x.header.call, member, copies, heard, x.longest));
    else if (c.leads())
      store<Scope::domain>(&self.hasMismatch, u64{0});  // or another collective might report it
    if (!c.isWorld()) callTogether<Group, tellOwners>(self, &member, Range{0, member.size}, member.size);
    return suits;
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
    constexpr u64 mostBytesOfRoot = 256 * 1024, mostBytesOfGpu = 8 << 20;
    if (x.longest > mostPartBytes) return false;
    if (x.gathers() || x.scatters()) return member.mostOnPeer == 1 || bytes <= mostBytesOfRoot;
    return x.isAllToAll() || bytes * (x.hasOneSender() ? 1 : member.mostOnPeer) <= mostBytesOfGpu;
  }

  /// Whether any of the rank's threads can use the buffer and its arrays for all of them.
  static DCGN_INLINE bool isPlain(const Parts& parts) {
    return (parts.data == nullptr || !Group::isPrivate(parts.data)) &&
           !(varies(parts) && (Group::isReplicated(parts.counts) || Group::isReplicated(parts.offsets)));
  }

  /// Of that world rank.
  static DCGN_INLINE char* outboxOf(const Endpoint& self, int rank, u32 half) {
    const PeerMapping& gpu = self.domain.mappingOf(rank);
    return toAddress(toWord(gpu.table) + outboxesOffset +
                     (2 * (rank - gpu.firstRank) + half) * self.outboxBytes);
  }

  /// A rank that lacks a buffer has null. If the input `isDealt`, it has a part for each rank.
  template <bool isWorld>
  static DCGN_INLINE void pass(Endpoint& self, Member* member, Header header, const char* in, char* out,
                               Range senders, bool isDealt) {
    const Blocking<Group> c{self, *inGlobalMemory(member)};
    const u32 part = static_cast<u32>(header.bytes), count = senders.size(), half = self.outboxHalf,
              rank = c.member.rank;
    if (in != nullptr)
      Work<Group>::copy(self, outboxOf(self, self.rank, half), in, isDealt ? part * c.member.size : part);
    const Tile readers = Group::tileOf(self, out, self.scratch.data);
    const typename PartCopies<Group>::Tiling tiling(self, count, part, readers);
    // Each rank starts with another sender. The meeting empties the L1 cache, so its address is found first.
    const auto senderOf = [&](u32 index) { return (index + rank) % count; };
    const auto sourceOf = [&](u32 index) {
      const int sender = senders.first + static_cast<int>(senderOf(index));
      return outboxOf(self, isWorld ? sender : worldRankOf(c.member, sender), half) +
             (isDealt ? rank * part : 0);
    };
    u32 index = out != nullptr ? tiling.firstCopy() : count;
    const char* from = sourceOf(index);
    meet(c, header, isWorld);
    DCGN_NO_UNROLL
    for (; index < count; from = sourceOf(index += tiling.tiles()))
      Work<Group>::copy(self, out + u64{senderOf(index)} * part, from, part, tiling.tile());
    c.sync();
  }

  /// Once the rank has filled its outbox.
  static DCGN_INLINE void meet(Blocking<Group> c, const Header& header, bool isWorld) {
    c.sync();
    isWorld ? c.meetAtTables(header) : c.meetByGreetings(header);
    if (isWorld && c.leads()) c.self.outboxHalf ^= 1;
  }

  /// After a sync, and with one. The rank has read the outboxes of those ranks, and its own has that many
  /// `readers`.
  static DCGN_INLINE void tellOwners(Endpoint& self, const Member* member, Range owners, int readers) {
    if (Calls<Group>::leads(self)) self.outboxReaders = readers;
    const Tile all = Work<Group>::everyone(self);
    const int first = owners.first + static_cast<int>(all.index);
    if (first < owners.end) release<Scope::system>();  // pairs with the acquire in pollReads
    DCGN_NO_UNROLL
    for (int owner = first; owner < owners.end; owner += static_cast<int>(all.size))
      increment(&self.domain.findInbox(worldRankOf(*member, owner))->outboxReads);
    Group::sync(self);
  }

  /// For all of the rank's threads, before they fill the outbox.
  static DCGN_INLINE void awaitReaders(Endpoint& self, Call call) {
    if (DCGN_RARELY(self.outboxReaders != 0)) callTogether<Group, pollReads>(self, call);
  }

  /// The readers have come to the last meeting, so they need nothing more of this rank.
  static DCGN_INLINE void pollReads(Endpoint& self, Call call) {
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

}  // namespace dcgn::detail

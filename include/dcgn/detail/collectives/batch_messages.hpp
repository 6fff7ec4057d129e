// The messages of a batch. They lie in the head's scratch, where all ranks of the segment pack and unpack
// them.
//
// A message is a header, and then equal parts in the order of their pairs. Varying parts have a directory
// first, with an entry for each pair. Its packer claims the part's room by an atomic, and its unpacker
// compares the length. Parts that find no room wait for a repeat of the batch.
//
// A peer that can address the scratch gets only the header, and its ranks unpack the message where it lies.
#pragma once

#include "dcgn/detail/collectives/batches.hpp"

namespace dcgn::detail {

struct alignas(16) BatchHeader {
  enum Flag : u32 { isFull = 1, hasLongParts = 2 };

  u64 lent;   ///< the message's address for the peer, which owes an answer once it has read it; or 0
  u32 bytes;  ///< that are sent; 0 if the link has no message in this direction
  u32 flags;
};

/// The two messages of a swap.
struct Sides {
  Side out, in;
};

template <class Group>
class BatchMessages {
 public:
  /// For the rank's list of copies.
  static DCGN_INLINE u64 listBytes(const Batch& batch) {
    if (!batch.sizes.packs) return 0;
    return padded(sizeof(ListedCopy) * batch.sizes.mostLinks *
                  ((mostPairs(batch) - 1) / batch.member->segmentSize + 1));
  }

  /// Sets the batch's `room`, and returns what the head needs for all of the messages.
  static DCGN_INLINE u64 measure(Batch& batch) {
    const BatchSizes& sizes = batch.sizes;
    if (!sizes.packs) return 0;
    const u64 parts = u64{mostPairs(batch)} * (sizes.vary ? sizes.mostPacked : sizes.partBytes);
    batch.room =
        padded(startOfParts(batch, mostPairs(batch)) + static_cast<u32>(lesser<u64>(sizes.bytes, parts)));
    return sizeof(AllClaims) + u64{2} * batch.sizes.mostLinks * batch.room;
  }

  /// For the head's leader, before the first meeting.
  static DCGN_INLINE void open(char* scratch) { *reinterpret_cast<AllClaims*>(scratch) = {}; }

  /// For all of the rank's threads, which list the copies between its parts and their messages. It ends with
  /// a sync.
  static DCGN_INLINE typename CopyList<Group>::Extent list(Endpoint& self, const Batch& batch, bool packs) {
    addCopies(self, batch, packs);
    const auto extent = CopyList<Group>::close(self);
    if (Calls<Group>::leads(self)) store<Scope::domain>(&self.claimedBytes, u64{0});
    return extent;
  }

  /// For the leader of the link's agent, once the segment has packed.
  DCGN_OUTLINE void seal(const Endpoint& self, const Batch& batch, u32 index) {
    const int other = batch.segmentAt(index);
    const Flow leaving = batch.flowWith(other, true);
    BatchHeader &out = headerOf(batch, index, true), &in = headerOf(batch, index, false);
    const auto isDue = [&](const Flow& flow, const BatchHeader& last) {
      return batch.pairsOf(flow) != 0 && (!batch.isRepeat || (last.flags & BatchHeader::isFull));
    };
    in = {0, isDue(batch.flowWith(other, false), in) ? batch.room : 0, 0};
    Claims& claims = claimsOf(batch, index);
    const u32 pairs = batch.pairsOf(leaving),
              claimed = lesser<u64>(load<Scope::domain>(&claims.bytes), batch.sizes.bytes),
              bytes =
                  startOfParts(batch, pairs) + (batch.sizes.vary ? claimed : pairs * batch.sizes.partBytes);
    out = {0, isDue(leaving, out) ? bytes : 0, load<Scope::domain>(&claims.flags)};
    claims = {0, 0, batch.agentAt(index)};

    // A short message costs less than the answer that lending needs.
    if (out.bytes <= mostShortBytes || self.domain.findInbox(claims.agent) == nullptr ||
        toWord(&out) - toWord(self.domain.inboxes) >= self.siteBytes)
      return;
    out = {toWord(&out) + self.domain.mappingOf(claims.agent).shift, sizeof out, out.flags};
    release<Scope::system>();  // pairs with acquireGreeting
  }

  /// The agent's messages, once they are sealed. With `answers`, the empty ones that end a loan.
  static DCGN_INLINE Sides sidesOf(const Batch& batch, u32 index, bool answers) {
    const int peer = claimsOf(batch, index).agent;
    const BatchHeader &out = headerOf(batch, index, true), &in = headerOf(batch, index, false);
    if (answers) return {{in.lent != 0 ? peer : noRank}, {out.lent != 0 ? peer : noRank}};
    return {{out.bytes != 0 ? peer : noRank, &out, out.bytes},
            {in.bytes != 0 ? peer : noRank, &in, in.bytes}};
  }

  /// Those of all of the batch's messages, after the swaps and before the batch's last meeting.
  DCGN_OUTLINE u32 flagsOf(const Batch& batch) {
    u32 flags = 0;
    DCGN_NO_UNROLL
    for (u32 index = 0; index < batch.links; ++index) flags |= flagsOf(batch, index);
    return flags;
  }

  /// For the leader's warp. The first of the rank's pairs from that one on with a long part, or their number.
  DCGN_OUTLINE u32 findLong(const Endpoint& self, const Batch& batch, u32 first) {
    const auto warp = Group::warpOf(self);
    DCGN_NO_UNROLL
    for (; first < batch.dealtCount(); first += warp.size()) {
      const u32 found = warp.vote(lanesBelow(lesser(batch.dealtCount() - first, warp.size())), [&](u32 lane) {
        const u32 index = first + lane;
        return (flagsOf(batch, index / batch.turns) & BatchHeader::hasLongParts) &&
               (isLong(batch, dealt(batch, index, true)) || isLong(batch, dealt(batch, index, false)));
      });
      if (found != 0) return first + lowestBit(found);
    }
    return batch.dealtCount();
  }

  /// Those of that pair.
  DCGN_OUTLINE Sides longParts(const Batch& batch, u32 index) {
    const DealtPart out = dealt(batch, index, true), in = dealt(batch, index, false);
    const int peer = batch.partnerFor(index / batch.turns, out.number);
    return {{isLong(batch, out) ? peer : noRank, out.data, out.bytes},
            {isLong(batch, in) ? peer : noRank, in.data, in.bytes}};
  }

 private:
  /// What the packers have of a message. They lie before the messages.
  struct alignas(16) Claims {
    u64 bytes;
    u32 flags;
    int agent;  ///< at the link's other end, once it is sealed
  };
  struct AllClaims {
    Claims links[mostRoundsAtOnce];
  };

  /// An entry has a part's length above its place, in units of the alignment. A part that is empty or long,
  /// or has left already, has none.
  static constexpr u32 alignment = 16, lengthShift = 21, placeBits = (1 << lengthShift) - 1, noPlace = 0,
                       waits = 1;

  /// Under -rdc, only a function that is made for the Group keeps to a kernel's launch bounds.
  DCGN_OUTLINE DealtPart dealt(const Batch& batch, u32 index, bool gives) {
    return batch.dealt(index, gives);
  }

  DCGN_OUTLINE void addCopies(Endpoint& self, const Batch& batch, bool packs) {
    DCGN_NO_UNROLL
    for (u32 index = Group::threadRank(self); index < batch.dealtCount(); index += Group::threadCount(self)) {
      const DealtPart part = dealt(batch, index, packs);
      if (!part.exists()) continue;
      const u32 link = index / batch.turns;
      if (char* const packed =
              packs ? placeToPack(self, batch, link, part) : placeToUnpack(self, batch, link, part))
        inGlobalMemory(batch.copies)[CopyList<Group>::add(self, static_cast<u32>(part.bytes)).count] = {
            packs ? packed : part.data, packs ? part.data : packed, part.bytes};
    }
  }

  static DCGN_INLINE u32 mostPairs(const Batch& batch) {
    const Member& member = *batch.member;
    const Pattern& pattern = batch.pattern;
    const bool isAllToAll = !pattern.isShared && pattern.senders.size() == pattern.receivers.size();
    const u64 others = member.size - member.segmentSize;
    return lesser<u64>(batch.sizes.pairs, isAllToAll ? others * member.segmentSize : member.size);
  }

  static DCGN_INLINE Claims& claimsOf(const Batch& batch, u32 link) {
    return inGlobalMemory(reinterpret_cast<AllClaims*>(batch.posted->batches))->links[link];
  }
  static DCGN_INLINE BatchHeader& headerOf(const Batch& batch, u32 link, bool leaves) {
    char* const first = inGlobalMemory(batch.posted->batches) + sizeof(AllClaims);
    return *reinterpret_cast<BatchHeader*>(first + (2 * link + (leaves ? 0 : 1)) * batch.room);
  }
  static DCGN_INLINE u64* directoryOf(void* message) {
    return reinterpret_cast<u64*>(static_cast<BatchHeader*>(message) + 1);
  }
  static DCGN_INLINE u32 startOfParts(const Batch& batch, u32 pairs) {
    return sizeof(BatchHeader) + (batch.sizes.vary ? padded<u32>(pairs * sizeof(u64)) : 0);
  }

  static DCGN_INLINE u32 flagsOf(const Batch& batch, u32 link) {
    return batch.sizes.packs ? headerOf(batch, link, true).flags | headerOf(batch, link, false).flags
                             : u32{BatchHeader::hasLongParts};
  }

  static DCGN_INLINE bool isLong(const Batch& batch, const DealtPart& part) {
    return part.exists() && batch.sizes.isLong(part.bytes);
  }

  /// A rank claims at most twice its share of the room. Or the first few would take it all, and copy alone.
  static DCGN_INLINE char* placeToPack(Endpoint& self, const Batch& batch, u32 link, const DealtPart& part) {
    char* const message = reinterpret_cast<char*>(&headerOf(batch, link, true));
    if (!batch.sizes.vary) return message + (sizeof(BatchHeader) + part.number * batch.sizes.partBytes);
    u64& entry = directoryOf(message)[part.number];
    Claims& claims = claimsOf(batch, link);
    const bool isDue = part.bytes != 0 && (!batch.isRepeat || (entry & placeBits) == waits);
    u32 place = noPlace;
    if (isDue && batch.sizes.isLong(part.bytes)) {
      setBits(&claims.flags, BatchHeader::hasLongParts);
    } else if (isDue) {
      const u32 bytes = padded(static_cast<u32>(part.bytes)), all = batch.sizes.bytes;
      const bool hasShare =
          fetchAdd(&self.claimedBytes, bytes) * batch.member->segmentSize < 2 * all * batch.links;
      const u64 at = hasShare ? fetchAdd(&claims.bytes, bytes) : all;
      place =
          at + bytes <= all ? (startOfParts(batch, part.count) + static_cast<u32>(at)) / alignment : waits;
      if (place == waits) setBits(&claims.flags, BatchHeader::isFull);
    }
    entry = part.bytes << lengthShift | place;
    return place > waits ? message + place * alignment : nullptr;
  }

  static DCGN_INLINE char* placeToUnpack(Endpoint& self, const Batch& batch, u32 link,
                                         const DealtPart& part) {
    const BatchHeader& header = headerOf(batch, link, false);
    if (header.bytes == 0) return nullptr;
    char* const message = toAddress(header.lent != 0 ? header.lent : toWord(&header));
    if (!batch.sizes.vary) return message + (sizeof header + part.number * batch.sizes.partBytes);
    const u64 entry = directoryOf(message)[part.number], place = entry & placeBits;
    if (DCGN_USUALLY(entry - place == part.bytes << lengthShift))
      return place > waits ? message + place * alignment : nullptr;
    PartCopies<Group>::noteMismatch(self,
                                    {part.pair.receiver, part.pair.sender, part.bytes, entry >> lengthShift});
    return nullptr;
  }
};

}  // namespace dcgn::detail

// The arguments of a collective that moves bytes, and what follows from them.
#pragma once

#include "dcgn/detail/collectives/remote_parts.hpp"

namespace dcgn::detail {

template <class Group>
struct Exchange {
  Collective<Group> c;
  int root;  ///< 0 where there is none
  Parts in, out;
  u64 common = 0;  ///< the length that all ranks must agree on
  Pattern pattern = {};
  PartSizes inSizes = {}, outSizes = {};
  bool isInPlace = false;
  Batches batches = {};
  char* spare = nullptr;  ///< scratch for those

  DCGN_INLINE bool isVarying() const { return c.call >= Call::gatherV; }
  DCGN_INLINE bool isAllToAll() const { return c.call == Call::allToAll || c.call == Call::allToAllV; }
  DCGN_INLINE bool gathers() const { return c.call == Call::gather || c.call == Call::gatherV; }
  DCGN_INLINE bool scatters() const { return c.call == Call::scatter || c.call == Call::scatterV; }
  DCGN_INLINE Header header() const { return c.header(root, common); }

  /// How varying parts travel between segments depends on all ranks' lengths, so they meet once more.
  DCGN_INLINE bool agreesFirst() const { return c.member.segmentCount != 1 && isVarying(); }
  /// What all ranks get from other segments enters by the head, and the others then copy everything from it.
  DCGN_INLINE bool entersByHead() const { return c.member.segmentCount != 1 && pattern.isShared; }
  /// The heads pass on a broadcast, or an allGather in the order of the places, by themselves.
  DCGN_INLINE bool hasRemoteParts() const {
    return c.member.segmentCount != 1 && c.call != Call::broadcast &&
           (c.call != Call::allGather || c.member.order != nullptr);
  }

  /// Empties the buffers that this rank does not use, and fills in the rest.
  DCGN_INLINE void check() {
    c.needRoot(root);
    if (c.argumentError.error != Error::none) return;
    const Member& member = c.member;
    const bool hasOneSender = scatters() || c.call == Call::broadcast;
    const Range all{0, member.size}, one{member.placeOf(root), member.placeOf(root) + 1};
    common = isVarying() ? 0 : out.bytes;
    pattern = {hasOneSender ? one : all, gathers() ? one : all, !gathers() && !scatters() && !isAllToAll()};
    if (hasOneSender && member.rank != root) in = {};
    if (gathers() && member.rank != root) out = {};
    isInPlace = in.data == out.data && in.data != nullptr;
    if (isInPlace && isAllToAll()) in = out;
    inSizes = measure(in);
    outSizes = measure(out);
    // In place, the count of a rank's own part is the one that the whole has for it.
    if (isInPlace && scatters()) outSizes = {inSizes.longest, inSizes.longest, inSizes.longest};
    if (isInPlace && !scatters() && !isAllToAll())
      inSizes = {outSizes.longest, outSizes.longest, outSizes.longest};
    c.argumentError.need(in.data, inSizes.extent);
    c.argumentError.need(out.data, outSizes.extent);
  }

  /// In place, makes the buffer that is one part the rank's own part of the other. Its arrays are readable.
  DCGN_INLINE void findOwnPart() {
    if (!isInPlace || isAllToAll()) return;
    const Part own = partOf(scatters() ? in : out, c.member.rank);
    scatters() ? void(out = onePart(own.data, own.bytes)) : void(in = onePart(own.data, own.bytes));
  }

  /// Whether the segment can use that buffer and its arrays where they are.
  static DCGN_INLINE bool isOpen(const Parts& parts) {
    return !Group::isPrivate(parts.data) &&
           !(varies(parts) && (Collective<Group>::isUnreadable(parts.counts) ||
                               Collective<Group>::isUnreadable(parts.offsets)));
  }

  /// The places of those whose parts the rank copies, if that is from the senders themselves.
  DCGN_INLINE Range nearSenders() const {
    const Member& member = c.member;
    if (gathers() && member.rank != root) return {};
    return pattern.senders.within({member.firstPlace, member.firstPlace + member.segmentSize});
  }

 private:
  DCGN_INLINE PartSizes measure(const Parts& parts) {
    if (!isVarying() || !varies(parts))
      return {parts.step == 0 ? parts.bytes : bytesOf(static_cast<u64>(c.member.size), parts.bytes),
              parts.bytes, parts.bytes};
    c.argumentError.need(parts.offsets != nullptr ? parts.counts : nullptr, sizeof(std::size_t));
    return c.argumentError.error == Error::none ? PartCopies<Group>::measure(c, parts) : PartSizes{};
  }
};

}  // namespace dcgn::detail

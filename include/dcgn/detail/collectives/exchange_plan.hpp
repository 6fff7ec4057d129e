// The arguments of a collective that moves bytes, and what follows from them.
#pragma once

#include "dcgn/detail/collectives/batches.hpp"
#include "dcgn/detail/collectives/pull.hpp"

namespace dcgn::detail {

/// The blocking call that does what this one does.
constexpr DCGN_INLINE Call blockingFormOf(Call call) {
  switch (call) {
    case Call::ibarrier: return Call::barrier;
    case Call::ibroadcast: return Call::broadcast;
    case Call::ireduce: return Call::reduce;
    case Call::iallReduce: return Call::allReduce;
    case Call::igather: return Call::gather;
    case Call::iscatter: return Call::scatter;
    case Call::iallGather: return Call::allGather;
    case Call::iallToAll: return Call::allToAll;
    case Call::iallToAllV: return Call::allToAllV;
    default: return call;
  }
}

struct Exchange {
  Header header;  ///< its length is one that all ranks must agree on, and its root is 0 where there is none
  Call kind;      ///< the blocking form
  Parts in, out;
  u64 inExtent = 0, outExtent = 0;
  u64 longest = 0;  ///< of the parts
  u64 usual = 0;    ///< the mean length of the parts that the rank copies, of those that are not empty
  bool isInPlace = false;
  Pattern pattern = {};

  static DCGN_INLINE Exchange of(const Header& header, const Parts& in, const Parts& out) {
    return {header, blockingFormOf(header.call), in, out};
  }

  DCGN_INLINE bool isVarying() const { return kind >= Call::gatherV; }
  DCGN_INLINE bool isAllToAll() const { return kind == Call::allToAll || kind == Call::allToAllV; }
  DCGN_INLINE bool gathers() const { return kind == Call::gather || kind == Call::gatherV; }
  DCGN_INLINE bool scatters() const { return kind == Call::scatter || kind == Call::scatterV; }
  DCGN_INLINE bool hasOneSender() const { return scatters() || kind == Call::broadcast; }
  /// Whether an input has a part for each rank.
  DCGN_INLINE bool isDealt() const { return scatters() || isAllToAll(); }

  // By their ranks, where the pattern has their places.
  DCGN_INLINE Range senders(const Member& member) const { return rootOrAll(member, hasOneSender()); }
  DCGN_INLINE Range receivers(const Member& member) const { return rootOrAll(member, gathers()); }

  /// What all ranks get from other segments enters by the head, and the others then copy everything from it.
  DCGN_INLINE bool entersByHead(const Member& member) const {
    return member.segmentCount != 1 && pattern.isShared;
  }

  /// Empties the buffers that this rank does not use, and fills in the rest.
  template <class Group>
  DCGN_INLINE void check(Collective<Group>& c) {
    c.needRoot(header.root);
    if (c.argumentError.error != Error::none) return;
    header.bytes = isVarying() ? 0 : out.bytes;
    if (hasOneSender() && c.member.rank != header.root) in = {};
    if (gathers() && c.member.rank != header.root) out = {};
    const Range all{0, c.member.size}, one{c.member.placeOf(header.root), c.member.placeOf(header.root) + 1};
    pattern = {hasOneSender() ? one : all, gathers() ? one : all, !gathers() && !isDealt()};
    isInPlace = in.data == out.data && in.data != nullptr;
    if (isInPlace && isAllToAll()) in = out;
    PartSizes given = sizesOf(c.member, in), taken = sizesOf(c.member, out);
    if (isVarying() && (varies(in) || varies(out))) measure(c, given, taken);
    // In place, the count of a rank's own part is the one that the whole has for it.
    if (isInPlace && scatters()) taken = {given.longest, given.longest, given.longest};
    if (isInPlace && !isDealt()) given = {taken.longest, taken.longest, taken.longest};
    c.argumentError.need(in.data, inExtent = given.extent);
    c.argumentError.need(out.data, outExtent = taken.extent);
    longest = isVarying() ? greater(given.longest, taken.longest) : header.bytes;
    usual = gathers() ? given.usual : taken.usual;
  }

  /// In place, makes the buffer that is one part the rank's own part of the other. Its arrays are readable.
  DCGN_INLINE void findOwnPart(const Member& member) {
    if (!isInPlace || isAllToAll()) return;
    const Part own = partOf(scatters() ? in : out, member.rank);
    scatters() ? void(out = onePart(own.data, own.bytes)) : void(in = onePart(own.data, own.bytes));
  }

  /// Whether the segment can use both buffers and their arrays where they are.
  template <class Group>
  DCGN_INLINE bool isOpen() const {
    const auto isHidden = [](const Parts& parts, u64 extent) {
      return (extent != 0 && Group::isPrivate(parts.data)) ||
             (varies(parts) && (isUnreadable<Group>(parts.counts) || isUnreadable<Group>(parts.offsets)));
    };
    return !isHidden(in, inExtent) && !isHidden(out, outExtent);
  }

  // What the rank copies within its segment, unless that is from the head.
  DCGN_INLINE PartWay nearWay() const { return gathers() ? PartWay::toRoot : PartWay::fromSenders; }
  DCGN_INLINE Range nearOthers(const Member& member) const {
    return (gathers() ? pattern.receivers : pattern.senders)
        .within({member.firstPlace, member.firstPlace + member.segmentSize});
  }

 private:
  DCGN_INLINE Range rootOrAll(const Member& member, bool isRoot) const {
    return isRoot ? Range{header.root, header.root + 1} : Range{0, member.size};
  }

  /// Unless the parts vary.
  static DCGN_INLINE PartSizes sizesOf(const Member& member, const Parts& parts) {
    return {parts.step == 0 ? parts.bytes : bytesOf(static_cast<u64>(member.size), parts.bytes), parts.bytes,
            parts.bytes};
  }

  /// Replaces the sizes of those that do.
  template <class Group>
  DCGN_INLINE void measure(Collective<Group>& c, PartSizes& given, PartSizes& taken) const {
    const auto needArrays = [&](const Parts& parts) {
      if (varies(parts))
        c.argumentError.need(parts.offsets != nullptr ? parts.counts : nullptr, sizeof(std::size_t));
    };
    needArrays(in);
    needArrays(out);
    if (c.argumentError.error != Error::none) return;
    const PartTally tally =
        callTogether<Group, PartCopies<Group>::measure>(c.self, c.call, c.member.size, in, out);
    if (varies(in)) given = {tally.inExtent, tally.longest, 0};
    if (varies(out)) taken = {tally.outExtent, tally.longest, tally.usual()};
  }
};

}  // namespace dcgn::detail

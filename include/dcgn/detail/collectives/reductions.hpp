// reduce, allReduce, reduceScatter, scan and exclusiveScan. The operation is applied in the order of the
// ranks unless it commutes, and every rank gets the same bits. The input may be the output.
//
// A small value with a built-in operation is one meeting. Any other goes a piece at a time, so that the
// scratch holds a few pieces whatever the count: the segment reduces the piece into its head's scratch, the
// heads reduce along their tree, and each rank copies what it wants from its head.
#pragma once

#include "dcgn/detail/collectives/nonblocking.hpp"
#include "dcgn/detail/collectives/slices.hpp"

namespace dcgn::detail {

struct Reduction {
  const char* in;
  char* out;
  u64 bytes;       ///< of the input
  u64 first, end;  ///< the bytes of the result that this rank wants
  Fold fold;
};

/// A reduction in pieces, and the steps that do not depend on its type. It lies in memory, since nested calls
/// add up their registers.
template <class Group>
struct Pieces {
  using Messages = detail::Messages<Group>;

  Collective<Group> c;
  Header header;
  Reduction what;
  Reducers ranks = {};
  Branch tree = {};         ///< on a head
  int top = noRank;         ///< of that tree, unless the segment is the whole communicator
  bool isStaged = false;    ///< the input goes through the scratch
  u32 room = 0;             ///< for a piece
  char* results = nullptr;  ///< of this rank's scan. On a head, the totals follow them.
  u64 offset = 0;           ///< of the piece in progress
  u32 bytes = 0;
  char* total = nullptr;  ///< in the head's scratch

  DCGN_OUTLINE void plan(Pieces& p, u32 size, u32 alignment, bool commutes) {
    const Collective<Group>& c = p.c;
    const Member& member = c.member;
    const bool scans = p.what.fold != Fold::total, isWhole = member.segmentCount == 1;
    p.ranks = {member.posted, nullptr, static_cast<u32>(member.segmentSize),
               static_cast<u32>(member.index())};
    p.tree = Messages::treeOfHeads(member);
    if (!isWhole) p.top = member.segments->head;
    if (DCGN_RARELY(member.order != nullptr) && isWhole) {
      p.ranks.places = member.order + member.size;
    } else if (member.order != nullptr && (scans || !commutes)) {
      // The order matters, and may go back and forth between the segments. So each rank is its own head.
      p.ranks = {member.posted + member.index(), nullptr, 1, 0};
      p.tree = member.byRank;
      p.top = worldRankOf(member, 0);
    }
    p.isStaged =
        (scans || p.ranks.count != 1) && (c.isUnreadable(p.what.in) || toWord(p.what.in) % alignment != 0);
    p.room = static_cast<u32>(lesser<u64>((c.self.domain.pieceBytes + size - 1) / size * size, p.what.bytes));
    const u32 totals = p.ranks.index != 0 ? 0 : isWhole ? 1 : scans ? p.tree.childCount + 2 : 2;
    const u64 stage = p.isStaged ? p.room : 0;
    c.begin();
    p.results = c.scratch(stage + u64{p.room} * (totals + (scans ? 1 : 0))) + stage;
  }

  /// Shows the next piece to the other reducers, and waits for theirs. False if there is none.
  DCGN_INLINE bool open() {
    if ((offset += bytes) == what.bytes) return false;
    bytes = static_cast<u32>(lesser<u64>(room, what.bytes - offset));
    if (isStaged) c.copy(results - room, what.in + offset, bytes);
    if (Calls<Group>::leads(c.self)) {
      Posted& own = c.member.posted[c.member.index()];
      own.in.data = isStaged ? results - room : const_cast<char*>(what.in + offset);
      if (offset == 0) own.out.data = results;  // later, the others may be reading it
    }
    offset == 0 ? c.meetAll(header) : meet();
    total = ranks.posted->out.data + (what.fold != Fold::total ? room : 0);
    return true;
  }

  DCGN_INLINE void meet() const { ranks.count == 1 ? Group::sync(c.self) : c.meetSegment(); }

  /// Takes the piece's total from the top of the tree to the ranks that want it.
  DCGN_OUTLINE void deal(const Pieces& p) {
    const Collective<Group>& c = p.c;
    const auto reducesWith = [&](int rank) {
      return p.ranks.count == 1 ? rank == c.self.rank : c.self.domain.holds(rank);
    };
    if (p.top != noRank && c.call == Call::reduce) {
      const int root = worldRankOf(c.member, p.header.root);
      if (c.self.rank == p.top && !reducesWith(root)) Messages::send(c.self, {root, p.total, p.bytes});
      if (c.member.rank == p.header.root && !reducesWith(p.top))
        Messages::receive(c.self, {p.top, p.what.out + p.offset, p.bytes});
      if (!reducesWith(p.top)) return;
    } else if (p.top != noRank && p.ranks.index == 0) {
      Messages::spread(c.self, c.member, p.tree, p.top, p.tree.parent, p.total, p.bytes);
    }
    if (p.top != noRank) p.meet();
    const u64 first = greater(p.what.first, p.offset), end = lesser(p.what.end, p.offset + p.bytes);
    if (first < end) c.copy(p.what.out + (first - p.what.first), p.total + (first - p.offset), end - first);
  }
};

template <class Group, class Elements>
class Reductions {
  using Collective = detail::Collective<Group>;
  using Messages = detail::Messages<Group>;
  using Slices = detail::Slices<Group, Elements>;

 public:
  static DCGN_INLINE Error allReduce(Collective c, const char* in, char* out, u64 bytes, Elements elements) {
    c.argumentError.need(in, bytes);
    c.argumentError.need(out, bytes);
    return run<false>(c, 0, bytes, {in, out, bytes, 0, bytes, Fold::total}, elements);
  }

  static DCGN_INLINE Request startAllReduce(Collective c, const char* in, char* out, u64 bytes,
                                            const Elements& elements) {
    BuiltIn how{};
    if constexpr (Elements::exist) how = elements.code().how();
    return Nonblocking<Group>::start(c, headerOf(c, 0, bytes, elements), in, out, how);
  }

  static DCGN_INLINE Error reduce(Collective c, int root, const char* in, char* out, u64 bytes,
                                  Elements elements) {
    const u64 wanted = c.member.rank == root ? bytes : 0;
    c.needRoot(root);
    c.argumentError.need(in, bytes);
    c.argumentError.need(out, wanted);
    return run<false>(c, root, bytes, {in, out, bytes, 0, wanted, Fold::total}, elements);
  }

  static DCGN_INLINE Error reduceScatter(Collective c, const char* in, char* out, u64 each,
                                         Elements elements) {
    const u64 bytes = bytesOf(each, static_cast<u64>(c.member.size)), first = c.member.rank * each;
    c.argumentError.need(in, bytes);
    c.argumentError.need(out, each);
    return run<false>(c, 0, each, {in, out, bytes, first, first + each, Fold::total}, elements);
  }

  static DCGN_INLINE Error scan(Collective c, const char* in, char* out, u64 bytes, Fold fold,
                                Elements elements) {
    const u64 wanted = fold == Fold::inclusive || c.member.rank != 0 ? bytes : 0;
    c.argumentError.need(in, bytes);
    c.argumentError.need(out, wanted);
    return run<true>(c, 0, bytes, {in, out, bytes, 0, wanted, fold}, elements);
  }

 private:
  static DCGN_INLINE Header headerOf(const Collective& c, int root, u64 bytes, const Elements& elements) {
    return {bytes, root, c.call, elements.opCode(), bytes == 0 ? u8{0} : elements.typeCode(), false};
  }

  /// `count` is the argument that the ranks compare, in bytes.
  template <bool scans>
  static DCGN_INLINE Error run(const Collective& c, int root, u64 count, const Reduction& what,
                               const Elements& elements) {
    if (c.refused()) return c.argumentError.error;
    const Header header = headerOf(c, root, count, elements);
    if constexpr (!scans && Elements::hasCode) {
      if (DCGN_USUALLY(what.bytes - 1 < oneShotBytes && c.call != Call::reduceScatter)) {
        c.template carry<ValueUse::reduced>(
            header, {what.in, what.out, what.end != 0, static_cast<u32>(what.bytes), 0}, elements.code());
        return Error::none;
      }
    }
    if (DCGN_RARELY(what.bytes == 0)) {
      c.meetAll(header);
    } else if constexpr (Elements::exist) {
      callTogether<Group, inPieces<scans>>(c.self, c, header, what, elements);
    }
    return Error::none;
  }

  template <bool scans>
  static DCGN_INLINE void inPieces(Endpoint&, Collective call, Header header, Reduction what,
                                   Elements elements) {
    Pieces<Group> p{call, header, what};
    const Collective& c = p.c;
    Pieces<Group>::plan(p, elements.size(), elements.alignment(), Elements::commutes);
    DCGN_NO_UNROLL
    while (p.open()) {
      if (!scans || p.top != noRank) {
        if (p.ranks.count == 1) {
          c.copy(p.total, p.what.in + p.offset, p.bytes);
        } else {
          callTogether<Group, Slices::template fold<false>>(c.self, elements, &p.ranks, p.bytes, p.total,
                                                            Fold::total);
          c.meetSegment();
        }
      }
      if (p.top != noRank && p.ranks.index == 0) climb<scans>(p, elements);
      if constexpr (!scans) {
        Pieces<Group>::deal(p);
      } else {
        if (p.top != noRank) p.meet();
        const bool isFirst = p.top == noRank || (p.ranks.count == 1 ? c.member.rank : c.member.segment) == 0;
        callTogether<Group, Slices::template fold<true>>(c.self, elements, &p.ranks, p.bytes,
                                                         isFirst ? nullptr : p.total, p.what.fold);
        p.meet();
        if (p.what.end != 0) c.copy(p.what.out + p.offset, p.results, p.bytes);
      }
    }
    if (!scans) p.meet();  // the head's scratch is free again
    c.finish();
  }

  /// Totals climb the tree. In a scan, what precedes each subtree then comes down, and replaces the total.
  /// Piece `i` from there on is this head's total with its first `i` children's.
  template <bool scans>
  static DCGN_INLINE void climb(const Pieces<Group>& p, const Elements& elements) {
    const Branch& tree = p.tree;
    const auto piece = [&](int index) { return p.total + u64{p.room} * index; };
    const auto before = [&] { return piece(tree.childCount + 1); };
    DCGN_NO_UNROLL
    for (int child = 0; child < tree.childCount; ++child) {
      const int left = scans ? child : 0;
      Messages::receive(p.c.self, {tree.children[child], piece(left + 1), p.bytes});
      Slices::combine(p.c.self, elements, piece(scans ? left + 1 : left), piece(left), piece(left + 1),
                      p.bytes);
      Group::sync(p.c.self);
    }
    if (tree.parent != noRank)
      Messages::swap(p.c.self, {tree.parent, piece(scans ? tree.childCount : 0), p.bytes},
                     {scans ? tree.parent : noRank, before(), p.bytes});
    if constexpr (scans) {
      DCGN_NO_UNROLL
      for (int child = tree.childCount - 1; child >= 0; --child) {
        if (tree.parent != noRank)
          Slices::combine(p.c.self, elements, piece(child), before(), piece(child), p.bytes);
        Messages::send(p.c.self, {tree.children[child], piece(child), p.bytes});
      }
      if (tree.parent != noRank) p.c.copy(p.total, before(), p.bytes);
    }
  }
};

}  // namespace dcgn::detail

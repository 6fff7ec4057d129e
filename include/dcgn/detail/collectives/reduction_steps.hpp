// The steps of a reduction, blocking or not.
//
// It goes a piece at a time, so that the scratch holds a few pieces whatever the count: the segment reduces
// the piece into its head's scratch, the heads reduce along their tree, and each rank copies what it wants
// from its head. One short piece with a built-in operation needs no tree: the heads all work it out, in their
// greetings.
#pragma once

#include "dcgn/detail/collectives/collective.hpp"
#include "dcgn/detail/collectives/slices.hpp"

namespace dcgn::detail {

struct Reduction {
  const char* in;
  char* out;
  u64 bytes;       ///< of the input
  u64 first, end;  ///< the bytes of the result that this rank wants
  Fold fold;
};

/// A reduction, and how far it has come. It lies in memory, since nested calls add up their registers.
struct Pieces {
  Header header;
  Reduction what;
  Reducers ranks = {};
  Branch tree = {};       ///< on a head
  int top = noRank;       ///< of that tree, unless the segment is the whole communicator
  bool isStaged = false;  ///< the input goes through the scratch
  bool isInGreetings = false;
  u32 room = 0;             ///< for a piece
  char* results = nullptr;  ///< of this rank's scan. On a head, the totals follow them.
  u64 offset = 0;           ///< of the piece in progress
  u32 bytes = 0;

  /// Where the piece's total lies in the output that the head has posted.
  DCGN_INLINE u32 placeOfTotal() const { return what.fold != Fold::total ? room : 0; }
  /// On a head. In a scan, piece `i` from there on is the head's total with its first `i` children's.
  DCGN_INLINE char* total(int index = 0) const { return results + placeOfTotal() + u64{room} * index; }
};

/// What the elements of a reduction require.
struct ElementRules {
  u32 size, alignment;
  bool commutes, hasCode;

  template <class Elements>
  static DCGN_INLINE ElementRules of(const Elements& elements) {
    return {elements.size(), elements.alignment(), Elements::commutes, Elements::hasCode};
  }
};

/// For all of the rank's threads. `posted` is the segment's row.
template <class Group>
DCGN_OUTLINE void planPieces(Blocking<Group> c, Pieces& p, ElementRules rules, const Posted* posted,
                             Scratch& scratch) {
  const Member& member = c.member;
  const bool scans = p.what.fold != Fold::total, isWhole = member.segmentCount == 1;
  p.ranks = {posted, nullptr, static_cast<u32>(member.segmentSize), static_cast<u32>(member.index())};
  p.tree = treeOfHeads(member);
  if (!isWhole) p.top = member.segments->head;
  if (DCGN_RARELY(member.order != nullptr) && isWhole) {
    p.ranks.places = member.order + member.size;
  } else if (member.order != nullptr && (scans || !rules.commutes)) {
    // The order matters, and may go back and forth between the segments. So each rank is its own head.
    p.ranks = {posted + member.index(), nullptr, 1, 0};
    p.tree = member.byRank;
    p.top = worldRankOf(member, 0);
  }
  p.isStaged = (scans || p.ranks.count != 1) &&
               (isUnreadable<Group>(p.what.in) || toWord(p.what.in) % rules.alignment != 0);
  const u32 size = rules.size;
  p.room = static_cast<u32>(lesser<u64>((c.self.domain.pieceBytes + size - 1) / size * size, p.what.bytes));
  p.isInGreetings = !isWhole && !scans && rules.hasCode && p.what.bytes <= lesser(p.room, mostGreetingBytes);
  const u32 totals = p.ranks.index != 0 ? 0 : isWhole ? 1 : scans ? p.tree.childCount + 2 : 2;
  const u64 stage = p.isStaged ? p.room : 0;
  p.results = c.reserve(p.header.call, scratch, stage + u64{p.room} * (totals + (scans ? 1 : 0))) + stage;
}

/// The steps that do not depend on the type.
template <class Runner>
struct PieceSteps {
  /// Shows the next piece to the other reducers, and waits for theirs. False if there is none.
  static DCGN_INLINE bool open(Runner c, Pieces& p) {
    if ((p.offset += p.bytes) == p.what.bytes) return false;
    p.bytes = static_cast<u32>(lesser<u64>(p.room, p.what.bytes - p.offset));
    if (p.isStaged) c.copy(p.results - p.room, p.what.in + p.offset, p.bytes);
    Posted& own = c.posted()[c.member.index()];
    c.post(own.in.data, p.isStaged ? p.results - p.room : const_cast<char*>(p.what.in + p.offset));
    if (p.offset == 0) c.post(own.out.data, p.results);  // later, the others may be reading it
    p.offset != 0 ? meet(c, p) : p.isInGreetings ? c.meetFirst(p.header) : c.meetAll(p.header);
    return true;
  }

  static DCGN_INLINE void meet(Runner c, const Pieces& p) { p.ranks.count == 1 ? c.sync() : c.meetSegment(); }

  /// The same after a step that has synced.
  static DCGN_INLINE void meetOthers(Runner c, const Pieces& p) {
    if (p.ranks.count != 1) c.meetSegment();
  }

  /// Takes the piece's total from the top of the tree to the ranks that want it.
  DCGN_OUTLINE void deal(Runner c, const Pieces& p) {
    const auto reducesWith = [&](int rank) {
      return p.ranks.count == 1 ? rank == c.self.rank : c.self.domain.holds(rank);
    };
    const bool descends = p.top != noRank && !p.isInGreetings;
    if (descends && (p.header.call == Call::reduce || p.header.call == Call::ireduce)) {
      const int root = worldRankOf(c.member, p.header.root);
      if (c.self.rank == p.top && !reducesWith(root)) c.swap({root, p.total(), p.bytes}, {});
      if (c.self.rank == root && !reducesWith(p.top)) c.swap({}, {p.top, p.what.out + p.offset, p.bytes});
      if (!reducesWith(p.top)) return;
    } else if (descends && p.ranks.index == 0) {
      spread(c, p.tree, p.top, p.tree.parent, p.total(), p.bytes);
    }
    if (p.top != noRank) meetOthers(c, p);
    const u64 first = greater(p.what.first, p.offset), end = lesser(p.what.end, p.offset + p.bytes);
    if (first < end)
      c.copy({p.ranks.posted, first - p.offset, p.what.out + (first - p.what.first), end - first, false});
  }
};

/// Only blocking collectives scan.
template <class Runner, class Elements, bool scans>
class ReductionSteps {
  using Group = typename Runner::Group;
  using Slices = detail::Slices<Group, Elements>;
  using Steps = PieceSteps<Runner>;

 public:
  static DCGN_INLINE void run(Runner c, Pieces& p, const Elements& elements) {
    DCGN_NO_UNROLL
    while (Steps::open(c, p)) {
      if (!scans || p.top != noRank) {
        if (p.ranks.count == 1) {
          c.copy(p.total(), p.what.in + p.offset, p.bytes);
        } else {
          fold(c, p, elements);
          c.meetSegment();
        }
      }
      if (p.top != noRank && p.ranks.index == 0)
        p.isInGreetings ? greet(c, p, elements) : climb(c, p, elements);
      if constexpr (!scans) {
        Steps::deal(c, p);
      } else {
        if (p.top != noRank) Steps::meetOthers(c, p);
        const bool isFirst = p.top == noRank || (p.ranks.count == 1 ? c.member.rank : c.member.segment) == 0;
        callTogether<Group, Slices::template fold<true>>(c.self, elements, &p.ranks, p.bytes,
                                                         isFirst ? nullptr : headsTotal(p), p.what.fold);
        Steps::meet(c, p);
        if (p.what.end != 0) c.copy(p.what.out + p.offset, p.results, p.bytes);
      }
    }
    if (!scans) Steps::meetOthers(c, p);  // the head's scratch is free again
  }

 private:
  static DCGN_INLINE char* headsTotal(const Pieces& p) { return p.ranks.posted->out.data + p.placeOfTotal(); }

  static DCGN_INLINE void fold(Runner c, const Pieces& p, [[maybe_unused]] const Elements& elements) {
    if constexpr (Runner::blocks)
      callTogether<Group, Slices::template fold<false>>(c.self, elements, &p.ranks, p.bytes, headsTotal(p),
                                                        Fold::total);
    else
      c.fold(p.ranks, p.bytes);
  }

  /// `to` is `left` unless it scans.
  static DCGN_INLINE void combine(Runner c, const Pieces& p, [[maybe_unused]] const Elements& elements,
                                  char* to, [[maybe_unused]] const char* left, const char* right) {
    if constexpr (Runner::blocks)
      Slices::combine(c.self, elements, to, left, right, p.bytes);
    else
      c.combine(to, right, p.bytes);
    c.sync();
  }

  static DCGN_INLINE void greet(Runner c, const Pieces& p, [[maybe_unused]] const Elements& elements) {
    if constexpr (!scans && Elements::hasCode) {
      Doubling::forEach(c.member, [&](const Doubling& round, int) {
        const bool combines = round.combines(c.member), isHeardFirst = round.isHeardFirst(c.member);
        c.greet(p.header, round.out(c.member, p.total(), p.bytes),
                round.in(c.member, p.total(combines ? 1 : 0), p.bytes));
        if (!combines) return;
        if constexpr (Runner::blocks)
          Slices::combineAlike(c.self, elements, p.total(), p.total(1), isHeardFirst, p.bytes);
        else
          c.combine(p.total(), p.total(1), p.bytes, isHeardFirst);
        c.sync();
      });
    }
  }

  /// Totals climb the tree. In a scan, what precedes each subtree then comes down, and replaces the total.
  static DCGN_INLINE void climb(Runner c, const Pieces& p, const Elements& elements) {
    const Branch& tree = p.tree;
    const auto before = [&] { return scans ? p.total(tree.childCount + 1) : nullptr; };
    DCGN_NO_UNROLL
    for (int child = 0; child < tree.childCount; ++child) {
      const int left = scans ? child : 0;
      c.swap({}, {tree.children[child], p.total(left + 1), p.bytes});
      combine(c, p, elements, p.total(scans ? left + 1 : left), p.total(left), p.total(left + 1));
    }
    c.swap({tree.parent, p.total(scans ? tree.childCount : 0), p.bytes},
           {scans ? tree.parent : noRank, before(), p.bytes});
    if constexpr (scans) {
      DCGN_NO_UNROLL
      for (int child = tree.childCount - 1; child >= 0; --child) {
        if (tree.parent != noRank) combine(c, p, elements, p.total(child), before(), p.total(child));
        c.swap({tree.children[child], p.total(child), p.bytes}, {});
      }
      if (tree.parent != noRank) c.copy(p.total(), before(), p.bytes);
    }
  }
};

}  // namespace dcgn::detail

// The collectives that reduce. Only these loops depend on the type and the functor.
#pragma once

#include "dcgn/detail/collectives/collective.hpp"
#include "dcgn/detail/platform/functors.hpp"

namespace dcgn::detail {

/// `T` is void where both buffers are nullptr, and then there is nothing to reduce.
template <class Group, class T, class Op>
struct Reductions {
  using Collective = detail::Collective<Group>;

  static DCGN_INLINE bool isOrdered(const Collective& c) { return !commutes<T, Op> && c.member.shuffled; }

  static DCGN_INLINE Header headerOf(const Collective& c, int root, u64 bytes) {
    Header header = c.header(root, bytes);
    header.op = codeOf<Op>;
    header.variant = bytes == 0 ? 0 : TypeCode::of<T>();
    return header;
  }

  /// Scratch memory holds a few pieces, whatever the count.
  static DCGN_INLINE u32 pieceBytes(const Collective& c) {
    constexpr auto element = static_cast<u32>(elementBytes<T>());
    return (c.self.domain.pieceBytes + element - 1) / element * element;
  }

  /// A sync must follow.
  static DCGN_INLINE void applyOp([[maybe_unused]] const Endpoint& self, [[maybe_unused]] Op& op,
                                  [[maybe_unused]] char* to, [[maybe_unused]] const char* left,
                                  [[maybe_unused]] const char* right, [[maybe_unused]] u64 bytes) {
    if constexpr (!std::is_void_v<T>) {
      T* const results = reinterpret_cast<T*>(to);
      const T *a = reinterpret_cast<const T*>(left), *b = reinterpret_cast<const T*>(right);
      const auto count = static_cast<u32>(bytes / sizeof(T)),
                 stride = static_cast<u32>(Group::threadCount(self));
      DCGN_NO_UNROLL
      for (auto i = static_cast<u32>(Group::threadRank(self)); i < count; i += stride)
        assign<T>(results[i], detail::apply<Group>(op, a[i], b[i]));
    }
  }

  static DCGN_INLINE SchedulePlan plan(const Collective& c, u32 parts, const void* in, void* out, u64 bytes) {
    SchedulePlan what = c.plan(SchedulePlan::reduces | parts, in, out, bytes);
    what.ordered = isOrdered(c) && bytes != 0;
    what.pieceBytes = pieceBytes(c);
    // The leader can then reduce alone.
    if constexpr (!std::is_void_v<T>)
      if constexpr (hasCode<T, Op>)
        if (fitsHeader(what)) what.how = BuiltIn::of<T, Op>();
    if (c.argumentError.error == Error::none)
      what.source = worldRankOf(c.member, what.ordered ? 0 : c.member.top);
    return what;
  }

  static DCGN_INLINE void schedule(const Collective& c, const Header& header, const SchedulePlan& what,
                                   Op& op) {
    DCGN_NO_UNROLL
    for (bool reduces = c.schedule(header, what); reduces; reduces = c.resume()) {
      const WorkItem& item = c.self.work[0];
      applyOp(c.self, op, item.to, item.to, item.from, item.bytes);
    }
  }

  static DCGN_INLINE SchedulePlan planAllReduce(Collective& c, const void* in, void* out, u64 bytes) {
    c.argumentError.need(in, bytes);
    c.argumentError.need(out, bytes);
    return plan(c, SchedulePlan::checks | SchedulePlan::broadcasts, in, out, bytes);
  }

  static DCGN_INLINE Error allReduce(Collective c, const void* in, void* out, u64 bytes, Op op) {
    const SchedulePlan what = planAllReduce(c, in, out, bytes);
    if (c.refused()) return c.argumentError.error;
    schedule(c, headerOf(c, 0, bytes), what, op);
    return c.finish();
  }

  static DCGN_INLINE Request startAllReduce(Collective c, const void* in, void* out, u64 bytes) {
    SchedulePlan what = planAllReduce(c, in, out, bytes);
    if constexpr (!std::is_void_v<T>) what.how = BuiltIn::of<T, Op>();
    return c.start(headerOf(c, 0, bytes), what);
  }

  /// Reduces `total` bytes, of which the ranks from `first` on get `each` in turn. The top hands out
  /// every piece as it is finished.
  static DCGN_INLINE void reduceAndDeal(const Collective& c, const char* in, u64 total, char* out, int first,
                                        u64 each, Op& op) {
    DCGN_NO_UNROLL
    for (u64 offset = 0; offset < total; offset += pieceBytes(c)) {
      const u64 end = lesser(total, offset + pieceBytes(c));
      const SchedulePlan what = plan(c, 0, in + offset, nullptr, end - offset);
      schedule(c, c.header(0, 0), what, op);
      const bool deals = what.source == c.self.rank;
      const u64 own = c.member.rank < first ? total : (c.member.rank - first) * each;
      const u64 stop = deals ? end : lesser(end, own + each);
      DCGN_NO_UNROLL
      for (u64 at = deals || own < offset ? offset : own; at < stop;) {
        const int owner = first + static_cast<int>(at / each);
        const u64 within = at % each, bytes = lesser(each - within, end - at);
        const char* result = c.self.scratch.data + (at - offset);
        if (!deals)
          c.receive(what.source, out + within, bytes);
        else if (owner == c.member.rank)
          c.copy(out + within, result, bytes);
        else
          c.send(worldRankOf(c.member, owner), result, bytes);
        at += bytes;
      }
    }
  }

  static DCGN_INLINE Error reduce(Collective c, int root, const void* in, void* out, u64 bytes, Op op) {
    c.needRoot(root);
    c.argumentError.need(in, bytes);
    if (c.member.rank == root) c.argumentError.need(out, bytes);
    if (c.refused()) return c.argumentError.error;
    const Header header = headerOf(c, root, bytes);
    const SchedulePlan whole =
        plan(c, SchedulePlan::checks, in, c.member.rank == root ? out : nullptr, bytes);
    if (fitsHeader(whole)) {
      schedule(c, header, whole, op);
    } else {
      c.agree(header);
      reduceAndDeal(c, static_cast<const char*>(in), bytes, static_cast<char*>(out), root, bytes, op);
    }
    return c.finish();
  }

  static DCGN_INLINE Error reduceScatter(Collective c, const void* in, void* out, u64 each, Op op) {
    const u64 total = bytesOf(each, static_cast<u64>(c.member.size));
    c.argumentError.need(in, total);
    c.argumentError.need(out, each);
    if (c.refused()) return c.argumentError.error;
    c.agree(headerOf(c, 0, each));
    reduceAndDeal(c, static_cast<const char*>(in), total, static_cast<char*>(out), 0, each, op);
    return c.finish();
  }

  /// Totals climb the tree, and what precedes each subtree comes down. Piece `i` of the scratch is this
  /// rank and its first `i` children's subtrees, and the last is all that precedes this rank.
  static DCGN_INLINE void scanPiece(const Collective& c, const char* in, char* out, u64 bytes, bool inclusive,
                                    Op& op) {
    const Branch& branch = c.member.byRank;
    const int children = branch.childCount;
    char *const totals = c.scratch((children + 2) * bytes), *const before = totals + (children + 1) * bytes;
    c.copy(totals, in, bytes);
    DCGN_NO_UNROLL
    for (int child = 0; child < children; ++child) {
      char* const next = totals + (child + 1) * bytes;
      c.receive(branch.children[child], next, bytes);
      applyOp(c.self, op, next, next - bytes, next, bytes);
    }
    const bool first = branch.parent == noRank;
    if (!first) {
      c.send(branch.parent, totals + children * bytes, bytes);
      c.receive(branch.parent, before, bytes);
    }
    DCGN_NO_UNROLL
    for (int child = children == 0 ? 0 : children - 1; child >= 0; --child) {
      char* const prefix = totals + child * bytes;
      if (!first) applyOp(c.self, op, prefix, before, prefix, bytes);
      if (child < children) c.send(branch.children[child], prefix, bytes);
    }
    Group::sync(c.self);
    if (inclusive || !first) c.copy(out, inclusive ? totals : before, bytes);
  }

  static DCGN_INLINE Error scan(Collective c, const void* in, void* out, u64 bytes, bool inclusive, Op op) {
    c.argumentError.need(in, bytes);
    if (inclusive || c.member.rank != 0) c.argumentError.need(out, bytes);
    if (c.refused()) return c.argumentError.error;
    c.agree(headerOf(c, 0, bytes));
    DCGN_NO_UNROLL
    for (u64 offset = 0; offset < bytes; offset += pieceBytes(c))
      scanPiece(c, static_cast<const char*>(in) + offset, static_cast<char*>(out) + offset,
                lesser<u64>(pieceBytes(c), bytes - offset), inclusive, op);
    return c.finish();
  }
};

/// allReduce for a caller that knows the type and the operation only at run time.
template <class Group>
DCGN_INLINE Error allReduceByCode(Collective<Group> c, const void* in, void* out, u64 bytes, BuiltIn how) {
  using Bytes = Reductions<Group, u8, Sum>;  // a piece is a power of two, and so is each such element
  SchedulePlan what = Bytes::planAllReduce(c, in, out, bytes);
  if (c.refused()) return c.argumentError.error;
  what.how = how;
  Header header = Bytes::headerOf(c, 0, bytes);
  header.op = how.op;
  header.variant = bytes == 0 ? 0 : TypeCode::of(how.number, how.width, how.stride);
  c.schedule(header, what);
  return c.finish();
}

}  // namespace dcgn::detail

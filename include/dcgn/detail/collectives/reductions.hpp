// What the reductions have in common; calls/ has each one. The operation is applied in the order of the ranks
// unless it commutes, and every rank gets the same bits. The input may be the output.
//
// A small value with a built-in operation is one meeting; for a scan, only where one table has all ranks.
// Among peers, outbox_reduction.hpp takes others. reduction_steps.hpp has the steps of any other.
#pragma once

#include "dcgn/detail/collectives/nonblocking.hpp"
#include "dcgn/detail/collectives/outbox_reduction.hpp"

namespace dcgn::detail {

template <class Group, class Elements>
class Reductions {
  using Collective = detail::Collective<Group>;

 public:
  /// A blocking one. `count` is its argument, in bytes, and the root is 0 where there is none.
  template <bool scans>
  static DCGN_INLINE Error run(Collective c, int root, u64 count, const Reduction& what,
                               const Elements& elements) {
    check(c, what);
    if (c.refused()) return c.argumentError.error;
    const Header header = headerOf(c, root, count, elements);
    if constexpr (Elements::hasCode) {
      const bool isOneMeeting =
          scans ? c.member.isOneTable() && c.member.order == nullptr : c.call != Call::reduceScatter;
      if (DCGN_USUALLY(what.bytes - 1 < oneShotBytes && isOneMeeting)) {
        const u32 prefix = scans ? greater(c.member.rank + (what.fold == Fold::inclusive ? 1 : 0), 1) : 0;
        c.template carry<ValueUse::reduced>(
            header, {what.in, what.out, what.end != 0, static_cast<u32>(what.bytes), 0, prefix},
            elements.code());
        return Error::none;
      }
      using ByOutboxes = OutboxReduction<Group, decltype(elements.code())>;
      if constexpr (!Group::onHost)
        if (ByOutboxes::takes(c.self, c.member, header, what))
          return callTogether<Group, ByOutboxes::run>(c.self, &c.member, header, what, elements.code()),
                 Error::none;
    }
    if (DCGN_RARELY(what.bytes == 0)) {
      c.compare(header);
    } else if constexpr (Elements::exist) {
      callTogether<Group, inPieces<scans>>(c.self, &c.member, header, what, elements);
    }
    return Error::none;
  }

  /// A nonblocking one.
  static DCGN_INLINE Request start(Collective c, int root, const Reduction& what, const Elements& elements) {
    check(c, what);
    const Header header = headerOf(c, root, what.bytes, elements);
    if constexpr (Elements::exist)
      return Nonblocking<Group>::reduce(c, header, what, elements.code());
    else
      return Nonblocking<Group>::reduce(c, header, what, NoCode{});
  }

 private:
  static DCGN_INLINE void check(Collective& c, const Reduction& what) {
    c.argumentError.need(what.in, what.bytes);
    c.argumentError.need(what.out, what.end - what.first);
  }

  static DCGN_INLINE Header headerOf(const Collective& c, int root, u64 bytes, const Elements& elements) {
    return {bytes, root, c.call, elements.opCode(), bytes == 0 ? u8{0} : elements.typeCode()};
  }

  template <bool scans>
  static DCGN_INLINE void inPieces(Endpoint& self, Member* member, Header header, Reduction what,
                                   Elements elements) {
    const Collective c{{self, *member}, header.call, {}};
    Pieces p{header, what};
    c.begin();
    planPieces(c.runner(), p, ElementRules::of(elements), c.posted(), self.scratch);
    ReductionSteps<Blocking<Group>, Elements, scans>::run(c.runner(), p, elements);
    c.finish();
  }
};

}  // namespace dcgn::detail

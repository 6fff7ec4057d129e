// What the blocking collectives that move bytes and compute nothing have in common; calls/ has each one.
//
// exchange_steps.hpp has their steps, and joint_exchange.hpp those of the ones that the heads pass on. An
// input that fits a table is one meeting, where that table is the whole communicator, and so is one that
// fits an outbox (outbox.hpp).
#pragma once

#include "dcgn/detail/collectives/exchange_steps.hpp"
#include "dcgn/detail/collectives/joint_exchange.hpp"
#include "dcgn/detail/collectives/outbox_steps.hpp"

namespace dcgn::detail {

/// In place of a call that is known only at run time.
inline constexpr Call anyCall = Call::communicator;

template <class Group>
class Exchanges {
  using Collective = detail::Collective<Group>;
  using Copies = PartCopies<Group>;

 public:
  /// The root is 0 where there is none.
  template <Call call>
  static DCGN_INLINE Error run(const Collective& c, int root, const Parts& in, const Parts& out) {
    return callTogether<Group, start<call>>(c.self, &c.member, c.call, c.argumentError.error, root, in, out);
  }

 private:
  /// The first step of ExchangeSteps::run, compiled for one call: the segment is the communicator, and
  /// nothing is staged or long.
  template <Call known>
  static DCGN_INLINE Error start(Endpoint& self, Member* entry, Call given, Error error, int root, Parts in,
                                 Parts out) {
    constexpr bool mayVary = known == anyCall || known >= Call::gatherV,
                   mayRotate = known == anyCall || known == Call::allToAll || known == Call::allToAllV;
    const Call call = known == anyCall ? given : known;
    Member& member = *entry;
    Collective c{{self, member}, call, {error}};
    Exchange x = Exchange::of(c.header(root, 0), in, out);
    x.check(c);
    if (c.refused()) return c.argumentError.error;
    if constexpr (!Group::onHost && known < Call::gatherV && known != Call::broadcast)
      if (!x.isVarying() && call != Call::broadcast && fitsTable(member, x)) return readTable(c, x);
    if constexpr (!Group::onHost && known < Call::gatherV)
      // Heads that have no table must greet in any case, so there outboxes get only what they do not pass on.
      if (OutboxSteps<Group>::take(self, member, x) &&
          (c.isWorld() || !JointExchange::suits(self, member, x)))
        return OutboxSteps<Group>::run(c.runner(), x), Error::none;
    c.begin();
    const Range others = x.nearOthers(member);
    const typename Copies::Tiling tiling(self, others.size(), x.usual, Work<Group>::everyone(self));
    if (DCGN_RARELY(member.segmentCount != 1 || !x.isOpen<Group>() || x.longest > tiling.most())) {
      if (JointExchange::suits(self, member, x)) {
        JointSteps<Blocking<Group>>::run(c.runner(), JointExchange::of(c.runner(), x, self.scratch));
        return c.finish();
      }
      // Copied as a whole, `x` would lie in memory too.
      StagedExchange kept{{x.header, x.kind, x.in, x.out, x.inExtent, x.outExtent, x.longest, x.usual,
                           x.isInPlace, x.pattern}};
      if constexpr (!Group::onHost && mayVary)
        if (kept.isVarying() && OutboxSteps<Group>::runVarying(c.runner(), kept)) return c.finish();
      runSteps(c.runner(), kept);
      return c.finish();
    }
    x.findOwnPart(member);
    if (c.leads()) member.posted[member.index()] = {x.in, x.out};
    const Pull<Group, mayVary, mayRotate> pull(member, member.posted, others, x.nearWay(), x.isAllToAll());
    c.meetAtTables(x.header);
    tiling.prefetch([&](u32 part) { return pull.at(self, part); });
    const Tile tile = tiling.tile();
    DCGN_NO_UNROLL
    for (u32 part = tiling.firstCopy(); part < static_cast<u32>(others.size()); part += tiling.tiles()) {
      const PartCopy copy = pull.at(self, part);
      if (copy.bytes == 0) continue;
      if (DCGN_RARELY(copy.refill != nullptr || copy.to == copy.from ||
                      !copiesWords(tile, inGlobalMemory(copy.to), inGlobalMemory(copy.from), copy.bytes)))
        Copies::template make<mayRotate>(self, copy, tile);
    }
    if (mayVary && Copies::failsOnMismatch(self, member, call)) Calls<Group>::await(self, call);
    c.meetSegment();
    return c.finish();
  }

  DCGN_OUTLINE void runSteps(Blocking<Group> c, StagedExchange& x) {
    stage(c, x, c.self.scratch, true);
    ExchangeSteps<Blocking<Group>>::run(c, x);
  }

  /// CPU ranks meet so quickly that they gain nothing by it.
  static DCGN_INLINE bool fitsTable(const Member& member, const Exchange& x) {
    constexpr u64 mostBytesRead = 2048;
    return allOf(member.isOneTable(), x.header.bytes <= oneShotBytes,
                 x.header.bytes * member.size <= (x.isDealt() ? oneShotBytes : mostBytesRead));
  }

  static DCGN_INLINE Error readTable(const Collective& c, Exchange& x) {
    const auto each = static_cast<u32>(x.header.bytes);
    x.findOwnPart(c.member);
    const Tile tile = Group::tileOf(c.self, x.out.data, c.self.scratch.data);
    const u32 shift = lowestBit(each | static_cast<u32>(toWord(x.out.data)) | sizeof(u64)),
              units = static_cast<u32>(x.out.bytes) >> shift;
    const u32 start = x.isDealt() ? c.member.rank * each : 0;
    c.template carry<ValueUse::posted>(x.header,
                                       {x.in.data, nullptr, false, static_cast<u32>(x.inExtent), 0});
    TableSlot slot = c.member.tables[0];
    --slot.round;
    DCGN_NO_UNROLL
    for (u32 item = tile.index; item < units * x.pattern.senders.size(); item += tile.size) {
      const u32 place = x.pattern.senders.first + item / units, within = item % units << shift,
                at = start + within;
      const u64 word = loadWord(c.self, slot, packetAt(slot, place, at / sizeof(u64)));
      storeBits(partOf<false>(x.out, c.member.rankAt(static_cast<int>(place))).data + within, 1U << shift,
                word >> at % sizeof(u64) * 8);
    }
    Group::sync(c.self);
    return Error::none;
  }
};

}  // namespace dcgn::detail

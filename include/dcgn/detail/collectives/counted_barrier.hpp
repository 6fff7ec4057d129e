// The first step of a barrier whose one table lies within a GPU, for the leader's warp. It posts what
// table_exchange.hpp would, which can take over, but it polls only the table's counter. It is compiled into
// each call.
#pragma once

#include "dcgn/detail/collectives/table_exchange.hpp"

namespace dcgn::detail {

template <class Group>
struct CountedBarrier {
  /// After a sync.
  static DCGN_INLINE bool attempt(Endpoint& self, Member& member, u64 context) {
    const Tile lanes = lanesOf<Group>(self);
    return Group::tell(self, lanes.index < lanes.size && meet(self, member, context, lanes));
  }

 private:
  static DCGN_INLINE bool meet(Endpoint& self, Member& member, u64 context, Tile lanes) {
    // The last barrier has emptied the L1 cache, so all loads start together, and before the fence.
    const TableSlot tableSlot = member.tables[0];
    const u64 evenTotal = member.totals[0], oddTotal = member.totals[1];
    const u32 sequence = member.sequence, spinLimit = self.domain.spinLimit;
    const bool declines = declinesTable(self, member, context, tableSlot);
    release<Scope::domain>();  // pairs with the acquire below, or in TableExchange
    if (DCGN_RARELY(declines)) return false;
    if (lanes.index == 0) {
      add(counterOf(tableSlot), weightOf(sequence));
      storeEntry(tableSlot.table, tableSlot, tableSlot.index, tableSlot.round,
                 entryOf(barrierHeader(), sequence, tableSlot.round));
    }
    const u64 total =
        (tableSlot.round % 2 == 0 ? evenTotal : oddTotal) + weightOf(sequence) * tableSlot.count;
    bool over = false;
    DCGN_NO_UNROLL
    for (u32 spins = 0; !over && spins != spinLimit; ++spins) {
      if (!onGpu && spins != 0) sleepAfter(self.domain, spins);
      over = allAmong(lanes, load<Scope::system>(counterOf(tableSlot)) == total);
    }
    if (lanes.index == 0) {
      member.totals[tableSlot.round % 2] = total;
      if (DCGN_USUALLY(over))
        leaveTable(member, tableSlot, sequence);
      else
        member.counted = true;
    }
    acquire<Scope::system>();
    return over;
  }
};

}  // namespace dcgn::detail

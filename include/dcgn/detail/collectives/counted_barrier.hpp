// A straight-line attempt at a barrier whose one row lies within a GPU, by the group's front. It posts what
// table_exchange.hpp would, which can take over, but it polls only the row's counter. It is compiled into
// each call.
#pragma once

#include "dcgn/detail/collectives/table_exchange.hpp"

namespace dcgn::detail {

template <class Group>
struct CountedBarrier {
  /// After a sync.
  static DCGN_INLINE bool attempt(Endpoint& self, Member& member, u64 context) {
    const Crew front = Driver<Group>::frontOf(self);
    return Group::tell(self, front.index < front.size && meet(self, member, context, front));
  }

 private:
  static DCGN_INLINE bool meet(Endpoint& self, Member& member, u64 context, Crew front) {
    // The last barrier has emptied the L1 cache, so all loads start together, and before the fence.
    const RowSeat seat = member.seats[0];
    const u64 evenTotal = member.totals[0], oddTotal = member.totals[1];
    const u32 sequence = member.sequence, patience = self.domain.eagerSpins;
    const bool declines = declinesRow(self, member, context, seat);
    release<Scope::domain>();  // pairs with the acquire below, or in RowCheck
    if (DCGN_RARELY(declines)) return false;
    if (front.index == 0) {
      add(counterOf(seat), weightOf(sequence));
      storeEntry(seat.row, seat, seat.index, seat.round, entryOf(barrierBallot(), sequence, seat.round));
    }
    const u64 total = (seat.round % 2 == 0 ? evenTotal : oddTotal) + weightOf(sequence) * seat.count;
    bool over = false;
    DCGN_NO_UNROLL
    for (u32 spins = 0; !over && spins != patience; ++spins) {
      if (!onGpu && spins != 0) nap(self.domain, spins);
      over = allAmong(front, load<Scope::system>(counterOf(seat)) == total);
    }
    if (front.index == 0) {
      member.totals[seat.round % 2] = total;
      if (DCGN_USUALLY(over))
        leaveRow(member, seat, sequence);
      else
        member.counted = true;
    }
    acquire<Scope::system>();
    return over;
  }
};

}  // namespace dcgn::detail

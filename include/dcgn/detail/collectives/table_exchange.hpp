// A blocking collective's check by rows, as all of a rank's threads make it. The leader's warp reads a row
// where the rank has a whole one, and else the leader does.
//
// Values are folded in one order, whoever reads them: entries 32 apart into columns, then those pairwise.
#pragma once

#include "dcgn/detail/collectives/quick_schedule.hpp"
#include "dcgn/detail/collectives/table.hpp"
#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

/// Polls before the leader's loop takes over a wait, which it must at once if it has other work.
DCGN_INLINE u32 rowPatience(const Endpoint& self) {
  return hasTraffic(self) || self.domain.plainRanks == 0 ? 0 : self.domain.eagerSpins;
}

/// Whether a straight line must leave this round of a sole row to RowCheck.
DCGN_INLINE bool declinesRow(const Endpoint& self, const Member& member, u64 context, const RowSeat& seat) {
  return anyOf(member.context != context, member.released, hasTraffic(self), self.domain.plainRanks == 0,
               (seat.round + 1) % cellsPerCheck == 0);
}

/// The end of such a line.
DCGN_INLINE void leaveRow(Member& member, const RowSeat& seat, u32 sequence) {
  member.seats[0].round = seat.round + 1;
  member.sequence = sequence + 1;
}

/// For the slots that poll the counter, unless CountedBarrier has done it.
DCGN_INLINE void countIn(Member& member) {
  const RowSeat& seat = member.seats[0];
  if (!member.counted) {
    add(counterOf(seat), weightOf(member.sequence));
    member.totals[seat.round % 2] += weightOf(member.sequence) * seat.count;
  }
  member.counted = false;
}

DCGN_INLINE bool pollEntry(const Endpoint& self, const RowSeat& seat, u32 index, u32 round, RowEntry& entry) {
  const u32 patience = rowPatience(self);
  DCGN_NO_UNROLL
  for (u32 spins = 0; !loadEntry(seat, index, round, entry); ++spins) {
    if (spins == patience) return false;
    if (!onGpu) nap(self.domain, spins);
  }
  return true;
}

/// The place after a row's entries is that of its first rank's verdict.
DCGN_INLINE void awaitEntry(Endpoint& self, const RowSeat& seat, u32 index, u32 round, u32 stamp) {
  setGoal(self, self.collective, Goal::entry, true, 0, stamp, seat.rankAt(index == seat.count ? 0 : index));
  self.goal.watched = reinterpret_cast<const u32*>(seat.row + pairAt(seat, index, round, 0));
}

/// Sets the goal for an entry that is missing or disagrees. Only the row's first rank reports a disagreement;
/// the others wait for a verdict until the job ends.
DCGN_OUTLINE void questionEntry(Endpoint& self, const RowSeat& seat, u32 index, u32 sequence) {
  const Ballot& own = self.sweeps->own;
  const RowEntry mine = entryOf(own, sequence, seat.round);
  RowEntry theirs;
  if (!loadEntry(seat, index, seat.round, theirs) || agree(mine, theirs))
    return awaitEntry(self, seat, index, seat.round, mine.stamp(0));
  awaitEntry(self, seat, seat.count, seat.verdicts, lapMark(seat.verdicts));
  if (seat.index != 0) return;
  fail(self, own.call, Failure::disagreement, (mine.stamp(0) >> sequenceShift),
       theirs.stamp(0) >> sequenceShift, seat.rankAt(index), static_cast<int>(Aspect::order));
  compareBallots(self, own, ballotIn(theirs), seat.rankAt(index));
}

DCGN_OUTLINE void foldValue(BuiltIn how, u32 bytes, char* left, const char* right) {
  foldBuiltIn(how, left, right, bytes, 0, 1);
}

/// Returns the first entry that is missing or disagrees. If that is `seat.count`, the values are folded into
/// the leader's ballot.
DCGN_OUTLINE u32 readRow(Endpoint& self, const RowSeat& seat, const Ballot& own, u32 sequence, BuiltIn how,
                         u32 bytes, Crew lanes) {
  static_assert(2 * rowColumns * ballotPayload <= firstScratchBytes);
  const auto column = [&](u32 at) { return self.scratch.data + at * ballotPayload; };
  const RowEntry mine = entryOf(own, sequence, seat.round);
  u32 index = lanes.index;
  DCGN_NO_UNROLL
  for (RowEntry entry; index < seat.count; index += lanes.size) {
    if (!pollEntry(self, seat, index, seat.round, entry) || !agree(mine, entry)) break;
    if (bytes == 0) continue;
    auto* const value = reinterpret_cast<u64*>(column(index < rowColumns ? index : rowColumns + lanes.index));
    value[0] = valueIn(entry.words[0], entry.words[1]);
    value[1] = valueIn(entry.words[2], entry.words[3]);
    if (index >= rowColumns)
      foldValue(how, bytes, column(index % rowColumns), reinterpret_cast<char*>(value));
  }
  index = leastAmong(lanes, lesser<u32>(index, seat.count));
  if (index != seat.count || bytes == 0) return index;
  const u32 columns = lesser<u32>(seat.count, rowColumns);
  DCGN_NO_UNROLL
  for (u32 distance = 1; distance < columns; distance *= 2) {
    syncAmong(lanes);
    DCGN_NO_UNROLL
    for (u32 left = 2 * distance * lanes.index; left + distance < columns; left += 2 * distance * lanes.size)
      foldValue(how, bytes, column(left), column(left + distance));
  }
  if (lanes.index == 0) {
    self.sweeps->own.payload[0] = reinterpret_cast<u64*>(column(0))[0];
    self.sweeps->own.payload[1] = reinterpret_cast<u64*>(column(0))[1];
  }
  return index;
}

/// The first rank tells the row its ballot, and the others take its value. False if they must wait for it.
DCGN_OUTLINE bool passVerdict(Endpoint& self, RowSeat& seat) {
  Ballot& own = self.sweeps->own;
  RowEntry entry = entryOf(own, 0, seat.verdicts);
  if (seat.index == 0) {
    orderIfBarrier(self, *self.sweeps);
    storeEntry(seat.row, seat, seat.count, seat.verdicts, entry);
  } else if (const u32 stamp = entry.stamp(0); !pollEntry(self, seat, seat.count, seat.verdicts, entry)) {
    awaitEntry(self, seat, seat.count, seat.verdicts, stamp);
    return false;
  }
  own.payload[0] = valueIn(entry.words[0], entry.words[1]);
  own.payload[1] = valueIn(entry.words[2], entry.words[3]);
  ++seat.verdicts;
  return true;
}

template <class Group>
struct RowCheck {
  using Calls = detail::Calls<Group>;

  /// Meets each of the rank's rows, from the lowest. The leader's ballot then has the value of the highest.
  DCGN_OUTLINE void climb(Endpoint& self, Member& member, const Ballot& own, const SweepPlan& what) {
    const u32 bytes = ridesByCode(what) ? static_cast<u32>(what.bytes) : 0;
    // A broadcast's value is the only one that is not zero.
    const BuiltIn how = (what.parts & SweepPlan::reduces) ? what.how : BuiltIn::of<u8, BitOr>();
    const Crew lanes = Calls::lanesOf(self);
    Group::sync(self);
    if (Calls::leads(self)) {
      self.collective = own.call;
      self.collectiveOn = member.context;
      self.sweeps->own = own;
      self.sweeps->tag = static_cast<int>(member.sequence & maxTag);
      if (self.journal != nullptr) recordRow(self, member.context);
      if (bytes != 0 && carriesOwn(self, what)) loadPayload(self.sweeps->own, what);
    }
    DCGN_NO_UNROLL
    for (u32 level = 0, posted = 0; level < member.seatCount;) {
      RowSeat& seat = member.seats[level];
      u32 other = 0;
      if (posted == level && Calls::leads(self)) {
        ++posted;
        orderIfBarrier(self, *self.sweeps);
        if (!Group::onHost && isBarrier(own) && member.soleRow() == SoleRow::withinDomain) countIn(member);
        postEntry(self, seat, entryOf(self.sweeps->own, member.sequence, seat.round));
      }
      if (lanes.index < lanes.size) other = readRow(self, seat, own, member.sequence, how, bytes, lanes);
      other = Group::share(self, other);
      if (other == seat.count) {
        ++level;
        if (Calls::leads(self) && ++seat.round % cellsPerCheck == 0) noticeAbort(self);
      } else {
        if (Calls::leads(self)) questionEntry(self, seat, other, member.sequence);
        Calls::drive(self);
      }
    }
    if (Calls::leads(self) && isBarrier(own)) acquire<Scope::system>();  // pairs with orderIfBarrier
  }

  /// Each row's first rank passes on what it has learnt above. A rank of a failing job stops here.
  DCGN_OUTLINE void descend(Endpoint& self, Member& member) {
    DCGN_NO_UNROLL
    for (u32 level = member.seatCount; level != 0;) {
      RowSeat& seat = member.seats[level - 1];
      if (seat.spans || Group::share(self, Calls::leads(self) && passVerdict(self, seat)))
        --level;
      else
        Calls::drive(self);
    }
    if (Calls::leads(self) && isBarrier(self.sweeps->own)) acquire<Scope::system>();
    // A rank that always comes last never waits, and its other traffic must still move. The loop also keeps
    // the journal.
    const bool needsLoop = Calls::leads(self) && rowPatience(self) == 0;
    if (Group::share(self, needsLoop))
      Calls::run(self, [&] { setGoal(self, self.collective, Goal::nothing, true, Goal::drain); });
  }
};

}  // namespace dcgn::detail

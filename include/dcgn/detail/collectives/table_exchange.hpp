// A blocking collective's check by tables, as all of a rank's threads make it. The leader's warp reads a
// table where the rank has a whole one, and else the leader does.
//
// Values are reduced in one order, whoever reads them: entries 32 apart into columns, then those pairwise.
#pragma once

#include "dcgn/detail/collectives/table.hpp"
#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

DCGN_OUTLINE void reduceByCode(BuiltIn how, char* left, const char* right, u32 bytes, Tile tile) {
  reduceBuiltIn(how, left, right, bytes, tile.index, tile.size);
}

/// The leader's warp if that is whole, or else the leader alone. Other threads have an index past the size.
template <class Group>
DCGN_INLINE Tile lanesOf(const Endpoint& self) {
  return {static_cast<u32>(Group::threadRank(self)), Group::hasWarp(self) ? 32U : 1U};
}

/// Polls before the progress engine takes over a wait, which it must at once if it has other work.
DCGN_INLINE u32 tableSpinLimit(const Endpoint& self) {
  return hasTraffic(self) || (self.alerts & ~isTraced) != 0 ? 0 : self.domain.spinLimit;
}

/// Whether a first step must leave this round of a sole table to TableExchange.
DCGN_INLINE bool declinesTable(const Endpoint& self, const Member& member, u64 context,
                               const TableSlot& tableSlot) {
  return anyOf(member.context != context, member.released, hasTraffic(self), (self.alerts & ~isTraced) != 0,
               (tableSlot.round + 1) % cellsPerCheck == 0);
}

/// The end of such a line.
DCGN_INLINE void leaveTable(Member& member, const TableSlot& tableSlot, u32 sequence) {
  member.tables[0].round = tableSlot.round + 1;
  member.sequence = sequence + 1;
}

/// For the slots that poll the counter, unless CountedBarrier has done it.
DCGN_INLINE void countIn(Member& member) {
  const TableSlot& tableSlot = member.tables[0];
  if (!member.counted) {
    add(counterOf(tableSlot), weightOf(member.sequence));
    member.totals[tableSlot.round % 2] += weightOf(member.sequence) * tableSlot.count;
  }
  member.counted = false;
}

DCGN_INLINE bool pollEntry(const Endpoint& self, const TableSlot& tableSlot, u32 index, u32 round,
                           TableEntry& entry) {
  const u32 spinLimit = tableSpinLimit(self);
  DCGN_NO_UNROLL
  for (u32 spins = 0; !loadEntry(tableSlot, index, round, entry); ++spins) {
    if (spins == spinLimit) return false;
    if (!onGpu) sleepAfter(self.domain, spins);
  }
  return true;
}

/// The place after a table's entries is that of its first rank's result.
DCGN_INLINE void awaitEntry(Endpoint& self, const TableSlot& tableSlot, u32 index, u32 round, u32 stamp) {
  awaitWord(
      expectAnswer(self, RequestState::awaitsWord, tableSlot.rankAt(index == tableSlot.count ? 0 : index)),
      tableSlot.table + pairAt(tableSlot, index, round, 0), 0, stamp);
}

/// Readies the wait for an entry that is missing or disagrees. Only the table's first rank reports a
/// disagreement; the others wait for a result until the job ends.
DCGN_OUTLINE void questionEntry(Endpoint& self, const TableSlot& tableSlot, u32 index, u32 sequence) {
  const Header& own = self.schedules->own;
  const TableEntry mine = entryOf(own, sequence, tableSlot.round);
  TableEntry theirs;
  if (!loadEntry(tableSlot, index, tableSlot.round, theirs) || agree(mine, theirs))
    return awaitEntry(self, tableSlot, index, tableSlot.round, mine.stamp(0));
  awaitEntry(self, tableSlot, tableSlot.count, tableSlot.results, lapOf(tableSlot.results));
  if (tableSlot.index != 0) return;
  fail(self, own.call, Failure::disagreement, (mine.stamp(0) >> sequenceShift),
       theirs.stamp(0) >> sequenceShift, tableSlot.rankAt(index), static_cast<int>(Aspect::order));
  compareHeaders(self, own, headerIn(theirs), tableSlot.rankAt(index));
}

/// Returns the first entry that is missing or disagrees. If that is `table slot.count`, the values are
/// reduced into the leader's header.
DCGN_OUTLINE u32 readTable(Endpoint& self, const TableSlot& tableSlot, const Header& own, u32 sequence,
                           BuiltIn how, u32 bytes, Tile lanes) {
  static_assert(2 * tableColumns * headerPayloadBytes <= firstScratchBytes);
  const auto column = [&](u32 at) { return self.scratch.data + at * headerPayloadBytes; };
  const TableEntry mine = entryOf(own, sequence, tableSlot.round);
  u32 index = lanes.index;
  DCGN_NO_UNROLL
  for (TableEntry entry; index < tableSlot.count; index += lanes.size) {
    if (!pollEntry(self, tableSlot, index, tableSlot.round, entry) || !agree(mine, entry)) break;
    if (bytes == 0) continue;
    auto* const value =
        reinterpret_cast<u64*>(column(index < tableColumns ? index : tableColumns + lanes.index));
    value[0] = valueIn(entry.words[0], entry.words[1]);
    value[1] = valueIn(entry.words[2], entry.words[3]);
    if (index >= tableColumns)
      reduceByCode(how, column(index % tableColumns), reinterpret_cast<char*>(value), bytes, {0, 1});
  }
  index = leastAmong(lanes, lesser<u32>(index, tableSlot.count));
  if (index != tableSlot.count || bytes == 0) return index;
  const u32 columns = lesser<u32>(tableSlot.count, tableColumns);
  DCGN_NO_UNROLL
  for (u32 distance = 1; distance < columns; distance *= 2) {
    syncAmong(lanes);
    DCGN_NO_UNROLL
    for (u32 left = 2 * distance * lanes.index; left + distance < columns; left += 2 * distance * lanes.size)
      reduceByCode(how, column(left), column(left + distance), bytes, {0, 1});
  }
  if (lanes.index == 0) {
    self.schedules->own.payload[0] = reinterpret_cast<u64*>(column(0))[0];
    self.schedules->own.payload[1] = reinterpret_cast<u64*>(column(0))[1];
  }
  return index;
}

/// The first rank tells the table its header, and the others take its value. False if they must wait for it.
DCGN_OUTLINE bool passResult(Endpoint& self, TableSlot& tableSlot) {
  Header& own = self.schedules->own;
  TableEntry entry = entryOf(own, 0, tableSlot.results);
  if (tableSlot.index == 0) {
    orderIfBarrier(self, *self.schedules);
    storeEntry(tableSlot.table, tableSlot, tableSlot.count, tableSlot.results, entry);
  } else if (const u32 stamp = entry.stamp(0);
             !pollEntry(self, tableSlot, tableSlot.count, tableSlot.results, entry)) {
    awaitEntry(self, tableSlot, tableSlot.count, tableSlot.results, stamp);
    return false;
  }
  own.payload[0] = valueIn(entry.words[0], entry.words[1]);
  own.payload[1] = valueIn(entry.words[2], entry.words[3]);
  ++tableSlot.results;
  return true;
}

template <class Group>
struct TableExchange {
  using Calls = detail::Calls<Group>;

  /// Meets each of the rank's tables, from the lowest. The leader's header then has the value of the highest.
  DCGN_OUTLINE void fanIn(Endpoint& self, Member& member, const Header& own, const SchedulePlan& what) {
    const u32 bytes = fitsHeaderWithCode(what) ? static_cast<u32>(what.bytes) : 0;
    // A broadcast's value is the only one that is not zero.
    const BuiltIn how = (what.parts & SchedulePlan::reduces) ? what.how : BuiltIn::of<u8, BitOr>();
    const Tile lanes = lanesOf<Group>(self);
    Group::sync(self);
    if (Calls::leads(self)) {
      self.collective = own.call;
      self.collectiveOn = member.context;
      self.schedules->own = own;
      self.schedules->tag = static_cast<int>(member.sequence & maxTag);
      if (bytes != 0 && carriesOwn(self, what)) loadPayload(self.schedules->own, what);
    }
    DCGN_NO_UNROLL
    for (u32 level = 0, posted = 0; level < member.tableCount;) {
      TableSlot& tableSlot = member.tables[level];
      u32 other = 0;
      if (posted == level && Calls::leads(self)) {
        ++posted;
        orderIfBarrier(self, *self.schedules);
        if (!Group::onHost && isBarrier(own) && member.soleTable() == SoleTable::withinDomain)
          countIn(member);
        postEntry(self, tableSlot, entryOf(self.schedules->own, member.sequence, tableSlot.round));
      }
      if (lanes.index < lanes.size)
        other = readTable(self, tableSlot, own, member.sequence, how, bytes, lanes);
      other = Group::share(self, other);
      if (other == tableSlot.count) {
        ++level;
        if (Calls::leads(self) && ++tableSlot.round % cellsPerCheck == 0) noticeAbort(self);
      } else {
        if (Calls::leads(self)) questionEntry(self, tableSlot, other, member.sequence);
        Calls::await(self, self.collective, blockingReceive);
      }
    }
    if (Calls::leads(self) && isBarrier(own)) acquire<Scope::system>();  // pairs with orderIfBarrier
  }

  /// Each table's first rank passes on what it has learnt above. A rank of a failing job stops here.
  DCGN_OUTLINE void fanOut(Endpoint& self, Member& member) {
    DCGN_NO_UNROLL
    for (u32 level = member.tableCount; level != 0;) {
      TableSlot& tableSlot = member.tables[level - 1];
      if (tableSlot.spans || Group::share(self, Calls::leads(self) && passResult(self, tableSlot)))
        --level;
      else
        Calls::await(self, self.collective, blockingReceive);
    }
    if (Calls::leads(self) && isBarrier(self.schedules->own)) acquire<Scope::system>();
    // A rank that always comes last never waits, and its other traffic must still move.
    const bool needsLoop = Calls::leads(self) && tableSpinLimit(self) == 0;
    if (Group::share(self, needsLoop)) Calls::drain(self, self.collective);
  }
};

}  // namespace dcgn::detail

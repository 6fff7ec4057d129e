// How far a rank has come in a meeting. table_climb.hpp and meeting.hpp have the steps.
#pragma once

#include "dcgn/detail/collectives/heads.hpp"
#include "dcgn/detail/collectives/one_shot.hpp"

namespace dcgn::detail {

/// As bits of a set.
enum MeetingMode : u32 {
  ofAllRanks = 1,     ///< and not of the segment's alone
  ordersMemory = 2,   ///< among the ranks that meet
  precedesSteps = 4,  ///< of the same call, which need the rank's state
  lowestShift = 3     ///< of the level at which the rank starts, which is 0 unless the heads meet alone
};

struct MeetingStages {
  /// Where the leader's warp has stopped, and why.
  enum Stage : u32 {
    levels = 7,
    hasArrived = 1 << 3,  ///< at the table of that level
    isFull = 1 << 4,      ///< and the others have come too
    descends = 1 << 5,    ///< the rank has the outcome, and owes it to the tables below that level
    isClosed = 1 << 6,
    carries = 1 << 7,  ///< the head has a value
    needsReduction = 1 << 8,
    needsSwap = 1 << 9,     ///< the round's greetings need all of the rank's threads
    needsEngine = 1 << 10,  ///< for the rank's other traffic
    stalls = 1 << 11,       ///< the engine is to wait for the record blockingReceive too
    disagrees = 1 << 12,
    hasBegun = 1 << 13,  ///< in the leader alone: the interruption has named the collective
    interruptions = needsSwap | needsEngine | stalls | disagrees,
    meetsHeads = 1 << 14,  ///< the head is in its rounds
    hasSent = 1 << 15,     ///< this round's greeting
    hasSwapped = 1 << 16,
    hasHeardValue = 1 << 17,
    roundShift = 18
  };
};

/// Of a blocking collective.
template <class Group>
struct MeetingState {
  Header header;
  Member* member;
  u32 mode;
  OneShot<Group> value = {};
  u32 stage = 0;

  DCGN_INLINE u32 lowest() const { return mode >> lowestShift; }
  /// It is in registers.
  static DCGN_INLINE void reload(const Endpoint&, const TableSlot&) {}

  /// For the leader, before it enters the progress engine. A collective of one meeting has not said what it
  /// is until now.
  DCGN_INLINE void name(Endpoint& self) {
    if (self.collective == Call::communicator) {
      beginCollective(self, *member, header.call);
      stage |= MeetingStages::hasBegun;
    }
    self.own.header = header;
  }
};

}  // namespace dcgn::detail

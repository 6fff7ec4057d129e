// Runs a nonblocking collective, inside any call of its rank. The call that started it has listed its actions
// (recorder.hpp), so a kernel that starts none needs only this.
//
// The segment meets at a table of its own, since ranks may come there before or after a blocking collective's
// meeting. That has only the counters.
#pragma once

#include "dcgn/detail/collectives/ordered_fold.hpp"
#include "dcgn/detail/collectives/part_list.hpp"

namespace dcgn::detail {

/// Each waits until the schedule's records are done.
struct alignas(16) Action {
  enum Kind : u32 {
    // For all of the rank's threads.
    copy,
    copyFrom,  ///< `peer` bytes into the output that `from` has posted
    combine,   ///< reduces `from` into `to`
    fold,      ///< `from` is an OrderedFold
    move,      ///< `from` is a PartList
    help,      ///< copy number `peer` of the PartList becomes the swap that follows, if it is long enough
    send,
    // For the leader.
    swap,         ///< a receive, and at once the send that follows; either may be for noRank
    checkLength,  ///< the last message from `peer` has at least `bytes`
    enter,        ///< the segment's meeting
    pass,
    compare,  ///< `from` is the Header that `peer` has sent
    order,    ///< the fences of a barrier
    store,    ///< a short copy of whole words in global memory
    end
  };

  Kind kind;
  int peer;
  char* to;
  const char* from;
  u64 bytes;
};

/// Schedules are numbered from 1.
DCGN_INLINE Schedule& scheduleOf(const Endpoint& self, u32 number) { return self.schedules[number - 1]; }

/// A schedule sends with its first record, and waits for anything else with the second.
DCGN_INLINE u32 firstRecordOf(const Endpoint& self, u32 number) {
  return self.domain.recordsEach - 2 * number;
}

DCGN_INLINE void runSchedule(Endpoint& self, u32 number) {
  self.records[firstRecordOf(self, number)].next = self.runningSchedules;
  self.runningSchedules = firstRecordOf(self, number);
}

/// The comm thread frees a communicator's table when its last user in the domain has left.
DCGN_INLINE void leave(Endpoint& self, Member& member) {
  if (--member.users != 0) return;
  release<Scope::system>();  // the memory goes to others; pairs with the acquire in acquirePayload
  tellHost(self, Kind::leave, self.rank, nil, toWord(&member));
}

template <class Group>
class Schedules {
 public:
  /// For the leader. Takes the next action of Endpoint::scheduled, and returns whether it has left one for
  /// all threads. Little lasts over a call here, since nested calls add up their registers.
  static DCGN_INLINE bool advance(Endpoint& self) {
    const Action& action = actionAt(self, 0);
    Schedule& schedule = current(self);
    schedule.position += action.kind == Action::swap ? 2 : 1;
    switch (action.kind) {
      case Action::swap:
        if (action.peer != noRank) receive(self, action);
        return actionAt(self, -1).peer != noRank;
      case Action::checkLength:
        if (second(self).bytes < action.bytes)
          failOnCount(self, schedule.header.call, action.peer, action.bytes, second(self).bytes);
        break;
      case Action::enter:
      case Action::pass: meet(self, action.kind == Action::enter); break;
      case Action::compare:
        compareHeaders(self, schedule.header, argumentOf<Header>(action), action.peer);
        break;
      case Action::order: orderBetweenHeads(); break;
      case Action::store:
        DCGN_NO_UNROLL
        for (u32 at = 0; at < action.bytes; at += sizeof(u64))
          storeBits(action.to + at, sizeof(u64), loadBits(action.from + at, sizeof(u64)));
        break;
      case Action::end: end(self); break;
      default: return true;
    }
    return false;
  }

  /// For all of the rank's threads, between two syncs.
  static DCGN_INLINE void takeTogether(Endpoint& self) {
    const Action& action = actionAt(self, -1);
    if (action.kind <= Action::copyFrom) {
      const char* const from =
          action.kind == Action::copy ? action.from : argumentOf<Posted>(action).out.data + action.peer;
      Work<Group>::copy(self, action.to, from, action.bytes);
    } else if (action.kind == Action::combine) {
      const Tile all = Work<Group>::everyone(self);
      reduceAlike(current(self).how, action.to, action.from, static_cast<u32>(action.bytes), all.index,
                  all.size);
    } else if (action.kind == Action::fold) {
      foldInOrder<Group>(self, argumentOf<OrderedFold>(action));
    } else if (action.kind == Action::move) {
      Copies::run(self, partList(self));
    } else if (action.kind == Action::help) {
      if (Calls<Group>::leads(self)) planHelp(self);
    } else {
      Sending<Group>::post(self, current(self).header.call,
                           messageOf(self, action.peer, action.from, action.bytes), 0, self.scheduled);
    }
  }

 private:
  using Copies = ListedCopies<Group, false>;

  static DCGN_INLINE u32 number(const Endpoint& self) {
    return (self.domain.recordsEach - self.scheduled) / 2;
  }
  static DCGN_INLINE Schedule& current(const Endpoint& self) { return scheduleOf(self, number(self)); }

  static DCGN_INLINE Action& actionAt(const Endpoint& self, int fromNext) {
    return (reinterpret_cast<Action*>(current(self).actions.data) + current(self).position)[fromNext];
  }

  template <class T>
  static DCGN_INLINE const T& argumentOf(const Action& action) {
    return *reinterpret_cast<const T*>(action.from);
  }

  /// Of the last action.
  static DCGN_INLINE const PartList& partList(const Endpoint& self) {
    return argumentOf<PartList>(actionAt(self, -1));
  }

  static DCGN_INLINE Operation messageOf(const Endpoint& self, int peer, const void* data, u64 bytes) {
    const Schedule& schedule = current(self);
    return Calls<Group>::operation(schedule.member->context | collectiveContext, peer,
                                   static_cast<int>(schedule.sequence & maxTag), 0, data, bytes);
  }

  static DCGN_INLINE RequestRecord& second(const Endpoint& self) { return self.records[self.scheduled + 1]; }

  static DCGN_INLINE void receive(Endpoint& self, const Action& action) {
    fill(second(self), messageOf(self, action.peer, action.to, action.bytes), current(self).header.call, true,
         memoryOf(Group::isPrivate(action.to)), RequestState::posted);
    postReceive(self, self.scheduled + 1);
  }

  static DCGN_INLINE void planHelp(Endpoint& self) {
    const PartCopy copy = Copies::at(self, partList(self), actionAt(self, -1).peer);
    const int peer = copy.isHelped(partList(self).leastHelped) ? self.rank : noRank;
    actionAt(self, 0) = {Action::swap, peer, copy.to, nullptr, copy.bytes};
    actionAt(self, 1) = {Action::send, peer, nullptr, copy.from, copy.bytes};
  }

  /// A counter's bit for roundTotal flips when the last rank comes.
  static DCGN_INLINE void meet(Endpoint& self, bool arrives) {
    Schedule& schedule = current(self);
    Member& member = *schedule.member;
    const TableSlot slot{member.scheduleTable,
                         member.scheduleRound,
                         static_cast<u32>(member.index()),
                         static_cast<u32>(member.segmentSize),
                         TableSlot::segment,
                         0};
    const u64 weight = weightOf(schedule.header, schedule.sequence), total = totalOf(slot, weight, false);
    const u64 difference = arrives ? countBits : load<Scope::system>(counterOf(slot)) ^ total;
    if (arrives) {
      if (slot.index == 0) showHeader(self, slot, schedule.header, schedule.sequence);
      release<Scope::domain>();  // pairs with the acquire below
      add(counterOf(slot), shareOfTotal(slot, weight));
    }
    if (difference == 0) {
      acquire<Scope::domain>();
      ++member.scheduleRound;
    } else if (difference & countBits) {
      if (!arrives) --schedule.position;
      second(self).bytes = 0;
      awaitWord(second(self), counterOf(slot), highestBit(roundTotal), static_cast<u32>(total / roundTotal));
    } else {
      second(self).state = RequestState::awaitsSchedule;  // until the job ends
      findDisagreement(self, slot, member.segments[member.segment].head, schedule.header, schedule.sequence);
    }
  }

  static DCGN_INLINE void end(Endpoint& self) {
    u32* link = &self.runningSchedules;
    DCGN_NO_UNROLL
    while (*link != self.scheduled) link = &self.records[*link].next;
    *link = self.records[self.scheduled].next;

    Schedule& schedule = current(self);
    schedule.next != nil ? runSchedule(self, schedule.next) : void(schedule.member->lastSchedule = nil);
    schedule.next = self.freeSchedules;
    self.freeSchedules = number(self);
    self.records[schedule.request].state = RequestState::done;
    leave(self, *schedule.member);
  }
};

}  // namespace dcgn::detail

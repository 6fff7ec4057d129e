// Runs a nonblocking collective, inside any call of its rank. The call that started it has listed its actions
// (recorder.hpp), so a kernel that starts none needs only this.
//
// The segment meets at a table of its own, since ranks may come there before or after a blocking collective's
// meeting. That has only the counters.
#pragma once

#include "dcgn/detail/collectives/agent.hpp"
#include "dcgn/detail/collectives/ordered_fold.hpp"

namespace dcgn::detail {

/// Each waits until the schedule's records are done.
struct alignas(16) Action {
  enum Kind : u32 {
    // For all of the rank's threads.
    copy,
    combine,   ///< reduces `from` into `to`; `peer` is 1 if `from` is the left operand
    fold,      ///< `from` is an OrderedFold
    move,      ///< `from` is a PartList; `to` is null, or the Agent whose message that unpacks
    plan,      ///< `to` is an Agent, whose next messages become the actions that follow
    help,      ///< copy number `peer` of the PartList becomes the swap that follows, if it is long enough
    compare,   ///< `from` is the Header that `peer` has sent
    disagree,  ///< what `meet` becomes if the ranks' headers differ
    swap,      ///< a receive, and at once the send that follows; either may be for noRank
    send,
    greet,  ///< in place of `send`
    // For the leader.
    checkLength,  ///< the last message from `peer` has `bytes`
    checkHash,    ///< or, if it is a greeting, has the schedule's hash; `from` is room for a Header
    locate,  ///< the pointer `peer` bytes after this action becomes `bytes` into the output that `from` has
             ///< posted
    meet,    ///< with the segment; `peer` becomes 1 once the rank has come
    order,   ///< the fences of a barrier
    store,   ///< a short copy of whole words in global memory
    jump,    ///< over `peer` actions
    end
  };

  Kind kind;
  int peer;
  char* to;
  const char* from;
  u64 bytes;
};

/// By an Action::plan: a move, a swap, its send, its check, and a move.
inline constexpr int plannedActions = 5;

/// Schedules are numbered from 1.
DCGN_INLINE Schedule& scheduleOf(const Endpoint& self, u32 number) { return self.schedules[number - 1]; }

/// A schedule sends with its first record, and waits for anything else with the second.
DCGN_INLINE u32 firstRecordOf(const Endpoint& self, u32 number) {
  return self.domain.recordsEach - 2 * number;
}

DCGN_INLINE u32 scheduleWith(const Endpoint& self, u32 firstRecord) {
  return (self.domain.recordsEach - firstRecord) / 2;
}

DCGN_INLINE void runSchedule(Endpoint& self, u32 number) {
  self.records[firstRecordOf(self, number)].next = self.runningSchedules;
  self.runningSchedules = firstRecordOf(self, number);
}

/// The comm thread frees a communicator's table when its last user in the domain has left.
DCGN_INLINE void leave(Endpoint& self, Member& member) {
  if (--member.users != 0) return;
  release<Scope::system>();  // the memory goes to others; pairs with the acquire in acquirePayload
  tellHost(self, Kind::leave, toWord(&member));
}

template <class Group>
class Schedules {
 public:
  /// For all of the rank's threads. Takes actions for as long as some schedule can go on, and ends with a
  /// sync.
  static DCGN_INLINE void run(Endpoint& self) {
    DCGN_NO_UNROLL
    while (callTogether<Group, takeAlone>(self)) {
      callTogether<Group, takeTogether>(self);
      Group::sync(self);
    }
  }

 private:
  using Copies = ListedCopies<Group, false>;

  /// The leader takes its own actions. Returns whether it has come to one for all threads.
  static DCGN_INLINE bool takeAlone(Endpoint& self) {
    return Group::tell(self, Calls<Group>::leads(self) && advance(self));
  }

  static DCGN_INLINE bool advance(Endpoint& self) {
    DCGN_NO_UNROLL
    for (u32 record; (record = readySchedule(self)) != nil;) {
      Schedule& schedule = *(self.scheduled = &scheduleOf(self, scheduleWith(self, record)));
      self.goal.spins = 0;
      Action& action = *schedule.action;
      schedule.action += action.kind == Action::swap ? 2 : 1;
      switch (action.kind) {
        case Action::checkLength:
          if (second(self).bytes < action.bytes)
            failOnCount(self, schedule.header.call, action.peer, action.bytes, second(self).bytes);
          break;
        case Action::checkHash:
          if (second(self).origin != schedule.hash) askForHeader(schedule, action);
          break;
        case Action::locate:
          *reinterpret_cast<const char**>(toAddress(toWord(&action) + action.peer)) =
              argumentOf<Posted>(action).out.data + action.bytes;
          break;
        case Action::meet: meet(self, schedule, action); break;
        case Action::order: orderBetweenHeads(); break;
        case Action::store:
          DCGN_NO_UNROLL
          for (u32 at = 0; at < action.bytes; at += sizeof(u64))
            storeBits(action.to + at, sizeof(u64), loadBits(action.from + at, sizeof(u64)));
          break;
        case Action::jump: schedule.action += action.peer; break;
        case Action::end: end(self, schedule); break;
        default: return true;
      }
    }
    return false;
  }

  static DCGN_INLINE void takeTogether(Endpoint& self) {
    const Action& action = last(self);
    if (action.kind == Action::copy) {
      Work<Group>::copy(self, action.to, action.from, action.bytes);
    } else if (action.kind == Action::combine) {
      reduceAlike(self.scheduled->how, action.to, action.from, action.peer != 0,
                  static_cast<u32>(action.bytes), Work<Group>::everyone(self));
    } else if (action.kind == Action::fold) {
      const auto& fold = argumentOf<OrderedFold>(action);
      fold.hasReals() ? foldInOrder<Group, true>(self, fold) : foldInOrder<Group, false>(self, fold);
    } else if (action.kind == Action::move) {
      if (action.to != nullptr && Group::inWarp(self)) Agents<Group>::compareLengths(self, agentOf(action));
      Copies::run(self, argumentOf<PartList>(last(self)));
    } else if (action.kind == Action::plan) {
      if (Group::inWarp(self)) planMessages(self, Agents<Group>::plan(self, agentOf(action)));
    } else if (action.kind == Action::help) {
      if (Calls<Group>::leads(self)) planHelp(self);
    } else if (action.kind == Action::disagree) {
      if (Calls<Group>::leads(self)) disagree(self, *self.scheduled);
    } else if (action.kind == Action::compare) {
      if (Calls<Group>::leads(self))
        compareHeaders(self, self.scheduled->header, argumentOf<Header>(action), action.peer);
    } else {
      if (Calls<Group>::leads(self) && (&action)[-1].peer != noRank) receive(self, (&action)[-1]);
      Group::sync(self);
      if (const Action& send = last(self); send.peer != noRank)
        Sending<Group>::post(self, self.scheduled->header.call,
                             messageOf(self, send.peer, send.from, send.bytes), 0, self.scheduled->record);
    }
  }

  static DCGN_INLINE const Action& last(const Endpoint& self) { return self.scheduled->action[-1]; }

  template <class T>
  static DCGN_INLINE const T& argumentOf(const Action& action) {
    return *reinterpret_cast<const T*>(action.from);
  }

  static DCGN_INLINE Agent& agentOf(const Action& action) { return *reinterpret_cast<Agent*>(action.to); }

  static DCGN_INLINE Operation messageOf(const Endpoint& self, int peer, const void* data, u64 bytes) {
    const Schedule& schedule = *self.scheduled;
    return Calls<Group>::operation(schedule.member->context | collectiveContext, peer,
                                   static_cast<int>(schedule.sequence & maxTag),
                                   last(self).kind == Action::greet ? schedule.hash : 0, data, bytes);
  }

  static DCGN_INLINE RequestRecord& second(const Endpoint& self) {
    return self.records[self.scheduled->record + 1];
  }

  static DCGN_INLINE void receive(Endpoint& self, const Action& action) {
    fill(second(self), messageOf(self, action.peer, action.to, action.bytes), self.scheduled->header.call,
         true, memoryOf(Group::isPrivate(action.to)), RequestState::posted);
    postReceive(self, self.scheduled->record + 1);
  }

  /// Repeats the swap before the check, with the whole headers. The other head then does the same.
  static DCGN_INLINE void askForHeader(Schedule& schedule, Action& check) {
    schedule.action = &check - 2;
    schedule.action[0] = {Action::swap, check.peer, writable(check.from), nullptr, sizeof(Header)};
    schedule.action[1] = {Action::greet, check.peer, nullptr, writable(&schedule.header), sizeof(Header)};
    check.kind = Action::compare;
  }

  static DCGN_INLINE void planHelp(Endpoint& self) {
    const PartCopy copy = Copies::at(self, argumentOf<PartList>(last(self)), last(self).peer);
    const int peer = copy.isHelped(argumentOf<PartList>(last(self)).leastHelped) ? self.rank : noRank;
    self.scheduled->action[0] = {Action::swap, peer, copy.to, nullptr, copy.bytes};
    self.scheduled->action[1] = {Action::send, peer, nullptr, copy.from, copy.bytes};
  }

  static DCGN_INLINE void planMessages(Endpoint& self, bool hasMore) {
    if (!Calls<Group>::leads(self)) return;
    const Agent& agent = agentOf(last(self));
    const Side &out = agent.out.message, &in = agent.in.message;
    Action* const next = self.scheduled->action;
    next[0] = {hasMore && agent.out.copies.count != 0 ? Action::move : Action::jump,
               hasMore ? 0 : plannedActions, nullptr, writable(&agent.out.copies), 0};
    next[1] = {Action::swap, in.peer, writable(in.data), nullptr, in.bytes};
    next[2] = {Action::send, out.peer, nullptr, writable(out.data), out.bytes};
    next[3] = {Action::checkLength, in.peer, nullptr, nullptr, agent.isPacked != 0 ? 0 : in.bytes};
    next[4] = {agent.unpacks() ? Action::move : Action::jump, 0, writable(&agent), writable(&agent.in.copies),
               0};
  }

  static DCGN_INLINE TableSlot slotIn(const Member& member) {
    return {member.scheduleTable,
            member.scheduleRound,
            static_cast<u32>(member.index()),
            static_cast<u32>(member.segmentSize),
            TableSlot::segment,
            0};
  }

  static DCGN_INLINE void disagree(Endpoint& self, const Schedule& schedule) {
    const Member& member = *schedule.member;
    second(self).state = RequestState::awaitsSchedule;  // until the job ends
    findDisagreement(self, slotIn(member), member.segments[member.segment].head, schedule.header,
                     schedule.sequence);
  }

  /// A counter's bit for roundTotal flips when the last one does.
  static DCGN_INLINE void meet(Endpoint& self, Schedule& schedule, Action& action) {
    // Going back to the engine takes about as long as these, so a call that waits for requests makes them.
    constexpr u32 pollsInWait = 8;
    Member& member = *schedule.member;
    const TableSlot slot = slotIn(member);
    const u64 weight = weightOf(schedule.header, schedule.sequence), total = totalOf(slot, weight, false);
    u32 polls = allOf(self.goal.blocks, self.goal.retires != 0) ? pollsInWait : action.peer;
    if (action.peer == 0) {
      if (slot.index == 0) showHeader(self, slot, schedule.header, schedule.sequence);
      release<Scope::domain>();  // pairs with the acquire below
      add(counterOf(slot), shareOfTotal(slot, weight));
      action.peer = 1;
    }
    u64 difference = countBits;
    DCGN_NO_UNROLL
    for (; polls != 0 && (difference & countBits); --polls)
      difference = load<Scope::system>(counterOf(slot)) ^ total;
    if (difference == 0) {
      member.scheduleRound = slot.round + 1;
      const RequestRecord *const first = self.records + schedule.record, *const request =
                                                                             self.records + schedule.request;
      acquire<Scope::domain>();
      warm(&self.alerts, &self.privateKernel, &self.records, &self.domain.recordsEach, &self.goal,
           &self.scheduled, &self.schedules, &schedule.action, &schedule.next, &first[0].state,
           &first[1].state, &request->state, &action + 1, &member.users);
    } else {
      schedule.action = &action;
      if (difference & countBits) {
        second(self).bytes = 0;
        awaitWord(second(self), counterOf(slot), highestBit(roundTotal),
                  static_cast<u32>(total / roundTotal));
      } else {
        action.kind = Action::disagree;
      }
    }
  }

  static DCGN_INLINE void end(Endpoint& self, Schedule& schedule) {
    u32* link = &self.runningSchedules;
    DCGN_NO_UNROLL
    while (*link != schedule.record) link = &self.records[*link].next;
    *link = self.records[schedule.record].next;

    schedule.next != nil ? runSchedule(self, schedule.next) : void(schedule.member->lastSchedule = nil);
    schedule.next = self.freeSchedules;
    self.freeSchedules = scheduleWith(self, schedule.record);
    self.records[schedule.request].state = RequestState::done;
    leave(self, *schedule.member);
  }
};

}  // namespace dcgn::detail

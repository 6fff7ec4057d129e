// Runs a nonblocking collective, inside any call of its rank. The call that started it has listed its actions
// (recorder.hpp), so a kernel that starts none needs only this.
#pragma once

#include "dcgn/detail/collectives/ordered_fold.hpp"
#include "dcgn/detail/collectives/outbox.hpp"
#include "dcgn/detail/collectives/scheduled_meeting.hpp"

namespace dcgn::detail {

/// Each waits until the schedule's records are done.
struct alignas(16) Action {
  enum Kind : u32 {
    // For all of the rank's threads.
    copy,
    combine,  ///< reduces `from` into `to`; `peer` is 1 if `from` is the left operand
    fold,     ///< `from` is an OrderedFold
    move,     ///< `from` is a PartList
    list,  ///< the copies that unpack the Batch at `to`, or pack it if `peer` is 1, for the move that follows
    listInput,   ///< the same for the OutboxPlan at `from`
    listOutput,  ///< and for the way back, but a jump over `peer` actions if some rank has refused
    seal,  ///< the messages of its link `peer` become the swap that follows, or their answers if `bytes` is 1
    plan,  ///< its next long parts become the actions that follow
    hear,  ///< the acquire after a greeting
    help,  ///< copy number `peer` of the PartList becomes the swap that follows, if it is long enough
    compare,   ///< `from` is the Header that `peer` has sent
    disagree,  ///< what `meet` becomes if the ranks' headers differ
    swap,      ///< a receive, and at once the send that follows; either may be for noRank
    send,
    greet,  ///< in place of `send`
    // For the leader.
    meet,         ///< goes on from the ScheduledState at `to`
    claim,        ///< the outbox, unless another schedule holds that
    checkLength,  ///< the last message from `peer` has `bytes`
    checkHash,    ///< or, if it is a greeting, has the schedule's hash; `from` is room for a Header
    locate,   ///< the pointer `peer` bytes after this action becomes `bytes` into the output that `from` has
              ///< posted
    release,  ///< the fence before a barrier's greeting
    store,    ///< a short copy, `peer` bytes at a time
    repeat,   ///< a jump, if the Batch at `to` goes on
    jump,     ///< over `peer` actions
    end
  };

  Kind kind;
  int peer;
  char* to;
  const char* from;
  u64 bytes;
};

/// By an Action::plan: a swap, its send, and its check.
inline constexpr int plannedActions = 3;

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
  using Batches = BatchMessages<Group>;
  using Outboxes = OutboxCopies<Group>;
  using Meeting = ScheduledMeeting<Group>;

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
        case Action::meet:
          if (meet(self, schedule, action)) return true;
          break;
        case Action::claim: claimOutbox(self, *schedule.member); break;
        case Action::release: release<Scope::system>(); break;
        case Action::store:
          DCGN_NO_UNROLL
          for (u32 at = 0; at < action.bytes; at += action.peer)
            storeBits(action.to + at, action.peer, loadBits(action.from + at, action.peer));
          break;
        case Action::repeat: schedule.action += batchOf(action).goOn() ? action.peer : 0; break;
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
    } else if (action.kind == Action::meet) {
      if (Group::inWarp(self)) Meeting::reduce(self, meetingOf(action));
      Group::sync(self);
      if (Calls<Group>::leads(self)) --self.scheduled->action;
    } else if (action.kind == Action::move) {
      Copies::run(self, argumentOf<PartList>(action));
    } else if (action.kind >= Action::list && action.kind <= Action::listOutput) {
      planMove(self, list(self, action));
    } else if (action.kind == Action::seal) {
      if (Calls<Group>::leads(self)) planMessages(self);
    } else if (action.kind == Action::plan) {
      if (Group::inWarp(self))
        planLongParts(self, Batches::findLong(self, batchOf(action), batchOf(action).nextLong));
    } else if (action.kind == Action::hear) {
      acquireGreeting<Group>(self);
    } else if (action.kind == Action::help) {
      if (Calls<Group>::leads(self)) planHelp(self);
    } else if (action.kind == Action::disagree) {
      if (Calls<Group>::leads(self)) disagree(self, action);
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

  static DCGN_INLINE Batch& batchOf(const Action& action) { return *reinterpret_cast<Batch*>(action.to); }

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

  static DCGN_INLINE typename Outboxes::Listed list(Endpoint& self, const Action& action) {
    if (action.kind == Action::list) return Batches::list(self, batchOf(action), action.peer != 0);
    const OutboxPlan& plan = *inGlobalMemory(&argumentOf<OutboxPlan>(action));
    return action.kind == Action::listInput
               ? Outboxes::listInput(self, plan, self.outboxHolder == plan.member)
               : Outboxes::listOutput(self, plan);
  }

  /// Of the copies that have just been listed. Another schedule may go on before it, and must not find the
  /// mismatch.
  static DCGN_INLINE void planMove(Endpoint& self, const typename Outboxes::Listed& listed) {
    if (!Calls<Group>::leads(self)) return;
    Schedule& schedule = *self.scheduled;
    PartCopies<Group>::hasFailedOnMismatch(self, *schedule.member, schedule.header.call);
    auto& parts = const_cast<PartList&>(argumentOf<PartList>(*schedule.action));
    parts.count = listed.count;
    parts.usual = listed.usual();
    if (listed.isRefused) schedule.action += last(self).peer;
  }

  static DCGN_INLINE void planSwap(Endpoint& self, const Sides& sides) {
    Action* const next = self.scheduled->action;
    next[0] = {Action::swap, sides.in.peer, writable(sides.in.data), nullptr, sides.in.bytes};
    next[1] = {Action::send, sides.out.peer, nullptr, writable(sides.out.data), sides.out.bytes};
  }

  static DCGN_INLINE void planHelp(Endpoint& self) {
    const PartCopy copy = Copies::at(self, argumentOf<PartList>(last(self)), last(self).peer);
    const int peer = copy.isHelped(argumentOf<PartList>(last(self)).leastHelped) ? self.rank : noRank;
    planSwap(self, {{peer, copy.from, copy.bytes}, {peer, copy.to, copy.bytes}});
  }

  static DCGN_INLINE void planMessages(Endpoint& self) {
    last(self).bytes != 0 ? release<Scope::system>()
                          : Batches::seal(self, batchOf(last(self)), last(self).peer);
    planSwap(self, Batches::sidesOf(batchOf(last(self)), last(self).peer, last(self).bytes != 0));
  }

  /// For the leader's warp. After the last, it finds out whether the batch is to be repeated.
  static DCGN_INLINE void planLongParts(Endpoint& self, u32 index) {
    Group::warpOf(self).sync();
    if (!Calls<Group>::leads(self)) return;
    Batch& batch = batchOf(last(self));
    if (index == batch.dealtCount()) {
      batch.nextLong = 0;
      batch.isRepeat = (Batches::flagsOf(batch) & BatchHeader::isFull) != 0;
      self.scheduled->action[0] = {Action::jump, plannedActions, nullptr, nullptr, 0};
      return;
    }
    batch.nextLong = index + 1;
    const Sides sides = Batches::longParts(batch, index);
    planSwap(self, sides);
    self.scheduled->action[2] = {Action::checkLength, sides.in.peer, nullptr, nullptr,
                                 sides.in.peer != noRank ? sides.in.bytes : 0};
  }

  static DCGN_INLINE ScheduledState& meetingOf(const Action& action) {
    return *inGlobalMemory(reinterpret_cast<ScheduledState*>(action.to));
  }

  static DCGN_INLINE void disagree(Endpoint& self, const Action& action) {
    second(self).state = RequestState::awaitsSchedule;  // until the job ends
    Meeting::nameDisagreement(self, meetingOf(action));
  }

  /// Returns whether the leader's warp is to reduce the value, after which the meeting goes on.
  static DCGN_INLINE bool meet(Endpoint& self, Schedule& schedule, Action& action) {
    const u32 stage = Meeting::advance(self, meetingOf(action));
    if (stage & MeetingStages::interruptions) {
      schedule.action = &action;
      if (stage & MeetingStages::stalls) Meeting::awaitOthers(meetingOf(action), second(self));
      if (stage & MeetingStages::disagrees) action.kind = Action::disagree;
    } else if (meetingOf(action).mode & ordersMemory) {
      const RequestRecord* const first =
          self.records + schedule.record;  // the fence has emptied the L1 cache
      warm(&schedule.action, &first[0].state, &first[1].state, &self.records[schedule.request].state,
           &action + 1, &schedule.member->users);
    }
    return (stage & MeetingStages::needsReduction) != 0;
  }

  static DCGN_INLINE void end(Endpoint& self, Schedule& schedule) {
    u32* link = &self.runningSchedules;
    DCGN_NO_UNROLL
    while (*link != schedule.record) link = &self.records[*link].next;
    *link = self.records[schedule.record].next;

    freeOutbox(self, *schedule.member);
    schedule.next != nil ? runSchedule(self, schedule.next) : void(schedule.member->lastSchedule = nil);
    schedule.next = self.freeSchedules;
    self.freeSchedules = scheduleWith(self, schedule.record);
    self.records[schedule.request].state = RequestState::done;
    leave(self, *schedule.member);
  }
};

}  // namespace dcgn::detail

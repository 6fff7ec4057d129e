// A blocking collective's schedule, as all of a rank's threads run it. The leader takes the steps, and the
// messages are plain sends and receives.
#pragma once

#include "dcgn/detail/p2p/calls.hpp"

namespace dcgn::detail {

/// Has the comm thread take part in a broadcast by MPI, as the record describes it.
DCGN_INLINE void askForBulk(Endpoint& self, u32 index) {
  RequestRecord& record = self.records[index];
  record.state = RequestState::awaitsHost;
  ++self.relayedCount;
  release<Scope::system>();  // pairs with the acquire in UplinkReader::take
  Cell& cell =
      composeCell(self, Kind::bulk, record.peer, index, record.memory != 0 ? privateFrom | privateTo : 0);
  cell.body[0] = record.bytes;
  cell.body[1] = toWord(record.buffer);
  postUp(self);
}

template <class Group>
class BlockingSchedule {
  using Calls = detail::Calls<Group>;

 public:
  /// Goes on with the schedule that the leader has begun. Returns true early when the caller is to reduce the
  /// first work item with its functor, and then call this again.
  DCGN_OUTLINE bool run(Endpoint& self) {
    DCGN_NO_UNROLL
    for (;;) {
      Group::sync(self);
      const Next next = Group::tell(self, Calls::leads(self) ? plan(self) : Next::end);
      if (next == Next::end || next == Next::functor) return next == Next::functor;
      if (next == Next::send)
        send(self, operationOf(self.records[blockingSend]));
      else if (next == Next::receive)
        receive(self, operationOf(self.records[blockingSend]));
      else if (next == Next::copy)
        Work<Group>::copy(self, self.work[0].to, self.work[0].from, self.work[0].bytes);
      else if (next == Next::reduce)
        Work<Group>::reduceItem(self);
      else
        Calls::await(self, self.collective,
                     next == Next::bulk      ? blockingSend
                     : next == Next::scratch ? blockingReceive
                                             : nil);
      if (next == Next::progress) return false;
    }
  }

  // Any message of a blocking collective. Its length must be the one that the receiver expects.

  static DCGN_INLINE void send(Endpoint& self, const Operation& send) {
    callTogether<Group, sendMessage>(self, send);
  }

  static DCGN_INLINE void receive(Endpoint& self, const Operation& receive) {
    callTogether<Group, receiveMessage>(self, receive);
  }

 private:
  enum class Next : u32 { send, receive, copy, reduce, functor, bulk, scratch, progress, end };

  static DCGN_INLINE void sendMessage(Endpoint& self, Operation send) {
    Calls::send(self, Call::send, send, 0);
  }

  static DCGN_INLINE void receiveMessage(Endpoint& self, Operation receive) {
    Group::sync(self);
    Calls::receive(self, Call::recv, receive);
  }

  /// The leader's steps, up to one that needs the rank's threads.
  DCGN_OUTLINE Next plan(Endpoint& self) {
    Schedule& schedule = *self.schedules;
    DCGN_NO_UNROLL
    while (schedule.phase != Schedule::end && !isFailed(self)) {
      if (const u32 index = stepSchedule(self, schedule); index != nil) {
        const RequestRecord& message = self.records[index];
        if (message.context != bulkContext) return message.isReceive ? Next::receive : Next::send;
        askForBulk(self, index);
        return Next::bulk;
      }
      if (const WorkItem::How how = self.work[0].how; self.hasScheduledWork)
        return how == WorkItem::copy           ? Next::copy
               : how == WorkItem::reduceByCode ? Next::reduce
                                               : Next::functor;
      if (lacksScratch(self, schedule)) return Next::scratch;
    }
    // The progress engine reports a failure, and advances the nonblocking collectives.
    return isLeaderBusy(self) ? Next::progress : Next::end;
  }
};

}  // namespace dcgn::detail

// Starting the nonblocking collectives. A call takes what steps it can (early_steps.hpp). Unless that ends
// it, it lists the steps of its blocking form in a Schedule, and queues that in the communicator. The oldest
// of each communicator goes on inside any call of the rank.
#pragma once

#include "dcgn/detail/collectives/early_steps.hpp"
#include "dcgn/detail/collectives/exchange_steps.hpp"
#include "dcgn/detail/collectives/joint_exchange.hpp"
#include "dcgn/detail/collectives/reduction_steps.hpp"

namespace dcgn::detail {

template <class Group>
DCGN_INLINE Request refusedRequest(const Collective<Group>& c) {
  return {settledHandle(c.argumentError.error)};
}

template <class Group>
class Nonblocking {
  using Collective = detail::Collective<Group>;
  using Blocking = detail::Blocking<Group>;
  using Recorder = detail::Recorder<Group>;

 public:
  /// One that is a meeting, which may reduce or broadcast a small value.
  template <class Code = NoCode>
  static DCGN_INLINE Request carry(Blocking c, const Header& header, const SmallValue& value,
                                   Code code = {}) {
    const Reached reached = EarlySteps<Group>::carry(c, header, value, code);
    return reached.point == Reached::end ? complete()
                                         : scheduleMeeting(c, header, value, code.how(), reached.stage);
  }

  /// One that moves bytes. The root is 0 where there is none.
  DCGN_OUTLINE Request exchange(Collective c, int root, Parts in, Parts out) {
    StagedExchange x{Exchange::of(c.header(root, 0), in, out)};
    x.check(c);
    if (c.refused()) return refusedRequest(c);
    // As in a blocking call, the world tries the outboxes first. Batches then take what those refuse, but for
    // a broadcast.
    const bool triesFirst = c.isWorld() && OutboxPlan::isWorthTrying(c.self, c.member, x);
    const bool isJoint =
        (!triesFirst || x.kind == Call::broadcast) && JointExchange::suits(c.self, c.member, x);
    const Reached reached = EarlySteps<Group>::exchange(c.runner(), x, triesFirst);
    if (reached.point == Reached::end) return complete();
    if (reached.point == Reached::lastMeeting)
      return scheduleMeeting(c.runner(), x.header, {}, {}, reached.stage);
    Schedule& schedule = open(c.runner(), x.header, {},
                              (x.outExtent != 0 && Group::isPrivate(x.out.data)) ||
                                  (isJoint && x.inExtent != 0 && Group::isPrivate(x.in.data)));
    if (isJoint) {
      const JointExchange joint = JointExchange::of(c.runner(), x, schedule.scratch);
      return queue(c.runner(), schedule, reached.stage, [&](Recorder recorder) {
        Action* served = nullptr;
        if constexpr (!Group::onHost)
          if (triesFirst) served = recorder.tryOutboxes(x, OutboxCopies<Group>::canUse(x));
        JointSteps<Recorder>::run(recorder, joint);
        recorder.land(served);
      });
    }
    stage(c.runner(), x, schedule.scratch, false);
    return queue(c.runner(), schedule, reached.stage,
                 [&](Recorder recorder) { ExchangeSteps<Recorder>::run(recorder, x); });
  }

  template <class Code>
  static DCGN_INLINE Request reduce(const Collective& c, const Header& header, const Reduction& what,
                                    Code code) {
    if (c.refused()) return refusedRequest(c);
    if (what.bytes > oneShotBytes) return startInPieces(c.runner(), header, what, code.how());
    return carry(c.runner(), header, {what.in, what.out, what.end != 0, static_cast<u32>(what.bytes), 0},
                 code);
  }

 private:
  static DCGN_INLINE Request complete() { return {settledHandle(Error::none)}; }

  DCGN_OUTLINE Request scheduleMeeting(Blocking c, Header header, SmallValue value, BuiltIn how,
                                       u32 reached) {
    Schedule& schedule =
        open(c, header, how, value.bytes != 0 && isPrivate(value.in, value.out, value.wantsResult));
    return queue(c, schedule, reached, [&](Recorder recorder) { recorder.carry(value); });
  }

  static DCGN_INLINE bool isPrivate(const void* in, const void* out, bool usesOut) {
    return Group::isPrivate(in) || (usesOut && Group::isPrivate(out));
  }

  DCGN_OUTLINE Request startInPieces(Blocking c, Header header, Reduction what, BuiltIn how) {
    Schedule& schedule = open(c, header, how, isPrivate(what.in, what.out, what.end != 0));
    const CodedElements elements{how};
    Pieces p{header, what};
    planPieces(c, p, ElementRules::of(elements), Recorder::rowOf(c.member), schedule.scratch);
    return queue(c, schedule, 0, [&](Recorder recorder) {
      p.offset = p.bytes = 0;
      ReductionSteps<Recorder, CodedElements, false>::run(recorder, p, elements);
    });
  }

  /// `ties` if the collective will use shared or local memory. At a limit, it ends the job.
  DCGN_OUTLINE Schedule& open(Blocking c, Header header, BuiltIn how, bool ties) {
    c.sync();
    Schedule* const schedule =
        Group::share(c.self, c.leads() ? take(c.self, c.member, header, how, ties) : nullptr);
    if (DCGN_RARELY(schedule == nullptr)) Calls<Group>::await(c.self, header.call);
    return *schedule;
  }

  static DCGN_INLINE Schedule* take(Endpoint& self, Member& member, const Header& header, BuiltIn how,
                                    bool ties) {
    const u32 handle = takeRecord(self, header.call);
    if (handle == 0) return nullptr;
    if (self.freeSchedules == nil && self.freshSchedules == self.domain.mostSchedules) {
      fail(self, header.call, Failure::tooManyCollectives, self.domain.mostSchedules);
      return nullptr;
    }
    fill(self.records[handle & indexMask], {0, nullptr, 0, noRank, anyTag, 0}, header.call, false,
         memoryOf(false, ties), RequestState::awaitsSchedule);
    if (ties) tieToKernel(self, header.call);
    const u32 number = self.freeSchedules != nil ? self.freeSchedules : ++self.freshSchedules;
    Schedule& schedule = scheduleOf(self, number);
    self.freeSchedules = schedule.next;
    schedule = {header,
                schedule.actions,
                schedule.scratch,
                &member,
                nullptr,
                nullptr,
                how,
                hashOf(header),
                member.sequence++,
                firstRecordOf(self, number),
                handle & indexMask,
                nil};
    ++member.users;
    return &schedule;
  }

  /// Has the leader `record` the steps, again if their block was too short, and takes the first of them.
  template <class Record>
  static DCGN_INLINE Request queue(Blocking c, Schedule& schedule, u32 reached, Record record) {
    DCGN_NO_UNROLL
    for (;;) {
      ActionList list{schedule, reached};
      if (c.leads()) {
        const Recorder recorder{c.self, c.member, list};
        record(recorder);
        recorder.end();
        schedule.action = reinterpret_cast<Action*>(toAddress(toWord(schedule.actions.data) + list.start));
      }
      const u64 bytes = Group::share(c.self, list.bytes());
      if (DCGN_USUALLY(bytes <= schedule.actions.bytes)) break;
      c.reserve(schedule.header.call, schedule.actions, bytes);
    }
    if (c.leads()) link(c.self, c.member, schedule);
    Schedules<Group>::run(c.self);
    if (DCGN_RARELY(Group::tell(c.self, c.leads() && (stopsSchedules(c.self) || owesEngineTurn(c.self)))))
      takeEngineTurn<Group>(c.self, schedule.header.call);
    return {c.self.records[schedule.request].handle};
  }

  static DCGN_INLINE void link(Endpoint& self, Member& member, Schedule& schedule) {
    const u32 number = scheduleWith(self, schedule.record);
    member.lastSchedule == nil ? runSchedule(self, number)
                               : void(scheduleOf(self, member.lastSchedule).next = number);
    member.lastSchedule = number;
    storeApart(self.goal, Goal::of(schedule.header.call));
    failOnLeftBehind(self);
  }
};

}  // namespace dcgn::detail

// Starting the nonblocking collectives, which are schedules that later calls advance.
#pragma once

#include "dcgn/detail/collectives/collective.hpp"

namespace dcgn::detail {

template <class Group>
struct Nonblocking {
  using Collective = detail::Collective<Group>;

  static DCGN_INLINE Request barrier(Collective c) { return start(c, c.header(0, 0), nullptr, nullptr, {}); }

  static DCGN_INLINE Request broadcast(Collective c, int root, void* data, u64 bytes) {
    c.needRoot(root);
    return start(c, c.header(root, bytes), data, data, {});
  }

  /// The header has the size, and the root of a broadcast.
  static DCGN_INLINE Request start(Collective& c, const Header& header, const void* in, void* out,
                                   BuiltIn how) {
    c.argumentError.need(in, header.bytes);
    c.argumentError.need(out, header.bytes);
    if (c.refused()) return {settledHandle(c.argumentError.error)};
    return run(c.self, c.member, header,
               {static_cast<const char*>(in), static_cast<char*>(out), header.bytes, noRank, how,
                Group::isPrivate(in), Group::isPrivate(out), Group::isReplicated(out)});
  }

 private:
  DCGN_OUTLINE Request run(Endpoint& self, Member& member, Header header, SchedulePlan plan) {
    Calls<Group>::run(self, header.call, [&] { begin(self, member, header, plan); });
    return {self.result};
  }

  /// For the leader. At a limit, it ends the job.
  static DCGN_INLINE void begin(Endpoint& self, Member& member, const Header& header,
                                const SchedulePlan& plan) {
    self.result = takeRecord(self, header.call);
    if (self.result == 0) return;
    if (self.freeSchedules == nil && self.freshSchedules == self.domain.mostSchedules)
      return fail(self, header.call, Failure::tooManyCollectives, self.domain.mostSchedules);
    const u32 number = self.freeSchedules != nil ? self.freeSchedules : ++self.freshSchedules;
    Schedule* const schedule = &scheduleOf(self, number);
    self.freeSchedules = schedule->next;
    ++member.users;

    const bool ties = plan.bytes != 0 && (plan.inPrivate || plan.outPrivate),
               reduces = plan.how.op != OpCode::none;
    schedule->request = self.result & indexMask;
    fill(self.records[schedule->request], {0, nullptr, 0, noRank, anyTag, 0}, header.call, false,
         memoryOf(false, ties), RequestState::awaitsSchedule);
    if (ties) tieToKernel(self, header.call);
    schedule->plan = plan;
    schedule->plan.source = reduces ? member.segments->head : worldRankOf(member, header.root);
    const bool carries =
        plan.bytes != 0 && plan.bytes <= scheduledValueBytes && (reduces || header.root == member.rank);
    const Body value = readInline(plan.in, carries ? static_cast<u32>(plan.bytes) : 0, true);
    schedule->own = {header, {value.words[0], value.words[1]}};
    schedule->own.header.carries = carries;
    schedule->tag = static_cast<int>(member.sequence++ & maxTag);
    schedule->member = &member;
    schedule->transfer = nil;
    schedule->scratchWanted = 0;
    schedule->phase = Schedule::begin;
    schedule->next = nil;
    (member.firstWaiting == nil ? member.firstWaiting : scheduleOf(self, member.lastWaiting).next) = number;
    member.lastWaiting = number;
    admitSchedule(self, member);
  }
};

}  // namespace dcgn::detail

// One collective call, as all of a rank's threads make it: the steps from which each is built.
#pragma once

#include "dcgn/detail/collectives/blocking_schedule.hpp"
#include "dcgn/detail/collectives/table_exchange.hpp"

namespace dcgn::detail {

/// What a call found wrong with its arguments, and the numbers for the message.
struct ArgumentError {
  Error error = Error::none;
  u64 a = 0, b = 0;

  DCGN_INLINE void need(const void* buffer, u64 bytes) {
    if (error == Error::none && !isBuffer(buffer, bytes)) *this = {bufferError(bytes), bytes, 0};
  }
};

template <class Group>
class Collective {
  using Calls = detail::Calls<Group>;

 public:
  /// `context` is the handle's, which differs from the member's once that has gone to another communicator.
  DCGN_INLINE Collective(Endpoint& endpoint, Member& entry, u64 context, Call call)
      : self(endpoint), member(entry), call_(call) {
    if (!isLive(member, context)) argumentError.error = Error::badCommunicator;
  }

  Endpoint& self;
  Member& member;
  ArgumentError argumentError;

  DCGN_INLINE void needRoot(int root) {
    if (argumentError.error == Error::none && static_cast<u32>(root) >= static_cast<u32>(member.size))
      argumentError = {Error::badRank, static_cast<u64>(root), static_cast<u64>(member.size)};
  }

  /// A call that is refused has not joined the collective.
  DCGN_INLINE bool refused() const {
    if (argumentError.error != Error::none)
      Calls::refuse(self, call_, argumentError.error, argumentError.a, argumentError.b);
    return argumentError.error != Error::none;
  }

  DCGN_INLINE Header header(int root, u64 bytes) const {
    return {bytes, root, call_, OpCode::none, false, 0, {}};
  }

  static DCGN_INLINE SchedulePlan plan(u32 parts, const void* in, void* out, u64 bytes, int source = noRank) {
    return {static_cast<const char*>(in),
            static_cast<char*>(out),
            bytes,
            0,
            source,
            {},
            static_cast<u8>(parts),
            0,
            Group::isPrivate(in),
            Group::isPrivate(out),
            Group::isReplicated(out),
            false};
  }

  /// Returns true early, when the caller is to reduce the first work item and then `resume`.
  DCGN_INLINE bool schedule(const Header& own, const SchedulePlan& what) const {
    return (what.parts & SchedulePlan::checks) && member.tableCount != 0
               ? runOnTables(self, member, own, what)
               : runSchedule(self, member, own, what);
  }
  DCGN_INLINE bool resume() const { return BlockingSchedule<Group>::run(self); }

  /// Starts a schedule that later calls advance.
  DCGN_INLINE Request start(const Header& own, const SchedulePlan& what) const {
    return refused() ? Request{settledHandle(argumentError.error)} : startSchedule(self, member, own, what);
  }

  DCGN_INLINE void agree(const Header& own) const {
    schedule(own, plan(SchedulePlan::checks, nullptr, nullptr, 0));
  }

  /// After the check.
  DCGN_INLINE void broadcast(int root, void* data, u64 bytes) const {
    if (bytes != 0)
      schedule(header(root, bytes),
               plan(SchedulePlan::broadcasts, data, data, bytes, worldRankOf(member, root)));
  }

  // Messages of this collective, after the check. Peers are world ranks, and lengths must match.
  DCGN_INLINE void send(int to, const void* data, u64 bytes) const {
    BlockingSchedule<Group>::send(self, side(to, data, bytes));
  }
  DCGN_INLINE void receive(int from, void* data, u64 bytes) const {
    BlockingSchedule<Group>::receive(self, side(from, data, bytes));
  }
  DCGN_INLINE void swap(int peer, const void* out, u64 outBytes, void* in, u64 inBytes) const {
    swapWith(self, side(peer, out, outBytes), side(peer, in, inBytes));
  }

  /// From the leader's `from` to every thread's `to`, which may be the same.
  DCGN_INLINE void copy(void* to, const void* from, u64 bytes) const {
    copyOwn(self, static_cast<char*>(to), static_cast<const char*>(from), bytes);
  }

  DCGN_INLINE char* scratch(u64 bytes) const { return reserve(self, bytes); }

  DCGN_INLINE void expectBytes(int peer, u64 own, u64 theirs) const { expect(self, peer, own, theirs); }

  /// Every call that has joined the collective ends with this.
  DCGN_INLINE Error finish() const {
    Group::sync(self);
    if (Calls::leads(self)) self.collective = Call::communicator;
    return Error::none;
  }

 private:
  DCGN_INLINE Operation side(int peer, const void* data, u64 bytes) const {
    return Calls::operation(member.context | collectiveContext, peer, self.schedules->tag, 0, data, bytes);
  }

  // Each of these is compiled once, however many collectives a kernel calls.

  DCGN_OUTLINE bool runSchedule(Endpoint& self, Member& member, const Header& own, const SchedulePlan& what) {
    Group::sync(self);
    if (Calls::leads(self)) {
      self.collective = own.call;
      self.collectiveOn = member.context;
      self.schedules->own = own;
      beginSchedule(*self.schedules, member, what);
    }
    return BlockingSchedule<Group>::run(self);
  }

  static DCGN_INLINE bool deliver(Endpoint& self, const SchedulePlan& what) {
    if (what.bytes != 0 && what.out != nullptr)
      Calls::copy(self, what.out, reinterpret_cast<const char*>(self.schedules->own.payload), what.bytes);
    return false;
  }

  /// Every blocking collective starts with the tables, so that ranks which disagree about it meet there.
  /// Where they end short of the whole communicator, the domains' first ranks go on in the tree.
  DCGN_OUTLINE bool runOnTables(Endpoint& self, Member& member, const Header& own, const SchedulePlan& what) {
    TableExchange<Group>::fanIn(self, member, own, what);
    const bool rides = fitsHeaderWithCode(what);
    // A functor reduces on the tree; and between domains, a larger collective needs no result.
    if (!rides && (fitsHeader(what) || !member.spanned)) return runSchedule(self, member, own, what);
    SchedulePlan rest = what;
    if (!member.spanned && member.headsDomain) {
      Header forDomain = own;
      if (Calls::leads(self)) forDomain = self.schedules->own;
      rest.in = reinterpret_cast<const char*>(forDomain.payload);
      rest.out = nullptr;
      rest.firstChild = member.nearChildren;
      if (self.domain.holds(what.source)) rest.source = self.rank;
      runSchedule(self, member, forDomain, rest);
    } else if (Calls::leads(self)) {
      ++member.sequence;
    }
    TableExchange<Group>::fanOut(self, member);
    if (rides) return deliver(self, what);
    rest.parts &= ~SchedulePlan::checks;
    return runSchedule(self, member, own, rest);
  }

  DCGN_OUTLINE Request startSchedule(Endpoint& self, Member& member, const Header& own,
                                     const SchedulePlan& what) {
    const auto begin = [&] {
      Schedule* const taken = takeSchedule(self, own.call);
      if (taken == nullptr) return;
      ++member.users;
      if (what.bytes != 0 && (what.inPrivate || what.outPrivate)) {
        RequestRecord& request = self.records[taken->request];
        request.memory = tiedToKernel;
        tieToKernel(self, request.call);
      }
      taken->own = own;
      beginSchedule(*taken, member, what);
      self.result = self.records[taken->request].handle;
    };
    Calls::run(self, own.call, begin);
    return {self.result};
  }

  DCGN_OUTLINE void expect(Endpoint& self, int peer, u64 own, u64 theirs) {
    if (own != theirs)
      Calls::run(self, self.collective, [&] { failOnCount(self, self.collective, peer, own, theirs); });
  }

  DCGN_OUTLINE void swapWith(Endpoint& self, Operation send, Operation receive) {
    const Call call = send.buffer == receive.buffer ? Call::sendRecvReplace : Call::sendRecv;
    Calls::sendReceive(self, call, send, receive, 0);
  }

  DCGN_OUTLINE char* reserve(Endpoint& self, u64 bytes) {
    Calls::reserveScratch(self, Call::communicator, bytes);
    return self.scratch.data;
  }

  DCGN_OUTLINE void copyOwn(Endpoint& self, char* to, const char* from, u64 bytes) {
    if (bytes == 0 || (to == from && !Group::isReplicated(to))) return;
    if (Group::isReplicated(from) && Group::isReplicated(to)) {
      char* const stage = reserve(self, bytes);
      Calls::copy(self, stage, from, bytes);
      from = stage;
    }
    Calls::copy(self, to, from, bytes);
  }

  Call call_;
};

}  // namespace dcgn::detail

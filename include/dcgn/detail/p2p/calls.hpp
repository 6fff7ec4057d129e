// Point-to-point calls on bytes, as all of a rank's threads make them: an attempt at a straight line, and
// else the leader's loop. The threads have synced just before each, unless it takes a `scope` that does so.
#pragma once

#include "dcgn/detail/p2p/attempts.hpp"

namespace dcgn::detail {

template <class Group>
struct Calls : Driver<Group> {
  using Attempts = detail::Attempts<Group>;
  using Driver<Group>::drive;
  using Driver<Group>::leads;
  using Driver<Group>::run;

  static DCGN_INLINE Operation operation(u64 context, int peer, int tag, int origin, const void* buffer,
                                         u64 bytes) {
    // A send never writes its buffer.
    return {context,
            const_cast<char*>(static_cast<const char*>(buffer)),
            bytes,
            peer,
            tag,
            origin,
            Group::isPrivate(buffer)};
  }

  /// Gives every thread's `*to` the value. A sync must follow.
  template <class T>
  static DCGN_INLINE void output(const Endpoint& self, T* to, const T& value) {
    if (to != nullptr && (Group::isReplicated(to) || leads(self))) *to = value;
  }

  // Each call has three parts: the line for small messages; a `begin` that tries the other lines, and else
  // sets the goal; and the leader's loop, which stays outside `begin` so that their registers do not add up.

  /// Returns a SendStart::outcome, which is `declined` if the loop has work to do.
  DCGN_OUTLINE u32 beginSend(Endpoint& self, Call call, Operation send) {
    const u32 outcome = Attempts::send(self, call, send);
    const bool blocks = call == Call::send || call == Call::ssend;
    if (DCGN_USUALLY(blocks ? outcome == sent : outcome != declined)) return outcome;
    if (leads(self))
      setGoal(self, call, blocks ? Goal::pair : Goal::nothing, blocks,
              outcome == declined ? Goal::check | Goal::send : 0, blocks ? Goal::send : 0,
              self.outgoing.peer);
    return declined;
  }

  template <class Scope>
  static DCGN_INLINE CommStatus send(Endpoint& self, const Scope& scope, Call call, const Operation& send) {
    if (DCGN_USUALLY(Attempts::sendSmall(self, scope, call, send)) || beginSend(self, call, send) != declined)
      return {};
    return drive(self).status();
  }

  static DCGN_INLINE Request startSend(Endpoint& self, const CallScope<Group>& scope, Call call,
                                       const Operation& send) {
    const u32 outcome = Attempts::sendSmall(self, scope, call, send) ? sent : beginSend(self, call, send);
    return {outcome != declined ? outcome : drive(self).value};
  }

  /// After a sync. Returns false if the loop has work to do.
  DCGN_OUTLINE bool beginReceive(Endpoint& self, Call call, Operation receive) {
    // Before the attempt, which then need not keep the arguments, and while the message is on its way.
    if (leads(self)) {
      self.incoming = receive;
      setGoal(self, call, Goal::pair, true, Goal::check | Goal::receive);
    }
    return Attempts::receive(self, receive);
  }

  static DCGN_INLINE CommStatus receive(Endpoint& self, const Operation& receive) {
    if (CommStatus status; DCGN_USUALLY(Attempts::receiveSmall(self, receive, status))) return status;
    return beginReceive(self, Call::recv, receive) ? self.result.status() : drive(self).status();
  }

  static DCGN_INLINE Request startReceive(Endpoint& self, const Operation& receive) {
    if (const u32 handle = Group::share(self, leads(self) ? tryStartReceive(self, receive) : declined))
      return {handle};
    if (leads(self)) {
      self.incoming = receive;
      setGoal(self, Call::irecv, Goal::nothing, false, Goal::check | Goal::receive);
    }
    return {drive(self).value};
  }

  /// Returns a SendStart::outcome. Where that is `declined`, the loop makes both sides.
  DCGN_OUTLINE u32 beginSendReceive(Endpoint& self, Call call, Operation send, Operation receive) {
    const u32 outcome = Attempts::send(self, call, send, &receive);
    if (outcome == declined && leads(self))
      setGoal(
          self, call, Goal::pair, true,
          Goal::check | Goal::send | Goal::receive | (call == Call::sendRecvReplace ? Goal::stageSend : 0));
    return outcome;
  }

  /// The receive is over or its goal is set, and the send is under way.
  DCGN_OUTLINE bool sendEndsToo(Endpoint& self, Call call, bool received) {
    if (received && Group::share(self, leads(self) && sendCompletesSoon(self))) return true;
    if (leads(self))
      setGoal(self, call, Goal::pair, true, received ? 0 : Goal::receive, Goal::send, self.incoming.peer,
              self.incoming.tag);
    return false;
  }

  template <class Scope>
  static DCGN_INLINE CommStatus sendReceive(Endpoint& self, const Scope& scope, Call call,
                                            const Operation& send, const Operation& receive) {
    CommStatus status;
    const bool posted = Attempts::sendSmallBefore(self, scope, send, receive);
    if (DCGN_USUALLY(posted && Attempts::receiveSmall(self, receive, status))) return status;
    const u32 outcome = posted ? sent : beginSendReceive(self, call, send, receive);
    const bool received = outcome != declined && beginReceive(self, call, receive);
    if (received) status = self.result.status();
    if (DCGN_USUALLY(outcome == blockingSend ? sendEndsToo(self, call, received) : received)) return status;
    const Step step = drive(self);
    return received ? status : step.status();
  }

  /// After a sync. Leaves the result of a wait that it has completed.
  DCGN_OUTLINE bool receivePosted(Endpoint& self, u32 handle) {
    const RequestRecord* const record = Group::tell(self, leads(self) ? firstPosted(self, handle) : nullptr);
    if (record == nullptr || !Attempts::template receive<Wanted::posted>(self, operationOf(*record)))
      return false;
    if (leads(self)) withdrawReceive(self, self.posted.first);
    return true;
  }

  /// wait and test: Step::value says whether the request is complete.
  static DCGN_INLINE Step finish(Endpoint& self, Call call, bool blocks, Request* request,
                                 CommStatus* status) {
    const bool received = blocks && receivePosted(self, leads(self) ? request->handle : 0);
    const bool retired = received || (leads(self) && tryRetire(self, request->handle));
    if (leads(self) && !retired) setGoal(self, call, Goal::one, blocks, 0, request->handle);
    const Step step = drive(self, retired);
    if (step.value == 0) return step;
    output(self, request, Request{});
    output(self, status, step.status());
    Group::sync(self);
    return step;
  }

  static DCGN_INLINE Step runOnList(Endpoint& self, Call call, Goal::Until until, const Request* requests,
                                    u64 count) {
    return run(self, [&] {
      // Otherwise a request that is always complete would keep the others from ever matching.
      const bool drains = until == Goal::any && hasTraffic(self);
      setGoal(self, call, until, call == Call::waitAny, drains ? Goal::drain : 0, allNull);
      self.requests = requests;
      self.requestCount = count;
      checkBuffer(self, requests, count);
    });
  }

  /// Returns the first error among the requests.
  static DCGN_INLINE Error finishAll(Endpoint& self, Call call, Request* requests, u64 count,
                                     CommStatus* statuses) {
    if (count == 0 || !isBuffer(requests, count))
      return runOnList(self, call, Goal::all, requests, count).error;
    Error first = Error::none;
    DCGN_NO_UNROLL
    for (u32 i = 0; i < count; ++i) {
      const Error error = finish(self, call, true, requests + i, statuses ? statuses + i : nullptr).error;
      if (first == Error::none) first = error;
    }
    return first;
  }

  static DCGN_INLINE bool testAll(Endpoint& self, Request* requests, u64 count, CommStatus* statuses) {
    if (runOnList(self, Call::testAll, Goal::all, requests, count).value == 0) return false;
    Group::sync(self);
    finishAll(self, Call::testAll, requests, count, statuses);
    return true;
  }

  /// Returns the completed request's index, allNull or noneComplete.
  static DCGN_INLINE u32 finishAny(Endpoint& self, Call call, Request* requests, u64 count, int* index,
                                   CommStatus* status) {
    const Step step = runOnList(self, call, Goal::any, requests, count);
    const bool found = step.value < noneComplete;
    if (found) output(self, requests + step.value, Request{});
    if (step.value != noneComplete) output(self, status, step.status());
    output(self, index, found ? static_cast<int>(step.value) : -1);
    Group::sync(self);
    return step.value;
  }

  static DCGN_INLINE bool cancel(Endpoint& self, Request* request) {
    const auto begin = [&] {
      setGoal(self, Call::cancel, Goal::nothing, false, Goal::cancel, request->handle);
    };
    if (run(self, begin).value == 0) return false;
    output(self, request, Request{});
    Group::sync(self);
    return true;
  }

  static DCGN_INLINE Step probe(Endpoint& self, Call call, const Operation& receive, CommStatus* status) {
    const Step step = run(self, [&] {
      self.incoming = receive;
      setGoal(self, call, Goal::message, call == Call::probe, Goal::check);
    });
    if (step.value == 0 || status == nullptr) return step;
    output(self, status, step.status());
    Group::sync(self);
    return step;
  }

  /// Makes `self.scratch.data` hold `bytes`, and syncs.
  static DCGN_INLINE void reserveScratch(Endpoint& self, Call call, u64 bytes) {
    Group::sync(self);
    if (bytes <= self.scratch.bytes) return;
    run(self, [&] {
      setGoal(self, call, Goal::nothing, true);
      needScratch(self, bytes);
    });
  }
};

}  // namespace dcgn::detail

// The part of a meeting that no table spans: the heads greet one another in rounds of recursive doubling,
// with the value in Endpoint::own. With no operation, they take it from one that has it.
//
// The leader's warp plays the rounds. It takes the first steps of a send and a receive by itself, and needs
// the rank's other threads only for a greeting that is long, late or wrong.
#pragma once

#include "dcgn/detail/collectives/elements.hpp"
#include "dcgn/detail/collectives/meeting_state.hpp"

namespace dcgn::detail {

template <class Group>
class HeadRounds : MeetingStages {
  using State = MeetingState<Group>;

 public:
  /// For the leader's warp. Goes on from that Stage until it needs a `swap`, or the rounds are over.
  static DCGN_INLINE u32 play(Endpoint& self, const State& state, u32 stage) {
    DCGN_NO_UNROLL
    for (; distanceOf(stage) <= Doubling::lastDistance(*state.member);
         stage = (stage & ~(hasSent | hasSwapped | hasHeardValue)) + (1 << roundShift)) {
      if (!(stage & hasSwapped)) stage = swapAlone(self, state, stage);
      if (DCGN_RARELY(!(stage & hasSwapped))) return stage | needsSwap;
      if (!(stage & hasHeardValue)) continue;
      merge(self, state, distanceOf(stage));
      stage |= carries;
    }
    return (stage & (levels | needsEngine)) | descends;
  }

  /// The rest of a round's messages, for all of the rank's threads.
  static DCGN_INLINE void swap(Endpoint& self, State* state) {
    if (Calls<Group>::leads(self)) state->name(self);
    syncEachBlock<Group>(self);
    const Doubling round = Doubling::at(*state->member, distanceOf(state->stage));
    const u64 heard = Messages<Group>::greet(
        self, state->header, (state->stage & hasSent) ? Side{} : out(self, *state, round, state->stage),
        in(self, *state, round));
    if (state->mode & ordersMemory) acquireGreeting<Group>(self);
    state->stage |= hasSwapped | (heard != 0 ? u32{hasHeardValue} : 0);
  }

 private:
  static DCGN_INLINE int distanceOf(u32 stage) { return 1 << (stage >> roundShift) >> 1; }

  static DCGN_INLINE Side out(const Endpoint& self, const State& state, const Doubling& round, u32 stage) {
    return round.out(*state.member, self.own.value, (stage & carries) ? state.value.bytes : 0);
  }
  static DCGN_INLINE Side in(const Endpoint& self, const State& state, const Doubling& round) {
    return round.in(*state.member, self.heard.value, oneShotBytes);
  }

  /// Returns the Stage that it has reached.
  DCGN_OUTLINE u32 swapAlone(Endpoint& self, const State& state, u32 stage) {
    const auto warp = Group::warpOf(self);
    const Member& member = *inGlobalMemory(state.member);
    const Doubling round = Doubling::at(member, distanceOf(stage));
    if (round.partner < 0) return stage | hasSwapped;
    const auto operationOf = [&, hash = hashOf(state.header)](const Side& side) {
      return Calls<Group>::operation(member.context | collectiveContext, side.peer, tagOf(member), hash,
                                     side.data, side.bytes);
    };
    const Operation send = operationOf(out(self, state, round, stage)),
                    receive = operationOf(in(self, state, round));
    const auto post = [&] {
      if (state.mode & ordersMemory) release<Scope::system>();  // see acquireGreeting
      return u32{send.bytes <= inlineBytes && Sending<Group>::postOnCredit(self, send)};
    };
    if (send.peer != noRank && DCGN_RARELY(byLeader(warp, post) == 0)) return stage;
    const u32 heard = receive.peer != noRank ? BlockingReceive<Group>::takeGreeting(self, receive) : 0;
    if (DCGN_RARELY(heard == BlockingReceive<Group>::noGreeting)) return stage | hasSent;
    if (state.mode & ordersMemory) acquireGreeting<Group>(self);
    return stage | hasSwapped | (heard != 0 ? u32{hasHeardValue} : 0);
  }

  /// It works out the round again, which so takes no registers during the swap.
  DCGN_OUTLINE void merge(Endpoint& self, const State& state, int distance) {
    const auto warp = Group::warpOf(self);
    const Doubling round = Doubling::at(*state.member, distance);
    const auto own = reinterpret_cast<char*>(self.own.value),
               heard = reinterpret_cast<char*>(self.heard.value);
    warp.sync();
    warp.each(~0U, [&](u32 lane) {
      if (state.value.how.op != OpCode::none && round.combines(*state.member))
        return reduceAlike(state.value.how, own, heard, round.isHeardFirst(*state.member), state.value.bytes,
                           {lane, warp.size()});
      DCGN_NO_UNROLL
      for (u32 word = lane; word * sizeof(u64) < state.value.bytes; word += warp.size())
        self.own.value[word] = self.heard.value[word];
    });
    warp.sync();
  }
};

}  // namespace dcgn::detail

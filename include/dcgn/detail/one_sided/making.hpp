// What exchanges and windows share. The comm threads make them and free them; a wait polls their memory for a
// while, and then goes on in the progress engine.
#pragma once

#include "dcgn/detail/collectives/actions.hpp"
#include "dcgn/detail/state/one_sided.hpp"

namespace dcgn::detail {

/// What a handle needs to start a call.
struct Caller {
  Endpoint* self = nullptr;
  u32 slots = 0, traced = 0;

  template <class Group, bool meets, class... Pointers>
  DCGN_INLINE CallScope<Group, meets> enter(Call call, u32 number = 0, u64 count = 0,
                                            Pointers... buffers) const {
    if (DCGN_RARELY(self == nullptr)) refuseNull(call);
    Group::locate(slots);
    return {*self, nullptr, traced, call, {}, number, count, buffers...};
  }
};

/// The polls after which a wait leaves the rest to the engine, which also moves the rank's other traffic.
DCGN_INLINE u32 pollsBeforeEngine(const Endpoint& self) { return lesser(self.domain.spinLimit, 64U); }

template <class Group>
struct Making {
  using Calls = detail::Calls<Group>;

  /// The leader's `describe()` posts what the comm thread needs, and returns any Error of the arguments. All
  /// ranks get the same error, if any has one. Otherwise this returns once all of them are ready.
  template <class Describe>
  static DCGN_INLINE Made make(Collective<Group> c, u64 elementBytes, u64 count, Describe describe) {
    Endpoint& self = c.self;
    c.begin();
    c.meetAll(c.header(0, elementBytes));
    const auto ask = [&] {
      const Error error = describe();
      expectAnswer(self, RequestState::awaitsHost);
      if (isFailed(self)) return;
      ++self.relayedCount;
      Cell& cell = composeCell(self, Kind::create, c.member.segments->head, static_cast<u32>(c.call),
                               static_cast<u8>(error));
      cell.tag = self.collectiveTag;
      cell.origin = c.member.rank;
      cell.context = c.member.context;
      cell.body[0] = count;
      cell.body[1] = elementBytes;
      cell.body[2] = static_cast<u64>(c.member.size);
      cell.body[3] = u64{static_cast<u32>(c.member.segmentCount)} << 32 | Work<Group>::everyone(self).size;
      postUp(self);
    };
    Calls::run(self, c.call, ask, blockingReceive);
    const Made made = Group::share(self, c.leads() ? *static_cast<const Made*>(self.answer) : Made{});
    if (made.error == Error::none) {
      Work<Group>::copy(self, made.copy, made.image, made.imageBytes);
      zero(Work<Group>::everyone(self), made.zeroed, made.zeroedBytes);
    }
    meet(self, c.member, c.call);
    if (c.leads()) tellHost(self, Kind::created, 0);
    return made;
  }

  /// A barrier that reports name as that call.
  DCGN_OUTLINE void meet(Endpoint& self, Member& member, Call call) {
    const Collective<Group> c{{self, member}, call, {}};
    c.begin();
    Group::sync(self);
    Meeting<Group>::hold(self, {{0, 0, Call::barrier, OpCode::none, 0}, &member, ofAllRanks | ordersMemory});
    c.finish();
  }

  /// For the leader, after a sync. The memory is freed once all ranks have done this.
  static DCGN_INLINE void dispose(Endpoint& self, u64& id) {
    const u64 own = id;
    id = 0;
    release<Scope::system>();  // pairs with the acquire in UplinkReader::take
    tellHost(self, Kind::dispose, own);
  }

 private:
  static DCGN_INLINE void zero(Tile tile, char* memory, u64 bytes) {
    DCGN_NO_UNROLL
    for (u64 at = tile.index; at < bytes / sizeof(Packet); at += tile.size)
      reinterpret_cast<Packet*>(memory)[at] = {};
  }
};

}  // namespace dcgn::detail

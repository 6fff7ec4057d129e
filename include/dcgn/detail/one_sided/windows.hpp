// A window's calls on bytes. A neighbour's window is reached by loads and stores. Any other put is a message
// that the target's comm thread takes, and any other get a fetch that no send has announced.
#pragma once

#include "dcgn/detail/one_sided/making.hpp"

namespace dcgn::detail {

/// A rank's window, or why it has none.
struct WindowName {
  WindowState* state = nullptr;
  const Target* targets = nullptr;
  const u64* farSignals = nullptr;
  Member* member = nullptr;
  u64 id = 0;
  u32 ranks = 0;
  Error error = Error::released;

  DCGN_INLINE bool isLive() const { return error == Error::none && inGlobalMemory(state)->id == id; }
  DCGN_INLINE u32 signature() const { return static_cast<u32>(id); }
};

/// What a put or a get must load first. A wait has just emptied the L1 cache, so the loads start before the
/// call's threads meet.
struct Aim {
  Target target = {};
  u64 liveId = 0;  ///< stays 0 unless the window has been made, and has that rank

  DCGN_INLINE Aim(const WindowName& name, int rank) {
    if (DCGN_RARELY(anyOf(name.error != Error::none, static_cast<u32>(rank) >= name.ranks))) return;
    target = inGlobalMemory(name.targets)[rank];
    liveId = inGlobalMemory(name.state)->id;
  }
};

/// The arguments of a put or a get.
struct Access {
  int rank;
  u64 offset, count;  ///< in elements
  u64 elementBytes;
  char* buffer;
  int signal;  ///< -1 for none
};

/// Each call is for all of the rank's threads, after a sync, and ends with one.
template <class Group>
class WindowCalls {
  using Calls = detail::Calls<Group>;

 public:
  /// The window keeps its communicator's entry, which the program may release first.
  DCGN_OUTLINE WindowName make(Collective<Group> c, u64 count, u64 elementBytes) {
    WindowName name;
    if (c.refused()) return name.error = c.argumentError.error, name;
    const Made made = Making<Group>::make(c, elementBytes, count, [&] {
      const u64 bytes = bytesOf(count, elementBytes);
      return bytes < impossibleBytes ? Error::none : reject(c.self, Call::window, Error::badCount);
    });
    name = {reinterpret_cast<WindowState*>(made.zeroed),
            reinterpret_cast<const Target*>(made.copy),
            made.farSignals,
            &c.member,
            made.id,
            static_cast<u32>(c.member.size),
            made.error};
    if (c.leads() && made.error == Error::none) {
      name.state->id = made.id;
      ++c.member.users;
      ++c.self.windowCount;
    }
    Group::sync(c.self);
    return name;
  }

  /// A put, a putSignal or a get.
  static DCGN_INLINE Error access(Endpoint& self, Call call, const WindowName& name, const Aim& aim,
                                  const Access& what) {
    const Target& target = aim.target;
    const u64 bytes = what.count * what.elementBytes;
    const bool isValid =
        allOf(aim.liveId != 0, aim.liveId == name.id, what.offset <= target.count,
              what.count <= target.count - what.offset, what.buffer != nullptr || what.count == 0,
              call != Call::putSignal || static_cast<u32>(what.signal) < signalCount);
    if (DCGN_RARELY(!isValid)) return refuse(self, call, name, what);
    char* const place = target.data + what.offset * what.elementBytes;
    if (DCGN_RARELY(target.reach == Target::relayed)) {
      call == Call::get
          ? fetch(self, name.state, target.rank, place, what.buffer, bytes)
          : post(self, call, name.state,
                 {oneSidedContext | toWord(place), what.buffer, bytes, target.rank, what.signal + 1, 0});
    } else if (call == Call::get) {
      acquire<Scope::system>();  // a loop of gets must not read a cache for ever
      copy(self, what.buffer, place, bytes);
      if (DCGN_RARELY(Group::tell(self, Calls::leads(self) && owesEngineTurn(self))))
        takeEngineTurn<Group>(self, call);
    } else {
      copy(self, place, what.buffer, bytes);
      Group::sync(self);
      if (Calls::leads(self)) endPut(self, target, what.signal, bytes);
    }
    return Error::none;
  }

  static DCGN_INLINE Error waitSignal(Endpoint& self, const WindowName& name, int signal, u64 atLeast) {
    if (DCGN_RARELY(!name.isLive() || static_cast<u32>(signal) >= signalCount))
      return refuse(self, Call::waitSignal, name, {0, 0, 0, 0, nullptr, signal});
    const SignalSum sum{name.state->signals + signal,
                        name.farSignals != nullptr ? name.farSignals + signal : nullptr};
    bool isOver = false;
    if (Calls::leads(self) && DCGN_USUALLY(!owesEngineTurn(self))) {
      const u32 most = pollsBeforeEngine(self);
      DCGN_NO_UNROLL
      for (u32 polls = 0; !(isOver = sum.load() >= atLeast) && ++polls < most;)
        if (!onGpu) sleepAfter(self.domain, polls);
      acquire<Scope::system>();  // pairs with the release in endPut, or in HostStores::flush
    }
    if (DCGN_RARELY(!Group::tell(self, isOver))) awaitSignal(self, sum, signal, atLeast);
    return Error::none;
  }

  /// A flush, a fence or a release.
  DCGN_OUTLINE Error complete(Endpoint& self, Call call, WindowName name) {
    if (DCGN_RARELY(!name.isLive())) return refuse(self, call, name, {});
    flushRelayed(self, call, name.state);
    if (call == Call::flush) {
      if (Calls::leads(self)) {
        releaseToNeighbours(self.domain);
        acquire<Scope::system>();
      }
    } else {
      Making<Group>::meet(self, *name.member, call == Call::fence ? call : Call::window);
    }
    if (call == Call::release && Calls::leads(self)) {
      --self.windowCount;
      Making<Group>::dispose(self, name.state->id);
      leave(self, *name.member);
    }
    Group::sync(self);
    return Error::none;
  }

 private:
  /// Ends the job, unless errors are returned.
  DCGN_OUTLINE Error refuse(Endpoint& self, Call call, WindowName name, Access what) {
    FailureRecord why{0, 0, what.rank, 0, Failure::badBuffer, call};
    if (!name.isLive()) {
      why.what = name.error != Error::none ? static_cast<Failure>(name.error) : Failure::released;
    } else if (static_cast<u32>(what.rank) >= name.ranks) {
      why = {static_cast<u64>(what.rank), name.ranks, 0, 0, Failure::badRank, call};
    } else if ((call == Call::putSignal || call == Call::waitSignal) &&
               static_cast<u32>(what.signal) >= signalCount) {
      why = {static_cast<u64>(what.signal), 0, 0, 0, Failure::badSignal, call};
    } else if (const u64 size = name.targets[what.rank].count;
               what.offset > size || what.count > size - what.offset) {
      const u64 most = greater(what.offset, what.count);
      why = {most < impossibleBytes ? what.offset + what.count : most,
             size,
             what.rank,
             0,
             Failure::outsideWindow,
             call};
    } else {
      why.c = 0;
    }
    Calls::run(self, call, [&] { reject(self, call, static_cast<Error>(why.what), why.a, why.b, why.c); });
    return static_cast<Error>(why.what);
  }

  static DCGN_INLINE void copy(Endpoint& self, char* to, const char* from, u64 bytes) {
    const Tile tile = Group::tileOf(self, to, from);
    if (allOf(tile.index < tile.size, bytes != 0) && !copiesWords(tile, to, from, bytes))
      Work<Group>::copy(self, to, from, bytes, tile);
  }

  static DCGN_INLINE void endPut(Endpoint& self, const Target& target, int signal, u64 bytes) {
    if (signal >= 0) {
      target.reach == Target::inDomain ? release<Scope::domain>() : release<Scope::system>();
      add(reinterpret_cast<WindowState*>(target.data)[-1].signals + signal, 1);
    }
    if (DCGN_RARELY(self.alerts & isTraced))
      recordSend(self, {oneSidedContext, target.rank, signal + 1}, bytes);
  }

  DCGN_OUTLINE void post(Endpoint& self, Call call, WindowState* state, Operation put) {
    if (Calls::leads(self)) state->hasRelayed = 1;
    const u32 handle = Sending<Group>::post(self, call, put, 0, blockingSend);
    Group::sync(self);
    if (handle == 0 || handle == blockingSend) Calls::await(self, call, handle);
  }

  /// The comm thread answers once all of the rank's puts have arrived. The question is an envelope, so that
  /// it passes none of theirs.
  DCGN_OUTLINE void flushRelayed(Endpoint& self, Call call, WindowState* state) {
    if (!Group::share(self, Calls::leads(self) && state->hasRelayed != 0)) return;
    const auto ask = [&] {
      state->hasRelayed = 0;
      expectAnswer(self, RequestState::awaitsHost);
      ++self.relayedCount;
      Cell& cell = composeCell(self, Kind::message, self.rank, blockingReceive, inlined);
      cell.context = oneSidedContext;
      cell.tag = flushTag;
      postUp(self);
    };
    Calls::run(self, call, ask, blockingReceive);
  }

  /// It follows the rank's own puts, as it does among neighbours.
  DCGN_OUTLINE void fetch(Endpoint& self, WindowState* state, int target, char* from, char* to, u64 bytes) {
    flushRelayed(self, Call::get, state);
    if (bytes == 0) return;
    const auto ask = [&] {
      expectAnswer(self, RequestState::awaitsHost, target);
      ++self.relayedCount;
      release<Scope::system>();  // as in finishMatch
      Cell& cell = composeCell(self, Kind::fetch, target, nil, Group::isPrivate(to) ? privateTo : 0);
      cell.body[0] = bytes;
      cell.body[1] = toWord(from);
      cell.body[2] = toWord(to);
      cell.body[3] = blockingReceive;
      postUp(self);
    };
    Calls::run(self, Call::get, ask, blockingReceive);
  }

  DCGN_OUTLINE void awaitSignal(Endpoint& self, SignalSum sum, int signal, u64 atLeast) {
    if (Calls::leads(self))
      fill(self.records[blockingReceive],
           {toWord(sum.far), toAddress(toWord(sum.near)), atLeast, anySource, signal, 0}, Call::waitSignal,
           false, 0, RequestState::searching);
    Group::sync(self);
    Progress<Group>::await(self, Goal::of(Call::waitSignal, 0, true, true), blockingReceive);
  }
};

}  // namespace dcgn::detail

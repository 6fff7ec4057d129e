// An exchange's runs. A start packs all sends into staging, and a wait unpacks all receives from it. Neither
// matches anything or takes a ticket, and a start never waits.
//
// Two ranks that exchange anything have a link each way, if need be an empty one. A wait ends only when every
// partner has started that run, and so has unpacked the last. The next start may therefore overwrite the last
// run's staging, and two in turn are enough.
#pragma once

#include "dcgn/detail/one_sided/making.hpp"
#include "dcgn/message.hpp"

namespace dcgn::detail {

/// A rank's exchange, or why it has none.
struct ExchangeName {
  ExchangeState* state = nullptr;
  u64 id = 0;
  Error error = Error::released;

  DCGN_INLINE u32 signature() const { return static_cast<u32>(id); }
};

/// The program's arrays.
struct MessageLists {
  const Message *sends, *receives;
  u64 sendCount, receiveCount;
};

/// For the leader. A message for noRank is skipped, whatever else it says.
template <class Group>
DCGN_OUTLINE Error describeMessage(Endpoint& self, const Member& member, const Message& message, u32 index,
                                   bool isReceive) {
  if (message.peer == noRank) return Error::none;
  const LaidOut& buffer = message.buffer;
  Operation side{member.context, buffer.data, buffer.layout.bytes, message.peer, message.tag, member.rank};
  toWorld(member, side.context, side.peer);
  if (buffer.isRefused(isReceive)) return checkLaidOut(self, Call::exchange, side, buffer, isReceive);
  if (const Error error = check(self, Call::exchange, side, false); error != Error::none) return error;
  if (side.bytes != 0 && Group::isPrivate(buffer.data))
    return reject(self, Call::exchange, Error::badBuffer, side.bytes, 0, 1);
  const Described described{buffer.data, buffer.layout, side.peer, side.tag, index, isReceive};
  DCGN_NO_UNROLL
  for (u32 at = 0; at < sizeof described; at += inlineBytes) {
    memcpy(composeCell(self, Kind::describe, self.rank, nil).body,
           reinterpret_cast<const char*>(&described) + at, inlineBytes);
    postUp(self);
  }
  return Error::none;
}

/// Each call is for all of the rank's threads, and compares their signatures unless it says otherwise.
template <class Group>
class ExchangeCalls {
  using Calls = detail::Calls<Group>;

 public:
  /// After a sync.
  DCGN_OUTLINE ExchangeName make(Collective<Group> c, MessageLists lists) {
    if (c.refused()) return {nullptr, 0, c.argumentError.error};
    const Made made = Making<Group>::make(c, 0, 0, [&] {
      const Error error = describeAll(c.self, c.member, lists.sends, lists.sendCount, false);
      return error != Error::none ? error
                                  : describeAll(c.self, c.member, lists.receives, lists.receiveCount, true);
    });
    return {reinterpret_cast<ExchangeState*>(made.copy), made.id, made.error};
  }

  /// Some threads may go on reading the buffers until the next sync.
  static DCGN_INLINE Error start(Endpoint& self, const ExchangeName& name, u32 signature) {
    const Turn turn = begin(self, Call::startExchange, name, signature);
    if (DCGN_RARELY(turn.error != Error::none)) return turn.error;
    if (keepsTurn(self)) keep(name.state->isStarted, 1);
    outlined<Group, pack>(self, name.state, turn);
    return Error::none;
  }

  static DCGN_INLINE Error wait(Endpoint& self, const ExchangeName& name, u32 signature) {
    const Turn turn = begin(self, Call::waitExchange, name, signature);
    if (DCGN_USUALLY(turn.isStarted))
      finish(self, name.state, turn, signature);
    else
      takeEngineTurn<Group>(self, Call::waitExchange);
    return turn.error;
  }

  /// A call that is refused is complete.
  static DCGN_INLINE bool test(Endpoint& self, const ExchangeName& name, u32 signature, Error& error) {
    const Turn turn = begin(self, Call::testExchange, name, signature);
    error = turn.error;
    if (turn.isStarted && !awaitPartners(self, Call::testExchange, name.state, turn.run)) return false;
    if (turn.isStarted)
      finish(self, name.state, turn, signature);
    else
      takeEngineTurn<Group>(self, Call::testExchange);
    return true;
  }

  static DCGN_INLINE Error release(Endpoint& self, const ExchangeName& name, u32 signature) {
    const Turn turn = begin(self, Call::release, name, signature);
    if (turn.error == Error::none && Calls::leads(self)) Making<Group>::dispose(self, name.state->id);
    Group::sync(self);
    return turn.error;
  }

 private:
  /// What a call needs of the state.
  struct Turn {
    u32 run;
    u32 parts;  ///< of the sends in a start, and else of the receives
    u8 tileShift;
    u8 extras;  ///< the state's `ending`, and these in the leader's block
    bool isStarted;
    Error error;

    static constexpr u8 traces = 4, owesEngine = 8;
  };

  /// Whether the thread reads and writes the state's `run` and `isStarted`. In a grid each block has such a
  /// thread, which saves a wait the meeting at its start. They all read before a call's meeting, and all
  /// write the same values after it.
  static DCGN_INLINE bool keepsTurn(const Endpoint& self) {
    if constexpr (Group::spansBlocks) return Group::leadsBlock();
    return Calls::leads(self);
  }
  static DCGN_INLINE u32 kept(const u32& word) {
    return Group::spansBlocks ? load<Scope::domain>(&word) : word;
  }
  static DCGN_INLINE void keep(u32& word, u32 value) {
    Group::spansBlocks ? store<Scope::domain>(&word, value) : void(*inGlobalMemory(&word) = value);
  }

  static DCGN_INLINE Error describeAll(Endpoint& self, const Member& member, const Message* messages,
                                       u64 count, bool areReceives) {
    if (!isBuffer(messages, count)) return reject(self, Call::exchange, bufferError(count), count);
    Error error = Error::none;
    DCGN_NO_UNROLL
    for (u32 i = 0; i < count && error == Error::none; ++i)
      error = describeMessage<Group>(self, member, messages[i], i, areReceives);
    return error;
  }

  /// A grid finds its L1 cache empty, so all that a call needs is loaded at once.
  static DCGN_INLINE Turn turnOf(Endpoint& self, Call call, const ExchangeName& name) {
    if (DCGN_RARELY(name.error != Error::none)) return {0, 0, 0, 0, false, name.error};
    const ExchangeState& state = *inGlobalMemory(name.state);
    const ExchangeState::Side side = call == Call::startExchange ? state.sends : state.receives;
    const bool isLive = state.id == name.id, needsIdle = call == Call::startExchange || call == Call::release;
    const u32 run = kept(state.run);
    const bool isStarted = kept(state.isStarted) != 0;
    u32 extras = state.ending;
    if (Calls::leads(self)) {
      extras |= (self.alerts & isTraced) ? Turn::traces : 0;
      extras |= !needsIdle && owesEngineTurn(self) ? Turn::owesEngine : 0;
    }
    return {run,
            side.parts,
            static_cast<u8>(side.tileShift),
            static_cast<u8>(extras),
            allOf(isLive, isStarted),
            !isLive                       ? Error::released
            : allOf(needsIdle, isStarted) ? Error::started
                                          : Error::none};
  }

  static DCGN_INLINE Turn begin(Endpoint& self, Call call, const ExchangeName& name, u32 signature) {
    const auto refuse = refusalOf<Group>(self, call);
    Turn turn{};
    if (keepsTurn(self)) turn = turnOf(self, call, name);
    Group::gather(self, signature, refuse);
    if constexpr (Group::spansBlocks) {
      Group::agreeInBlock(self, signature, turn, refuse);
      if (call != Call::waitExchange || !turn.isStarted) Group::compareBlocks(self, signature, refuse);
    } else {
      Group::agree(self, signature, turn, refuse);
    }
    if (DCGN_RARELY(turn.error != Error::none)) refuseCall(self, call, turn.error);
    return turn;
  }

  /// Ends the job, unless errors are returned.
  DCGN_OUTLINE void refuseCall(Endpoint& self, Call call, Error error) {
    Calls::refuse(self, call, error, 0, 0);
  }

  /// A thread's tile, and the parts that fall to that. Consecutive parts go to different blocks, so that a
  /// few do not queue up in one multiprocessor.
  struct Share {
    Tile tile;
    u32 first, step;

    DCGN_INLINE Share(const Endpoint& self, const Turn& turn) {
      Tile inBlock = Work<Group>::everyone(self), blocks{0, 1};
      if constexpr (Group::spansBlocks)
        inBlock = Group::threadsOfBlock(), blocks = {Group::block(), Group::blocks()};
      const u32 shift = lesser<u32>(turn.tileShift, highestBit(inBlock.size));
      const u32 tiles = inBlock.size >> shift, own = inBlock.index >> shift;
      tile = {inBlock.index & lanesBelow(shift), 1U << shift};
      step = tiles * blocks.size;
      first = own < tiles ? own * blocks.size + blocks.index : turn.parts;
    }
  };

  static DCGN_INLINE void pack(Endpoint& self, const ExchangeState* given, Turn turn) {
    const ExchangeState& state = *inGlobalMemory(given);
    const u32 run = turn.run;
    const Share share(self, turn);
    DCGN_NO_UNROLL
    for (u32 index = share.first; index < turn.parts; index += share.step) {
      const ExchangePart& part = state.parts()[index];
      char* const staging = part.stagingOf(run);
      if (Group::onHost || !part.isPacked)
        copy(self, share.tile, {staging}, part.buffer, part.bytes);
      else if (part.buffer.layout == nullptr)
        tilePack(share.tile, staging, inGlobalMemory(part.buffer.data), part.bytes, run);
      else
        tilePackLaidOut(share.tile, staging, part.buffer, part.bytes, run);
    }
    const bool hasFlags = (turn.extras & ExchangeState::raisesFlags) != 0;
    if (hasFlags || (Group::spansBlocks && (turn.extras & ExchangeState::isInPlace))) {
      Group::sync(self);
      if (hasFlags && Calls::leads(self)) raiseFlags(self, state, run);
    }
    if (DCGN_RARELY(turn.extras & Turn::traces) && Calls::leads(self)) trace(self, state, true);
  }

  static DCGN_INLINE void copy(Endpoint& self, Tile tile, const Cursor& to, const Cursor& from, u32 bytes) {
    if (to.layout != nullptr || from.layout != nullptr) return copyLaidOut<Group>(tile, to, from, bytes);
    Work<Group>::copy(self, to.data, from.data, bytes, tile);
  }

  /// One store tells the comm thread of all the links that it serves.
  static DCGN_INLINE void raiseFlags(Endpoint& self, const ExchangeState& state, u32 run) {
    // This pairs with the acquire in `unpack`, or in Doorbells::poll.
    state.doorbell != nullptr ? detail::release<Scope::system>() : releaseToNeighbours(self.domain);
    if (state.doorbell != nullptr) store<Scope::system>(state.doorbell, run);
    const ExchangeLink* const end = state.links + state.linkCount;
    DCGN_NO_UNROLL
    for (const ExchangeLink* link = state.links; link != end; ++link)
      if (link->flags != nullptr) store<Scope::system>(link->flags + run % 2, run);
  }

  DCGN_OUTLINE void trace(Endpoint& self, const ExchangeState& state, bool sends) {
    DCGN_NO_UNROLL
    for (const ExchangeLink* link = state.links; link != state.links + state.linkCount; ++link) {
      const Key key{state.traced.context, link->peer, state.traced.tag};
      if (sends && link->sentBytes != 0) recordSend(self, key, link->sentBytes);
      if (!sends && link->receivedBytes != 0) recordMatch(self, key, link->receivedBytes);
    }
  }

  /// Unpacks the thread's parts, but for the first `done`. Returns how many it has done, if it has given up
  /// on a partner that has yet to start, and else allDone. One that has started is bound to finish.
  static DCGN_INLINE u32 unpack(Endpoint& self, const ExchangeState* given, Turn turn, u32 done) {
    const ExchangeState& state = *inGlobalMemory(given);
    const u32 run = turn.run;
    const Share share(self, turn);
    if (DCGN_RARELY(done == allDone)) return done;
    Backoff backoff;
    DCGN_NO_UNROLL
    for (u32 index = share.first + done * share.step; index < turn.parts; index += share.step, ++done) {
      const ExchangePart& part = state.parts()[state.sends.parts + index];
      char* const staging = part.stagingOf(run);
      bool goesOn = true;
      const auto pause = [&] {
        // An odd tail is a pass of its own, so once that has given up, the rest must too.
        goesOn = goesOn && (backoff.spins() < pollsBeforeEngine(self) || part.link->hasStarted(run));
        return goesOn && backoff.pauseForPacket(self);
      };
      if (Group::onHost || !part.isPacked) {
        const u32* const flag = part.link->arrivalOf(run);
        while (load<Scope::system>(flag) != run)
          if (!pause()) return done;
        acquire<Scope::system>();  // pairs with the release in raiseFlags, or in HostStores::flush
        copy(self, share.tile, part.buffer, {staging}, part.bytes);
      } else if (part.buffer.layout == nullptr) {
        tileUnpack(share.tile, inGlobalMemory(part.buffer.data), staging, part.bytes, run, pause);
      } else {
        tileUnpackLaidOut(share.tile, part.buffer, staging, part.bytes, run, pause);
      }
      if (DCGN_RARELY(!goesOn)) return done;
    }
    return allDone;
  }

  static constexpr u32 allDone = ~0U;

  static DCGN_INLINE void finish(Endpoint& self, ExchangeState* state, const Turn& turn, u32 signature) {
    bool owesTurn = (turn.extras & Turn::owesEngine) != 0;
    DCGN_NO_UNROLL
    for (u32 done = 0;; owesTurn = false) {
      done = outlined<Group, unpack>(self, state, turn, done);
      if (DCGN_USUALLY(
              !holdsForAny<Group>(self, anyOf(done != allDone, owesTurn), Call::waitExchange, signature)))
        break;
      takeEngineTurn<Group>(self, Call::waitExchange);
      awaitPartners(self, Call::waitExchange, state, turn.run);
    }
    if (!keepsTurn(self)) return;
    keep(state->run, turn.run + 1);
    keep(state->isStarted, 0);
    if (DCGN_RARELY(turn.extras & Turn::traces) && Calls::leads(self)) trace(self, *state, false);
  }

  /// For the leader's warp. Readies the engine's wait for a partner that has yet to start, if there is one.
  static DCGN_INLINE bool expectsPartner(Endpoint& self, const ExchangeState& state, u32 run) {
    const auto warp = Group::warpOf(self);
    DCGN_NO_UNROLL
    for (u32 first = 0; first < state.linkCount; first += warp.size()) {
      const ExchangeLink* const links = state.links + first;
      const u32 missing = warp.vote(lanesBelow(lesser(state.linkCount - first, warp.size())),
                                    [&](u32 lane) { return !links[lane].hasStarted(run); });
      if (missing == 0) continue;
      warp.set([&] {
        const ExchangeLink& link = links[lowestBit(missing)];
        RequestRecord& record = expectAnswer(self, RequestState::done, link.peer);
        record.tag = link.tag;
        awaitWord(record, const_cast<u32*>(link.arrivalOf(run)), 2, run);
      });
      return true;
    }
    return false;
  }

  /// Returns whether all partners have started. Only a test returns before that.
  DCGN_OUTLINE bool awaitPartners(Endpoint& self, Call call, const ExchangeState* state, u32 run) {
    DCGN_NO_UNROLL
    while (Group::announce(self, [&] { return expectsPartner(self, *state, run); }))
      if (!(Progress<Group>::await(self, Goal::of(call), blockingReceive) & isReached)) return false;
    Group::sync(self);
    return true;
  }
};

}  // namespace dcgn::detail

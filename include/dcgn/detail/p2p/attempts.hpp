// The straight lines of shortcuts.hpp, as all of a rank's threads take them. The two for small messages are
// compiled into every call, so they hold nothing that they can do without.
#pragma once

#include "dcgn/detail/p2p/call_scope.hpp"
#include "dcgn/detail/p2p/driver.hpp"
#include "dcgn/detail/p2p/shortcuts.hpp"

namespace dcgn::detail {

template <class Group>
struct Attempts {
  using Driver = detail::Driver<Group>;

  template <class Scope>
  static DCGN_INLINE bool sendSmall(Endpoint& self, const Scope& scope, Call call, const Operation& send) {
    return scope.tryFirst(!isSynchronous(call) && isSmall(send),
                          [&] { return tryPostSmall(self, asSmall(send), true); });
  }

  /// The same for a sendRecv, whose receive must be valid before anything is sent.
  template <class Scope>
  static DCGN_INLINE bool sendSmallBefore(Endpoint& self, const Scope& scope, const Operation& send,
                                          const Operation& receive) {
    return scope.tryFirst(allOf(isSmall(send), takesSmall(receive)), [&] {
      return tryPostSmall(self, asSmall(send), isPlain(self, asSmall(receive), true));
    });
  }

  /// After a sync.
  static DCGN_INLINE bool receiveSmall(Endpoint& self, const Operation& receive, CommStatus& status) {
    if (!takesSmall(receive)) return false;
    const bool replicated = Group::isReplicated(receive.buffer);
    const auto bytes = static_cast<u32>(receive.bytes);
    Brief brief{Brief::nothingCame, 0, 0};
    const auto note = [&](const RawCell& cell, bool) { brief = {cell.origin(), cell.tag(), cell.word(4)}; };
    const auto take = [&](const RawCell& cell, const InboxRange& from) {
      if (!replicated) writeInline(receive.buffer, cell.body(), bytes);
      returnCredit(self, from, cell.source(), cell.request());
    };
    if (const Tile front = Driver::frontOf(self); front.index < front.size)
      tryReceiveAtOnce<Wanted::small>(self, front, asSmall(receive), note, take);
    brief = announce(self, brief);
    if (DCGN_RARELY(brief.origin < 0)) return false;
    status = {brief.origin, brief.tag, bytes, Error::none};
    if (replicated) {
      writeInline(receive.buffer, {{brief.word}}, lesser<u32>(bytes, sizeof brief.word));
      Group::sync(self);
    }
    return true;
  }

  /// After a sync. Returns a SendStart::outcome, and leaves the arguments in the endpoint.
  static DCGN_INLINE u32 send(Endpoint& self, Call call, const Operation& send,
                              const Operation* other = nullptr) {
    SendStart start{nullptr, declined};
    if (Driver::leads(self)) {
      self.outgoing = send;
      if (other != nullptr) self.incoming = *other;
      if (other == nullptr || isPlain(self, *other, true)) start = tryStartSend(self, send, call);
    }
    start = Group::tell(self, start);
    if (start.bounce == nullptr) return start.outcome;
    const auto bytes = static_cast<u32>(send.bytes);
    if (start.outcome != 0) {
      Driver::pack(self, start.bounce, send.buffer, bytes, start.outcome, bytes);
      return sent;
    }
    Driver::copyInline(self, start.bounce, send.buffer, bytes);
    if (Driver::leads(self)) {
      const Operation& kept = self.outgoing;
      postFilled(self, kept.context, kept.peer, kept.tag, kept.origin, static_cast<u32>(kept.bytes));
    }
    if (const Tile front = Driver::frontOf(self); front.index < front.size)
      syncAmong(front);  // a receive may follow
    return sent;
  }

  /// After a sync. The status is left in `self.result`, since it would take up registers during the copy.
  template <Wanted wanted = Wanted::any>
  static DCGN_INLINE bool receive(Endpoint& self, const Operation& receive) {
    Arrival arrival{};
    int sender = noRank;
    u32 request = nil;
    const auto note = [&](const RawCell& cell, bool endsBatch) {
      arrival = {cell.word(5), cell.length(), static_cast<u32>(cell.word(6)), cell.flags(), endsBatch};
    };
    const auto take = [&](const RawCell& cell, const InboxRange&) {
      DCGN_UNROLL
      for (u32 i = 0; i < 4; ++i) self.arrived.body[i] = cell.body().words[i];
      self.result = {Step::finished, Error::none, 1, cell.origin(), cell.tag(), cell.length()};
      sender = cell.source();
      request = cell.request();
    };
    if (const Tile front = Driver::frontOf(self); front.index < front.size)
      tryReceiveAtOnce<wanted>(self, front, receive, note, take);
    arrival = announce(self, arrival);
    if (DCGN_RARELY(arrival.flags == 0)) return false;
    const char* const payload = toAddress(arrival.address);
    if (arrival.flags & marked) {
      Driver::unpack(self, receive.buffer, payload, static_cast<u32>(arrival.bytes), arrival.epoch);
    } else if (arrival.flags & reachable) {
      Driver::copyInline(self, receive.buffer, payload, arrival.bytes);
    } else {
      char* to = receive.buffer;
      if (const Tile tile = Group::tileOf(self, to, reinterpret_cast<const char*>(self.arrived.body));
          tile.index == 0)
        writeInline(to, self.arrived.payload(), static_cast<u32>(arrival.bytes));
      Group::sync(self);
    }
    if (Driver::leads(self))
      acknowledge(self, sender, arrival.flags, request, toAddress(self.arrived.body[1]));
    if (DCGN_RARELY(arrival.endsBatch))
      if (const Tile lanes = Driver::lanesOf(self); lanes.index < lanes.size) reopenInbox(self, lanes);
    return true;
  }

 private:
  /// What the polls found.
  struct alignas(16) Brief {
    static constexpr int nothingCame = -1;
    int origin, tag;
    u64 word;
  };
  struct Arrival {
    u64 address, bytes;
    u32 epoch;
    u8 flags;  ///< none if nothing came
    bool endsBatch;
  };

  /// Group::tell, of a value that all of the front has.
  template <class T>
  static DCGN_INLINE T announce(Endpoint& self, const T& value) {
    if constexpr (Group::front != Front::everyone) return Group::tell(self, value);
    Group::sync(self);
    return value;
  }

  static DCGN_INLINE bool isSmall(const Operation& side) {
    return allOf(side.bytes <= inlineBytes, !onGpu || (toWord(side.buffer) | side.bytes) % 4 == 0);
  }

  static DCGN_INLINE bool takesSmall(const Operation& receive) {
    return allOf(isSmall(receive),
                 anyOf(receive.bytes <= sizeof(Brief::word), !Group::isReplicated(receive.buffer)));
  }

  /// Changes nothing, but shows the compiler what isSmall has found.
  static DCGN_INLINE Operation asSmall(Operation side) {
    side.bytes %= 2 * inlineBytes;
#ifdef __CUDA_ARCH__
    __builtin_assume((toWord(side.buffer) | side.bytes) % 4 == 0);
#endif
    return side;
  }
};

}  // namespace dcgn::detail

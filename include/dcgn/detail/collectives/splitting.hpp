// Making and releasing communicators. The comm threads sort the ranks and build the tables.
#pragma once

#include "dcgn/detail/collectives/actions.hpp"

namespace dcgn::detail {

/// In a Kind::split cell's `request`: 0, or a Locality plus 1.
inline constexpr u8 byColor = 0;

template <class Group>
struct Splitting {
  using Calls = detail::Calls<Group>;

  static DCGN_INLINE void askToJoin(Endpoint& self, const Member& parent, u8 locality, int color, int key) {
    Cell& cell = composeCell(self, Kind::split, parent.segments->head, locality);
    cell.tag = self.collectiveTag;
    cell.origin = parent.rank;
    cell.context = parent.context;
    cell.body[0] = static_cast<u64>(color);
    cell.body[1] = static_cast<u64>(key);
    cell.body[2] = static_cast<u64>(parent.size);
    postUp(self);
  }

  /// Returns the rank's entry in its new communicator, or null.
  DCGN_OUTLINE Member* split(Collective<Group> c, u8 locality, int color, int key) {
    if (c.refused()) return nullptr;
    Endpoint& self = c.self;
    // A rank whose error is returned still takes part, so that the others are not left waiting.
    if (color < noColor && !self.domain.errorsReturned)
      Calls::run(self, Call::split,
                 [&] { fail(self, Call::split, Failure::badColor, static_cast<u64>(color)); });
    Header header = c.header(0, 0);
    header.variant = locality;
    c.begin();
    c.meetAll(header);
    const bool joins = color >= 0;
    const auto ask = [&] {
      expectAnswer(self, joins ? RequestState::awaitsHost : RequestState::done);
      self.answer = nullptr;
      self.relayedCount += joins ? 1 : 0;
      askToJoin(self, c.member, locality, color, key);
    };
    Calls::run(self, header.call, ask, blockingReceive);
    auto* const joined = static_cast<Member*>(self.answer);
    c.finish();
    return joined;
  }

  DCGN_OUTLINE void release(Collective<Group> c) {
    if (c.refused()) return;
    Calls::run(c.self, Call::release, [&] {
      c.member.released = true;
      leave(c.self, c.member);
    });
  }
};

}  // namespace dcgn::detail

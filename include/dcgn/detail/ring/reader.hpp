// Reading a rank's inbox and downlink.
#pragma once

#include "dcgn/detail/group/warp.hpp"
#include "dcgn/detail/ring/rings.hpp"

namespace dcgn::detail {

/// The rings by which a message from that peer may come. It may be a wildcard.
DCGN_INLINE u32 ringsFrom(const Domain& domain, int peer) {
  if (peer < 0) return domain.domainCount == 1 ? fromInbox : fromBoth;
  return domain.findInbox(peer) != nullptr ? fromInbox : fromDownlink;
}

/// For the thread that has loaded the cell's start. Pairs with the release in releasePayload or
/// DomainChannel::post.
DCGN_INLINE void acquirePayload(Kind kind, u32 flags) {
  if (anyOf(!(flags & (inlined | packed)), kind != Kind::message)) acquire<Scope::system>();
}

/// For a warp of fewer than four lanes, whose leader copies a cell by itself.
DCGN_OUTLINE u32 copyCellAlone(Place<const u64> place, Cell* to) {
  CellQuarter quarter{};
  DCGN_NO_UNROLL
  for (u32 at = 0, start = 0; at < 4; ++at) {
    if (!quarter.load(place, at)) return 0;
    quarter.decodeTo(to, at, start = at == 0 ? quarter.halves[0] : start);
  }
  return 1;
}

/// The rings' state, in registers. It can pass a few cells of the inbox, which stay there for a later reader.
class Reader {
 public:
  /// It goes past the cells that an earlier reader has `left`.
  DCGN_INLINE explicit Reader(const Endpoint& self, u32 left = 0)
      : inboxHead_(self.inboxHead),
        downlinkHead_(self.downlinkHead),
        taken_(self.inboxTaken),
        passed_(taken_ | left),
        last_(self.lastCameDown),
        ahead_(left == 0 ? 0 : lowestBit(~passed_)) {}

  /// Of two rings it reads first the one that had the last cell, or the other if they are to `alternate`.
  DCGN_INLINE Reader& watch(u32 rings, bool alternate = false) {
    both_ = rings == fromBoth;
    down_ = both_ ? last_ ^ (alternate ? 1 : 0) : rings / fromDownlink;
    return *this;
  }

  /// Of the first cell that has not been passed.
  DCGN_INLINE Place<const u64> place(const Endpoint& self) const {
    return placeIn(ring(self), ringCells, position(), isStrided(self));
  }

  /// Whether that is there, or on its way.
  DCGN_INLINE bool seesCell(const Endpoint& self) const { return cellBegun<Scope::system>(place(self)); }

  /// Calls `look(placeOf)` until that finds a cell, or this ring's turn is over, or it has made `most` polls
  /// in vain. `placeOf(0)` is the first cell that has not been passed. The ring that had the last cell has
  /// the longer turns.
  template <class Look>
  DCGN_INLINE bool poll(const Endpoint& self, u32 most, Look look) {
    constexpr u32 longTurn = 4;
    const u32 last = both_ ? lesser(most, spins_ + (down_ == last_ ? longTurn : 1)) : most;
    const StoredCell* const cells = ring(self);
    // With a constant stride, a cell's loads share one address.
    const auto spin = [&](bool strided) {
      bool arrived = false;
      DCGN_NO_UNROLL
      do {
        if (!onGpu && spins_ != 0) sleepAfter(self.domain, spins_);
        arrived = look([&](u32 ahead) { return placeIn(cells, ringCells, position() + ahead, strided); });
        ++spins_;
      } while (allOf(!arrived, spins_ < last));
      return arrived;
    };
    return DCGN_RARELY(isStrided(self)) ? spin(true) : spin(false);
  }

  /// Makes at most `most` polls for a cell, and copies up to `width` of them to `to`. Returns the set of
  /// those that have come. Four lanes share a cell, so that the warp needs one load and few registers.
  template <class Warp>
  DCGN_INLINE u32 loadCells(const Endpoint& self, const Warp& warp, u32 most, u32 width, Cell* to) {
    typename Warp::template Each<CellQuarter> quarters{};
    u32 missing = 0;
    const auto look = [&](auto placeOf) {
      if constexpr (!Warp::isWide) return loadCell<Scope::system>(placeOf(0), *to);
      missing = warp.vote(~0U, [&](u32 lane) {
        return !quarters[lane].load(placeOf(lesser(lane / 4, width - 1)), lane % 4);
      });
      return missing % 16 == 0;
    };
    DCGN_NO_UNROLL
    while (DCGN_RARELY(!poll(self, most, look)))
      if (!turn(most)) return 0;
    if constexpr (!Warp::isWide) {
      acquirePayload(to->kind, to->flags);
      return 1;
    }
    const u32 count = lesser(bitCount(~missing & (missing - 1)) / 4, width);
    auto starts = warp.firstOfFour([&](u32 lane) { return quarters[lane].halves[0]; });
    warp.each(lanesBelow(4 * count), [&](u32 lane) {
      quarters[lane].decodeTo(to, lane, starts[lane]);
      acquirePayload(static_cast<Kind>(starts[lane] >> 8), starts[lane] >> 16);
    });
    warp.sync();
    if (DCGN_USUALLY(warp.size() >= 4)) return lanesBelow(count);
    return byLeader(warp, [&] { return copyCellAlone(place(self), to); });
  }

  /// After a poll that found nothing. Returns whether the other ring has a turn.
  DCGN_INLINE bool turn(u32 most) {
    down_ ^= 1;
    return allOf(both_, spins_ < most);
  }

  /// Which of the cells from `place` on were taken before.
  DCGN_INLINE u32 takenAhead() const { return down_ ? 0 : passed_ >> ahead_; }

  /// Only the inbox can keep a cell that a reader passes.
  DCGN_INLINE bool canPass() const { return down_ == 0; }

  /// Goes past the `seen` cells from `place` on, and is done with the `taken` ones among them.
  DCGN_INLINE void advance(u32 seen, u32 taken) {
    taken_ |= down_ ? 0 : taken << ahead_;
    passed_ |= down_ ? 0 : seen << ahead_;
    downlinkHead_ += down_ ? bitCount(taken) : 0;
    last_ = taken != 0 ? down_ : last_;
    ahead_ = lowestBit(~passed_);
  }

  DCGN_INLINE u32 left() const { return passed_ ^ taken_; }

  /// Whether a cell that it has left is so far behind that the leader should take it.
  DCGN_INLINE bool isClogged() const {
    constexpr u32 mostAhead = 16;
    return allOf(left() != 0, passed_ >> mostAhead != 0);
  }

  /// Moves the head past the cells that have been taken.
  DCGN_INLINE void catchUp() {
    const u32 count = lowestBit(~taken_);
    inboxHead_ += count;
    taken_ >>= count;
    passed_ >>= count;
    ahead_ -= count;
  }

  /// For one lane, after catchUp.
  DCGN_INLINE void save(Endpoint& self) const {
    self.inboxHead = inboxHead_;
    self.downlinkHead = downlinkHead_;
    keepApart();
    self.inboxTaken = taken_;
    self.lastCameDown = last_;
  }

  /// What it will be once the next cell has been taken.
  DCGN_INLINE Reader afterNext() const {
    Reader next = *this;
    next.advance(1, 1);
    next.catchUp();
    return next;
  }

 private:
  DCGN_INLINE const StoredCell* ring(const Endpoint& self) const {
    const StoredCell *const inbox = self.inbox->cells, *const downlink = self.downlink->cells;
    return down_ ? downlink : inbox;
  }
  DCGN_INLINE u32 position() const { return down_ ? downlinkHead_ : inboxHead_ + ahead_; }
  DCGN_INLINE bool isStrided(const Endpoint& self) const { return allOf(down_, self.domain.sectorStrided); }

  u32 inboxHead_, downlinkHead_;
  u32 taken_, passed_;  ///< from the inbox's head on; the latter has those that it has left too
  u32 last_;            ///< 1 if the last cell was in the downlink
  u32 ahead_;           ///< of the head, to the first cell that has not been passed
  u32 down_ = 0;        ///< 1 if the next poll is of the downlink
  u32 spins_ = 0;
  bool both_ = false;
};

/// Whether a whole batch of cells has been read, and is to be given back.
DCGN_INLINE bool endsBatch(const Endpoint& self) {
  return (((self.inboxHead ^ self.inboxReleased) | (self.downlinkHead ^ self.downlinkReleased)) &
          ringBatch) != 0;
}

}  // namespace dcgn::detail

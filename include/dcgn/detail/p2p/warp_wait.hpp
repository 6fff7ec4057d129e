// A wait for requests, as the leader's warp makes it. Each lane loads an envelope, the window's vote finds a
// receive for each, and the lanes deliver them all at once. The warp loads the rank's state once, and stores
// it once. Whatever else turns up, it leaves to the leader's general loop.
#pragma once

#include "dcgn/detail/p2p/awaited.hpp"
#include "dcgn/detail/p2p/progress.hpp"
#include "dcgn/detail/p2p/window.hpp"

namespace dcgn::detail {

enum WaitOption : u32 {
  wantsStatuses = 1,   ///< in Endpoint::statuses
  hasMoreRequests = 2  ///< the call goes on with another wait
};

template <class Group>
class WarpWait {
 public:
  /// For all of the rank's threads, after a sync. AwaitedRequests explains `list` and `value`. Returns a
  /// Step.
  static DCGN_INLINE u32 run(Endpoint& self, Call call, const Request* list, u32 value, u32 options) {
    DCGN_NO_UNROLL
    for (;; Group::sync(self)) {
      u32 step = callTogether<Group, receive>(self, call, list, value, options);
      if (step & workItems) {
        (step & needsWholeTile) ? Work<Group>::template run<true>(self, step)
                                : Work<Group>::unpackApart(self, step & workItems);
        Group::sync(self);
        if (Group::inWarp(self)) Work<Group>::finishTogether(self, step);
      }
      if (DCGN_USUALLY(step & isReached)) return step;
      if ((step & releasesBatch) && Group::inWarp(self)) releaseBatches<Group>(self);
      if (step & (releasesBatch | hasMoved)) continue;
      Group::sync(self);
      if (!(step & needsEngine)) {
        step = callTogether<Group, settle>(self, call, list, value, options);
        if (!(step & needsEngine)) return step;
        Group::sync(self);
      }
      if (!(Progress<Group>::await(self) & isReached) || (step & isReached)) return step;
    }
  }

 private:
  using Warp = typename Group::Warp;
  template <class T>
  using Each = typename Warp::template Each<T>;

  /// What is kept from one pass over the cells to the next.
  struct Passes {
    u32 step;  ///< for their work items, with needsEngine if the leader has a part in them
    u32 used;  ///< of Endpoint::work and Endpoint::arrived
    u32 left;  ///< the cells in the inbox that no receive takes
  };

  /// Takes the messages for the receives among the requests. That ends most waits.
  static DCGN_INLINE u32 receive(Endpoint& self, Call call, const Request* list, u32 value, u32 options) {
    return Group::announce(self, Group::inWarp(self) ? match(self, call, list, value, options) : 0);
  }

  /// Ends the wait for any requests that are all complete, or else sets the goal of the first that is not.
  static DCGN_INLINE u32 settle(Endpoint& self, Call call, const Request* list, u32 value, u32 options) {
    u32 step = 0;
    if (Group::inWarp(self)) {
      const Warp warp = Group::warpOf(self);
      AwaitedRequests<Group> requests(self, warp, list, value);
      const u32 bad = requests.findBad(self, warp);
      // A neighbour completes a send without any cell, so a rank that needs none polls for that first.
      const u32 most = allOf(call != Call::test, !hasTraffic(self)) ? self.domain.spinLimit : 0;
      u32 index = nil;
      DCGN_NO_UNROLL
      for (u32 spins = 0; (index = requests.findPending(self, warp, bad)) != nil && spins < most; ++spins)
        sleepAfter(self.domain, spins);
      if (index == nil) {
        requests.writeStatuses(self, warp, bad);
        step = isReached | static_cast<u32>(requests.retire(self, warp, call, bad)) << errorShift;
      }
      const RequestRecord& shown = self.records[index != nil ? index : requests.soleRecord(warp, bad)];
      warp.set([&] {
        if (allOf(index == nil, !(self.alerts & (hasFailed | isTraced)), !hasLeftBehind(self))) return;
        const bool hasPeer = &shown != self.records;
        setGoal(self, call, index != nil ? Goal::record : Goal::nothing, call != Call::test,
                hasPeer ? shown.peer : noRank, hasPeer ? shown.tag : anyTag, index);
        self.goal.continues = anyOf(index != nil, (options & hasMoreRequests) != 0);
        step |= needsEngine;
      });
    }
    return Group::announce(self, Group::inWarp(self) ? Group::warpOf(self).first(step) : 0);
  }

  static DCGN_INLINE u32 match(Endpoint& self, Call call, const Request* list, u32 value, u32 options) {
    const Warp warp = Group::warpOf(self);
    const bool hasBusiness = anyOf(endsBatch(self), isLeaderBusy(self), !Window<Warp>::fits(self, warp));
    AwaitedRequests<Group> requests(self, warp, list, value);
    if (DCGN_RARELY(hasBusiness)) return endsBatch(self) ? u32{releasesBatch} : 0;

    Passes passes{};
    DCGN_NO_UNROLL
    for (bool goesOn = true; allOf(goesOn, requests.posted() != 0); requests.noticeMatches(self, warp))
      goesOn = takeCells(self, warp, call != Call::test, requests, passes);
    const u32 pending = requests.posted();
    const u32 step = passes.step;
    if (DCGN_USUALLY(allOf(pending == 0, !(step & needsEngine), requests.areUsual()))) {
      if (options & wantsStatuses) requests.writeStatuses(self, warp, 0);
      requests.retireUsual(self, warp);
      return step | isReached;
    }
    if (step & needsEngine) {
      warp.set([&] {
        self.pendingWork = step & workItems;
        setGoal(self, call, Goal::nothing, false);
      });
      return needsEngine;
    }
    if (allOf(pending != 0,
              anyOf(passes.used == mostWorkItems, (step & needsWholeTile) != 0, endsBatch(self))))
      return step | hasMoved;
    if (pending == 0) return step;
    const RequestRecord& first = self.records[requests.firstOf(warp, pending)];
    warp.set([&] {
      setGoal(self, call, Goal::match, call != Call::test, first.peer, first.tag, postedCount(self));
    });
    return step | needsEngine;
  }

  /// One pass: waits for a cell, and takes those that have come. Returns whether another pass may take more.
  static DCGN_INLINE bool takeCells(Endpoint& self, const Warp& warp, bool blocks,
                                    AwaitedRequests<Group>& requests, Passes& passes) {
    Reader reader(self, passes.left);
    Window<Warp> window(self, warp);
    reader.watch(requests.rings(self, warp));
    // A sender may be waiting for the work so far.
    const u32 most =
                  allOf(blocks, !(passes.step & (needsWholeTile | needsEngine))) ? self.domain.spinLimit : 1,
              used = passes.used;
    const u32 wanted = passes.left != 0 ? mostWorkItems : bitCount(requests.posted());
    const u32 width = lesser(lesser(wanted, mostWorkItems - used), warp.size());
    Each<RawCell> cells{};
    u32 arrived = 0;
    const auto look = [&](auto placeOf) {
      arrived = warp.vote(~0U, [&](u32 lane) {
        return loadCell<Scope::system>(placeOf(lesser(lane, width - 1)), cells[lane]);
      });
      return (arrived & 1) != 0;
    };
    DCGN_NO_UNROLL
    while (DCGN_RARELY(!reader.poll(self, most, look)))
      if (!reader.turn(most)) return false;

    const bool canPass = reader.canPass();
    const u32 seen = arrived & ~(arrived + 1) & lanesBelow(width), fresh = seen & ~reader.takenAhead();
    Each<u32> receives = matchCells(self, warp, window, cells, fresh, canPass);
    const u32 taken = warp.vote(~0U, [&](u32 lane) { return receives[lane] != nil; });
    reader.advance(seen, taken);
    reader.catchUp();
    const bool isStuck = anyOf(reader.isClogged(), allOf(!canPass, taken != fresh));
    passes.left = reader.left();
    warp.set([&] {
      reader.save(self);
      self.window = window.posted();
    });

    Each<u32> left{};
    warp.each(taken, [&](u32 lane) {
      const Cell cell = cells[lane].decoded();
      const u32 index = receives[lane], position = used + lane;
      acquirePayload(cell);
      left[lane] = deliver<Group>(self, self.records[index], cell, position, [&] {
        self.arrived[position] = cell;
        self.arrivedFor[position] = index;
      });
    });
    const auto having = [&](u32 bits) {
      return warp.vote(~0U, [&](u32 lane) { return (left[lane] & bits) != 0; }) << used;
    };
    const u32 items = having(hasWork), forLeaders = having(forLeader);
    passes.step |=
        items | (having(needsAll) != 0 ? u32{needsWholeTile} : 0) | (forLeaders != 0 ? u32{needsEngine} : 0);
    if ((items | forLeaders) != 0) passes.used = highestBit(items | forLeaders) + 1;
    if (DCGN_RARELY(forLeaders != 0)) warp.set([&] { self.alerts |= forLeaders << arrivalsShift; });
    warp.sync();
    return allOf(!isStuck, passes.used != mostWorkItems, !endsBatch(self));
  }

  /// For each of the `fresh` lanes in their order, the receive that takes its cell, or nil.
  static DCGN_INLINE Each<u32> matchCells(Endpoint& self, const Warp& warp, Window<Warp>& window,
                                          Each<RawCell>& cells, u32 fresh, bool canPass) {
    Each<Key> keys{};
    warp.each(~0U, [&](u32 lane) {
      const Cell cell = cells[lane].decoded();
      keys[lane] = keyOf(cell);
      if (cell.kind != Kind::message) keys[lane].context = bulkContext;  // which no receive has
    });
    Each<u32> receives{}, holders{};
    DCGN_NO_UNROLL
    for (u32 next = 0; fresh != 0; ++next, fresh >>= 1) {
      if (DCGN_RARELY(!(fresh & 1))) continue;
      const Key key = warp.from(keys, next);
      const u32 holder = window.take(self, warp, key);
      warp.each(~0U, [&](u32 lane) { holders[lane] = lane == next ? holder : holders[lane]; });
      if (DCGN_USUALLY(holder != 0)) continue;
      u32 queued = nil;
      if (self.queuedCount != 0) {
        warp.set([&] { queued = claimQueued(self, key); });
        queued = warp.first(queued);
        warp.each(1U << next, [&](u32 lane) { receives[lane] = queued; });
      }
      if (allOf(queued == nil, !canPass)) break;
    }
    warp.each(~0U, [&](u32 lane) { receives[lane] |= highestBit(holders[lane] | 1); });
    return receives;
  }
};

}  // namespace dcgn::detail

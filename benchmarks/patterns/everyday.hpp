// What MPI programs do all day: halos, shifts, round trips, messages out of order, and a master with workers.
#pragma once

#include <dcgn/types.hpp>
#include <utility>

#include "harness/repeat.hpp"

namespace bench {

/// The messages that one rank sends and receives in a round. Each has its own buffers.
struct Links {
  char *outs, *ins;
  std::size_t bytes, stride;
  int rank, count;
  int mirror;  ///< 1 on a torus, where what leaves by one side arrives by the opposite one; else 0
  int west, east, south, north, below, above;  ///< an array would put all of this in local memory

  DCGN_INLINE int peer(int link) const {
    if (link < 2) return link == 0 ? west : east;
    if (link < 4) return link == 2 ? south : north;
    return link == 4 ? below : above;
  }

  /// The number that the peer has for the same link.
  DCGN_INLINE int opposite(int link) const { return link ^ mirror; }
  DCGN_INLINE char* out(int link) const { return outs + link * stride; }
  DCGN_INLINE char* in(int link) const { return ins + link * stride; }

  template <class Payloads>
  DCGN_INLINE void fill(const Payloads& payloads) const {
    DCGN_NO_UNROLL
    for (int i = 0; payloads.checks() && i < count; ++i) payloads.fill(out(i), bytes, messageOf(rank, i));
  }

  template <class Payloads>
  DCGN_INLINE void verify(const Payloads& payloads) const {
    DCGN_NO_UNROLL
    for (int i = 0; payloads.checks() && i < count; ++i)
      payloads.verify(in(i), bytes, messageOf(peer(i), opposite(i)));
  }
};

/// All of these patterns are one type, so that one kernel serves each kind of slot. None makes a collective
/// call, so ranks can stay out. Off the torus, a rank's partner is as far from the other end.
struct Everyday {
  enum class Kind { halo2d, halo3d, shifts, roundTrip, postedRoundTrip, outOfOrder, masterWorkers, calls };
  /// What waits in each rank's queues throughout, and matches none of the pattern's messages.
  enum class Backlog { none, pendingReceive, unexpectedMessage };
  enum class Call { sync, irecv, isend, toNoRank };

  template <class Comm>
  using RequestOf = decltype(std::declval<Comm>().irecv(0, std::declval<char*>(), 0, 0));

  static constexpr int mostThreads = 512;
  static constexpr int window = 8, mostSides = 6, backlogTag = 99;

  Kind kind;
  std::size_t bytes;
  int first, last;           ///< the ranks that play
  int width, height, depth;  ///< of their torus
  Backlog backlog = Backlog::none;
  Call timedCall = Call::sync;  ///< for Kind::calls

  DCGN_INLINE bool isHalo() const { return kind == Kind::halo2d || kind == Kind::halo3d; }
  DCGN_INLINE bool isOnTorus() const { return isHalo() || kind == Kind::shifts; }
  DCGN_INLINE bool isRoundTrip() const { return kind == Kind::roundTrip || kind == Kind::postedRoundTrip; }
  DCGN_INLINE std::size_t stride() const { return (bytes + 15) / 16 * 16; }

  DCGN_INLINE int linkCount() const {
    if (isOnTorus()) return kind == Kind::halo3d ? mostSides : 4;
    return kind == Kind::outOfOrder || kind == Kind::calls ? window : 1;
  }

  Needs needs(int rank, int) const {
    const std::size_t all = linkCount() * stride() + sizeof(Word);  // the word is the backlog's
    return {isRoundTrip() ? rank == first || rank == last : rank >= first, rank == first, all, all};
  }

  DCGN_INLINE Links linksOf(int rank, const Seat& seat) const {
    const auto peer = [&](int spacing, int extent, int step) {
      const int place = (rank - first) / spacing % extent;
      return isOnTorus() ? rank + ((place + step + extent) % extent - place) * spacing : partnerOf(rank);
    };
    return {seat.out,
            seat.in,
            bytes,
            stride(),
            rank,
            linkCount(),
            isOnTorus() ? 1 : 0,
            peer(1, width, -1),
            peer(1, width, 1),
            peer(width, height, -1),
            peer(width, height, 1),
            peer(width * height, depth, -1),
            peer(width * height, depth, 1)};
  }

  template <class Comm>
  DCGN_INLINE void play(const Comm& world, const Seat& seat) const {
    const Links links = linksOf(world.rank(), seat);
    const RequestOf<Comm> firstHalf = startBacklog(world, seat, links);
    if (kind == Kind::masterWorkers)
      masterWorkers(world, seat, links);
    else if (kind == Kind::calls)
      calls(world, seat, links);
    else
      playWithNamedPeers(world, seat, links);
    finishBacklog(world, seat, links, firstHalf);
  }

  /// One half of a message starts before the rounds, and the other half after them.
  template <class Comm>
  DCGN_INLINE RequestOf<Comm> startBacklog(const Comm& world, const Seat& seat, const Links& links) const {
    Checked<Comm>{world, 1, seat.outcome}.fill(links.out(links.count), sizeof(Word),
                                               messageOf(links.rank, backlogTag));
    if (backlog == Backlog::none) return {};
    return startHalf(world, links, backlog == Backlog::pendingReceive);
  }

  template <class Comm>
  DCGN_INLINE void finishBacklog(const Comm& world, const Seat& seat, const Links& links,
                                 RequestOf<Comm> firstHalf) const {
    if (backlog == Backlog::none) return;
    RequestOf<Comm> halves[] = {firstHalf, startHalf(world, links, backlog != Backlog::pendingReceive)};
    world.waitAll(halves, 2);
    Checked<Comm>{world, 1, seat.outcome}.verify(links.in(links.count), sizeof(Word),
                                                 messageOf(partnerOf(links.rank), backlogTag));
  }

  /// The patterns that need neither anySource nor noRank, and that the sketch can therefore play.
  template <class Comm>
  DCGN_INLINE void playWithNamedPeers(const Comm& world, const Seat& seat, const Links& links) const {
    if (isHalo())
      repeatChecked(world, seat, links, [&] { halo(world, links); });
    else if (kind == Kind::shifts)
      repeatChecked(world, seat, links, [&] { shifts(world, links); });
    else if (kind == Kind::roundTrip)
      repeatChecked(world, seat, links, [&] { roundTrip(world, links); });
    else if (kind == Kind::postedRoundTrip)
      repeatChecked(world, seat, links, [&] { postedRoundTrip(world, links); });
    else
      repeatChecked(world, seat, links, [&] { outOfOrder(world, links); });
  }

  template <class Comm, class Round>
  static DCGN_INLINE void repeatChecked(const Comm& world, const Seat& seat, const Links& links,
                                        const Round& round) {
    repeat(world, seat, [&](const auto& payloads) {
      links.fill(payloads);
      round();
      links.verify(payloads);
    });
  }

 private:
  DCGN_INLINE int partnerOf(int rank) const { return first + last - rank; }

  template <class Comm>
  DCGN_INLINE RequestOf<Comm> startHalf(const Comm& world, const Links& links, bool receives) const {
    const int partner = partnerOf(links.rank);
    return receives ? world.irecv(partner, links.in(links.count), sizeof(Word), backlogTag)
                    : world.isend(partner, links.out(links.count), sizeof(Word), backlogTag);
  }

  /// On a torus, a message's tag is the side by which it leaves.
  template <class Comm>
  static DCGN_INLINE void halo(const Comm& world, const Links& links) {
    RequestOf<Comm> requests[2 * mostSides];
    DCGN_NO_UNROLL
    for (int side = 0; side < links.count; ++side)
      requests[side] = world.irecv(links.peer(side), links.in(side), links.bytes, links.opposite(side));
    DCGN_NO_UNROLL
    for (int side = 0; side < links.count; ++side)
      requests[links.count + side] = world.isend(links.peer(side), links.out(side), links.bytes, side);
    world.waitAll(requests, 2 * links.count);
  }

  template <class Comm>
  static DCGN_INLINE void shifts(const Comm& world, const Links& links) {
    DCGN_NO_UNROLL
    for (int to = 0; to < links.count; ++to) {
      const int from = links.opposite(to);
      world.sendRecv(links.peer(to), links.out(to), links.bytes, links.peer(from), links.in(from),
                     links.bytes, to, to);
    }
  }

  template <class Comm>
  static DCGN_INLINE void roundTrip(const Comm& world, const Links& links) {
    const int peer = links.peer(0);
    if (links.rank < peer) world.send(peer, links.out(0), links.bytes, 0);
    world.recv(peer, links.in(0), links.bytes, 0);
    if (links.rank > peer) world.send(peer, links.out(0), links.bytes, 0);
  }

  template <class Comm>
  static DCGN_INLINE void postedRoundTrip(const Comm& world, const Links& links) {
    const int peer = links.peer(0);
    RequestOf<Comm> requests[2];
    requests[0] = world.irecv(peer, links.in(0), links.bytes, 0);
    if (links.rank > peer) world.wait(requests[0]);
    requests[1] = world.isend(peer, links.out(0), links.bytes, 0);
    world.waitAll(requests, 2);
  }

  /// The last message is received first, so all the others are unexpected.
  template <class Comm>
  static DCGN_INLINE void outOfOrder(const Comm& world, const Links& links) {
    const int peer = links.peer(0);
    RequestOf<Comm> requests[window];
    DCGN_NO_UNROLL
    for (int tag = 0; tag < window; ++tag)
      requests[tag] = world.isend(peer, links.out(tag), links.bytes, tag);
    DCGN_NO_UNROLL
    for (int tag = window - 1; tag >= 0; --tag) world.recv(peer, links.in(tag), links.bytes, tag);
    world.waitAll(requests, window);
  }

  /// Each worker asks the first rank and waits for its answer. The master's round is as many requests as
  /// there are workers.
  template <class Comm>
  DCGN_INLINE void masterWorkers(const Comm& world, const Seat& seat, const Links& links) const {
    char *const out = links.out(0), *const in = links.in(0);
    int checked = 0;
    repeat(world, seat, [&](const auto& payloads) {
      // A worker may be a round ahead, and its bytes differ by round, so each checked round has its own tag.
      const int tag = payloads.checks() ? ++checked : 0;
      if (links.rank != first) {
        payloads.fill(out, bytes, messageOf(links.rank));
        world.send(first, out, bytes, tag);
        world.recv(first, in, bytes, tag);
        payloads.verify(in, bytes, messageOf(first, links.rank));
        return;
      }
      DCGN_NO_UNROLL
      for (int left = last - first; left > 0; --left) {
        const int worker = world.recv(dcgn::anySource, in, bytes, tag).source;
        payloads.verify(in, bytes, messageOf(worker));
        payloads.fill(out, bytes, messageOf(first, worker));
        world.send(worker, out, bytes, tag);
      }
    });
  }

  /// A round makes a window of each call, and the clock runs only during those of `timedCall`.
  template <class Comm>
  DCGN_INLINE void calls(const Comm& world, const Seat& seat, const Links& links) const {
    const int peer = links.peer(0);
    Ticks spent = 0;
    const auto windowOf = [&](Call call, const auto& make) {
      const Ticks begin = ticks();
      DCGN_NO_UNROLL
      for (int i = 0; i < window; ++i) make(i);
      if (call == timedCall) spent += ticks() - begin;
    };
    const auto round = [&](const auto& payloads) {
      RequestOf<Comm> requests[2 * window];
      links.fill(payloads);
      windowOf(Call::irecv, [&](int i) { requests[i] = world.irecv(peer, links.in(i), bytes, i); });
      windowOf(Call::isend, [&](int i) { requests[window + i] = world.isend(peer, links.out(i), bytes, i); });
      world.waitAll(requests, 2 * window);
      windowOf(Call::toNoRank, [&](int i) {
        world.sendRecv(dcgn::noRank, links.out(i), bytes, dcgn::noRank, links.in(i), bytes, i, i);
      });
      windowOf(Call::sync, [&](int) { world.sync(); });
      links.verify(payloads);
    };
    const auto noMeeting = [] {};
    repeat(world, seat, round, noMeeting, [&] { return spent; });
  }
};

}  // namespace bench

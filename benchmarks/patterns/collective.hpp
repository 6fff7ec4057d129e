// One collective after another, on all ranks.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <dcgn/ops.hpp>

#include "harness/repeat.hpp"
#include "harness/report.hpp"

namespace bench {

/// In the order of Collective::Kind.
inline const std::vector<std::string> collectiveTests{"allreduce", "barrier",        "bcast",    "reduce",
                                                      "scan",      "reduce-scatter", "gather",   "scatter",
                                                      "allgather", "alltoall",       "alltoallv"};

/// Reductions are sums of doubles. The root moves on in each round, so that it cannot run ahead of the
/// others.
struct Collective {
  enum class Kind {
    allReduce,
    barrier,
    broadcast,
    reduce,
    scan,
    reduceScatter,
    gather,
    scatter,
    allGather,
    allToAll,
    allToAllV
  };

  static constexpr int mostThreads = 512;
  static constexpr Rounds usualRounds{100, 1000};

  std::size_t bytes;  ///< for each rank; a multiple of 8
  Kind kind;

  Needs needs(int rank, int size) const {
    if (kind == Kind::allToAllV)
      return {true, rank == 0, (bytes + 2 * sizeof(std::size_t)) * size, bytes * size};
    const bool spreads = kind == Kind::reduceScatter || kind == Kind::scatter || kind == Kind::allToAll;
    const bool gathers = kind == Kind::gather || kind == Kind::allGather || kind == Kind::allToAll;
    return {true, rank == 0, bytes * (spreads ? size : 1), bytes * (gathers ? size : 1)};
  }

  template <class Comm>
  DCGN_INLINE void play(const Comm& world, const Seat& seat) const {
    // The two that are quickest have loops of their own, which hold nothing else.
    if (kind == Kind::barrier) {
      repeat(world, seat, [&](const auto&) { world.barrier(); });
    } else if (kind == Kind::allReduce) {
      allReduces(world, seat);
    } else if (kind == Kind::allToAllV) {
      moveUnevenParts(world, seat);
    } else {
      int root = 0;
      repeat(world, seat, [&](const auto& payloads) {
        root = root + 1 == world.size() ? 0 : root + 1;
        if (kind == Kind::reduce || kind == Kind::scan || kind == Kind::reduceScatter)
          addUp(world, seat, payloads, root);
        else
          move(world, seat, payloads, root);
      });
    }
  }

  template <class Comm>
  DCGN_INLINE void allReduces(const Comm& world, const Seat& seat) const {
    auto *const terms = reinterpret_cast<double*>(seat.out), *const sums = reinterpret_cast<double*>(seat.in);
    repeat(world, seat, [&](const auto& payloads) {
      payloads.fillTerms(terms, count(), world.rank());
      world.allReduce(terms, sums, count(), dcgn::Sum{});
      payloads.verifySums(sums, 0, count(), world.size());
    });
  }

 private:
  DCGN_INLINE std::size_t count() const { return bytes / sizeof(double); }

  template <class Comm, class Payloads>
  DCGN_INLINE void addUp(const Comm& world, const Seat& seat, const Payloads& payloads, int root) const {
    auto *const terms = reinterpret_cast<double*>(seat.out), *const sums = reinterpret_cast<double*>(seat.in);
    const int rank = world.rank(), size = world.size();
    const bool scatters = kind == Kind::reduceScatter;
    payloads.fillTerms(terms, count() * (scatters ? size : 1), rank);
    if (kind == Kind::reduce) world.reduce(root, terms, sums, count(), dcgn::Sum{});
    if (kind == Kind::scan) world.scan(terms, sums, count(), dcgn::Sum{});
    if (scatters) world.reduceScatter(terms, sums, count(), dcgn::Sum{});
    if (kind != Kind::reduce || rank == root)
      payloads.verifySums(sums, scatters ? rank * count() : 0, count(), kind == Kind::scan ? rank + 1 : size);
  }

  /// A third of the parts are empty, and a third have half of the size. The arrays follow the data.
  template <class Comm>
  DCGN_INLINE void moveUnevenParts(const Comm& world, const Seat& seat) const {
    const int rank = world.rank(), size = world.size();
    std::size_t *const counts = reinterpret_cast<std::size_t*>(seat.out + bytes * size), *const offsets =
                                                                                             counts + size;
    for (int peer = world.threadRank(); peer < size; peer += world.threadCount()) {
      counts[peer] = count() * ((rank + peer) % 3) / 2 * sizeof(double);
      offsets[peer] = peer * bytes;
    }
    world.sync();
    repeat(world, seat, [&](const auto& payloads) {
      for (int to = 0; payloads.checks() && to < size; ++to)
        payloads.fill(seat.out + offsets[to], counts[to], messageOf(rank, to));
      world.allToAllV(seat.out, counts, offsets, seat.in, counts, offsets);
      for (int from = 0; payloads.checks() && from < size; ++from)
        payloads.verify(seat.in + offsets[from], counts[from], messageOf(from, rank));
    });
  }

  template <class Comm, class Payloads>
  DCGN_INLINE void move(const Comm& world, const Seat& seat, const Payloads& payloads, int root) const {
    char *const out = seat.out, *const in = seat.in;
    const int rank = world.rank(), size = world.size();
    const bool spreads = kind == Kind::scatter || kind == Kind::allToAll;
    for (int to = 0; to < (spreads ? size : 1); ++to)
      payloads.fill(out + to * bytes, bytes, messageOf(rank, to));

    if (kind == Kind::broadcast) world.broadcast(root, rank == root ? out : in, bytes);
    if (kind == Kind::gather) world.gather(root, out, in, bytes);
    if (kind == Kind::scatter) world.scatter(root, out, in, bytes);
    if (kind == Kind::allGather) world.allGather(out, in, bytes);
    if (kind == Kind::allToAll) world.allToAll(out, in, bytes);

    if ((kind == Kind::broadcast && rank == root) || (kind == Kind::gather && rank != root)) return;
    const bool fromRoot = kind == Kind::broadcast || kind == Kind::scatter;
    for (int part = 0; part < (fromRoot ? 1 : size); ++part)
      payloads.verify(in + part * bytes, bytes, messageOf(fromRoot ? root : part, spreads ? rank : 0));
  }
};

inline Collective collectiveOf(const std::string& test, std::size_t bytes) {
  if (bytes % sizeof(double) != 0)
    throw Refusal(fmt::format("the sizes of {} must be multiples of 8, not {}; try -m 8:MAX", test, bytes));
  const auto index =
      std::find(collectiveTests.begin(), collectiveTests.end(), test) - collectiveTests.begin();
  return {bytes, static_cast<Collective::Kind>(index)};
}

/// `name` is one of collectiveTests. `more` has the Pattern's own members.
template <class Pattern, class Ranks, class... More>
void measureAs(const std::string& name, Ranks& ranks, const Test& test, const Options& options,
               Report& report, More... more) {
  for (const int threads : ranks.threadCounts()) {
    if (threads > Collective::mostThreads)
      throw Refusal(fmt::format("--threads can be at most {} for collectives", Collective::mostThreads));
    for (const std::size_t bytes : name == "barrier" ? std::vector<std::size_t>{0} : test.sizes) {
      const Rounds rounds = options.rounds(bytes, Collective::usualRounds);
      report.addLatency({test.name, "", threads}, bytes,
                        ranks.play(Pattern{collectiveOf(name, bytes), more...}, rounds, threads), 1);
    }
  }
}

template <class Ranks>
void measureCollective(Ranks& ranks, const Test& test, const Options& options, Report& report) {
  measureAs<Collective>(test.name, ranks, test, options, report);
}

}  // namespace bench

// What a solver asks of a rank's threads between its steps: a barrier, and sums of one double.
#pragma once

#include "patterns/collective.hpp"

namespace bench {

struct SolverCalls {
  enum class Kind { sync, combine, allReduce };

  static constexpr int mostThreads = 512;

  Kind kind;
  std::size_t words;  ///< that a checked sync must make visible; at least one for each thread of a rank

  Needs needs(int rank, int) const { return {true, rank == 0, words * sizeof(Word), sizeof(double)}; }

  template <class Comm>
  DCGN_INLINE void play(const Comm& world, const Seat& seat) const {
    if (kind == Kind::sync)
      syncs(world, seat);
    else if (kind == Kind::combine)
      combines(world, seat);
    else
      Collective{sizeof(double), Collective::Kind::allReduce}.allReduces(world, seat);
  }

 private:
  /// The words are read in reverse, so each by another thread than the one that wrote it.
  template <class Comm>
  DCGN_INLINE void syncs(const Comm& world, const Seat& seat) const {
    repeat(world, seat, [&](const auto& payloads) {
      payloads.fill(seat.out, words * sizeof(Word), 0);
      world.sync();
      payloads.verifyEach(words, [&](std::size_t i, int round) {
        return reinterpret_cast<const Word*>(seat.out)[words - 1 - i] == wordOf(words - 1 - i, 0, round);
      });
    });
  }

  /// The timed sums are compared too, since the compiler could drop work whose result nothing uses.
  template <class Comm>
  static DCGN_INLINE void combines(const Comm& world, const Seat& seat) {
    const double threads = world.threadCount();
    double term = world.threadRank(), expected = threads * (threads - 1) / 2;
    bool allRight = true;
    repeat(world, seat,
           [&](const auto&) { allRight &= world.combine(++term, dcgn::Sum{}) == (expected += threads); });
    Checked<Comm>{world, checkedRounds, seat.outcome}.verifyEach(world.threadCount(),
                                                                 [&](std::size_t, int) { return allRight; });
  }
};

}  // namespace bench

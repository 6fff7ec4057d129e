// Who a rank is, and what its threads do among themselves.
#pragma once

#include "ranks/cases/affine.hpp"
#include "ranks/rank.hpp"

namespace ranks {

// Processes own consecutive ranks in their own order.
template <class Comm>
RANK_FUNCTION void identity(Rank<Comm>& r) {
  EXPECT(r.world.slot() == -1 || r.world.slot() == r.index);
  EXPECT_EQ(r.world.leader(), r.world.threadRank() == 0);

  const int mine[2] = {r.me, r.task.process};
  int theirs[2] = {-1, -1};
  r.sendRecv((r.me + 1) % r.size, mine, sizeof mine, anySource, theirs, sizeof theirs);
  EXPECT_EQ((theirs[0] + 1) % r.size, r.me);
  if (r.me == 0) {
    EXPECT_EQ(r.task.process, 0);
  } else {
    EXPECT(theirs[1] == r.task.process || (theirs[1] < r.task.process && r.index == 0));
  }
}

template <class Comm>
RANK_FUNCTION void combineValues(Rank<Comm>& r) {
  const int thread = r.world.threadRank();
  const long long threads = r.world.threadCount();
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(r.world.combine(thread + 1LL + round, dcgn::Sum{}),
              threads * (threads + 1) / 2 + threads * round);
    EXPECT(r.world.combine(0.5 * (thread + r.me), dcgn::Max{}) ==
           0.5 * static_cast<double>(threads - 1 + r.me));
  }

  const auto last = r.world.combine(dcgn::Located<int>{-thread, thread}, dcgn::MinLoc{});
  EXPECT_EQ(last.index, threads - 1);

  // Every thread works out the expected value, which takes too long for a whole GPU.
  if (threads > 4096) return;
  Affine expected = affineOf(0, r.me);
  for (int t = 1; t < threads; ++t) expected = Compose{}(expected, affineOf(t, r.me));
  EXPECT(r.world.combine(affineOf(thread, r.me), Compose{}) == expected);
}

// Also shows that threadRank numbers the threads without gaps.
template <class Comm>
RANK_FUNCTION void syncOrdersMemory(Rank<Comm>& r) {
  const int thread = r.world.threadRank();
  const int threads = r.world.threadCount();
  int* cells = r.template takeArray<int>(threads);
  for (int round = 1; round <= 10; ++round) {
    cells[thread] = thread + round;
    r.sync();
    const int other = (thread + round * 37) % threads;
    EXPECT_EQ(cells[other], other + round);
    r.sync();
  }
}

}  // namespace ranks

// Barrier and broadcast.
#pragma once

#include "ranks/rank.hpp"

namespace ranks {

// The first, the last and one between; with few ranks, all of them.
DCGN_RANK constexpr int nextRoot(int root, int size) {
  return size <= 8 || root == size - 1 ? root + 1 : smaller(root + size / 2, size - 1);
}

// The rank before the late one reports when it has left the barrier, which must not be too soon.
template <class Comm>
RANK_FUNCTION void barrierWaits(Rank<Comm>& r) {
  for (int late = 0; late < r.size; late = nextRoot(late, r.size)) {
    if (r.me == late) {
      linger();
      EXPECT(!r.iprobe(r.previous));
    }
    EXPECT(r.world.barrier().error == dcgn::Error::none);
    if (r.next == late) r.send(late, nullptr, 0);
    if (r.me == late) r.recv(r.previous, nullptr, 0);
  }
}

// Ranks read the memory of a sibling: another CPU rank of the process, or another slot of the GPU. In the
// later rounds, some are off the straight line, since they have a receive posted or another is late.
template <class Comm>
RANK_FUNCTION void barrierOrdersMemory(Rank<Comm>& r) {
  constexpr std::size_t bytes = 500;
  const Buffer mine = r.take(bytes);
  const int sibling = (r.index + 1) % r.task.rankCount;
  Buffer theirs = mine;
  theirs.data += (sibling - r.index) * static_cast<std::ptrdiff_t>(r.task.own.bytesEach);
  for (int round = 0; round < 20; ++round) {
    Request posted = round >= 5 && draw(r.me, round) % 4 == 0 ? r.irecv(r.me, nullptr, 0) : Request{};
    if (round % 6 == 5 && r.me == round % r.size) linger();
    r.compose(mine, bytes, round);
    r.barrier();
    r.world.cancel(posted);
    EXPECT_CONTENTS(theirs, seedOf(r.task.firstRank + sibling, round), bytes, bytes);
    r.barrier();
  }
}

template <class Comm>
RANK_FUNCTION void broadcasts(Rank<Comm>& r) {
  const Buffer storage = r.take(r.params.maxBytes);
  for (int root = 0; root < r.size; root = nextRoot(root, r.size)) {
    for (int sizeClass = 0; sizeClass < sizeClasses; ++sizeClass) {
      const std::size_t bytes = lengthOfClass(sizeClass, r.params.maxBytes);
      const Buffer data = storage.shifted(root % 2 == 0 ? 0 : r.me % 8);
      r.note = 10LL * root + sizeClass;
      r.me == root ? r.compose(data, bytes, sizeClass) : r.clear(data, bytes);
      EXPECT(r.broadcast(root, data.data, bytes).error == dcgn::Error::none);
      EXPECT_CONTENTS(data, seedOf(root, sizeClass), bytes, bytes);
    }
  }
}

// A fast rank's next collective must not disturb a slow rank's last.
template <class Comm>
RANK_FUNCTION void collectivesBackToBack(Rank<Comm>& r) {
  for (int round = 0; round < 40; ++round) {
    r.note = round;
    for (int i = 0; i < 3; ++i) {
      const int root = static_cast<int>(draw(round, i / 2) % r.size);
      int value = r.me + round + i;
      r.world.broadcast(root, &value, 1);
      EXPECT_EQ(value, root + round + i);
    }
    int total = r.me + round;
    r.world.allReduce(&total, &total, 1, dcgn::Sum{});
    EXPECT_EQ(total, r.size * (r.size - 1) / 2 + r.size * round);
    if (round % 4 == 0) r.barrier();
  }
}

}  // namespace ranks

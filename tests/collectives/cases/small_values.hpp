// Collectives whose values travel with the check.
#pragma once

#include "collectives/cases/operations.hpp"

namespace ranks::collectives {

// A rank that is late or has a receive posted sends others off the straight line, or leaves it itself.
// Whatever the mix, the bits must be those of the first round.
template <class Comm>
RANK_FUNCTION void smallValuesOn(Rank<Comm>& r, const Comm& comm) {
  const int me = comm.rank(), size = comm.size();
  const double term = unevenTerm(me, 0);
  auto* const sums = r.template takeArray<double>(2);
  for (int round = 0; round < r.params.count; ++round) {
    r.note = round;
    const int root = static_cast<int>(draw(round, 1) % size);
    const bool busy = draw(me, round) % 5 == 0 && round % 2 == 1;
    Request posted = busy ? r.irecv(r.me, nullptr, 0) : Request{};
    if (me == root && round % 64 == 3) linger();

    comm.allReduce(&term, sums + (round != 0), 1, dcgn::Sum{});
    if (round == 0) comm.broadcast(0, sums, 1);
    if (round != 0) EXPECT(sums[1] == sums[0]);
    comm.barrier();
    int total = me + round;
    comm.allReduce(&total, &total, 1, dcgn::Sum{});
    EXPECT_EQ(total, size * (size - 1) / 2 + size * round);

    long long pair[2] = {me == root ? -1LL - round : me, me};
    comm.broadcast(root, pair, 2);
    EXPECT(pair[0] == -1LL - round && pair[1] == root);
    dcgn::Located<double> least{me == root ? -1.0 : me, me};
    comm.allReduce(&least, &least, 1, dcgn::MinLoc{});
    EXPECT(least.value == -1.0 && least.index == root);
    if (busy) EXPECT(r.world.cancel(posted));
  }
}

// Rank 0 comes last to every collective, and must match its receive there.
template <class Comm>
RANK_FUNCTION void lastRankStillMatches(Rank<Comm>& r) {
  Request request;
  if (r.me == 0) request = r.irecv(1, nullptr, 0);
  if (r.me == 1) request = r.issend(0, nullptr, 0);
  int matched = 0;
  for (int round = 0; round < 100 && matched == 0; ++round) {
    if (r.me == 0) linger();
    matched = r.me != 1 || r.test(request) ? 1 : 0;
    r.world.allReduce(&matched, &matched, 1, dcgn::Min{});
  }
  EXPECT_EQ(matched, 1);
  r.wait(request);
}

// Half of the ranks are off the straight line.
template <class Comm>
RANK_FUNCTION void sameNan(Rank<Comm>& r) {
  std::uint32_t bits = 0x7fc0'0001 + r.me, least = 0;
  float term;
  memcpy(&term, &bits, sizeof term);
  Request posted = r.me % 2 == 0 ? r.irecv(r.me, nullptr, 0) : Request{};
  r.world.allReduce(&term, &term, 1, dcgn::Sum{});
  r.world.cancel(posted);
  memcpy(&bits, &term, sizeof bits);
  r.world.allReduce(&bits, &least, 1, dcgn::Min{});
  EXPECT(term != term && bits == least);
}

template <class Comm>
RANK_FUNCTION void unalignedValue(Rank<Comm>& r) {
  alignas(double) char bytes[2 * sizeof(double)];
  double value = r.me;
  memcpy(bytes + 1, &value, sizeof value);
  auto* const at = reinterpret_cast<double*>(bytes + 1);
  r.world.allReduce(at, at, 1, dcgn::Sum{});
  memcpy(&value, bytes + 1, sizeof value);
  EXPECT(value == r.size * (r.size - 1) / 2.0);
}

template <class Comm>
RANK_FUNCTION void smallValues(Rank<Comm>& r) {
  if (r.size > 1) lastRankStillMatches(r);
  sameNan(r);
  unalignedValue(r);
  smallValuesOn(r, r.world);
  Comm part = r.world.split(r.me % 7 == 3, -r.me);
  smallValuesOn(r, part);
  part.release();
}

}  // namespace ranks::collectives

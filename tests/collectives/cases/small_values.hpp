// Collectives whose values travel in the tables, and small parts among many ranks.
#pragma once

#include <cfenv>

#include "collectives/cases/operations.hpp"

namespace ranks::collectives {

// A rank that is late or has a receive posted makes the others wait in the progress engine, or does so
// itself. Whatever the mix, the bits must be those of the first round.
template <class Comm>
RANK_FUNCTION void smallValuesOn(Rank<Comm>& r, const Comm& comm) {
  const int me = comm.rank(), size = comm.size();
  const double term = unevenTerm(me, 0);
  auto* const sums = r.template takeArray<double>(4);
  for (int round = 0; round < r.params.count; ++round) {
    r.note = round;
    const int root = static_cast<int>(draw(round, 1) % size);
    const bool busy = draw(me, round) % 5 == 0 && round % 2 == 1;
    Request posted = busy ? r.irecv(r.me, nullptr, 0) : Request{};
    if (me == root && round % 64 == 3) linger();

    comm.allReduce(&term, sums + (round != 0), 1, dcgn::Sum{});
    if (round == 0) comm.broadcast(0, sums, 1);
    if (round != 0) EXPECT(sums[1] == sums[0]);
    // A rank reduces in its call if the others come in time, and later if they or its ibarrier do not.
    Request requests[] = {round % 4 == 2 ? start(comm, {Call::ibarrier}) : Request{},
                          start(comm, {Call::iallReduce, 0, &term, sums + 2 + (round != 0), 1})};
    r.waitAll(requests, 2);
    if (round == 0) comm.broadcast(0, sums + 2, 1);
    if (round != 0) EXPECT(sums[3] == sums[2]);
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
RANK_FUNCTION void lastRankStillMatches(Rank<Comm>& r, Call call, std::size_t count) {
  Request request;
  if (r.me == 0) request = r.irecv(1, nullptr, 0);
  if (r.me == 1) request = r.issend(0, nullptr, 0);
  double waiting[9] = {1};
  for (int round = 0; round < 100 && waiting[0] != 0; ++round) {
    if (r.me == 0) linger();
    waiting[0] = r.me != 1 || r.test(request) ? 0 : 1;
    perform(r, r.world, {call, 0, waiting, waiting, count});
  }
  EXPECT(waiting[0] == 0);
  r.wait(request);
}

// Half of the ranks have other traffic.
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

// CPU ranks round upwards here, and slots to the nearest.
template <class Comm>
RANK_FUNCTION void sameBitsInAnyRounding(Rank<Comm>& r) {
  double terms[2] = {r.me == 0 ? 1 : 1e-30, r.me == 0 ? 1 : 1e-30};
#ifndef __CUDA_ARCH__
  if (r.world.slot() < 0) std::fesetround(FE_UPWARD);
#endif
  r.world.allReduce(terms, terms, 1, dcgn::Sum{});
  perform(r, r.world, {Call::iallReduce, 0, terms + 1, terms + 1, 1});
#ifndef __CUDA_ARCH__
  std::fesetround(FE_TONEAREST);
#endif
  double first = terms[0];
  r.world.broadcast(0, &first, 1);
  EXPECT(first == terms[0]);
  EXPECT(terms[1] == 1);  // any thread of the library's may have worked it out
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

// Each length up to just past the most that a table takes.
template <class Comm>
RANK_FUNCTION void everyShortLength(Rank<Comm>& r, const Comm& comm) {
  constexpr int most = 9;
  const int me = comm.rank(), size = comm.size();
  for (int count = 1; count <= most; ++count) {
    r.note = count;
    double sums[most], prefixes[most];
    unsigned char bytes[most * sizeof(double)];
    const int root = size - 1 - count % size, length = count * 8 - count % 4;
    for (int i = 0; i < most; ++i) sums[i] = prefixes[i] = me + i;
    for (int i = 0; i <= length && i < most * 8; ++i)
      bytes[i] = static_cast<unsigned char>(me == root ? i : 255);
    comm.allReduce(sums, sums, count, dcgn::Sum{});
    comm.broadcast(root, bytes, length);
    const int summed = me + count % 2;
    count % 2 != 0 ? comm.scan(prefixes, prefixes, count, dcgn::Sum{})
                   : comm.exclusiveScan(prefixes, prefixes, count, dcgn::Sum{});
    bool right = me == root || bytes[length] == 255;
    for (int i = 0; i < most; ++i)
      right = right && prefixes[i] == (i < count && summed != 0 ? summed * (i + (summed - 1) / 2.0) : me + i);
    for (int i = 0; i < most; ++i)
      right = right && sums[i] == (i < count ? size * (i + (size - 1) / 2.0) : me + i);
    for (int i = 0; i < length; ++i) right = right && bytes[i] == i;
    EXPECT(right);
  }
}

// The same lengths without blocking. They are all in progress at once, and so is a blocking meeting. The
// values are in global memory, and on odd ranks in local memory.
template <class Comm>
RANK_FUNCTION void everyShortLengthInProgress(Rank<Comm>& r, const Comm& comm) {
  constexpr int most = 9;
  struct Values {
    double sums[most];
    dcgn::Located<double> least;
    float greatest;
    unsigned char bytes[most * sizeof(double)], flips[3];
  };
  const int me = comm.rank(), size = comm.size();
  Values local{}, &v = me % 2 == 0 ? *r.template takeArray<Values>(1) : local;
  for (int count = 1; count <= most; ++count) {
    r.note = count;
    const int root = size - 1 - count % size, length = count * 8 - count % 4;
    comm.sync();
    if (&v == &local || comm.leader()) {
      v = {{}, {me == root ? -1.0 : me, me}, static_cast<float>(me), {}, {1, 0, 7}};
      for (int i = 0; i < most; ++i) v.sums[i] = me + i;
      for (int i = 0; i < most * 8; ++i) v.bytes[i] = static_cast<unsigned char>(me == root ? i : 255);
    }
    if (me == root && count == 3) linger();
    Request requests[] = {
        start(comm, {Call::iallReduce, 0, v.sums, v.sums, static_cast<std::size_t>(count)}),
        start(comm, {Call::ibroadcast, root, nullptr, v.bytes, static_cast<std::size_t>(length)}),
        comm.iallReduce(&v.least, &v.least, 1, dcgn::MinLoc{}),
        start(comm, {Call::ibarrier}),
        comm.ireduce(root, &v.greatest, &v.greatest, 1, dcgn::Max{}),
        comm.iallReduce(v.flips, v.flips, 2, dcgn::BitXor{})};
    if (count % 2 == 0) comm.barrier();
    r.waitAll(requests, 6);
    bool right = me == root || v.bytes[length] == 255;
    for (int i = 0; i < most; ++i)
      right = right && v.sums[i] == (i < count ? size * (i + (size - 1) / 2.0) : me + i);
    for (int i = 0; i < length; ++i) right = right && v.bytes[i] == i;
    EXPECT(right);
    EXPECT(v.least.value == -1.0 && v.least.index == root);
    EXPECT(v.greatest == static_cast<float>(me == root ? size - 1 : me));
    EXPECT(v.flips[0] == size % 2 && v.flips[1] == 0 && v.flips[2] == 7);
  }
}

// Only some ranks work in place, so each pair of them has one of three ways to swap.
template <class Comm>
RANK_FUNCTION void someRanksInPlace(Rank<Comm>& r, const Comm& comm) {
  const int me = comm.rank(), size = comm.size(), first = comm.threadRank(), stride = comm.threadCount();
  int* const in = r.template takeArray<int>(size);
  int* const out = me % 3 == 0 ? r.template takeArray<int>(size) : in;
  for (int to = first; to < size; to += stride) in[to] = me * size + to;
  comm.allToAll(in, out, 1);
  for (int from = first; from < size; from += stride) EXPECT_EQ(out[from], from * size + me);
  int before = me;
  comm.allGather(&before, out, 1);
  for (int from = first; from < size; from += stride) EXPECT_EQ(out[from], from);
  comm.scan(&before, &before, 1, dcgn::Sum{});
  EXPECT_EQ(before, me * (me + 1) / 2);
}

template <class Comm>
RANK_FUNCTION void smallValues(Rank<Comm>& r) {
  for (int form = 0; r.size > 1 && form < 3; ++form)
    lastRankStillMatches(r, form == 0 ? Call::allReduce : Call::iallReduce, form == 2 ? 9 : 1);
  sameNan(r);
  sameBitsInAnyRounding(r);
  unalignedValue(r);
  smallValuesOn(r, r.world);
  everyShortLength(r, r.world);
  everyShortLengthInProgress(r, r.world);
  someRanksInPlace(r, r.world);
  Comm part = r.world.split(r.me % 7 == 3, -r.me);
  smallValuesOn(r, part);
  everyShortLengthInProgress(r, part);
  someRanksInPlace(r, part);
  part.release();
}

}  // namespace ranks::collectives

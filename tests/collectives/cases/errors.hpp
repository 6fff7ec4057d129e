// Bad arguments, and ranks that disagree.
#pragma once

#include "collectives/case_list.hpp"
#include "collectives/exercise.hpp"

namespace ranks::collectives {

// For Errors::returned. All ranks make the same mistakes, and a good call follows each. A note is the Call.
template <class Comm>
RANK_FUNCTION void badArguments(Rank<Comm>& r) {
  using dcgn::Error;
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  const int color = r.me % 2;
  // The first rank out of its range is still one of the world.
  Rank<Comm> half = within(r, split(r.world, color, 0));
  EXPECT_EQ(half.send(half.size, nullptr, 0).error, Error::badRank);
  EXPECT_EQ(half.recv(half.size, nullptr, 0).error, Error::badRank);
  EXPECT_EQ(half.probe(half.size).error, Error::badRank);
  EXPECT(!split(r.world, -5, 0));

  for (int number = 0; number < callCount; ++number) {
    const auto call = static_cast<Call>(number);
    if (isBarrier(call)) continue;
    r.note = number;
    Step step = anyStep(half.world, call, draw(color, number), r.params.maxBytes);
    step.inPlace = step.sparse = false;
    const Arguments good = Exercise(step, space).prepare(r);
    const auto errorAfter = [&](auto spoil) {
      Arguments bad = good;
      spoil(bad);
      return perform(r, half.world, bad);
    };

    if (hasRoot(call)) {
      EXPECT_EQ(errorAfter([&](Arguments& a) { a.root = half.size; }), Error::badRank);
      EXPECT_EQ(errorAfter([](Arguments& a) { a.root = anySource; }), Error::badRank);
    }
    if (isScatter(call) || isBroadcast(call) || !hasRoot(call)) {
      EXPECT_EQ(errorAfter([](Arguments& a) { a.in = a.out = nullptr; }), Error::badBuffer);
    } else {
      EXPECT_EQ(errorAfter([](Arguments& a) { a.in = nullptr; }), Error::badBuffer);
    }
    if (!isV(call)) {
      EXPECT_EQ(errorAfter([](Arguments& a) { a.count = ~std::size_t{0} / 2; }), Error::badCount);
    } else if (!hasRoot(call)) {
      EXPECT_EQ(errorAfter([](Arguments& a) { a.outTable = {}; }), Error::badBuffer);
    }
    play(r, half.world, step, space);
  }
  release(half.world);
}

// For Errors::returned. The second time, another communicator has the released one's memory.
template <class Comm>
RANK_FUNCTION void releasedCopies(Rank<Comm>& r) {
  Comm original = duplicate(r.world), successor;
  Rank<Comm> copy = within(r, original);
  release(original);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(copy.send(0, nullptr, 0).error, dcgn::Error::badCommunicator);
    EXPECT_EQ(perform(r, copy.world, {Call::barrier, 0, nullptr, nullptr, 0}), dcgn::Error::badCommunicator);
    r.barrier();
    if (round == 0) successor = duplicate(r.world);
  }
  release(successor);
  // The handle that was released, and that of a rank which joined nothing.
  for (int round = 0; round < 2; ++round) {
    Rank<Comm> null = within(r, r.world);
    null.world = round == 0 ? original : split(r.world, dcgn::noColor, 0);
    EXPECT(!null.world);
    EXPECT_EQ(null.send(0, nullptr, 0).error, dcgn::Error::badCommunicator);
    EXPECT_EQ(perform(r, null.world, {Call::barrier, 0, nullptr, nullptr, 0}), dcgn::Error::badCommunicator);
  }
}

// The V forms. Every part has 8 bytes, but the last rank believes that what it swaps with rank 0 has `odd`.
template <class Comm>
DCGN_RANK Arguments withOddPart(Rank<Comm>& r, Arguments a, Call call, std::size_t odd) {
  auto* even = r.template takeArray<std::size_t>(r.size);
  auto* believed = r.template takeArray<std::size_t>(r.size);
  auto* offsets = r.template takeArray<std::size_t>(r.size);
  const bool culprit = r.me == r.size - 1;
  for (int rank = 0; rank < r.size && r.world.leader(); ++rank) {
    even[rank] = 8;
    believed[rank] = culprit && rank == 0 ? odd : 8;
    offsets[rank] = 16 * static_cast<std::size_t>(rank);
  }
  a.call = call;
  a.count = culprit && hasRoot(call) ? odd : 8;
  a.inTable = {even, offsets};
  a.outTable = {believed, offsets};
  return a;
}

// The last rank is the odd one out, unless all are. mistakes.cmake expects these values in the message.
template <class Comm>
RANK_FUNCTION void makeMistake(Rank<Comm>& r) {
  const bool culprit = r.me == r.size - 1;
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  Arguments a{Call::broadcast, 0, space.in.data, space.out.data, 8};
  const auto counts = [&](Call call, std::size_t others, std::size_t odd) {
    a.call = call;
    a.count = (culprit ? odd : others) / (reduces(call) ? sizeof(double) : 1);
  };
  const auto mistake = static_cast<Mistake>(r.params.count);
  switch (mistake) {
    case Mistake::allAreRoot: a.root = r.me; break;
    case Mistake::noneIsRoot: a.root = r.next; break;
    case Mistake::reduceRoot: a = {Call::reduce, culprit ? 1 : 0, a.in, a.out, 1}; break;
    case Mistake::ibroadcastRoot: a = {Call::ibroadcast, culprit ? 1 : 0, a.in, a.out, 8}; break;
    case Mistake::broadcastCount: counts(Call::broadcast, 8, 12); break;
    case Mistake::broadcastZero: counts(Call::broadcast, 8, 0); break;
    case Mistake::broadcastHuge: counts(Call::broadcast, mistakeBytes, 8); break;
    case Mistake::allReduceZero: counts(Call::allReduce, 0, 8); break;
    case Mistake::allReduceHuge: counts(Call::allReduce, 8, mistakeBytes); break;
    case Mistake::allGatherLong: counts(Call::allGather, 8, 100'000); break;
    case Mistake::allToAllCount: counts(Call::allToAll, 8, 12); break;
    case Mistake::barrierAllReduce: a.call = culprit ? Call::barrier : Call::allReduce; break;
    case Mistake::scatterGather: a.call = culprit ? Call::scatter : Call::gather; break;
    case Mistake::order:
      if (culprit) static_cast<void>(r.world.ibarrier());
      a.call = Call::barrier;
      break;
    case Mistake::gatherVZero: a = withOddPart(r, a, Call::gatherV, 0); break;
    case Mistake::scatterVCount: a = withOddPart(r, a, Call::scatterV, 12); break;
    case Mistake::allGatherVCount: a = withOddPart(r, a, Call::allGatherV, 12); break;
    case Mistake::allToAllVZero: a = withOddPart(r, a, Call::allToAllV, 0); break;
    case Mistake::iallToAllVZero: a = withOddPart(r, a, Call::iallToAllV, 0); break;
    case Mistake::allToAllVLong: a = withOddPart(r, a, Call::allToAllV, 9'000); break;
    case Mistake::iallToAllVLong: a = withOddPart(r, a, Call::iallToAllV, 9'000); break;
    case Mistake::iallGatherCount: counts(Call::iallGather, 8, 12); break;
    case Mistake::elementSize:
      culprit
          ? r.world.allReduce(space.in.template as<float>(), space.out.template as<float>(), 2, dcgn::Sum{})
          : r.world.allReduce(space.in.template as<double>(), space.out.template as<double>(), 1,
                              dcgn::Sum{});
      return r.world.abort(3);
    case Mistake::elementType:
      culprit
          ? r.world.allReduce(space.in.template as<float>(), space.out.template as<float>(), 1, dcgn::Sum{})
          : r.world.allReduce(space.in.template as<int>(), space.out.template as<int>(), 1, dcgn::Sum{});
      return r.world.abort(3);
    case Mistake::operation:
      culprit ? r.world.allReduce(space.in.template as<double>(), space.out.template as<double>(), 1,
                                  dcgn::Product{})
              : r.world.allReduce(space.in.template as<double>(), space.out.template as<double>(), 1,
                                  dcgn::Sum{});
      return r.world.abort(3);
    case Mistake::tooManyInProgress:
      for (int i = 0; i < 257 && culprit; ++i) static_cast<void>(r.world.ibarrier());
      return;
    case Mistake::negativeColor: split(r.world, culprit ? -5 : 0, 0); return;
    case Mistake::tooMany:
      for (int i = 0; i < 2049; ++i) duplicate(r.world);
      return;
    case Mistake::tooManyForSetting:
      for (int i = 0; i < 4; ++i) reversed(r.world);
      return;
  }
  perform(r, r.world, a);

  // A rank that only sends may return before the job ends. One that needs the others' data has none.
  const bool needsAll = a.count != 0 && isOneOf(a.call, Call::barrier, Call::allReduce, Call::allToAll,
                                                Call::allGather, Call::iallGather);
  if (needsAll || mistake == Mistake::noneIsRoot) r.world.abort(3);
}

}  // namespace ranks::collectives

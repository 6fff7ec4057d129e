// Every collective with random arguments, on communicators that come and go. MPI plays this case too.
#pragma once

#include <climits>
#include <cstdint>

#include "collectives/case_list.hpp"
#include "collectives/exercise.hpp"

namespace ranks::collectives {

// The seed sets the data of one communicator apart from its siblings'.
template <class Comm>
struct Seeded {
  Comm comm;
  std::uint32_t seed = 0;
};

enum class Style { strided, reversed, random, duplicate, tied, halves, count };

struct Choice {
  int color;
  int key;
};

DCGN_RANK inline Choice choiceOf(Style style, std::uint32_t seed, int rank, int size) {
  const std::uint32_t bits = draw(seed, rank);
  switch (style) {
    case Style::strided: return {rank % static_cast<int>(2 + seed % 2), rank};
    case Style::reversed: return {7, -rank};
    case Style::random: return {bits % 4 == 0 ? INT_MAX : 0, static_cast<int>(bits)};
    case Style::tied: return {bits % 4 == 0 ? dcgn::noColor : 1, static_cast<int>(bits >> 31)};
    case Style::halves: return {2 * rank / size, 0};
    default: return {0, 0};
  }
}

template <class Comm>
RANK_FUNCTION Seeded<Comm> derive(Rank<Comm>& r, const Seeded<Comm>& parent, Style style,
                                  std::uint32_t salt) {
  if (!parent.comm) return {};
  const std::uint32_t seed = draw(parent.seed, salt);
  const int me = parent.comm.rank();
  const int size = parent.comm.size();
  const Choice mine = choiceOf(style, seed, me, size);
  const Comm child =
      style == Style::duplicate ? duplicate(parent.comm) : split(parent.comm, mine.color, mine.key);
  EXPECT_EQ(!child, mine.color == dcgn::noColor);
  if (!child) return {};

  int members = 0;
  int before = 0;
  for (int rank = 0; rank < size; ++rank) {
    const Choice other = choiceOf(style, seed, rank, size);
    if (other.color != mine.color) continue;
    ++members;
    if (other.key < mine.key || (other.key == mine.key && rank < me)) ++before;
  }
  EXPECT_EQ(child.size(), members);
  EXPECT_EQ(child.rank(), before);
  return {child, draw(~seed, mine.color)};
}

// A nonblocking collective that stays in progress over the steps that follow it.
struct Pending {
  Workspace space;
  Exercise exercise;
  Request request;
  long long note = -1;  // negative while there is none
};

template <class Comm>
RANK_FUNCTION void finish(Rank<Comm>& r, Pending& pending) {
  if (pending.note < 0) return;
  r.note = pending.note;
  pending.note = -1;
  EXPECT_EQ(r.wait(pending.request).error, dcgn::Error::none);
  pending.exercise.verify(r);
}

// Each round has every call, and round 0 has them on the world and with data. In `lengthClasses` rounds a
// call meets each class. A note is 100 times the round plus the Call, or plus 99 for a new communicator.
template <class Comm>
RANK_FUNCTION void script(Rank<Comm>& r) {
  constexpr int derived = 3;
  const std::uint32_t seed = r.params.seed;
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  Pending pending[scriptWorkspaces - 1];
  for (Pending& each : pending) each.space = takeWorkspace(r, r.params.maxBytes);
  Seeded<Comm> comms[1 + derived] = {{r.world, seed}};
  int made = 0;
  int started = 0;

  for (int index = 0; index < r.params.count * callCount; ++index) {
    const int round = index / callCount;
    const std::uint32_t bits = draw(seed, index);
    r.dawdle();
    if (index % 6 == 0) {
      r.note = 100 * round + 99;
      const Seeded<Comm>& parent = comms[made < derived || bits % 2 == 0 ? 0 : 1 + (bits >> 4) % derived];
      const Seeded<Comm> child =
          derive(r, parent, static_cast<Style>(made % static_cast<int>(Style::count)), ~index);
      Seeded<Comm>& place = comms[1 + made++ % derived];
      if (place.comm) release(place.comm);
      place = child;
    }

    // The stride shares no factor with the number of calls, and spreads the nonblocking ones out.
    const int number = static_cast<int>((7 * index + draw(~seed, round) % callCount) % callCount);
    const auto call = static_cast<Call>(number);
    const Seeded<Comm>& on = comms[round == 0 ? 0 : (bits >> 8) % (1 + derived)];
    Pending& place = pending[started % (scriptWorkspaces - 1)];
    if (isNonblocking(call)) {
      finish(r, place);
      ++started;
    }
    if (!on.comm) continue;

    const int lengthClass = round + 1 + static_cast<int>(draw(seed + 1, number) % (lengthClasses - 1));
    const Step step =
        drawStep(call, draw(on.seed, index), on.comm.rank(), on.comm.size(), lengthClass, r.params.maxBytes);
    r.note = 100 * round + number;
    if (isNonblocking(call)) {
      place.exercise = Exercise(step, place.space);
      place.request = start(on.comm, place.exercise.prepare(r));
      place.note = r.note;
    } else {
      play(r, on.comm, step, space);
    }
  }
  for (Pending& each : pending) finish(r, each);
  for (int i = 1; i <= derived; ++i) {
    if (comms[i].comm) release(comms[i].comm);
  }
}

// Between segments, the way of the data depends on the root and the length. A note is 100 times the root plus
// the Call.
template <class Comm>
RANK_FUNCTION void everyRoot(Rank<Comm>& r) {
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  for (int index = 0; index < r.size * callCount; ++index) {
    const auto call = static_cast<Call>(index % callCount);
    if (!hasRoot(call) || isV(call)) continue;
    r.note = 100 * (index / callCount) + index % callCount;
    for (int isLong = 0; isLong < 2; ++isLong) {
      Step step = anyStep(r.world, call, draw(r.params.seed, 2 * index + isLong), r.params.maxBytes);
      step.root = index / callCount;
      step.count = (isLong == 0 ? 100 : isBroadcast(call) ? 140'000 : 4'000) / step.elementBytes;
      play(r, r.world, step, space);
    }
  }
}

// Between segments these parts fill several batches, and the longest travel alone. No part may be replaced
// before it has left. A note is 100 times the index plus the Call.
template <class Comm>
RANK_FUNCTION void fullBatches(Rank<Comm>& r) {
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  const Call calls[] = {Call::allToAllV, Call::iallToAllV, Call::allToAll,  Call::iallToAll,
                        Call::gatherV,   Call::scatterV,   Call::allGatherV};
  for (int index = 0; index < 8; ++index) {
    for (const Call call : calls) {
      r.note = 100 * index + static_cast<int>(call);
      Step step{call, draw(r.params.seed, r.note), r.world.rank(), r.size};
      step.root = static_cast<int>(step.seed % r.size);
      step.count = (r.params.maxBytes / r.size - 1) / (index >= 4 ? (isNonblocking(call) ? 12 : 6)
                                                       : isV(call) || index < 2 ? 1
                                                                                : 2);
      step.sparse = index % 4 >= 2;
      step.evenInPlace = isAllToAll(call) && index % 2 == 0;
      step.inPlace = step.evenInPlace && step.me % 2 == 0;
      play(r, r.world, step, space);
    }
  }
}

}  // namespace ranks::collectives

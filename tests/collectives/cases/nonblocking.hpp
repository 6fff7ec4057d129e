// When nonblocking collectives start, advance and complete.
#pragma once

#include <thread>

#include "collectives/case_list.hpp"
#include "collectives/exercise.hpp"

namespace ranks::collectives {

DCGN_RANK constexpr Call nonblockingCall(int index) {
  return static_cast<Call>(callCount - 1 - index % nonblockingCount);
}

// Host threads may outnumber the cores.
DCGN_RANK inline void relax() {
#ifndef __CUDA_ARCH__
  std::this_thread::yield();
#endif
}

// In round 0 all are on the world. Later half are on another communicator, which odd ranks serve first.
template <class Comm>
RANK_FUNCTION void manyOutstanding(Rank<Comm>& r) {
  const std::size_t maxBytes = r.params.maxBytes;
  const Workspace between = takeWorkspace(r, maxBytes);
  Workspace spaces[outstanding];
  for (Workspace& space : spaces) space = takeWorkspace(r, maxBytes);
  Comm other = reversed(r.world);

  for (int round = 0; round < 3; ++round) {
    Exercise exercises[outstanding];
    Request requests[outstanding];
    r.note = round;
    for (int turn = 0; turn < outstanding; ++turn) {
      const int i = (turn + (round != 0 && r.me % 2 == 1 ? outstanding / 2 : 0)) % outstanding;
      const Comm& comm = round != 0 && i >= outstanding / 2 ? other : r.world;
      exercises[i] = Exercise(anyStep(comm, nonblockingCall(i + round), draw(round, i), maxBytes), spaces[i]);
      requests[i] = start(comm, exercises[i].prepare(r));
      EXPECT_STATUS(r.sendRecv(r.next, nullptr, 0, anySource, nullptr, 0, turn), r.previous, turn, 0);
    }
    play(r, r.world, anyStep(r.world, Call::allReduce, round, maxBytes), between);

    // Ranks complete them in different ways and orders.
    for (int turn = 0; turn < outstanding; ++turn) {
      int i = (turn + r.me) % outstanding;
      switch ((round + r.me) % 3) {
        case 0: i = r.waitAny(requests, outstanding); break;
        case 1: r.waitAll(requests, outstanding); break;
        default:
          while (!r.test(requests[i])) relax();
      }
      EXPECT(i >= 0 && !requests[i]);
      if (i >= 0) exercises[i].verify(r);
    }
    EXPECT_EQ(r.waitAny(requests, outstanding), -1);
  }
  release(other);
}

// Among peers, two collectives want each rank's one outbox. In odd rounds, odd ranks start them in the other
// order, so that neither gets all. Each is followed at once by another on its communicator.
template <class Comm>
RANK_FUNCTION void rivalsForOutbox(Rank<Comm>& r) {
  constexpr int count = 4;
  Workspace spaces[count];
  for (Workspace& space : spaces) space = takeWorkspace(r, r.params.maxBytes);
  Comm other = duplicate(r.world);
  for (int round = 0; round < r.params.count; ++round) {
    Exercise exercises[count];
    Request requests[count];
    r.note = round;
    for (int turn = 0; turn < count; ++turn) {
      const int i = turn ^ (round & r.me & 1);
      const Comm& comm = i % 2 == 0 ? r.world : other;
      const Call call = draw(round, i) % 2 == 0 ? Call::iallToAll : Call::iallToAllV;
      exercises[i] = Exercise(anyStep(comm, call, draw(i, round), r.params.maxBytes), spaces[i]);
      requests[i] = start(comm, exercises[i].prepare(r));
    }
    r.waitAll(requests, count);
    for (const Exercise& exercise : exercises) exercise.verify(r);
  }
  release(other);
}

// As many as a slot is promised requests.
template <class Comm>
RANK_FUNCTION void mostOutstanding(Rank<Comm>& r) {
  constexpr int count = 256;
  auto* values = r.template takeArray<int>(count);
  auto* requests = r.template takeArray<Request>(count);
  for (int i = 0; i < count; ++i) {
    if (r.world.leader()) values[i] = r.me + i;
    const Request request = r.world.iallReduce(values + i, values + i, 1, dcgn::Sum{});
    if (r.world.leader()) requests[i] = request;
  }
  r.waitAll(requests, count);
  for (int i = 0; i < count; ++i) EXPECT_EQ(values[i], r.size * (r.size - 1) / 2 + r.size * i);
}

// One rank waits for the collective before it sends the token for which all others are blocked.
template <class Comm>
RANK_FUNCTION void progressInsideRecv(Rank<Comm>& r) {
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  for (int round = 0; round < nonblockingCount; ++round) {
    const int first = round % 2 == 0 ? r.size - 1 : r.size / 3;
    const Exercise exercise(anyStep(r.world, nonblockingCall(round), round, r.params.maxBytes), space);
    r.note = round;
    Request request = start(r.world, exercise.prepare(r));
    r.me == first ? r.wait(request) : r.recv(r.previous, nullptr, 0);
    if (r.next != first) r.send(r.next, nullptr, 0);
    r.wait(request);
    exercise.verify(r);
  }
}

// The late rank enters only when its neighbour has entered, returned, and found the barrier incomplete.
template <class Comm>
RANK_FUNCTION void ibarrierWaits(Rank<Comm>& r) {
  for (const int late : {0, r.size / 2, r.size - 1}) {
    r.note = late;
    if (r.me == late) r.recv(r.previous, nullptr, 0);
    Request request = start(r.world, {Call::ibarrier});
    if (r.next == late) {
      linger();
      EXPECT(!r.test(request));
      r.send(late, nullptr, 0);
    }
    EXPECT_EQ(r.wait(request).error, dcgn::Error::none);
  }
}

// What one launch leaves in the rank's memory for the next.
template <class Comm>
struct Legacy {
  Comm comm;
  Request request;
};

template <class Comm>
DCGN_RANK Exercise legacyExercise(Rank<Comm>& r, const Comm& comm) {
  const std::size_t maxBytes = r.params.maxBytes;
  return {anyStep(comm, nonblockingCall(r.params.count), r.params.count, maxBytes),
          takeWorkspace(r, maxBytes)};
}

template <class Comm>
RANK_FUNCTION void leaveCollective(Rank<Comm>& r) {
  auto* legacy = r.template takeArray<Legacy<Comm>>(1);
  const Comm comm = reversed(r.world);
  const Request request = start(comm, legacyExercise(r, comm).prepare(r));
  EXPECT_EQ(comm.size(), r.size);
  if (r.world.leader()) *legacy = {comm, request};
}

template <class Comm>
RANK_FUNCTION void finishCollective(Rank<Comm>& r) {
  Legacy<Comm> legacy = *r.template takeArray<Legacy<Comm>>(1);
  const Exercise exercise = legacyExercise(r, legacy.comm);
  EXPECT_EQ(legacy.comm.rank(), r.size - 1 - r.me);
  EXPECT_EQ(r.wait(legacy.request).error, dcgn::Error::none);
  exercise.verify(r);
  play(r, legacy.comm, anyStep(legacy.comm, Call::scan, 1, r.params.maxBytes),
       takeWorkspace(r, r.params.maxBytes));
  release(legacy.comm);
}

}  // namespace ranks::collectives

// What sets communicators apart, and how long they live.
#pragma once

#include "collectives/exercise.hpp"

namespace ranks::collectives {

// All messages have one tag and all receives are wildcards, so only the communicator tells them apart.
template <class Comm>
RANK_FUNCTION void trafficStaysApart(Rank<Comm>& r) {
  constexpr int tag = 0;
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  Rank<Comm> twin = within(r, duplicate(r.world));
  Rank<Comm> mirror = within(r, reversed(r.world));
  const int values[3] = {3 * r.me, 3 * r.me + 1, 3 * r.me + 2};
  int early = -1;
  Request waiting = twin.irecv(anySource, &early, sizeof early);
  Request sends[2] = {r.isend(r.next, &values[0], sizeof(int), tag),
                      mirror.isend(mirror.next, &values[1], sizeof(int), tag)};
  for (int number = 0; number < 2 * callCount; ++number) {
    const Comm& comm = number < callCount ? twin.world : mirror.world;
    r.note = number;
    play(r, comm, anyStep(comm, static_cast<Call>(number % callCount), number, r.params.maxBytes), space);
  }

  int value = -1;
  CommStatus status;
  EXPECT_STATUS(mirror.probe(anySource), mirror.previous, tag, sizeof value);
  EXPECT(mirror.iprobe(mirror.previous, tag, &status));
  EXPECT_STATUS(status, mirror.previous, tag, sizeof value);
  EXPECT_STATUS(mirror.recv(anySource, &value, sizeof value), mirror.previous, tag, sizeof value);
  EXPECT_EQ(value, 3 * r.next + 1);
  EXPECT(!mirror.iprobe(anySource));
  EXPECT_STATUS(r.recv(anySource, &value, sizeof value), r.previous, tag, sizeof value);
  EXPECT_EQ(value, 3 * r.previous);
  r.waitAll(sends, 2);
  EXPECT(!twin.test(waiting));

  r.barrier();
  twin.send(twin.next, &values[2], sizeof(int), tag);
  EXPECT_STATUS(twin.wait(waiting), twin.previous, tag, sizeof early);
  EXPECT_EQ(early, 3 * r.previous + 2);
  release(twin.world);
  release(mirror.world);
}

// The even ranks run every collective while the odd ones, their siblings, wait for them to finish.
template <class Comm>
RANK_FUNCTION void outsidersNeedNotJoin(Rank<Comm>& r) {
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  const int color = r.me % 2;
  Comm half = split(r.world, color, 0);
  if (color == 1) r.recv(r.me - 1, nullptr, 0);
  for (int number = 0; number < callCount; ++number) {
    r.note = number;
    play(r, half, anyStep(half, static_cast<Call>(number), draw(color, number), r.params.maxBytes), space);
  }
  if (color == 0 && r.me + 1 < r.size) r.send(r.me + 1, nullptr, 0);
  release(half);
}

// A sender goes straight on to a collective with other ranks, while those of the last may still be reading
// its input. The communicators leave out rank 0, which may be a CPU rank, and overlap in the rest.
template <class Comm>
RANK_FUNCTION void changingCompany(Rank<Comm>& r) {
  constexpr int inRow = 3;
  const Call calls[] = {Call::scatter, Call::allToAllV, Call::gather, Call::allToAll, Call::allGatherV};
  const int colors[] = {r.me == 0 ? 2 : r.me % 2, r.me == 0 ? 2 : (r.me + 1) / 2 % 2, 0};
  Comm comms[] = {split(r.world, colors[0], -r.me), split(r.world, colors[1], -r.me), r.world};
  Workspace spaces[inRow];
  for (Workspace& space : spaces) space = takeWorkspace(r, r.params.maxBytes);
  for (int round = 0; round < r.params.count; ++round) {
    r.note = round;
    Exercise exercises[inRow];
    Arguments arguments[inRow];
    for (int i = 0; i < inRow; ++i) {
      const int which = (round + i) % inRow;
      const Call call = calls[draw(round, i) % (sizeof calls / sizeof *calls)];
      exercises[i] = {anyStep(comms[which], call, draw(inRow * round + i, colors[which]), r.params.maxBytes),
                      spaces[i]};
      arguments[i] = exercises[i].prepare(r);
    }
    for (int i = 0; i < inRow; ++i)
      EXPECT_EQ(perform(r, comms[(round + i) % inRow], arguments[i]), dcgn::Error::none);
    for (const Exercise& exercise : exercises) exercise.verify(r);
  }
  release(comms[0]);
  release(comms[1]);
}

// Rank 0 releases a communicator on which it still has a receive. The next one must not take its place.
template <class Comm>
RANK_FUNCTION void releaseKeepsRequests(Rank<Comm>& r) {
  const int last = r.size - 1;
  Rank<Comm> old = within(r, reversed(r.world));
  int value = -1;
  Request receive;
  if (r.me == 0) receive = old.irecv(anySource, &value, sizeof value);
  if (r.me != last) release(old.world);
  EXPECT_EQ(!old.world, r.me != last);

  Rank<Comm> fresh = within(r, duplicate(r.world));
  if (r.me == last) {
    fresh.ssend(0, nullptr, 0, 1);
    old.send(last, &last, sizeof last, 2);
    release(old.world);
  } else if (r.me == 0) {
    EXPECT_STATUS(fresh.recv(anySource, nullptr, 0), last, 1, 0);
    EXPECT_STATUS(r.wait(receive), 0, 2, sizeof value);
    EXPECT_EQ(value, last);
  }
  release(fresh.world);
}

// The parent is reversed, since the order must be the parent's. All processes are on one node.
template <class Comm>
RANK_FUNCTION void localities(Rank<Comm>& r) {
  using dcgn::Locality;
  const Workspace space = takeWorkspace(r, r.params.maxBytes);
  Comm parent = reversed(r.world);
  for (const Locality where : {Locality::gpu, Locality::process, Locality::node}) {
    const int color = where == Locality::gpu       ? r.task.firstRank
                      : where == Locality::process ? r.task.process
                                                   : r.task.node;
    r.note = static_cast<int>(where);
    Comm found = parent.split(where);
    Comm expected = split(parent, color, 0);
    EXPECT_EQ(found.size(), expected.size());
    EXPECT_EQ(found.rank(), expected.rank());
    EXPECT(found.slot() == r.world.slot() && found.threadRank() == r.world.threadRank());
    play(r, found, anyStep(found, Call::allGather, color, r.params.maxBytes), space);
    release(found);
    release(expected);
  }
  release(parent);
}

template <class Comm>
DCGN_RANK void expectRootsMessage(Rank<Comm>& r, const Comm& comm, int worldRankOfRoot) {
  int value = r.me;
  perform(r, comm, {Call::broadcast, 0, &value, &value, sizeof value});
  EXPECT_EQ(value, worldRankOfRoot);
}

// The default limit is reached but not passed. Each is made from the one before.
template <class Comm>
RANK_FUNCTION void manyAlive(Rank<Comm>& r) {
  constexpr int limit = 64;
  Comm* comms = r.template takeArray<Comm>(limit);
  for (int i = 0; i < limit; ++i) {
    const Comm made = reversed(i == 0 ? r.world : comms[i - 1]);
    if (r.world.leader()) comms[i] = made;
    r.sync();
  }
  for (int i = 0; i < limit; ++i) {
    r.note = i;
    Comm comm = comms[i];
    expectRootsMessage(r, comm, i % 2 == 0 ? r.size - 1 : 0);
    release(comm);
  }
}

template <class Comm>
RANK_FUNCTION void manyInTurn(Rank<Comm>& r) {
  for (int i = 0; i < r.params.count; ++i) {
    const bool splits = i % 2 == 0;
    r.note = i;
    Comm comm = splits ? reversed(r.world) : duplicate(r.world);
    EXPECT_EQ(comm.rank(), splits ? r.size - 1 - r.me : r.me);
    if (i % 101 == 0) expectRootsMessage(r, comm, splits ? r.size - 1 : 0);
    release(comm);
  }
}

}  // namespace ranks::collectives

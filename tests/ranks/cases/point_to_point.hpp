// Each blocking point-to-point call on its own.
#pragma once

#include "ranks/rank.hpp"

namespace ranks {

// The longest message in cases that hold several at once, or repeat often.
template <class Comm>
DCGN_RANK std::size_t moderateBytes(const Rank<Comm>& r) {
  return smaller<std::size_t>(r.params.maxBytes, 270'001);
}

// A blocking send to the next rank and a blocking receive from the previous one.
template <class Comm>
RANK_FUNCTION CommStatus passOn(Rank<Comm>& r, const void* out, std::size_t bytes, void* in,
                                std::size_t capacity, int tag) {
  if (r.sendsFirst()) r.send(r.next, out, bytes, tag);
  const CommStatus status = r.recv(r.previous, in, capacity);
  if (!r.sendsFirst()) r.send(r.next, out, bytes, tag);
  return status;
}

struct Particle {
  double mass;
  int id;
  char kind;
};

// Calls the communicator directly, so that the compiler sees local variables meet the inlined code.
template <class Comm>
RANK_FUNCTION void typedValues(Rank<Comm>& r) {
  Comm world = r.world;
  const int mine = world.leader() ? r.me : -1;
  const Particle out[2] = {{0.5, mine, 'a'}, {1.5, mine, 'b'}};
  Particle in[3] = {};
  int number = -1;
  for (int turn = 0; turn < 2; ++turn) {
    if ((turn == 0) == r.sendsFirst()) {
      EXPECT(world.send(r.next, &mine, 1).error == dcgn::Error::none);
      world.send(r.next, out, 2, dcgn::maxTag);
      world.send(r.next, nullptr, 0, 40'000);
    } else {
      EXPECT_STATUS(world.recv(r.previous, &number, 1), r.previous, 0, sizeof(int));
      const CommStatus status = world.recv(r.previous, in, 3, dcgn::maxTag);
      EXPECT_STATUS(status, r.previous, dcgn::maxTag, sizeof out);
      EXPECT_EQ(status.count<Particle>(), 2);
      EXPECT_STATUS(world.recv(r.previous, nullptr, 0), r.previous, 40'000, 0);
    }
  }
  EXPECT_EQ(number, r.previous);
  EXPECT(in[0].mass == 0.5 && in[0].id == r.previous && in[0].kind == 'a');
  EXPECT(in[1].mass == 1.5 && in[1].id == r.previous && in[1].kind == 'b');
  EXPECT(in[2].mass == 0 && in[2].id == 0 && in[2].kind == 0);
}

struct Frozen {
  const int value;
};

struct AddFrozen {
  DCGN_RANK Frozen operator()(Frozen a, Frozen b) const { return {a.value + b.value}; }
};

// Named and qualified element types, and types that cannot be assigned.
template <class Comm>
RANK_FUNCTION void unusualTypes(Rank<Comm>& r) {
  const volatile int out[2] = {r.me, 7};
  volatile int in[2] = {};
  EXPECT_STATUS(r.world.sendRecv(r.me, out, 2, r.me, in, 2), r.me, 0, sizeof in);
  EXPECT(in[0] == r.me && in[1] == 7);
  const dcgn::CommStatus named = r.world.template sendRecv<void, int>(r.me, out, 4, r.me, in + 1, 1);
  EXPECT(named.bytes == 4 && in[1] == r.me);

  const Frozen one{1};
  Frozen total{0};
  r.world.allReduce(&one, &total, 1, AddFrozen{});
  int sum = 0;
  memcpy(&sum, &total, sizeof sum);
  EXPECT_EQ(sum, r.size);
  EXPECT(r.world.allReduce(&one, nullptr, 0, AddFrozen{}).error == dcgn::Error::none);
}

template <class Comm>
RANK_FUNCTION void sendsToSelf(Rank<Comm>& r) {
  const Buffer out = r.take(moderateBytes(r));
  const Buffer in = r.take(moderateBytes(r));
  for (int step = 0; step < 4 * sizeClasses; ++step) {
    const std::size_t bytes = lengthOfClass(step, moderateBytes(r));
    const int way = step / sizeClasses;
    r.note = step;
    r.compose(out, bytes, step);
    r.clear(in, bytes);
    CommStatus status;
    if (way == 0) {
      Request send = r.isend(r.me, out.data, bytes, step);
      status = r.recv(r.me, in.data, bytes);
      r.wait(send);
    } else if (way == 1) {
      status = r.sendRecv(r.me, out.data, bytes, r.me, in.data, bytes, step);
    } else {
      Request receive = r.irecv(r.me, in.data, bytes);
      way == 2 ? r.send(r.me, out.data, bytes, step) : r.ssend(r.me, out.data, bytes, step);
      status = r.wait(receive);
    }
    EXPECT_STATUS(status, r.me, step, bytes);
    EXPECT_STATUS(r.sendRecvReplace(r.me, r.me, in.data, bytes, 5, 5), r.me, 5, bytes);
    EXPECT_CONTENTS(in, seedOf(r.me, step), bytes, bytes);
  }
}

template <class Comm>
RANK_FUNCTION void noRankCompletes(Rank<Comm>& r) {
  constexpr int nobody = dcgn::noRank;
  int value = 7;
  EXPECT(r.send(nobody, &value, sizeof value).error == dcgn::Error::none);
  EXPECT(r.ssend(nobody, &value, sizeof value).error == dcgn::Error::none);
  EXPECT_STATUS(r.recv(nobody, &value, sizeof value, 3), nobody, anyTag, 0);
  EXPECT_STATUS(r.probe(nobody), nobody, anyTag, 0);
  EXPECT(r.iprobe(nobody));
  Request send = r.issend(nobody, &value, sizeof value);
  EXPECT(r.test(send));
  Request receive = r.irecv(nobody, &value, sizeof value);
  EXPECT_STATUS(r.wait(receive), nobody, anyTag, 0);
  EXPECT_EQ(value, 7);

  // A shift along a line, whose ends have one neighbour.
  const int right = r.me + 1 < r.size ? r.me + 1 : nobody;
  const int left = r.me > 0 ? r.me - 1 : nobody;
  value = r.me;
  EXPECT_EQ(r.sendRecvReplace(right, left, &value, sizeof value).source, left);
  EXPECT_EQ(value, larger(r.me - 1, 0));
}

// What the sender sends after its ssend cannot arrive before the receive is posted.
template <class Comm>
RANK_FUNCTION void ssendWaits(Rank<Comm>& r) {
  for (int turn = 0; turn < 2; ++turn) {
    int value = r.me;
    if ((turn == 0) == r.sendsFirst()) {
      r.ssend(r.next, &value, sizeof value, 1);
      r.send(r.next, nullptr, 0, 2);
    } else {
      r.probe(r.previous, 1);
      linger();
      EXPECT(!r.iprobe(r.previous, 2));
      r.recv(r.previous, &value, sizeof value, 1);
      r.recv(r.previous, nullptr, 0, 2);
      EXPECT_EQ(value, r.previous);
    }
  }
}

template <class Comm>
RANK_FUNCTION void issendWaits(Rank<Comm>& r) {
  const Buffer out = r.take(moderateBytes(r));
  const Buffer in = r.take(moderateBytes(r));
  for (int step = 0; step < sizeClasses; ++step) {
    const std::size_t bytes = lengthOfClass(step, moderateBytes(r));
    r.compose(out, bytes, step);
    r.clear(in, bytes);
    Request send = r.issend(r.next, out.data, bytes);
    r.probe(r.previous);
    r.barrier();
    EXPECT(!r.test(send));
    r.barrier();
    r.recv(r.previous, in.data, bytes);
    r.wait(send);
    EXPECT_CONTENTS(in, seedOf(r.previous, step), bytes, bytes);
  }
}

template <class Comm>
RANK_FUNCTION void probing(Rank<Comm>& r) {
  const std::size_t bytes = moderateBytes(r);
  const Buffer out = r.take(bytes);
  const Buffer in = r.take(bytes);
  r.compose(out, bytes, 0);
  r.clear(in, bytes);
  EXPECT(!r.iprobe(anySource));
  r.barrier();

  Request sends[2] = {r.isend(r.next, out.data, bytes, 1), r.isend(r.next, out.data, 5, 2)};
  CommStatus status;
  while (!r.iprobe(r.previous, 2, &status)) continue;
  EXPECT_STATUS(status, r.previous, 2, 5);
  EXPECT(!r.iprobe(r.previous, 3));
  EXPECT(!r.iprobe(r.me));

  // A probe sees what a receive would get, and leaves it there.
  EXPECT_STATUS(r.probe(anySource), r.previous, 1, bytes);
  EXPECT_STATUS(r.probe(r.previous), r.previous, 1, bytes);
  r.recv(r.previous, in.data, bytes);
  EXPECT_CONTENTS(in, seedOf(r.previous, 0), bytes, bytes);
  EXPECT_STATUS(r.probe(anySource), r.previous, 2, 5);
  r.recv(r.previous, in.data, bytes);
  r.waitAll(sends, 2);
}

template <class Comm>
RANK_FUNCTION void unequalSendRecv(Rank<Comm>& r) {
  const std::size_t capacity = moderateBytes(r);
  const Buffer out = r.take(capacity);
  const Buffer in = r.take(capacity);
  for (int step = 0; step < sizeClasses; ++step) {
    const std::size_t mine = lengthOfClass(step + r.me, capacity);
    const std::size_t theirs = lengthOfClass(step + r.previous, capacity);
    r.note = step;
    r.compose(out, mine, step);
    r.clear(in, capacity);
    EXPECT_STATUS(r.sendRecv(r.next, out.data, mine, r.previous, in.data, capacity, r.me, r.previous),
                  r.previous, r.previous, theirs);
    EXPECT_CONTENTS(in, seedOf(r.previous, step), theirs, capacity);
  }
}

// Several steps with no call between them, as in Cannon's algorithm.
template <class Comm>
RANK_FUNCTION void replaceRing(Rank<Comm>& r) {
  constexpr int steps = 3;
  const int origin = (r.me + steps * (r.size - r.params.distance)) % r.size;
  const Buffer storage = r.take(r.params.maxBytes);
  for (int sizeClass = sizeClasses; sizeClass > 0; --sizeClass) {
    const std::size_t bytes = lengthOfClass(sizeClass + sizeClasses - 1, r.params.maxBytes);
    const Buffer block = storage.shifted(sizeClass - 1);
    r.note = static_cast<long long>(bytes);
    r.compose(block, bytes, sizeClass);
    for (int step = 0; step < steps; ++step) {
      EXPECT_STATUS(r.sendRecvReplace(r.next, r.previous, block.data, bytes, step, step), r.previous, step,
                    bytes);
    }
    EXPECT_CONTENTS(block, seedOf(origin, sizeClass), bytes, bytes);
  }
}

// The peer's send must complete before the peer takes what sendRecvReplace is about to overwrite.
template <class Comm>
RANK_FUNCTION void replaceAgainstSendThenRecv(Rank<Comm>& r) {
  const std::size_t bytes = r.params.maxBytes;
  const Buffer data = r.take(bytes);
  for (int turn = 0; turn < 2; ++turn) {
    const bool replaces = (turn == 0) == r.sendsFirst();
    const int peer = replaces ? r.next : r.previous;
    const int tag = replaces ? r.me : peer;
    r.compose(data, bytes, tag);
    if (replaces) {
      EXPECT_STATUS(r.sendRecvReplace(peer, peer, data.data, bytes, tag, tag), peer, tag, bytes);
    } else {
      r.send(peer, data.data, bytes, tag);
      r.recv(peer, data.data, bytes, tag);
    }
    EXPECT_CONTENTS(data, seedOf(peer, tag), bytes, bytes);
  }
}

}  // namespace ranks

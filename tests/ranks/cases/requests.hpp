// Completing, cancelling and keeping requests.
#pragma once

#include <cstring>

#include "ranks/cases/point_to_point.hpp"
#include "ranks/rank.hpp"

namespace ranks {

template <class Comm>
RANK_FUNCTION bool testAll(Rank<Comm>& r, Request* requests, int count, CommStatus* statuses = nullptr) {
  return r.world.testAll(requests, count, statuses);
}

template <class Comm>
RANK_FUNCTION bool testAny(Rank<Comm>& r, Request* requests, int count, int* index,
                           CommStatus* status = nullptr) {
  return r.world.testAny(requests, count, index, status);
}

template <class Comm>
RANK_FUNCTION bool cancel(Rank<Comm>& r, Request& request) {
  return r.world.cancel(request);
}

template <class Comm>
RANK_FUNCTION void nullRequests(Rank<Comm>& r) {
  Request none[2];
  EXPECT(!none[0]);
  const CommStatus status = r.wait(none[0]);
  EXPECT(status.error == dcgn::Error::none && status.bytes == 0);
  EXPECT(r.test(none[0]));
  EXPECT(!cancel(r, none[0]));
  r.waitAll(none, 2);
  r.waitAll(nullptr, 0);
  EXPECT_EQ(r.waitAny(none, 2), -1);
  EXPECT(testAll(r, none, 2));
  int index = 0;
  EXPECT(testAny(r, none, 2, &index));
  EXPECT_EQ(index, -1);
}

// One message is under way at a time, so the index is certain.
template <class Comm>
RANK_FUNCTION void waitingForAny(Rank<Comm>& r) {
  constexpr int count = 4;
  int values[count] = {};
  Request receives[count];
  for (int i = 0; i < count; ++i) receives[i] = r.irecv(r.previous, &values[i], sizeof(int), i);
  for (int step = 0; step < count; ++step) {
    const int tag = (3 * step + 2) % count;
    const int value = 100 + tag;
    r.barrier();
    r.send(r.next, &value, sizeof value, tag);
    CommStatus status;
    EXPECT_EQ(r.waitAny(receives, count, &status), tag);
    EXPECT_STATUS(status, r.previous, tag, sizeof value);
    EXPECT_EQ(values[tag], value);
    EXPECT(!receives[tag]);
  }
  EXPECT_EQ(r.waitAny(receives, count), -1);
}

// Polling alone moves messages, and a test that fails changes no request.
template <class Comm>
RANK_FUNCTION void testing(Rank<Comm>& r) {
  const std::size_t bytes = moderateBytes(r);
  const Buffer out = r.take(bytes);
  const Buffer in = r.take(bytes);
  r.compose(out, bytes, 0);
  r.clear(in, bytes);
  Request receives[3] = {r.irecv(r.previous, nullptr, 0, 0), r.irecv(r.previous, in.data, bytes, 1),
                         r.irecv(r.previous, nullptr, 0, 2)};
  int index = 0;
  EXPECT(!r.test(receives[0]));
  EXPECT(!testAny(r, receives, 3, &index));
  EXPECT_EQ(index, -1);
  r.barrier();

  Request send = r.isend(r.next, out.data, bytes, 1);
  CommStatus statuses[3];
  while (!testAny(r, receives, 3, &index, statuses)) continue;
  EXPECT_EQ(index, 1);
  EXPECT_STATUS(statuses[0], r.previous, 1, bytes);
  EXPECT_CONTENTS(in, seedOf(r.previous, 0), bytes, bytes);
  while (!r.test(send)) continue;
  EXPECT(!send && !receives[1]);
  r.barrier();

  r.ssend(r.next, nullptr, 0, 0);
  r.barrier();
  EXPECT(!testAll(r, receives, 3));
  EXPECT(receives[0] && receives[2]);
  r.barrier();

  r.send(r.next, nullptr, 0, 2);
  while (!testAll(r, receives, 3, statuses)) continue;
  EXPECT_STATUS(statuses[0], r.previous, 0, 0);
  EXPECT_STATUS(statuses[2], r.previous, 2, 0);
  EXPECT(!receives[0] && !receives[2]);
}

template <class Comm>
RANK_FUNCTION void cancelling(Rank<Comm>& r) {
  int values[3] = {-1, -1, -1};
  Request receives[3];
  for (int i = 0; i < 3; ++i) receives[i] = r.irecv(i == 0 ? anySource : r.previous, &values[i], sizeof(int));
  EXPECT(cancel(r, receives[2]));
  EXPECT(cancel(r, receives[0]));
  EXPECT(!receives[0] && receives[1] && !receives[2]);
  r.barrier();

  // Once every ssend has returned, every receive has matched.
  r.ssend(r.next, &r.me, sizeof r.me);
  r.barrier();
  EXPECT(!cancel(r, receives[1]));
  EXPECT_STATUS(r.wait(receives[1]), r.previous, 0, sizeof(int));
  EXPECT(values[0] == -1 && values[1] == r.previous && values[2] == -1);

  // A call that takes a message has matched its sender's earlier ones, whether or not it waits for them.
  for (int blocks = 0; blocks < 2; ++blocks) {
    Request earlier = r.irecv(r.previous, &values[0], sizeof(int), 1);
    r.barrier();
    for (int tag = 1; tag <= 2; ++tag) r.send(r.next, &r.me, sizeof r.me, tag);
    Request later = blocks != 0 ? Request{} : r.irecv(r.previous, &values[2], sizeof(int), 2);
    blocks != 0 ? r.recv(r.previous, &values[2], sizeof(int), 2) : r.wait(later);
    EXPECT(!cancel(r, earlier));
    EXPECT_STATUS(r.wait(earlier), r.previous, 1, sizeof(int));
  }

  // More than a slot has requests, so each must come back.
  for (int i = 0; i < 400; ++i) {
    Request receive = r.irecv(r.previous, values, sizeof(int));
    EXPECT(cancel(r, receive));
  }
}

// `requests` and `statuses` lie in the same kind of memory, and one thread writes each copy.
template <class Comm>
RANK_FUNCTION void completeArray(Rank<Comm>& r, const Buffer& requestMemory, const Buffer& statusMemory) {
  auto* requests = requestMemory.as<Request>();
  auto* statuses = statusMemory.as<CommStatus>();
  int values[2] = {};
  for (int way = 0; way < 4; ++way) {
    for (int i = 0; i < 4; ++i) {
      const Request request = i < 2 ? r.irecv(r.previous, &values[i], sizeof(int), 2 * way + i)
                                    : r.isend(r.next, &r.me, sizeof(int), 2 * way + i - 2);
      if (requestMemory.sharers.index == 0) requests[i] = request;
    }
    if (way == 0) {
      r.waitAll(requests, 4, statuses);
    } else if (way == 1) {
      while (!testAll(r, requests, 4, statuses)) continue;
    } else if (way == 2) {
      for (int i = 0; i < 4; ++i) {
        while (!r.test(requests[i], &statuses[i])) continue;
      }
    } else {
      for (int i = 0; i < 4; ++i) EXPECT(r.waitAny(requests, 4) >= 0);
    }
    for (int i = 0; i < 4; ++i) EXPECT(!requests[i]);
    for (int i = 0; i < 2; ++i) {
      if (way < 3) EXPECT_STATUS(statuses[i], r.previous, 2 * way + i, sizeof(int));
      EXPECT_EQ(values[i], r.previous);
      values[i] = -1;
    }
  }
}

template <class Comm>
RANK_FUNCTION void requestArrays(Rank<Comm>& r) {
  constexpr std::size_t bytes = 4 * (sizeof(Request) + sizeof(CommStatus));
  alignas(16) unsigned char stack[bytes + bufferOverhead];
  const Buffer places[3] = {r.onStack(stack), r.take(bytes, Space::shared), r.take(bytes)};
  for (const Buffer& place : places) {
    r.note = &place - places;
    completeArray(r, place.shifted(4 * sizeof(CommStatus)), place);
  }
}

// What `leaveRequests` leaves in the rank's memory for `finishRequests`, which a later launch runs.
template <class Comm>
struct Leftovers {
  DCGN_RANK explicit Leftovers(Rank<Comm>& r)
      : bytes(moderateBytes(r)),
        world(r.template takeArray<Comm>(1)),
        requests(r.template takeArray<Request>(3)),
        out(r.take(bytes)),
        in(r.take(bytes)) {}

  std::size_t bytes;
  Comm* world;
  Request* requests;
  Buffer out;
  Buffer in;
};

// The send's buffer is in foreign memory, and its rank has returned by the time it is wanted.
template <class Comm>
RANK_FUNCTION void leaveForeignSend(Rank<Comm>& r) {
  const std::size_t bytes = moderateBytes(r);
  const Buffer buffer = r.take(bytes, Space::foreign);
  EXPECT(r.size > 1);
  if (r.me == r.size - 1) {
    r.compose(buffer, bytes, 0);
    static_cast<void>(r.isend(0, buffer.data, bytes));
  } else if (r.me == 0) {
    r.clear(buffer, bytes);
    linger();
    r.recv(r.size - 1, buffer.data, bytes);
    EXPECT_CONTENTS(buffer, seedOf(r.size - 1, 0), bytes, bytes);
  }
}

// A request that is always complete does not keep another from matching.
template <class Comm>
RANK_FUNCTION void waitAnyIsFair(Rank<Comm>& r) {
  int number = -1;
  Request requests[2] = {r.irecv(r.previous, &number, sizeof number)};
  Request send = r.isend(r.next, &r.me, sizeof r.me);
  for (int tries = 0; tries < 3000 && requests[0]; ++tries) {
    requests[1] = r.isend(dcgn::noRank, nullptr, 0);
    if (r.world.waitAny(requests, 2) != 0) linger();
  }
  EXPECT(!requests[0]);
  EXPECT_EQ(number, r.previous);
  r.wait(send);
}

template <class Comm>
RANK_FUNCTION void leaveRequests(Rank<Comm>& r) {
  const Leftovers<Comm> left(r);
  r.compose(left.out, left.bytes, 0);
  r.clear(left.in, left.bytes);
  const Request requests[3] = {r.irecv(r.previous, left.in.data, left.bytes, 1),
                               r.isend(r.next, left.out.data, left.bytes, 1),
                               r.issend(r.next, left.out.data, 3, 2)};
  EXPECT(requests[0] && requests[2]);
  if (r.world.leader()) {
    memcpy(static_cast<void*>(left.requests), requests, sizeof requests);
    memcpy(static_cast<void*>(left.world), &r.world, sizeof r.world);
  }
}

template <class Comm>
RANK_FUNCTION void finishRequests(Rank<Comm>& r) {
  const Leftovers<Comm> left(r);
  Comm kept = *left.world;
  EXPECT(kept.rank() == r.me && kept.threadRank() == r.world.threadRank());
  unsigned char small[3] = {};
  EXPECT_STATUS(kept.recv(r.previous, small, 3, 2), r.previous, 2, 3);
  EXPECT_EQ(small[2], draw(seedOf(r.previous, 0), 2) & 0xff);
  CommStatus statuses[3];
  kept.waitAll(left.requests, 3, statuses);
  EXPECT_STATUS(statuses[0], r.previous, 1, left.bytes);
  EXPECT_CONTENTS(left.in, seedOf(r.previous, 0), left.bytes, left.bytes);
}

}  // namespace ranks

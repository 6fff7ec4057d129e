// Which receive gets which message.
#pragma once

#include "ranks/cases/point_to_point.hpp"
#include "ranks/rank.hpp"

namespace ranks {

// A short message does not overtake a long one, though they travel differently.
template <class Comm>
RANK_FUNCTION void orderAcrossSizes(Rank<Comm>& r) {
  constexpr int messages = 2 * sizeClasses;
  const std::size_t capacity = moderateBytes(r);
  const Buffer in = r.take(capacity);
  Request sends[messages];
  for (int i = 0; i < messages; ++i) {
    const std::size_t bytes = lengthOfClass(i, capacity);
    const Buffer out = r.take(bytes);
    r.compose(out, bytes, i);
    sends[i] = r.isend(r.next, out.data, bytes, 9);
  }
  for (int i = 0; i < messages; ++i) {
    const std::size_t bytes = lengthOfClass(i, capacity);
    r.note = i;
    EXPECT_STATUS(r.recv(i % 2 == 0 ? r.previous : anySource, in.data, capacity, i % 3 == 0 ? 9 : anyTag),
                  r.previous, 9, bytes);
    // The rest of the buffer holds earlier messages.
    if (bytes > 0) EXPECT_EQ(in.data[bytes - 1], draw(seedOf(r.previous, i), bytes - 1) & 0xff);
  }
  r.waitAll(sends, messages);
}

// Receives pick tags against the order of sending; within a tag the order holds.
template <class Comm>
RANK_FUNCTION void tagsSelect(Rank<Comm>& r) {
  constexpr int tags = 4;
  constexpr int messages = 3 * tags;
  int values[messages];
  Request sends[messages];
  for (int i = 0; i < messages; ++i) {
    values[i] = i;
    sends[i] = r.isend(r.next, &values[i], sizeof(int), (i % tags) << 16);
  }
  for (int tag = tags - 1; tag >= 0; --tag) {
    for (int i = tag; i < messages; i += tags) {
      int value = -1;
      EXPECT_STATUS(r.recv(r.previous, &value, sizeof value, tag << 16), r.previous, tag << 16, sizeof value);
      EXPECT_EQ(value, i);
    }
  }
  r.waitAll(sends, messages);
}

// Every rank sends to every rank, and receives by source in another order.
template <class Comm>
RANK_FUNCTION void sourcesSelect(Rank<Comm>& r) {
  int* values = r.template takeArray<int>(r.size);
  Request* sends = r.template takeArray<Request>(r.size);
  for (int to = 0; to < r.size; ++to) {
    if (r.world.leader()) values[to] = r.me * r.size + to;
    const Request send = r.isend(to, &values[to], sizeof(int));
    if (r.world.leader()) sends[to] = send;
  }
  for (int from = r.size - 1; from >= 0; --from) {
    int value = -1;
    EXPECT_STATUS(r.recv(from, &value, sizeof value), from, 0, sizeof value);
    EXPECT_EQ(value, from * r.size + r.me);
  }
  r.waitAll(sends, r.size);
}

// A message goes to the earliest receive that fits, however exact a later one is.
template <class Comm>
RANK_FUNCTION void postingOrder(Rank<Comm>& r) {
  constexpr int messages = 5;
  const int sources[messages] = {r.previous, anySource, r.previous, r.previous, anySource};
  const int receiveTags[messages] = {2, anyTag, 1, anyTag, 1};
  const int sendTags[messages] = {1, 1, 1, 2, 1};
  const int expected[messages] = {3, 0, 1, 2, 4};

  int values[messages] = {};
  Request receives[messages];
  for (int i = 0; i < messages; ++i)
    receives[i] = r.irecv(sources[i], &values[i], sizeof(int), receiveTags[i]);
  r.barrier();
  for (int i = 0; i < messages; ++i) r.send(r.next, &i, sizeof i, sendTags[i]);

  // A blocking receive joins the end of the queue too.
  int last = messages;
  r.sendRecvReplace(r.next, r.previous, &last, sizeof last, 1, 1);
  EXPECT_EQ(last, messages);

  CommStatus statuses[messages];
  r.waitAll(receives, messages, statuses);
  for (int i = 0; i < messages; ++i) {
    r.note = i;
    EXPECT_EQ(values[i], expected[i]);
    EXPECT_STATUS(statuses[i], r.previous, sendTags[expected[i]], sizeof(int));
  }
}

// A master that serves anySource gets each worker's messages once and in order, and answers them.
template <class Comm>
RANK_FUNCTION void allToOne(Rank<Comm>& r) {
  constexpr int each = 3;
  const int master = r.params.distance - 1;
  if (r.me != master) {
    for (int i = 0; i < each; ++i) r.send(master, &r.me, sizeof r.me, i);
    int answer = -1;
    r.recv(master, &answer, sizeof answer);
    EXPECT_EQ(answer, r.me);
    return;
  }

  int* seen = r.template takeArray<int>(r.size);
  for (int i = r.world.threadRank(); i < r.size; i += r.world.threadCount()) seen[i] = 0;
  for (int i = 0; i < each * (r.size - 1); ++i) {
    int worker = -1;
    const CommStatus status = r.recv(anySource, &worker, sizeof worker);
    EXPECT_EQ(worker, status.source);
    if (r.world.leader()) EXPECT_EQ(status.tag, seen[status.source]++);
    if (status.tag == each - 1) r.send(status.source, &worker, sizeof worker);
  }
}

template <class Comm>
RANK_FUNCTION void wildcardsIgnoreCollectives(Rank<Comm>& r) {
  int value = -1;
  Request receive = r.irecv(anySource, &value, sizeof value);
  int announced = r.me;
  r.broadcast(r.size - 1, &announced, sizeof announced);
  int total = 0;
  r.world.allReduce(&announced, &total, 1, dcgn::Sum{});
  EXPECT_EQ(total, r.size * (r.size - 1));
  EXPECT(!r.test(receive));
  r.barrier();
  r.send(r.next, &r.me, sizeof r.me);
  EXPECT_STATUS(r.wait(receive), r.previous, 0, sizeof value);
  EXPECT_EQ(value, r.previous);
}

}  // namespace ranks

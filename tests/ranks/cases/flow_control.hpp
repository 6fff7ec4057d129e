// More messages than there are credits, inbox cells or bounce buffers.
#pragma once

#include "ranks/rank.hpp"

namespace ranks {

// Two in three fit in an envelope.
DCGN_RANK constexpr std::size_t wordsInMessage(int number) { return number % 3 == 0 ? 20 : 1 + number % 8; }

// Room for `count` short messages and their requests. The words of a message count up from its seed.
template <class Comm>
class Batch {
 public:
  DCGN_RANK Batch(Rank<Comm>& rank, int count)
      : r(rank),
        count_(count),
        words_(rank.template takeArray<std::uint32_t>(count * maxWords)),
        requests_(rank.template takeArray<Request>(count)) {}

  DCGN_RANK std::uint32_t* data(int number) const { return words_ + number * maxWords; }
  DCGN_RANK static std::size_t bytes(int number) { return wordsInMessage(number) * sizeof(std::uint32_t); }

  RANK_FUNCTION void compose() {
    for (int number = r.world.threadRank(); number < count_; number += r.world.threadCount()) {
      for (std::uint32_t i = 0; i < maxWords; ++i) data(number)[i] = seedOf(r.me, number) + i;
    }
  }

  RANK_FUNCTION void expectFrom(int source, int number) {
    r.note = number;
    for (std::size_t i = r.world.threadRank(); i < wordsInMessage(number); i += r.world.threadCount()) {
      EXPECT_EQ(data(number)[i], static_cast<std::uint32_t>(seedOf(source, number) + i));
    }
  }

  RANK_FUNCTION void receive(int source, int number, int tag = anyTag) {
    EXPECT_STATUS(r.recv(source, data(number), bytes(0), tag), source, number, bytes(number));
    expectFrom(source, number);
  }

  DCGN_RANK void send(int to, int number) { r.send(to, data(number), bytes(number), number); }

  DCGN_RANK void startSends(int to) {
    for (int number = 0; number < count_; ++number)
      keep(number, r.isend(to, data(number), bytes(number), number));
  }

  DCGN_RANK void startReceives(int from) {
    for (int number = 0; number < count_; ++number) keep(number, r.irecv(from, data(number), bytes(0)));
  }

  DCGN_RANK void finish() {
    r.waitAll(requests_, count_);
    EXPECT(!requests_[0] && !requests_[count_ - 1]);
  }

 private:
  static constexpr std::size_t maxWords = wordsInMessage(0);

  DCGN_RANK void keep(int number, const Request& request) {
    if (r.world.leader()) requests_[number] = request;
  }

  Rank<Comm>& r;  // NOLINT(readability-identifier-naming): the checks use this name
  int count_;
  std::uint32_t* words_;
  Request* requests_;
};

template <class Comm>
RANK_FUNCTION void manyReceives(Rank<Comm>& r) {
  const int count = r.params.count;
  Batch<Comm> out(r, count);
  Batch<Comm> in(r, count);
  out.compose();
  in.startReceives(r.previous);
  r.barrier();
  for (int number = 0; number < count; ++number) out.send(r.next, number);
  in.finish();
  for (int number = 0; number < count; ++number) in.expectFrom(r.previous, number);
}

template <class Comm>
RANK_FUNCTION void manySends(Rank<Comm>& r) {
  const int count = r.params.count;
  Batch<Comm> out(r, count);
  Batch<Comm> in(r, count);
  out.compose();
  out.startSends(r.next);
  r.barrier();
  for (int number = 0; number < count; ++number) in.receive(r.previous, number);
  out.finish();
}

// Everybody floods one rank, which asks for each sender's last message first.
template <class Comm>
RANK_FUNCTION void floodedReceiver(Rank<Comm>& r) {
  constexpr int count = 200;
  const int victim = r.params.distance;
  Batch<Comm> batch(r, count);
  if (r.me != victim) {
    batch.compose();
    batch.startSends(victim);
  } else {
    linger();
  }

  // Senders that are out of credits can still talk to others.
  int token = r.me;
  r.sendRecvReplace(r.next, r.previous, &token, sizeof token, count, count);
  EXPECT_EQ(token, r.previous);

  if (r.me != victim) return batch.finish();
  for (int source = r.size - 1; source >= 0; --source) {
    if (source == victim) continue;
    batch.receive(source, count - 1, count - 1);
    for (int number = 0; number < count - 1; ++number) batch.receive(source, number);
  }
}

// The senders overfill rank 0's inbox and return; their next launch cannot start until it has it all.
constexpr int abandonedCount = 200;

template <class Comm>
RANK_FUNCTION void abandonSends(Rank<Comm>& r) {
  Batch<Comm> batch(r, abandonedCount);
  EXPECT(r.size > 1);
  if (r.me != 0) {
    batch.compose();
    return batch.startSends(0);
  }
  for (int pause = 0; pause < 10; ++pause) linger();
  for (int source = 1; source < r.size; ++source) {
    for (int number = 0; number < abandonedCount; ++number) batch.receive(source, number);
  }
}

template <class Comm>
RANK_FUNCTION void finishAbandonedSends(Rank<Comm>& r) {
  Batch<Comm> batch(r, abandonedCount);
  EXPECT(r.size > 1);
  if (r.me != 0) batch.finish();
}

// Blocking sends run ahead of a receiver that keeps stopping, for several laps of its inbox.
template <class Comm>
RANK_FUNCTION void slowReceiver(Rank<Comm>& r) {
  constexpr int count = 400;
  Batch<Comm> out(r, count);
  Batch<Comm> in(r, count);
  out.compose();
  for (int turn = 0; turn < 2; ++turn) {
    for (int number = 0; number < count; ++number) {
      if ((turn == 0) == r.sendsFirst()) {
        out.send(r.next, number);
      } else {
        if (number % 200 == 0) linger();
        in.receive(r.previous, number);
      }
    }
  }
}

}  // namespace ranks

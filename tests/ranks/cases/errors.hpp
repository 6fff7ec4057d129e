// Bad arguments and truncation, in both error modes.
#pragma once

#include "ranks/cases/point_to_point.hpp"
#include "ranks/rank.hpp"

namespace ranks {

// For Errors::returned. None of the calls may send or consume anything.
template <class Comm>
RANK_FUNCTION void badArgumentsReturn(Rank<Comm>& r) {
  using dcgn::Error;
  int value = r.me;
  EXPECT_EQ(r.send(r.size, &value, sizeof value).error, Error::badRank);
  EXPECT_EQ(r.ssend(-100, &value, sizeof value).error, Error::badRank);
  EXPECT_EQ(r.send(anySource, &value, sizeof value).error, Error::badRank);
  EXPECT_EQ(r.recv(r.size, &value, sizeof value).error, Error::badRank);
  EXPECT_EQ(r.probe(r.size).error, Error::badRank);
  EXPECT_EQ(r.sendRecv(r.next, &value, sizeof value, r.size, nullptr, 0).error, Error::badRank);
  EXPECT_EQ(r.sendRecvReplace(r.size, r.previous, &value, sizeof value).error, Error::badRank);
  EXPECT_EQ(r.broadcast(r.size, &value, sizeof value).error, Error::badRank);
  EXPECT_EQ(r.send(r.next, &value, sizeof value, anyTag).error, Error::badTag);
  EXPECT_EQ(r.recv(r.previous, &value, sizeof value, -100).error, Error::badTag);
  EXPECT_EQ(r.send(r.next, nullptr, 4).error, Error::badBuffer);
  EXPECT_EQ(r.recv(r.previous, nullptr, 4).error, Error::badBuffer);
  EXPECT_EQ(r.world.send(r.next, &value, ~std::size_t{0} / 2).error, Error::badCount);

  Request requests[3] = {r.isend(r.size, &value, sizeof value),
                         r.irecv(r.previous, &value, sizeof value, -100), r.issend(r.next, nullptr, 4)};
  CommStatus status;
  EXPECT_EQ(r.wait(requests[0]).error, Error::badRank);
  EXPECT(r.test(requests[1], &status));
  EXPECT_EQ(status.error, Error::badTag);
  r.waitAll(&requests[2], 1, &status);
  EXPECT_EQ(status.error, Error::badBuffer);
  EXPECT(!requests[0] && !requests[1] && !requests[2]);

  Request receive = r.irecv(r.previous, nullptr, 0, 76);
  Request stale = receive;
  r.send(r.next, nullptr, 0, 76);
  r.wait(receive);
  EXPECT_EQ(r.wait(stale).error, Error::badRequest);

  EXPECT_STATUS(r.sendRecvReplace(r.next, r.previous, &value, sizeof value, 77), r.previous, 77,
                sizeof value);
  EXPECT_EQ(value, r.previous);
}

// For Errors::returned. The receiver gets what fits, and the sender completes.
template <class Comm>
RANK_FUNCTION void truncationReturns(Rank<Comm>& r) {
  const Buffer out = r.take(moderateBytes(r));
  const Buffer in = r.take(moderateBytes(r));
  for (int step = 0; step < 3 * sizeClasses; ++step) {
    const std::size_t bytes = lengthOfClass(step, moderateBytes(r));
    if (bytes == 0) continue;
    const int way = step / sizeClasses;
    const std::size_t room = way == 0 ? bytes - 1 : way == 1 ? bytes / 2 + 1 : 0;
    r.note = step;
    r.compose(out, bytes, step);
    r.clear(in, bytes);
    CommStatus status;
    if (way == 1) {
      Request receive = r.irecv(r.previous, in.data, room);
      EXPECT_EQ(r.send(r.next, out.data, bytes, step).error, dcgn::Error::none);
      status = r.wait(receive);
    } else {
      status = passOn(r, out.data, bytes, in.data, room, step);
    }
    EXPECT_EQ(status.error, dcgn::Error::truncated);
    EXPECT(status.source == r.previous && status.tag == step);
    EXPECT_EQ(status.bytes, room);
    EXPECT_CONTENTS(in, seedOf(r.previous, step), room, bytes);
  }
}

// For Errors::fatal. The last rank is at fault, while the others wait for it.
template <class Comm>
RANK_FUNCTION void misbehave(Rank<Comm>& r) {
  const Fault fault = r.params.fault;
  const int culprit = r.size - 1;
  const std::size_t bytes = fault == Fault::truncateSmall ? 16 : 30'000;
  const Buffer data = r.take(bytes);
  if (r.me != culprit) {
    const bool truncates = fault == Fault::truncateSmall || fault == Fault::truncateLarge;
    if (r.me == 0 && truncates) r.send(culprit, data.data, bytes);
    if (fault != Fault::neverSend) r.recv(culprit, nullptr, 0);
    return;
  }
  switch (fault) {
    case Fault::badRank: r.send(r.size, data.data, 4); break;
    case Fault::badTag: r.send(0, data.data, 4, -5); break;
    case Fault::badRoot: r.broadcast(r.size, data.data, 4); break;
    case Fault::truncateSmall:
    case Fault::truncateLarge: r.recv(0, data.data, 10); break;
    case Fault::abort: r.world.abort(42); break;
    case Fault::neverSend: r.recv(0, data.data, 4, 7); break;
  }
}

}  // namespace ranks

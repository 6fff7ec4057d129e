// Subarrays in every point-to-point call.
#pragma once

#include "one_sided/box.hpp"
#include "one_sided/case_list.hpp"

namespace ranks::one_sided {

using Subarray = dcgn::Subarray<4>;

template <class Comm>
RANK_FUNCTION Request startSend(Rank<Comm>& r, int to, const void* data, const Subarray& box, int tag,
                                bool meets) {
  return meets ? r.world.issend(to, data, box, tag) : r.world.isend(to, data, box, tag);
}

template <class Comm>
RANK_FUNCTION Request startReceive(Rank<Comm>& r, int from, void* data, const Subarray& box, int tag) {
  return r.world.irecv(from, data, box, tag);
}

template <class Comm>
RANK_FUNCTION CommStatus shift(Rank<Comm>& r, int to, const void* out, const Subarray& outBox, int from,
                               void* in, const Subarray& inBox) {
  return r.world.sendRecv(to, out, outBox, from, in, inBox, 1, 1);
}

// All lanes at once. The receives are posted first, or find their messages unexpected.
template <class Comm>
RANK_FUNCTION void layoutsInRequests(Rank<Comm>& r, const Buffer* outs, const Buffer* ins,
                                     const std::size_t* rooms, std::uint32_t id) {
  Request requests[2 * lanes];
  CommStatus statuses[2 * lanes];
  const bool postsFirst = draw(id, 10) % 2 == 0;
  for (int turn = 0; turn < 2; ++turn) {
    for (int lane = 0; lane < lanes; ++lane) {
      const Boxes boxes(draw(id, lane), rooms[lane]);
      if ((turn == 0) == postsFirst) {
        r.clear(ins[lane], boxes.in.span());
        requests[lane] = startReceive(r, r.previous, ins[lane].data, boxes.in.subarray(), lane);
      } else {
        r.compose(outs[lane], boxes.out.span(), id + lane);
        requests[lanes + lane] =
            startSend(r, r.next, outs[lane].data, boxes.out.subarray(), lane, draw(id, 11 + lane) % 4 == 0);
      }
    }
    r.dawdle();
  }
  r.waitAll(requests, 2 * lanes, statuses);
  for (int lane = 0; lane < lanes; ++lane) {
    const Boxes boxes(draw(id, lane), rooms[lane]);
    EXPECT_STATUS(statuses[lane], r.previous, lane, boxes.in.bytes());
    expectDelivered(r, ins[lane], boxes, seedOf(r.previous, id + lane));
  }
}

template <class Comm>
RANK_FUNCTION void layoutsInBlockingCalls(Rank<Comm>& r, const Buffer& out, const Buffer& in,
                                          std::size_t room, std::uint32_t id) {
  Boxes boxes(id, room);
  r.compose(out, boxes.out.span(), id);
  r.clear(in, boxes.in.span());
  const auto send = [&] {
    draw(id, 20) % 2 == 0 ? r.world.send(r.next, out.data, boxes.out.subarray(), 1)
                          : r.world.ssend(r.next, out.data, boxes.out.subarray(), 1);
  };
  CommStatus status;
  if (draw(id, 21) % 2 == 0) {
    status = shift(r, r.next, out.data, boxes.out.subarray(), r.previous, in.data, boxes.in.subarray());
  } else {
    for (int turn = 0; turn < 2; ++turn)
      if ((turn == 0) == r.sendsFirst())
        send();
      else
        status = r.world.recv(r.previous, in.data, boxes.in.subarray());
  }
  EXPECT_STATUS(status, r.previous, 1, boxes.in.bytes());
  expectDelivered(r, in, boxes, seedOf(r.previous, id));
  // What each has received goes on round the ring, in the same box.
  status = r.world.sendRecvReplace(r.next, r.previous, in.data, boxes.in.subarray(), 2, 2);
  EXPECT_STATUS(status, r.previous, 2, boxes.in.bytes());
  expectDelivered(r, in, boxes, seedOf((r.previous + r.size - r.params.distance) % r.size, id));
}

// Two lanes have a buffer in shared or local memory at one end.
template <class Comm>
RANK_FUNCTION void randomLayouts(Rank<Comm>& r) {
  constexpr std::size_t privateRoom = 400;
  alignas(16) unsigned char local[privateRoom + bufferOverhead];
  Buffer outs[lanes], ins[lanes];
  std::size_t rooms[lanes];
  for (int lane = 0; lane < lanes; ++lane) {
    rooms[lane] = lane < 3 ? privateRoom : r.params.maxBytes;
    outs[lane] = r.take(rooms[lane], lane == 0 ? Space::shared : Space::own);
    ins[lane] = lane == 2 ? r.onStack(local) : r.take(rooms[lane], lane == 1 ? Space::shared : Space::own);
  }
  for (int round = 0; round < r.params.count; ++round) {
    r.note = round;
    const std::uint32_t id = draw(r.params.seed, round);
    layoutsInRequests(r, outs, ins, rooms, id);
    layoutsInBlockingCalls(r, outs[round % lanes], ins[round % lanes], rooms[round % lanes], ~id);
    ++r.tally.verified;
  }
}

// The sender runs out of bounce memory, and gets it back at any moment.
template <class Comm>
RANK_FUNCTION void layoutsAheadOfReceiver(Rank<Comm>& r) {
  const Box box{{1, 1, 32, 16}, {1, 1, 32, 8}, {0, 0, 0, 4}};
  Boxes boxes{};
  boxes.out = boxes.in = box;
  const Buffer buffer = r.take(box.span());
  r.me % 2 == 0 ? r.compose(buffer, box.span(), 0) : r.clear(buffer, box.span());
  const int peer = r.me ^ 1;
  for (int i = 0; peer < r.size && i < r.params.count; ++i) {
    const bool sends = r.me % 2 == 0;
    if (!sends && i % 33 == 0) sleepFor(300);
    shift(r, sends ? peer : dcgn::noRank, buffer.data, box.subarray(), sends ? dcgn::noRank : peer,
          buffer.data, box.subarray());
  }
  r.me % 2 == 1 ? expectDelivered(r, buffer, boxes, seedOf(peer, 0))
                : EXPECT_CONTENTS(buffer, seedOf(r.me, 0), box.span(), box.span());
}

// With Errors::returned. A refused call sends and writes nothing.
template <class Comm>
RANK_FUNCTION void badLayoutsReturn(Rank<Comm>& r) {
  const Buffer out = r.take(64), in = r.take(64);
  const Subarray good{{1, 2, 4, 8}, {1, 2, 2, 4}, {0, 0, 1, 2}},
      past{{1, 2, 4, 8}, {1, 2, 2, 4}, {0, 0, 3, 2}}, negative{{1, 2, 4, 8}, {1, 2, 2, 4}, {0, 0, 1, -1}},
      longer{{1, 2, 4, 8}, {1, 2, 3, 4}, {0, 0, 1, 2}};
  r.compose(out, 64, 0);
  r.clear(in, 64);
  EXPECT_EQ(shift(r, r.me, out.data, past, r.me, in.data, good).error, dcgn::Error::badSubarray);
  EXPECT_EQ(shift(r, r.me, out.data, good, r.me, in.data, negative).error, dcgn::Error::badSubarray);
  EXPECT_EQ(shift(r, r.size, out.data, good, r.me, in.data, good).error, dcgn::Error::badRank);
  EXPECT_EQ(shift(r, dcgn::noRank, out.data, past, dcgn::noRank, in.data, negative).error, dcgn::Error::none);
  Request requests[] = {startSend(r, r.me, out.data, past, 0, false),
                        startReceive(r, r.me, in.data, past, 0)};
  for (Request& request : requests) EXPECT_EQ(r.wait(request).error, dcgn::Error::badSubarray);
  Request cancelled = startReceive(r, r.me, in.data, good, 0);
  EXPECT(r.world.cancel(cancelled));
  EXPECT_CONTENTS(in, 0, 0, 64);
  const CommStatus truncated = shift(r, r.me, out.data, longer, r.me, in.data, good);
  EXPECT_EQ(truncated.error, dcgn::Error::truncated);
  EXPECT_EQ(truncated.bytes, 16);
}

}  // namespace ranks::one_sided

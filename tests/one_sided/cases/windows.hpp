// Random puts and gets, against a model of each window.
#pragma once

#include "one_sided/cases/exchanges.hpp"

namespace ranks::one_sided {

// A window's calls, compiled once.
template <class Comm>
struct Bytes {
  dcgn::Window<Comm, unsigned char> window;

  RANK_FUNCTION Bytes(const Comm& comm, std::size_t count)
      : window(comm.template window<unsigned char>(count)) {}

  // With no signal if that is -1.
  RANK_FUNCTION dcgn::Error put(int to, std::size_t offset, const unsigned char* data, std::size_t count,
                                int signal = -1) const {
    return (signal == -1 ? window.put(to, offset, data, count)
                         : window.putSignal(to, offset, data, count, signal))
        .error;
  }
  RANK_FUNCTION dcgn::Error get(int from, std::size_t offset, unsigned char* data, std::size_t count) const {
    return window.get(from, offset, data, count).error;
  }
  RANK_FUNCTION dcgn::Error waitSignal(int signal, std::uint64_t atLeast) const {
    return window.waitSignal(signal, atLeast).error;
  }
  RANK_FUNCTION dcgn::Error flush() const { return window.flush().error; }
  RANK_FUNCTION dcgn::Error fence() const { return window.fence().error; }
  RANK_FUNCTION dcgn::Error release() const { return window.release().error; }
};

// In each lane of a round, all ranks put to the one so far ahead: first a long piece, and then a short one
// within it.
struct Puts {
  int distance;
  std::size_t offset, bytes, innerOffset, innerBytes;

  RANK_FUNCTION Puts(std::uint32_t id, int lane, int ranks, std::size_t room) {
    id = draw(id, lane);
    const std::size_t unit = draw(id, 0) % 2 == 0 ? 1 : 16;
    distance = static_cast<int>(draw(id, 1) % ranks);
    bytes = (lane == 0 ? smaller<std::size_t>(room, 300) : room) >> draw(id, 2) % 3 * (draw(id, 3) % 6);
    bytes = draw(id, 4) % (bytes + 1) / unit * unit;
    offset = lane * room + draw(id, 5) % (room - bytes + 1) / unit * unit;
    innerBytes = smaller<std::size_t>(bytes, draw(id, 6) % 50);
    innerOffset = draw(id, 7) % (bytes - innerBytes + 1);
  }

  // The short piece is the start of the same buffer.
  DCGN_RANK unsigned char at(std::uint32_t seed, std::size_t index) const {
    return static_cast<unsigned char>(
        draw(seed, index - innerOffset < innerBytes ? index - innerOffset : index));
  }
};

template <class Comm>
RANK_FUNCTION void expectPuts(Rank<Comm>& r, const Buffer& got, const Puts& puts, std::uint32_t seed) {
  long long wrong = -1;
  for (std::size_t at = got.sharers.index; at < puts.bytes; at += got.sharers.count)
    if (got.data[at] != puts.at(seed, at)) wrong = static_cast<long long>(at);
  EXPECT_EQ(wrong, -1);
}

// The targets learn of a round's puts by signals, by a fence, or by a message after a flush. Lane 0 uses
// local memory.
template <class Comm>
RANK_FUNCTION void randomPuts(Rank<Comm>& r) {
  const std::size_t room = r.params.maxBytes, size = lanes * room + r.me % 3;
  alignas(16) unsigned char storage[300 + bufferOverhead];
  const Buffer local = r.onStack(storage), own = r.take(room);
  const Bytes<Comm> w(r.world, size);
  const Buffer all{w.window.data(), own.sharers};
  EXPECT_EQ(w.window.size(), size);
  int nonzero = 0;
  for (std::size_t at = all.sharers.index; at < size; at += all.sharers.count)
    nonzero += all.data[at] != 0 ? 1 : 0;
  EXPECT_EQ(nonzero, 0);
  w.fence();
  const auto behind = [&](int rank, int distance) { return (rank + r.size - distance) % r.size; };
  std::uint64_t signalled = 0;
  for (int round = 0; round < r.params.count; ++round) {
    r.note = round;
    const std::uint32_t id = draw(r.params.seed, round), way = draw(id, 100) % 3;
    const int used = 1 + static_cast<int>(draw(id, 101) % lanes);
    signalled += way == 0 ? 1 : 0;
    for (int lane = 0; lane < (way == 0 ? lanes : used); ++lane) {
      const Puts puts(id, lane, r.size, room);
      const Buffer& from = lane == 0 ? local : own;
      const int target = (r.me + puts.distance) % r.size;
      r.compose(from, puts.bytes, id + lane);
      r.dawdle();
      w.put(target, puts.offset, from.data, puts.bytes);
      w.put(target, puts.offset + puts.innerOffset, from.data, puts.innerBytes,
            way == 0 ? dcgn::maxSignal - lane : -1);
    }
    if (way == 1) w.fence();
    if (way == 2) w.flush();
    for (int lane = 0; lane < used; ++lane) {
      const Puts puts(id, lane, r.size, room);
      const int origin = behind(r.me, puts.distance), target = (r.me + puts.distance) % r.size;
      if (way == 0) w.waitSignal(dcgn::maxSignal - lane, signalled);
      if (way == 2) r.sendRecv(target, nullptr, 0, origin, nullptr, 0, lane, lane);
      expectPuts(r, all.shifted(puts.offset), puts, seedOf(origin, id + lane));
      if (draw(id, 110 + lane) % 3 != 0) continue;
      // After a fence any window will do, and else the one that has this rank's own puts.
      const int source = way == 1 ? static_cast<int>(draw(id, r.me) % r.size) : target;
      const Buffer& to = lane == 0 ? local : own;
      r.clear(to, puts.bytes);
      w.get(source, puts.offset, to.data, puts.bytes);
      expectPuts(r, to, puts, seedOf(behind(source, puts.distance), id + lane));
    }
    r.dawdle();
    w.fence();
    ++r.tally.verified;
  }
  w.release();
}

// The odd ranks make no call until the even ones have read their windows, and have put an answer there.
template <class Comm>
RANK_FUNCTION void targetComputes(Rank<Comm>& r) {
  const std::size_t bytes = r.params.maxBytes / 4 * 4;
  const Bytes<Comm> w(r.world, bytes + sizeof(int));
  const Buffer own = r.take(bytes), all{w.window.data(), own.sharers};
  const int distance = r.params.distance, half = r.me / distance % 2;
  for (std::size_t at = all.sharers.index; at < bytes; at += all.sharers.count)
    all.data[at] = static_cast<unsigned char>(draw(r.me, at));
  w.fence();
  if (half == 0 && r.me + distance < r.size) {
    r.clear(own, bytes);
    w.get(r.me + distance, 0, own.data, bytes);
    EXPECT_CONTENTS(own, static_cast<std::uint32_t>(r.me + distance), bytes, bytes);
    r.compose(own, bytes, 0);
    w.put(r.me + distance, 0, own.data, bytes);
    w.flush();
    const unsigned char one = 1;
    w.put(r.me + distance, bytes, &one, 1);
  } else if (half == 1) {
    const std::int64_t end = dcgn::nanoseconds() + 8'000'000'000;
    const int& flag = *reinterpret_cast<const int*>(all.data + bytes);
    while (peek(flag) == 0 && dcgn::nanoseconds() < end) sleepFor(20);
    EXPECT_EQ(peek(flag), 1);
  }
  w.fence();
  int wrong = 0;
  for (std::size_t at = all.sharers.index; half == 1 && at < bytes; at += all.sharers.count)
    wrong += all.data[at] != static_cast<unsigned char>(draw(seedOf(r.me - distance, 0), at)) ? 1 : 0;
  EXPECT_EQ(wrong, 0);
  w.release();
}

// With Errors::returned. A refused put writes nothing, and counts nothing.
template <class Comm>
RANK_FUNCTION void badAccessesReturn(Rank<Comm>& r) {
  using dcgn::Error;
  const Buffer own = r.take(64);
  r.compose(own, 64, 0);
  const Bytes<Comm> refused(r.world, r.me == 0 ? ~std::size_t{0} : 8);
  EXPECT_EQ(refused.window.error(), Error::badCount);
  EXPECT_EQ(refused.put(r.next, 0, own.data, 1), Error::badCount);

  // The window outlives its communicator.
  Comm copy = r.world.duplicate();
  const Bytes<Comm> w(copy, 16 + r.me);
  copy.release();
  const std::size_t theirs = 16 + r.next;
  EXPECT_EQ(w.put(r.next, 1, own.data, theirs, 0), Error::outsideWindow);
  EXPECT_EQ(w.put(r.next, theirs + 1, own.data, 0), Error::outsideWindow);
  EXPECT_EQ(w.put(r.next, ~std::size_t{0}, own.data, 2), Error::outsideWindow);
  EXPECT_EQ(w.get(r.next, theirs, own.data, 1), Error::outsideWindow);
  EXPECT_EQ(w.put(r.size, 0, own.data, 1), Error::badRank);
  EXPECT_EQ(w.put(r.next, 0, nullptr, 1), Error::badBuffer);
  EXPECT_EQ(w.put(r.next, 0, own.data, 1, dcgn::maxSignal + 1), Error::badSignal);
  EXPECT_EQ(w.waitSignal(-1, 0), Error::badSignal);
  EXPECT_EQ(w.put(dcgn::noRank, 0, own.data, 1), Error::none);
  EXPECT_EQ(w.put(r.next, theirs, nullptr, 0, 0), Error::none);
  EXPECT_EQ(w.waitSignal(0, 1), Error::none);
  w.fence();
  for (int at = 0; at < 16 + r.me; ++at) EXPECT_EQ(w.window.data()[at], 0);
  EXPECT_CONTENTS(own, seedOf(r.me, 0), 64, 64);
  EXPECT_EQ(w.release(), Error::none);
  EXPECT_EQ(w.put(r.next, 0, own.data, 1), Error::released);
  EXPECT_EQ(w.get(r.next, 0, own.data, 1), Error::released);
  EXPECT_EQ(w.waitSignal(0, 0), Error::released);
  EXPECT_EQ(w.fence(), Error::released);
  EXPECT_EQ(w.release(), Error::released);
}

// Memory that has been released serves again, and is zeroed again. The halves of the world do this at once.
template <class Comm>
RANK_FUNCTION void manyInTurn(Rank<Comm>& r) {
  const Buffer own = r.take(8);
  r.compose(own, 8, 0);
  Comm half = r.world.split(r.me % 2, 0);
  const int next = (half.rank() + 1) % half.size(), previous = (half.rank() + half.size() - 1) % half.size();
  const unsigned char* places[64] = {};
  int fresh = 0;
  for (int round = 0; round < r.params.count; ++round) {
    const Bytes<Comm> w(half, r.params.maxBytes);
    int known = 0;
    while (known < fresh && places[known] != w.window.data()) ++known;
    if (known == fresh) places[fresh++] = w.window.data();
    for (int at = 0; at < 8; ++at) EXPECT_EQ(w.window.data()[at], 0);
    w.fence();
    w.put(next, 0, own.data, 8, 0);
    w.waitSignal(0, 1);
    EXPECT_EQ(w.window.data()[7], static_cast<unsigned char>(draw(seedOf(2 * previous + r.me % 2, 0), 7)));
    w.release();
  }
  EXPECT(fresh < r.params.count / 2);
  half.release();
}

}  // namespace ranks::one_sided

// Lengths, alignments and kinds of memory.
#pragma once

#include "ranks/cases/point_to_point.hpp"
#include "ranks/rank.hpp"

namespace ranks {

enum class Timing { blocking, receiveFirst, sendFirst };

// Passes one message round the ring, into a buffer with room to spare.
template <class Comm>
RANK_FUNCTION void exchange(Rank<Comm>& r, Buffer out, Buffer in, std::size_t bytes, Timing timing) {
  const std::uint32_t id = draw(static_cast<int>(timing), bytes + r.params.distance);
  if (id % 3 != 0) {
    out = out.shifted((id >> 8) % 8);
    in = in.shifted((id >> 16) % 8);
  }
  const std::size_t capacity = bytes + (id >> 24) % 8;
  r.compose(out, bytes, id);
  r.clear(in, capacity);

  CommStatus status;
  if (timing == Timing::blocking) {
    status = passOn(r, out.data, bytes, in.data, capacity, 1);
  } else if (timing == Timing::receiveFirst) {
    Request receive = r.irecv(r.previous, in.data, capacity);
    r.send(r.next, out.data, bytes, 1);
    // The buffer is the sender's again.
    r.clear(out, smaller<std::size_t>(bytes, 64));
    status = r.wait(receive);
  } else {
    Request send = r.isend(r.next, out.data, bytes, 1);
    r.probe(r.previous);
    status = r.recv(r.previous, in.data, capacity);
    r.wait(send);
  }
  EXPECT_STATUS(status, r.previous, 1, bytes);
  EXPECT_CONTENTS(in, seedOf(r.previous, id), bytes, capacity);
}

template <class Comm>
RANK_FUNCTION void exchangeEachWay(Rank<Comm>& r, const Buffer& out, const Buffer& in, std::size_t bytes) {
  for (int timing = 0; timing < 3; ++timing) exchange(r, out, in, bytes, static_cast<Timing>(timing));
}

template <class Comm>
RANK_FUNCTION void allLengths(Rank<Comm>& r) {
  const std::size_t limit = r.params.maxBytes;
  const Buffer out = r.take(limit);
  const Buffer in = r.take(limit);
  for (std::size_t bytes = 0; bytes < limit; bytes = nextLength(bytes)) {
    r.note = static_cast<long long>(bytes);
    exchangeEachWay(r, out, in, bytes);
  }
  r.note = static_cast<long long>(limit);
  exchangeEachWay(r, out, in, limit);
}

// Two buffers in each kind of memory, with capacities on which all ranks agree.
template <class Comm>
struct Spaces {
  static constexpr int count = 4;
  static constexpr std::size_t localBytes = 1'040;

  DCGN_RANK explicit Spaces(Rank<Comm>& r) {
    const std::size_t most = moderateBytes(r);
    int sharedBytes = static_cast<int>(most);
    if (r.shared.data != nullptr) {
      sharedBytes = static_cast<int>(smaller(most, r.shared.bytes / 2 - 2 * bufferOverhead));
    }
    r.world.allReduce(&sharedBytes, &sharedBytes, 1, dcgn::Min{});
    for (int i = 0; i < count; ++i) {
      const auto space = static_cast<Space>(i);
      capacity[i] = space == Space::local ? localBytes : space == Space::shared ? sharedBytes : most;
      out[i] = space == Space::local ? r.onStack(stack[0]) : r.take(capacity[i], space);
      in[i] = space == Space::local ? r.onStack(stack[1]) : r.take(capacity[i], space);
    }
  }

  alignas(16) unsigned char stack[2][localBytes + bufferOverhead];
  std::size_t capacity[count];
  Buffer out[count];
  Buffer in[count];
};

// A note reads: source space, target space, size class.
template <class Comm>
RANK_FUNCTION void betweenSpaces(Rank<Comm>& r) {
  Spaces<Comm> spaces(r);
  for (int from = 0; from < spaces.count; ++from) {
    for (int to = 0; to < spaces.count; ++to) {
      const std::size_t limit = smaller(spaces.capacity[from], spaces.capacity[to]);
      for (int sizeClass = 0; sizeClass < sizeClasses; ++sizeClass) {
        const std::size_t bytes = lengthOfClass(sizeClass, limit);
        if (bytes == 0 || (bytes == limit && sizeClass > 0)) continue;
        r.note = 100 * from + 10 * to + sizeClass;
        // Over three distances, each pair meets each timing.
        exchange(r, spaces.out[from], spaces.in[to], bytes,
                 static_cast<Timing>((from + to + sizeClass + r.params.distance) % 3));
      }
    }
    for (int sizeClass = 0; sizeClass < 2; ++sizeClass) {
      const std::size_t bytes = lengthOfClass(sizeClass, spaces.capacity[from]);
      r.compose(spaces.out[from], bytes, from);
      r.sendRecvReplace(r.next, r.previous, spaces.out[from].data, bytes);
      EXPECT_CONTENTS(spaces.out[from], seedOf(r.previous, from), bytes, bytes);
    }
  }
}

// Neighbouring ranks use different kinds of memory in the same call.
template <class Comm>
RANK_FUNCTION void collectivesInSpaces(Rank<Comm>& r) {
  Spaces<Comm> spaces(r);
  const std::size_t limit = smaller(spaces.localBytes, spaces.capacity[static_cast<int>(Space::shared)]);
  for (int step = 0; step < 2 * spaces.count; ++step) {
    const std::size_t bytes = step < spaces.count ? 8 : limit;
    const Buffer out = spaces.out[(step + r.me) % spaces.count];
    const Buffer in = spaces.in[(step + r.me / 2) % spaces.count];
    const int root = step % r.size;
    r.note = step;
    r.compose(out, bytes, step);
    r.broadcast(root, out.data, bytes);
    EXPECT_CONTENTS(out, seedOf(root, step), bytes, bytes);

    // Where all bring the same bytes, their maximum is those bytes.
    r.fill(out, {seedOf(0, step), bytes, bytes});
    r.clear(in, bytes);
    r.world.allReduce(out.data, in.data, bytes, dcgn::Max{});
    EXPECT_CONTENTS(in, seedOf(0, step), bytes, bytes);
  }
}

// Rank 0 sends to rank 1. The pattern is in words, for speed, and does not repeat after 4 GiB.
template <class Comm>
RANK_FUNCTION void hugeMessage(Rank<Comm>& r) {
  const std::size_t words = r.params.maxBytes / sizeof(std::uint64_t);
  auto* data = r.template takeArray<std::uint64_t>(words + 1);
  const auto pattern = [](std::size_t i) { return (i + 1) * 0x9e3779b97f4a7c15ULL; };
  const std::size_t first = r.world.threadRank();
  const std::size_t stride = r.world.threadCount();
  for (std::size_t i = first; i <= words; i += stride) data[i] = r.me == 0 ? pattern(i) : 0;
  if (r.me == 0) {
    EXPECT(r.world.send(1, data, words).error == dcgn::Error::none);
    return;
  }
  EXPECT_STATUS(r.world.recv(0, data, words + 1), 0, 0, words * sizeof(std::uint64_t));
  std::size_t wrong = 0;
  for (std::size_t i = first; i < words; i += stride) wrong += data[i] != pattern(i) ? 1 : 0;
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(data[words], 0);
}

}  // namespace ranks

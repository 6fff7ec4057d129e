// Random subarrays, and a model of where their bytes lie that shares nothing with the library's.
#pragma once

#include "ranks/rank.hpp"

namespace ranks::one_sided {

// Its last dimension is in bytes.
struct Box {
  static constexpr std::uint32_t outside = ~0U;

  std::uint32_t sizes[4], subsizes[4], starts[4];

  DCGN_RANK dcgn::Subarray<4> subarray() const {
    return {{sizes[0], sizes[1], sizes[2], sizes[3]},
            {subsizes[0], subsizes[1], subsizes[2], subsizes[3]},
            {starts[0], starts[1], starts[2], starts[3]}};
  }
  DCGN_RANK std::uint32_t span() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }
  DCGN_RANK std::uint32_t bytes() const { return subsizes[0] * subsizes[1] * subsizes[2] * subsizes[3]; }

  // Of the message's byte, in the array.
  DCGN_RANK std::uint32_t offsetOf(std::uint32_t index) const {
    std::uint32_t offset = 0;
    for (std::uint32_t d = 4, stride = 1; d-- != 0; stride *= sizes[d], index /= subsizes[d])
      offset += (starts[d] + index % subsizes[d]) * stride;
    return offset;
  }

  // The reverse, or `outside`.
  DCGN_RANK std::uint32_t indexOf(std::uint32_t offset) const {
    if (offset >= span()) return outside;
    std::uint32_t index = 0;
    for (std::uint32_t d = 4, stride = 1; d-- != 0; stride *= subsizes[d], offset /= sizes[d]) {
      const std::uint32_t within = offset % sizes[d] - starts[d];
      if (within >= subsizes[d]) return outside;
      index += within * stride;
    }
    return index;
  }
};

// The two ends of a message: boxes of the same length in other shapes, each within `room` bytes.
struct Boxes {
  Box out, in;

  Boxes() = default;
  RANK_FUNCTION Boxes(std::uint32_t id, std::size_t room) : out(), in() {
    constexpr std::uint32_t mostPadding = 2;
    const std::uint32_t unit =
        room < 2'000 ? 1 + 3 * (draw(id, 0) % 2) : 0x10080401U >> draw(id, 0) % 4 * 8 & 0xff;
    std::uint32_t counts[4] = {1, 1, 1, draw(id, 1) % 16 == 0 ? 0U : 1U};
    const auto fits = [&] {
      std::size_t span = unit;
      for (const std::uint32_t count : counts) span *= count + mostPadding;
      return span <= room;
    };
    // Half of the messages are short, and the others grow for as long as they fit.
    const std::uint32_t steps = draw(id, 2) % 2 == 0 ? draw(id, 3) % 8 : 60, used = 1 + draw(id, 4) % 4;
    for (std::uint32_t step = 0; step < steps; ++step) {
      std::uint32_t& count = counts[3 - draw(id, 8 + step) % used];
      const std::uint32_t before = count;
      count += count * (1 + draw(id, 80 + step) % 3) / 3 + (count != 0 ? 1 : 0);
      if (!fits()) count = before;
    }
    const auto shape = [&](Box& box, std::uint32_t seed, std::uint32_t turn) {
      const bool isDense = draw(seed, 0) % 5 == 0;
      for (std::uint32_t d = 0; d < 4; ++d) {
        const std::uint32_t each = d == 3 ? unit : 1,
                            padding = isDense ? 0 : draw(seed, 1 + d) % (mostPadding + 1);
        box.subsizes[d] = counts[(d + turn) % 4] * each;
        box.sizes[d] = box.subsizes[d] + padding * each;
        box.starts[d] = draw(seed, 5 + d) % (padding + 1) * each;
      }
    };
    shape(out, draw(id, 5), 0);
    shape(in, draw(id, 6), draw(id, 7) % 2 * draw(id, 7) / 2 % 4);
  }
};

// The receiver's array holds the message of `seed` in its box, and is as it was cleared everywhere else.
template <class Comm>
RANK_FUNCTION void expectDelivered(Rank<Comm>& r, const Buffer& in, const Boxes& boxes, std::uint32_t seed,
                                   bool hasArrived = true) {
  const Contents sent{seed, boxes.out.span(), boxes.out.span()}, cleared{0, 0, boxes.in.span()};
  long long wrong = -1;
  for (std::uint32_t at = in.sharers.index; at < boxes.in.span() + guardBytes; at += in.sharers.count) {
    const std::uint32_t index = hasArrived ? boxes.in.indexOf(at) : Box::outside;
    if (in.data[at] != (index != Box::outside ? sent.at(guardBytes + boxes.out.offsetOf(index))
                                              : cleared.at(guardBytes + at)))
      wrong = at;
  }
  EXPECT_EQ(wrong, -1);
}

}  // namespace ranks::one_sided

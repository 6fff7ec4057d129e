// Random traffic as a pure function of the seed, so that a receiver knows what it is due.
//
// A round has a few waves. In each, most ranks send one message to the rank a random distance on.
// Distances and tags repeat within a round, so that order and matching are at stake.
#pragma once

#include "ranks/buffer.hpp"
#include "ranks/task.hpp"

namespace ranks {

constexpr int waves = 6;

struct Message {
  bool exists;
  bool synchronous;
  int source;
  int target;
  int tag;
  std::size_t bytes;
  std::size_t offset;
  std::uint32_t seed;
};

class TrafficRound {
 public:
  DCGN_RANK TrafficRound(const Params& params, int round, int size)
      : seed_(draw(params.seed, round)), round_(round), size_(size), maxBytes_(params.maxBytes) {}

  DCGN_RANK Message sentBy(int source, int wave) const {
    const std::uint32_t id = draw(draw(seed_, source), wave);
    Message message{};
    message.exists = draw(id, 0) % 8 != 0;
    message.synchronous = draw(id, 1) % 4 == 0;
    message.source = source;
    message.target = (source + distance(wave)) % size_;
    message.tag = 3 * round_ + static_cast<int>(draw(id, 2) % 3);
    message.bytes = draw(id, 3) % (larger<std::size_t>(maxBytes_ >> draw(id, 4) % 16, 40) + 1);
    message.offset = draw(id, 5) % 2 == 0 ? 0 : draw(id, 6) % maxOffset;
    message.seed = id;
    return message;
  }

  DCGN_RANK Message dueTo(int target, int wave) const {
    return sentBy((target + size_ - distance(wave)) % size_, wave);
  }

  // Only before a barrier can a receive take any source and any tag without robbing the next round.
  DCGN_RANK bool endsInBarrier() const { return draw(~seed_, 0) % 3 == 0; }

  // The rank's own choices.
  DCGN_RANK std::uint32_t choose(int rank, int question, std::uint32_t answers) const {
    return draw(draw(seed_ + 1, rank), question) % answers;
  }

 private:
  DCGN_RANK int distance(int wave) const {
    const std::uint32_t which = draw(~seed_, 1 + wave) % 3;
    return static_cast<int>(draw(~seed_, 100 + which) % size_);
  }

  std::uint32_t seed_;
  int round_;
  int size_;
  std::size_t maxBytes_;
};

}  // namespace ranks

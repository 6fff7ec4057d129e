// An operation that is associative but not commutative, on a type whose size is no power of two.
#pragma once

#include <cstdint>

#include "ranks/portable.hpp"

namespace ranks {

// The map x -> scale * x + shift, modulo 2^32, made of `parts` simpler ones.
struct Affine {
  std::uint32_t scale;
  std::uint32_t shift;
  std::uint32_t parts;

  DCGN_RANK bool operator==(const Affine& other) const {
    return scale == other.scale && shift == other.shift && parts == other.parts;
  }
};

struct Compose {
  DCGN_RANK Affine operator()(Affine first, Affine second) const {
    return {second.scale * first.scale, second.scale * first.shift + second.shift,
            first.parts + second.parts};
  }
};

// An odd scale loses no bits.
DCGN_RANK inline Affine affineOf(int owner, std::uint64_t element) {
  const std::uint32_t bits = draw(owner, element);
  return {bits | 1, bits >> 7, 1};
}

}  // namespace ranks

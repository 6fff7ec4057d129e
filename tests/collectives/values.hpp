// The inputs and results of reductions. No grouping of the inputs rounds or overflows, so there is one
// result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "collectives/bytes.hpp"

namespace ranks::collectives {

template <class Op, class... Ops>
constexpr bool isAnyOf = (std::is_same_v<Op, Ops> || ...);

// Uses all of an integer's bits, and no more than a floating-point type holds exactly.
template <class T>
DCGN_RANK auto wideNumber(std::uint32_t bits) {
  if constexpr (std::is_integral_v<T>) {
    const std::uint64_t wide = bits * 0x9e3779b97f4a7c15;
    return static_cast<T>(wide);
  } else {
    return static_cast<int>(bits) >> (32 - 4 * sizeof(T));
  }
}

template <class T, class Op>
DCGN_RANK T inputOf(std::uint32_t seed, int rank, int size, std::size_t element) {
  const std::uint32_t bits = draw(draw(seed, rank), element);
  if constexpr (isAnyOf<Op, Compose>) {
    return affineOf(rank, bits);
  } else if constexpr (isAnyOf<Op, dcgn::MinLoc, dcgn::MaxLoc>) {
    // Ties are common, and the indices are not in rank order.
    return {static_cast<decltype(T::value)>(static_cast<int>(bits % 5) - 2), static_cast<int>(bits >> 8)};
  } else if constexpr (isAnyOf<Op, dcgn::Sum>) {
    return static_cast<T>(wideNumber<T>(bits) / size);  // NOLINT(bugprone-integer-division)
  } else if constexpr (isAnyOf<Op, dcgn::Product>) {
    const int factor = (rank + element) % size < 4 ? 1 + static_cast<int>(bits % 3) : 1;
    return static_cast<T>(!std::is_unsigned_v<T> && bits >> 31 != 0 ? -factor : factor);
  } else if constexpr (isAnyOf<Op, dcgn::Min, dcgn::Max, dcgn::BitXor>) {
    return static_cast<T>(wideNumber<T>(bits));
  } else {
    // About one rank has a say in each element, so that results do not all saturate.
    const bool decides = bits % size == 0;
    const std::uint64_t mask = std::uint64_t{1} << (bits >> 16) % (8 * sizeof(T));
    const T bit = static_cast<T>(mask);
    if constexpr (isAnyOf<Op, dcgn::BitAnd>) return static_cast<T>(decides ? ~bit : ~T{});
    return decides != isAnyOf<Op, dcgn::LogicalAnd> ? bit : T{};
  }
}

template <class T>
DCGN_RANK bool same(const T& a, const T& b) {
  return a == b;
}

template <class T>
DCGN_RANK bool same(const dcgn::Located<T>& a, const dcgn::Located<T>& b) {
  return a.value == b.value && a.index == b.index;
}

template <class T, class Op>
struct Values {
  static RANK_FUNCTION void writeInput(const Buffer& buffer, const Step& step) {
    const std::uint32_t seed = seedOfCopy(buffer, step.seed);
    const std::size_t count = step.parts(Side::in) * step.count;
    const std::size_t spacing = sampleSpacing(step.count);
    for (std::size_t i = buffer.sharers.index * spacing; i < count; i += buffer.sharers.count * spacing) {
      reinterpret_cast<T*>(reachable(buffer))[i] = inputOf<T, Op>(seed, step.me, step.size, i);
    }
  }

  // The first element that is not the rank's input, or its result.
  static RANK_FUNCTION long long wrongValue(const Buffer& buffer, const Step& step, Side side) {
    const bool isInput = side == Side::in;
    const std::uint32_t seed = isInput ? seedOfCopy(buffer, step.seed) : step.seed;
    const int first = isInput ? step.me : 0;
    const int end = isInput ? step.me + 1 : step.ranksFolded();
    const std::size_t offset = isInput ? 0 : step.firstFolded();
    const std::size_t count = step.parts(side) * step.count;
    const std::size_t spacing = sampleSpacing(step.count);
    for (std::size_t i = buffer.sharers.index * spacing; i < count; i += buffer.sharers.count * spacing) {
      T expected = inputOf<T, Op>(seed, first, step.size, offset + i);
      DCGN_NO_UNROLL
      for (int rank = first + 1; rank < end; ++rank) {
        expected = Op{}(expected, inputOf<T, Op>(seed, rank, step.size, offset + i));
      }
      if (!same(reinterpret_cast<const T*>(reachable(buffer))[i], expected)) return static_cast<long long>(i);
    }
    return noMismatch;
  }
};

// The two reductions that `perform` makes.
struct CommonValues {
  using Composed = Values<Affine, Compose>;
  using Summed = Values<double, dcgn::Sum>;

  static DCGN_RANK void writeInput(const Buffer& buffer, const Step& step) {
    step.affine ? Composed::writeInput(buffer, step) : Summed::writeInput(buffer, step);
  }

  static DCGN_RANK long long wrongValue(const Buffer& buffer, const Step& step, Side side) {
    return step.affine ? Composed::wrongValue(buffer, step, side) : Summed::wrongValue(buffer, step, side);
  }
};

}  // namespace ranks::collectives

// allReduce.
#pragma once

#include <cstring>

#include "ranks/cases/affine.hpp"
#include "ranks/rank.hpp"

namespace ranks {

template <class T>
DCGN_RANK bool same(T a, T b) {
  return a == b;
}

DCGN_RANK inline bool same(dcgn::Located<int> a, dcgn::Located<int> b) {
  return a.value == b.value && a.index == b.index;
}

// Reduces `valueOf(rank, element)` with `op`, and compares with a plain loop that uses `model`.
template <class Comm, class Op, class Model, class ValueOf>
RANK_FUNCTION void expectReduction(Rank<Comm>& r, Op op, Model model, ValueOf valueOf) {
  using T = decltype(valueOf(0, 0));
  constexpr int count = 4;
  T in[count];
  T out[count] = {};
  for (int i = 0; i < count; ++i) in[i] = valueOf(r.me, i);
  r.world.allReduce(in, out, count, op);
  for (int i = 0; i < count; ++i) {
    T expected = valueOf(0, i);
    for (int rank = 1; rank < r.size; ++rank) expected = model(expected, valueOf(rank, i));
    EXPECT(same(out[i], expected));
  }
  ++r.note;
}

// A note counts the operations in the order below.
template <class Comm>
RANK_FUNCTION void builtInOperations(Rank<Comm>& r) {
  using Word = std::uint32_t;
  using Pair = dcgn::Located<int>;
  const auto odd = [](int rank, int i) -> Word { return draw(rank, i) | 1; };
  const auto signedValue = [](int rank, int i) { return static_cast<int>(draw(rank, i)); };
  const auto half = [](int rank, int i) { return 0.5 * (rank - i); };
  // Elements: false everywhere, true everywhere but with different bits, true once, true twice.
  const auto truth = [](int rank, int i) { return i == 1 ? 2 << rank % 8 : rank < i - 1 ? 4 + rank : 0; };
  // With ties, which go to the lower index.
  const auto located = [](int rank, int i) {
    return Pair{static_cast<int>(draw(rank, i) % 3), 9'999 - rank};
  };

  expectReduction(
      r, dcgn::Sum{}, [](double a, double b) { return a + b; }, half);
  expectReduction(
      r, dcgn::Product{}, [](Word a, Word b) { return a * b; }, odd);
  expectReduction(
      r, dcgn::Min{}, [](int a, int b) { return smaller(a, b); }, signedValue);
  expectReduction(
      r, dcgn::Max{}, [](int a, int b) { return larger(a, b); }, signedValue);
  expectReduction(
      r, dcgn::BitAnd{}, [](Word a, Word b) { return a & b; }, odd);
  expectReduction(
      r, dcgn::BitOr{}, [](Word a, Word b) { return a | b; }, odd);
  expectReduction(
      r, dcgn::BitXor{}, [](Word a, Word b) { return a ^ b; }, odd);
  expectReduction(
      r, dcgn::LogicalAnd{}, [](int a, int b) { return a != 0 && b != 0 ? 1 : 0; }, truth);
  expectReduction(
      r, dcgn::LogicalOr{}, [](int a, int b) { return a != 0 || b != 0 ? 1 : 0; }, truth);
  expectReduction(
      r, dcgn::LogicalXor{}, [](int a, int b) { return (a != 0) != (b != 0) ? 1 : 0; }, truth);
  expectReduction(
      r, dcgn::MinLoc{}, [](Pair a, Pair b) { return b.value <= a.value ? b : a; }, located);
  expectReduction(
      r, dcgn::MaxLoc{}, [](Pair a, Pair b) { return b.value >= a.value ? b : a; }, located);
}

// A functor that is not commutative, from no elements to several pieces, in place and not.
template <class Comm>
RANK_FUNCTION void rankOrder(Rank<Comm>& r) {
  const std::size_t most = r.params.maxBytes / sizeof(Affine);
  auto* in = r.template takeArray<Affine>(most + 1);
  auto* separate = r.template takeArray<Affine>(most + 1);
  const std::size_t first = r.world.threadRank();
  const std::size_t stride = r.world.threadCount();
  const Affine guard{1, 2, 3};
  for (int step = 2 * sizeClasses - 1; step >= 0; --step) {
    const std::size_t count = smaller(most, (lengthOfClass(step, r.params.maxBytes) + 11) / sizeof(Affine));
    Affine* out = step < sizeClasses ? in : separate;
    r.note = step;
    r.sync();
    for (std::size_t i = first; i < count; i += stride) in[i] = affineOf(r.me, i + step);
    if (r.world.leader()) out[count] = guard;
    r.world.allReduce(in, out, count, Compose{});

    std::size_t wrong = 0;
    for (std::size_t i = first; i < count; i += stride) {
      Affine expected = affineOf(0, i + step);
      for (int rank = 1; rank < r.size; ++rank) expected = Compose{}(expected, affineOf(rank, i + step));
      if (!(out[i] == expected) || !(out == in || in[i] == affineOf(r.me, i + step))) ++wrong;
    }
    EXPECT_EQ(wrong, 0);
    EXPECT(out[count] == guard);
  }
}

// The magnitudes differ so much that each order of adding rounds differently.
template <class Comm>
RANK_FUNCTION void sameBitsEverywhere(Rank<Comm>& r) {
  constexpr int count = 16;
  const auto valueOf = [](int rank, int i) {
    return static_cast<float>(draw(rank, i) >> draw(i, rank) % 16) / 3.0F;
  };
  float in[count];
  for (int i = 0; i < count; ++i) in[i] = valueOf(r.me, i);

  float reference[count] = {};
  for (int round = 0; round < 3; ++round) {
    if (r.me == round) linger();
    float out[count] = {};
    r.world.allReduce(in, out, count, dcgn::Sum{});
    if (round == 0) {
      memcpy(reference, out, sizeof out);
      r.broadcast(0, reference, sizeof reference);
    }
    for (int i = 0; i < count; ++i) EXPECT(out[i] == reference[i]);
  }
  for (int i = 0; i < count; ++i) {
    double exact = 0;
    for (int rank = 0; rank < r.size; ++rank) exact += valueOf(rank, i);
    EXPECT(reference[i] > exact * 0.9999 && reference[i] < exact * 1.0001);
  }
}

}  // namespace ranks

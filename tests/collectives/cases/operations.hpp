// The built-in operations on their types, and the rounding of sums.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "collectives/exercise.hpp"

namespace ranks::collectives {

// A note counts the pairs of type and operation. The blocking call and the other take turns to be in place.
template <class T, class Op, class Comm>
RANK_FUNCTION void reduceWith(Rank<Comm>& r, const Workspace& space) {
  Step step{Call::allReduce, draw(r.params.seed, ++r.note), r.me, r.size};
  step.count = 3 + step.seed % 60;
  step.elementBytes = sizeof(T);
  DCGN_NO_UNROLL
  for (int turn = 0; turn < 2; ++turn, ++step.seed) {
    step.inPlace = step.seed % 2 == 0;
    const Exercise exercise(step, space);
    const Arguments arguments = exercise.prepare<Values<T, Op>>(r);
    const T* in = static_cast<const T*>(arguments.in);
    T* out = static_cast<T*>(arguments.out);
    if (turn == 0) {
      r.world.allReduce(in, out, step.count, Op{});
    } else {
      Request request = r.world.iallReduce(in, out, step.count, Op{});
      r.wait(request);
    }
    exercise.verify<Values<T, Op>>(r);
  }
}

constexpr std::size_t operationBytes = 1'024;

template <class Op, class... Types, class Comm>
DCGN_RANK void reduceTypes(Rank<Comm>& r, const Workspace& space) {
  (reduceWith<Types, Op>(r, space), ...);
}

template <class... Ops, class Comm>
DCGN_RANK void reduceIntegers(Rank<Comm>& r, const Workspace& space) {
  (reduceTypes<Ops, char, signed char, unsigned char, short, unsigned short, int, unsigned, long,
               unsigned long, long long, unsigned long long>(r, space),
   ...);
}

// Every pair that MPI has. MPI plays this case too.
template <class Comm>
RANK_FUNCTION void allOperations(Rank<Comm>& r) {
  using dcgn::Located;
  const Workspace space = takeWorkspace(r, operationBytes);
  reduceIntegers<dcgn::Sum, dcgn::Product, dcgn::Min, dcgn::Max, dcgn::BitAnd, dcgn::BitOr, dcgn::BitXor,
                 dcgn::LogicalAnd, dcgn::LogicalOr, dcgn::LogicalXor>(r, space);
  reduceTypes<dcgn::Sum, float, double>(r, space);
  reduceTypes<dcgn::Product, float, double>(r, space);
  reduceTypes<dcgn::Min, float, double>(r, space);
  reduceTypes<dcgn::Max, float, double>(r, space);
  reduceTypes<dcgn::MinLoc, Located<int>, Located<float>, Located<double>>(r, space);
  reduceTypes<dcgn::MaxLoc, Located<int>, Located<float>, Located<double>>(r, space);
}

// What nvcc compiles in good time: each operation and each type once. MPI plays this case too.
template <class Comm>
RANK_FUNCTION void eachOperation(Rank<Comm>& r) {
  const Workspace space = takeWorkspace(r, operationBytes);
  reduceWith<float, dcgn::Sum>(r, space);
  reduceWith<double, dcgn::Product>(r, space);
  reduceWith<std::int8_t, dcgn::Min>(r, space);
  reduceWith<std::uint64_t, dcgn::Max>(r, space);
  reduceWith<std::uint16_t, dcgn::BitAnd>(r, space);
  reduceWith<std::int64_t, dcgn::BitOr>(r, space);
  reduceWith<std::uint8_t, dcgn::BitXor>(r, space);
  reduceWith<std::int16_t, dcgn::LogicalAnd>(r, space);
  reduceWith<std::uint32_t, dcgn::LogicalOr>(r, space);
  reduceWith<std::int32_t, dcgn::LogicalXor>(r, space);
  reduceWith<dcgn::Located<int>, dcgn::MinLoc>(r, space);
  reduceWith<dcgn::Located<double>, dcgn::MaxLoc>(r, space);
}

// For a few slots and no CPU ranks: inputs shrink with the number of ranks, and only nvcc has the types.
template <class Comm>
RANK_FUNCTION void halfPrecision([[maybe_unused]] Rank<Comm>& r) {
#ifdef __CUDACC__
  const Workspace space = takeWorkspace(r, operationBytes);
  reduceTypes<dcgn::Sum, __half, __nv_bfloat16>(r, space);
  reduceWith<__half, dcgn::Max>(r, space);
  reduceWith<__nv_bfloat16, dcgn::Product>(r, space);
#endif
}

struct Chain {
  Affine map;
  DCGN_RANK Chain operator*(const Chain& next) const { return {Compose{}(map, next.map)}; }
};

// Product commutes on numbers, but here it calls an operator that does not.
template <class Comm>
RANK_FUNCTION void ownOperatorKeepsOrder(Rank<Comm>& r) {
  Comm backwards = reversed(r.world);
  Chain chain{affineOf(backwards.rank(), 0)}, expected{affineOf(0, 0)};
  backwards.allReduce(&chain, &chain, 1, dcgn::Product{});
  for (int rank = 1; rank < r.size; ++rank) expected = expected * Chain{affineOf(rank, 0)};
  EXPECT(chain.map == expected.map);
  release(backwards);
}

// Each grouping of these rounds differently.
DCGN_RANK inline double unevenTerm(int rank, std::size_t element) {
  const std::size_t which = element == 0 ? rank % 3 : draw(rank, element) % 3;
  return which == 0 ? 1e16 : which == 1 ? 1 : -1e16;
}

// Ranks arrive in another order in each round, and all must get what rank 0 got in the first.
template <class Comm>
RANK_FUNCTION void sameBits(Rank<Comm>& r) {
  const std::size_t most = smaller<std::size_t>(r.params.maxBytes / sizeof(double), 400'000 / r.size);
  auto* in = r.template takeArray<double>(most);
  auto* out = r.template takeArray<double>(most);
  auto* reference = r.template takeArray<double>(most);
  const std::size_t first = r.world.threadRank();
  const std::size_t stride = r.world.threadCount();
  for (std::size_t i = first; i < most; i += stride) in[i] = unevenTerm(r.me, i);

  for (int variant = 0; variant < 4; ++variant) {
    const Call call = variant % 2 == 0 ? Call::allReduce : Call::iallReduce;
    const std::size_t count = variant < 2 ? 3 : most;
    for (int round = 0; round < 4; ++round) {
      r.note = 10 * variant + round;
      if (draw(r.me, r.note) % 3 == 0) linger();
      perform(r, r.world, {call, 0, in, round == 0 ? reference : out, count});
      if (round == 0) r.broadcast(0, reference, count * sizeof(double));
      for (std::size_t i = first; i < count && round != 0; i += stride) EXPECT(out[i] == reference[i]);
    }
    for (std::size_t i = first; i < count; i += stride) {
      double error = reference[i];
      for (int rank = 0; rank < r.size; ++rank) error -= unevenTerm(rank, i);
      EXPECT(error > -1e9 && error < 1e9);
    }
  }
}

}  // namespace ranks::collectives

// reduce, allReduce and their nonblocking forms: element k of the output combines element k of all ranks'
// inputs. In a reduce, only the root uses the output. All ranks name the same count, type and operation.
#pragma once

#include "dcgn/detail/collectives/reductions.hpp"

namespace dcgn::detail {

template <class Group>
DCGN_INLINE Reduction reduceOf(Collective<Group>& c, int root, const char* in, char* out, u64 bytes) {
  c.needRoot(root);
  return {in, out, bytes, 0, c.member.rank == root ? bytes : 0, Fold::total};
}

DCGN_INLINE Reduction allReduceOf(const char* in, char* out, u64 bytes) {
  return {in, out, bytes, 0, bytes, Fold::total};
}

template <class Group, class Elements>
DCGN_INLINE Error reduce(Collective<Group> c, int root, const char* in, char* out, u64 bytes,
                         const Elements& elements) {
  const Reduction what = reduceOf(c, root, in, out, bytes);
  return Reductions<Group, Elements>::template run<false>(c, root, bytes, what, elements);
}

template <class Group, class Elements>
DCGN_INLINE Request ireduce(Collective<Group> c, int root, const char* in, char* out, u64 bytes,
                            const Elements& elements) {
  const Reduction what = reduceOf(c, root, in, out, bytes);
  return Reductions<Group, Elements>::start(c, root, what, elements);
}

template <class Group, class Elements>
DCGN_INLINE Error allReduce(const Collective<Group>& c, const char* in, char* out, u64 bytes,
                            const Elements& elements) {
  return Reductions<Group, Elements>::template run<false>(c, 0, bytes, allReduceOf(in, out, bytes), elements);
}

template <class Group, class Elements>
DCGN_INLINE Request iallReduce(const Collective<Group>& c, const char* in, char* out, u64 bytes,
                               const Elements& elements) {
  return Reductions<Group, Elements>::start(c, 0, allReduceOf(in, out, bytes), elements);
}

}  // namespace dcgn::detail

// The built-in reduction operations.
#pragma once

#include "dcgn/detail/macros.hpp"

namespace dcgn {

/// A value and where it was found, for MinLoc and MaxLoc.
template <class T>
struct Located {
  T value;
  int index;
};

#define DCGN_DEFINE_OP(Name, result)                       \
  struct Name {                                            \
    template <class T>                                     \
    DCGN_RANK T operator()(const T& a, const T& b) const { \
      return static_cast<T>(result);                       \
    }                                                      \
  }

DCGN_DEFINE_OP(Sum, (a + b));
DCGN_DEFINE_OP(Product, (a * b));
DCGN_DEFINE_OP(Min, b < a ? b : a);
DCGN_DEFINE_OP(Max, a < b ? b : a);
DCGN_DEFINE_OP(BitAnd, (a & b));
DCGN_DEFINE_OP(BitOr, a | b);
DCGN_DEFINE_OP(BitXor, a ^ b);
DCGN_DEFINE_OP(LogicalAnd, a != T{} && b != T{});
DCGN_DEFINE_OP(LogicalOr, a != T{} || b != T{});
DCGN_DEFINE_OP(LogicalXor, (a != T{}) != (b != T{}));
// As in MPI, the lower index wins a tie.
DCGN_DEFINE_OP(MinLoc, b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a);
DCGN_DEFINE_OP(MaxLoc, a.value < b.value || (b.value == a.value && b.index < a.index) ? b : a);

#undef DCGN_DEFINE_OP

}  // namespace dcgn

// The buffers that gfortran does not pass where they lie.
#pragma once

namespace dcgn::fortran {

enum class Flaw : int {
  none,
  temporary,  ///< a copy of an array's component, or an expression's value, which is freed after the call
  spread,     ///< a pointer to an array's component, whose sections get a wrong address
  address,    ///< a c_ptr, which arrives as what it points to, or a class(*) scalar, which looks the same
};

/// Refuses any but `none`.
void check(Flaw flaw);

}  // namespace dcgn::fortran

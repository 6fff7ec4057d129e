#include "flaws.hpp"

#include "arguments.hpp"

namespace dcgn::fortran {

namespace {

/// What gfortran 8 and later pass to a procedure without bind(c). Only `rank` of the dimensions exist.
struct GnuDescriptor {
  const void* first;
  std::ptrdiff_t offset, elementBytes;
  int version;
  signed char rank, type;
  short attribute;
  std::ptrdiff_t span;  ///< the bytes in a stride of 1
  struct {
    std::ptrdiff_t stride, lower, upper;
  } dimension[CFI_MAX_RANK];
};

constexpr int typeOfCPtr = 10;

Flaw flawOf(const void* descriptor, bool outlastsCall) {
  if (!DCGN_GFORTRAN) return Flaw::none;
  const auto* const array = static_cast<const GnuDescriptor*>(descriptor);
  if (array->first == nullptr || array->elementBytes == 0) return Flaw::none;
  if (array->rank == 0) return outlastsCall && array->type == typeOfCPtr ? Flaw::address : Flaw::none;
  // A variable's bounds start at 1 here, whatever it was declared with. A temporary's start at 0.
  bool isTemporary = true;
  for (int d = 0; d < array->rank; ++d) {
    const auto& each = array->dimension[d];
    if (each.upper < each.lower) return Flaw::none;  // it is empty, or of assumed size
    isTemporary = isTemporary && each.lower == 0;
  }
  // A section of such a pointer looks like the whole of another, so the right ones cannot be told apart.
  if (array->span != array->elementBytes) return Flaw::spread;
  return isTemporary && outlastsCall ? Flaw::temporary : Flaw::none;
}

}  // namespace

void check(Flaw flaw) {
  if (flaw == Flaw::none) return;
  if (flaw == Flaw::address)
    c::refuse(DCGN_ERR_BUFFER,
              "the buffer is a c_ptr or a class(*) scalar; pass the data with its type, from c_f_pointer or "
              "select type");
  c::refuse(
      DCGN_ERR_BUFFER,
      "{}. Use an array of your own, or pass the first element, such as p(1)%x, with a datatype from "
      "dcgn_type_vector",
      flaw == Flaw::temporary
          ? "the buffer is an expression or a component of an array, such as p%x, and gfortran passes a "
            "copy that is gone when this call returns"
          : "the buffer points to a part of each element of an array, such as p%x, and gfortran can give "
            "that a wrong address");
}

extern "C" {

// NOLINTBEGIN(readability-identifier-naming): Fortran's names for external procedures
Flaw dcgn_flaw_(const void* descriptor) { return flawOf(descriptor, false); }
Flaw dcgn_lasting_flaw_(const void* descriptor) { return flawOf(descriptor, true); }
// NOLINTEND(readability-identifier-naming)

void dcgnFortranRefuse(const char* name, const Flaw& flaw, int* ierror) {
  finish(c::guarded(name, [&] { check(flaw); }), ierror);
}

}  // extern "C"

}  // namespace dcgn::fortran

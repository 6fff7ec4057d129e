// MPI's names for the types and operations of the cases.
#pragma once

#include <mpi.h>

#include <type_traits>

#include "collectives/values.hpp"

namespace ranks::collectives {

template <class T>
MPI_Datatype typeOf() {
  if constexpr (std::is_integral_v<T>) {
    constexpr bool isSigned = std::is_signed_v<T>;
    if (sizeof(T) == 1) return isSigned ? MPI_INT8_T : MPI_UINT8_T;
    if (sizeof(T) == 2) return isSigned ? MPI_INT16_T : MPI_UINT16_T;
    if (sizeof(T) == 4) return isSigned ? MPI_INT32_T : MPI_UINT32_T;
    return isSigned ? MPI_INT64_T : MPI_UINT64_T;
  }
  if (std::is_void_v<T>) return MPI_BYTE;
  if (isAnyOf<T, float>) return MPI_FLOAT;
  if (isAnyOf<T, double>) return MPI_DOUBLE;
  if (isAnyOf<T, dcgn::Located<int>>) return MPI_2INT;
  if (isAnyOf<T, dcgn::Located<float>>) return MPI_FLOAT_INT;
  return isAnyOf<T, dcgn::Located<double>> ? MPI_DOUBLE_INT : MPI_DATATYPE_NULL;
}

template <>
inline MPI_Datatype typeOf<Affine>() {
  static MPI_Datatype type = MPI_DATATYPE_NULL;
  if (type == MPI_DATATYPE_NULL) {
    MPI_Type_contiguous(3, MPI_UINT32_T, &type);
    MPI_Type_commit(&type);
  }
  return type;
}

inline MPI_Op opOf(dcgn::Sum) { return MPI_SUM; }
inline MPI_Op opOf(dcgn::Product) { return MPI_PROD; }
inline MPI_Op opOf(dcgn::Min) { return MPI_MIN; }
inline MPI_Op opOf(dcgn::Max) { return MPI_MAX; }
inline MPI_Op opOf(dcgn::BitAnd) { return MPI_BAND; }
inline MPI_Op opOf(dcgn::BitOr) { return MPI_BOR; }
inline MPI_Op opOf(dcgn::BitXor) { return MPI_BXOR; }
inline MPI_Op opOf(dcgn::LogicalAnd) { return MPI_LAND; }
inline MPI_Op opOf(dcgn::LogicalOr) { return MPI_LOR; }
inline MPI_Op opOf(dcgn::LogicalXor) { return MPI_LXOR; }
inline MPI_Op opOf(dcgn::MinLoc) { return MPI_MINLOC; }
inline MPI_Op opOf(dcgn::MaxLoc) { return MPI_MAXLOC; }

inline MPI_Op opOf(Compose) {
  // MPI passes the lower ranks' value first, and takes the result in the second.
  const auto compose = [](void* lower, void* higher, int* count, MPI_Datatype*) {
    auto* results = static_cast<Affine*>(higher);
    for (int i = 0; i < *count; ++i) results[i] = Compose{}(static_cast<Affine*>(lower)[i], results[i]);
  };
  static MPI_Op op = MPI_OP_NULL;
  if (op == MPI_OP_NULL) MPI_Op_create(compose, /*commute=*/0, &op);
  return op;
}

}  // namespace ranks::collectives

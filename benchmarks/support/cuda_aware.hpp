#pragma once

#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "support/mpi_check.hpp"

namespace samples {

/// Whether the running MPI says that it takes device pointers. It need not be the MPI that the program was
/// built with, so no macro can tell.
inline bool mpiIsCudaAware() {
  int aware = 0;
#if defined(OMPI_HAVE_MPI_EXT_CUDA)
  aware = MPIX_Query_cuda_support();
#elif defined(MPIX_GPU_SUPPORT_CUDA)  // MPICH
  checkMpi(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &aware), "MPIX_GPU_query_support");
#endif
  return aware != 0;
}

}  // namespace samples

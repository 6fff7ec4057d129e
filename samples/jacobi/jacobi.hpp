// Jacobi's iteration for Laplace's equation on a square, of which each process has a strip of rows.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <dcgn/dcgn.hpp>

namespace jacobi {

/// A block takes a tile at a time, and each of its threads one column of that.
constexpr int threads = 512, tileRows = 8;

/// One process's part. Its pointers are to device memory.
struct Strip {
  int process, processes;
  int rows, columns, pitch;
  double*
      grids[2];  ///< at row 0, column 0; a halo or the fixed border lies all round, and a tile's room below
  double* changes;  ///< the original's largest of any point in each iteration; zero at first
  int* claims;      ///< for each iteration, the tiles that blocks have claimed; zero at first
  int mostIterations;
  double tolerance;

  /// As it is after that many iterations.
  DCGN_RANK double* row(int iterations, int index) const {
    return (iterations % 2 == 0 ? grids[0] : grids[1]) + index * static_cast<std::ptrdiff_t>(pitch);
  }
};

/// Where a strip meets a neighbour's.
struct Edge {
  /// Neighbours take their common edge in the same turn, 0 or 1.
  DCGN_RANK Edge(const Strip& strip, int turn) {
    const bool upper = (strip.process + turn) % 2 == 1;
    neighbour = strip.process + (upper ? -1 : 1);
    exists = neighbour >= 0 && neighbour < strip.processes;
    ownRow = upper ? 0 : strip.rows - 1;
    haloRow = upper ? -1 : strip.rows;
  }

  bool exists;
  int neighbour, ownRow, haloRow;
};

struct Result {
  int iterations;
  double seconds;
};

// Each iterates until no point changes by as much as the tolerance.
Result solveWithMpi(const Strip& strip, MPI_Comm comm);
Result solveWithDcgn(const Strip& strip, dcgn::Gpu& gpu);

}  // namespace jacobi

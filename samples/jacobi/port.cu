// The port: one kernel runs all iterations, and its grid is the process's rank.
#include <algorithm>

#include "common/cuda_check.hpp"
#include "jacobi/sweep.cuh"

namespace jacobi {
namespace {

using samples::check;

__device__ int iterationsDone;

// [kernel]
/// For the grid that holds the values after that many iterations.
__device__ dcgn::Exchange<dcgn::GridComm> makeHalo(const dcgn::GridComm& world, const Strip& strip,
                                                   int done) {
  dcgn::Message sends[2], receives[2];  // for no rank, unless the edge exists
  for (int turn = 0; turn < 2; ++turn) {
    const Edge edge(strip, turn);
    if (!edge.exists) continue;
    sends[turn] = {edge.neighbour, strip.row(done, edge.ownRow), strip.columns, 0};
    receives[turn] = {edge.neighbour, strip.row(done, edge.haloRow), strip.columns, 0};
  }
  return world.exchange(sends, 2, receives, 2);
}

__global__ void __launch_bounds__(threads, 2) solve(dcgn::Slots slots, Strip strip) {
  const dcgn::GridComm world(slots);
  dcgn::Exchange<dcgn::GridComm> halos[] = {makeHalo(world, strip, 0), makeHalo(world, strip, 1)};
  int done = 0;
  double change = 0;
  do {
    change = sweep(strip, done++);
    halos[done % 2].start();
    change = world.combine(change, dcgn::Max{});
    world.allReduce(&change, &change, 1, dcgn::Max{});
    halos[done % 2].wait();
  } while (done < strip.mostIterations && change >= strip.tolerance);
  for (auto& halo : halos) halo.release();
  if (world.leader()) iterationsDone = done;
}
// [end]

}  // namespace

Result solveWithDcgn(const Strip& strip, dcgn::Gpu& gpu) {
  const double start = MPI_Wtime();
  // [launch]
  const int blocks = std::min(gpu.residentBlocks(solve, threads), tileCount(strip));
  solve<<<blocks, threads>>>(gpu.slots(), strip);
  // [end]
  check(cudaGetLastError(), "the launch");
  check(cudaDeviceSynchronize(), "the kernel");  // a copy that waits for it could hold up the library's
  int done = 0;
  check(cudaMemcpyFromSymbol(&done, iterationsDone, sizeof done), "reading the result");
  return {done, MPI_Wtime() - start};
}

}  // namespace jacobi

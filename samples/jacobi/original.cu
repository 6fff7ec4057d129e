// Plain MPI and CUDA: the host launches each iteration, and carries its halos and its largest change.
#include <cub/block/block_reduce.cuh>

#include "common/cuda_check.hpp"
#include "jacobi/sweep.cuh"

namespace jacobi {
namespace {

using samples::check;

__global__ void __launch_bounds__(threads) step(Strip strip, int iteration) {
  double change = sweep(strip, iteration);
  using Reduce = cub::BlockReduce<double, threads>;
  __shared__ Reduce::TempStorage storage;
  change = Reduce(storage).Reduce(change, [](double a, double b) { return max(a, b); });
  // Doubles that are not negative compare as their bits do.
  if (threadIdx.x == 0)
    atomicMax(reinterpret_cast<long long*>(strip.changes + iteration), __double_as_longlong(change));
}

}  // namespace

Result solveWithMpi(const Strip& strip, MPI_Comm comm) {
  cudaStream_t stream = nullptr;
  double* change = nullptr;
  const int n = strip.columns;
  check(cudaStreamCreate(&stream), "creating a stream");
  check(cudaMallocHost(&change, (1 + 4 * n) * sizeof(double)), "pinning memory");
  double *const out = change + 1, *const in = out + 2 * n;
  const auto copy = [&](double* to, const double* from, int count) {
    check(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDefault, stream), "a copy");
  };

  const double start = MPI_Wtime();
  int done = 0;
  // [loop]
  do {
    step<<<tileCount(strip), threads, 0, stream>>>(strip, done++);
    for (int turn = 0; turn < 2; ++turn)
      if (const Edge edge(strip, turn); edge.exists) copy(out + turn * n, strip.row(done, edge.ownRow), n);
    copy(change, strip.changes + done - 1, 1);
    check(cudaStreamSynchronize(stream), "an iteration");
    for (int turn = 0; turn < 2; ++turn) {
      const Edge edge(strip, turn);
      if (!edge.exists) continue;
      MPI_Sendrecv(out + turn * n, n, MPI_DOUBLE, edge.neighbour, 0, in + turn * n, n, MPI_DOUBLE,
                   edge.neighbour, 0, comm, MPI_STATUS_IGNORE);
      copy(strip.row(done, edge.haloRow), in + turn * n, n);
    }
    MPI_Allreduce(MPI_IN_PLACE, change, 1, MPI_DOUBLE, MPI_MAX, comm);
  } while (done < strip.mostIterations && *change >= strip.tolerance);
  // [end]
  check(cudaStreamSynchronize(stream), "the last halos");
  const double seconds = MPI_Wtime() - start;

  check(cudaFreeHost(change), "freeing memory");
  check(cudaStreamDestroy(stream), "destroying a stream");
  return {done, seconds};
}

}  // namespace jacobi

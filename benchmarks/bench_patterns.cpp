#include "harness/job.hpp"
#include "patterns/sweep.hpp"
#ifdef BENCH_HAS_CUDA
#include "baselines/everyday_baselines.hpp"
#endif

int main(int argc, char** argv) {
  const bench::Usage usage{"The everyday patterns of MPI programs, with the worst ratio of each sweep.",
                           bench::everydayTests, 8, 16U << 10U, bench::takesSweeps};
  return bench::Job::main(argc, argv, usage, 128, [](auto& job, auto& test, auto& options, auto& report) {
    std::vector<bench::Comparison> baselines;
#ifdef BENCH_HAS_CUDA
    if (job.withinOneGpu() && !options.warps && !options.grids && options.idleRanks == 0)
      baselines = bench::blockBaselines();
#endif
    bench::measureEveryday(job, baselines, test, options, report);
  });
}

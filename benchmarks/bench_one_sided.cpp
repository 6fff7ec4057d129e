#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "harness/job.hpp"
#include "patterns/halos.hpp"
#include "patterns/ping_pong.hpp"
#include "patterns/solver_calls.hpp"
#include "patterns/sweep.hpp"
#include "patterns/window_access.hpp"
#ifdef BENCH_HAS_CUDA
#include "baselines/everyday_baselines.hpp"
#include "baselines/floors.hpp"
#endif

namespace bench {
namespace {

const std::map<std::string, SolverCalls::Kind> solverTests{{"sync", SolverCalls::Kind::sync},
                                                           {"combine", SolverCalls::Kind::combine},
                                                           {"allreduce", SolverCalls::Kind::allReduce}};

template <class Pattern>
Times playIfItFits(Job& job, const Pattern& pattern, Rounds rounds, const Series& series) {
  if (series.threads > Pattern::mostThreads)
    throw Refusal(fmt::format("--threads can be at most {} for {}", Pattern::mostThreads, series.test));
  return job.play(pattern, rounds, series.threads);
}

void measureExchange(Job& job, const Test& test, int threads, const Options& options, Report& report) {
  std::vector<Comparison> baselines;
#ifdef BENCH_HAS_CUDA
  if (job.withinOneGpu() && !options.warps) baselines.push_back(bareStores());
#endif
  const PlayEveryday play = [&](const Everyday& torus, Rounds rounds, int) {
    return job.play(Halos{Halos::Kind::buffersByExchange, torus}, rounds, threads);
  };
  sweep(play, job.size(), threads, baselines, test, options, report);
}

/// A size stands for the largest cube whose face fits in it.
void measureFaces(Job& job, const Test& test, int threads, const Options& options, Report& report) {
  std::set<std::size_t> edges;
  for (const std::size_t bytes : test.sizes)
    edges.insert(static_cast<std::size_t>(std::sqrt(std::max<std::size_t>(bytes / sizeof(double), 1))));
  const Everyday torus = everydayOf("halo-3d", 0, 0, job.size() - 1);
  for (const auto& [kind, variant] :
       {std::pair{Halos::Kind::facesByExchange, "exchange"}, {Halos::Kind::facesByRequests, "nonblocking"}}) {
    const Series series{test.name, variant, threads};
    for (const std::size_t edge : edges) {
      const Halos pattern{kind, torus, {edge}};
      const Times times = playIfItFits(job, pattern, options.rounds(0, {10, 60}), series);
      report.addLatency(series, pattern.cube.faceBytes(), times, 1);
    }
  }
}

void measureWindow(Job& job, const Test& test, int threads, const Options& options, Report& report) {
  const bool gets = test.name == "get";
  const Series series{test.name, "", threads};
  for (const std::size_t bytes : test.sizes) {
    const WindowAccess pattern{gets ? WindowAccess::Kind::get : WindowAccess::Kind::putSignal, bytes};
    const Times times = playIfItFits(job, pattern, options.rounds(bytes, PingPong::usualRounds), series);
    report.addLatency(series, bytes, times, gets ? 1 : 2);
  }
}

void measureSolverCall(Job& job, const Test& test, int threads, const Options& options, Report& report) {
  const SolverCalls pattern{solverTests.at(test.name),
                            std::size_t{1} * options.blocks.value_or(1) * std::max(threads, 1)};
  const std::size_t bytes = pattern.kind == SolverCalls::Kind::sync ? 0 : sizeof(double);
  const Rounds rounds = options.rounds(bytes, {100, 1000});
  const Series series{test.name, "", threads};
  report.addLatency(series, bytes, playIfItFits(job, pattern, rounds, series), 1);
#ifdef BENCH_HAS_CUDA
  if (options.blocks && job.withinOneGpu()) {
    report.addLatency({test.name, "bare barrier"}, bytes, timeBarrier(*options.blocks * job.size(), rounds),
                      1);
  }
#endif
}

void measure(Job& job, const Test& test, const Options& options, Report& report) {
  const bool isSolverCall = solverTests.count(test.name) != 0;
  if (options.blocks && !isSolverCall)
    throw Refusal(
        fmt::format("{} does not run on grids; with --blocks, give -t sync,combine,allreduce", test.name));
  const auto measureAt = isSolverCall                                ? measureSolverCall
                         : isAmong(test.name, {"put-signal", "get"}) ? measureWindow
                         : test.name == "faces"                      ? measureFaces
                                                                     : measureExchange;
  for (const int threads : job.threadCounts()) measureAt(job, test, threads, options, report);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bench::Usage usage{
      "Halos by exchanges, puts and gets in a window, and the barrier and sums of a solver.",
      {"halo-2d", "halo-3d", "faces", "put-signal", "get", "sync", "combine", "allreduce"},
      8,
      16U << 10U,
      bench::takesSweeps | bench::takesBlocks};
  return bench::Job::main(argc, argv, usage, 128, bench::measure);
}

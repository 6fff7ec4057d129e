#include "baselines/everyday_baselines.hpp"

#include "baselines/everyday_kernels.hpp"
#include "baselines/floors.hpp"

namespace bench {
namespace {

constexpr int warpThreads = 32;

/// The kernel gets `workspaceBytes` of zeroed device memory.
double timeKernel(LaunchEveryday launch, std::size_t workspaceBytes, const Everyday& pattern, Rounds rounds,
                  int threads) {
  const GpuStream stream;
  const int blocks = pattern.last + 1;
  std::vector<Needs> needs(blocks);
  for (int rank = 0; rank < blocks; ++rank) needs[rank] = pattern.needs(rank, blocks);
  Seating seating(Memory::device, 0);
  const Seat* const seats = seating.arrange(needs, rounds);
  const std::shared_ptr<char> workspace = allocate(Memory::device, workspaceBytes);
  check(cudaMemsetAsync(workspace.get(), 0, workspaceBytes, stream.get()), "clearing GPU memory");
  launch(pattern, threads, seats, workspace.get(), stream.get());
  awaitKernel(stream);
  return roundTime(pattern, seating.collect());
}

std::optional<double> timeSketch(const Everyday& pattern, Rounds rounds, int threads) {
  if (pattern.kind == Everyday::Kind::masterWorkers || threads < warpThreads) return std::nullopt;
  return timeKernel(launchSketch, sketchWorkspaceBytes(pattern), pattern, rounds, threads);
}

std::optional<double> timeBare(const Everyday& pattern, Rounds rounds, int threads) {
  if (!(pattern.isOnTorus() || pattern.isRoundTrip()) || threads < pattern.linkCount()) return std::nullopt;
  return timeKernel(launchBare, bareWorkspaceBytes(pattern), pattern, rounds, threads);
}

std::optional<double> timeBareBarrier(const Everyday& pattern, Rounds, int) {
  if (pattern.kind != Everyday::Kind::masterWorkers) return std::nullopt;
  return timeBarrier(pattern.last + 1, {20, 200}).percentile(50);
}

}  // namespace

Comparison bareStores() { return {"bare_us", "Bare (us)", "over bare stores", timeBare}; }

std::vector<Comparison> blockBaselines() {
  return {{"sketch_us", "Sketch (us)", "over the sketch", timeSketch},
          bareStores(),
          {"barrier_us", "Bare barrier (us)", "bare barriers for each request", timeBareBarrier}};
}

}  // namespace bench

// Sets up, times and checks Cannon's algorithm, which is in cannon.cu.
#include <fmt/format.h>

#include <cmath>

#include "cannon/cannon.hpp"
#include "cannon/matrices.hpp"
#include "common/job.hpp"

namespace samples {
namespace {

int floorRoot(int number) { return static_cast<int>(std::sqrt(number)); }

bool isSquare(int number) { return floorRoot(number) * floorRoot(number) == number; }

/// The smallest factor from `least` up that makes `number` a square.
int squaringFactor(int number, int least) {
  int factor = least;
  while (!isSquare(number * factor)) ++factor;
  return factor;
}

Stop explainRankCount(const Job& job) {
  if (job.ranksAreProcesses()) {
    return {
        fmt::format("the processes must form a square grid, but there are {}; try mpirun -np 4", job.size())};
  }
  const int each = squaringFactor(job.processCount(), job.size() / job.processCount());
  const std::string flags =
      job.slots() > 0 ? "--cpu-ranks 0 --gpus 1 --slots-per-gpu" : "--gpus 0 --cpu-ranks";
  return {fmt::format(
      "the ranks must form a square grid (1, 4, 9, 16, ...), but there are {}: {} on CPUs and {} on GPUs.\n"
      "With the same number of processes, {} {} gives {}.",
      job.size(), job.cpuRanks(), job.slots(), flags, each, each * job.processCount())};
}

/// Returns the side of the grid of ranks, after changing a default layout that forms none.
int arrangeGrid(Job& job) {
  if (!isSquare(job.size()) && !job.userChoseLayout()) {
    job.start({1, 1});  // this counts the GPUs, and the processes that have none
    if (const int each = squaringFactor(job.size(), 1); each > 1) job.start({each, each});
  }
  if (!isSquare(job.size())) job.stopIf(explainRankCount(job));
  return floorRoot(job.size());
}

void reset(Job& job, int rank, const Matrices& matrices, const Blocks& blocks) {
  job.memory().write(rank, blocks.a, matrices.blockOfA(rank));
  job.memory().write(rank, blocks.b, matrices.blockOfB(rank));
  job.memory().erase(rank, blocks.c, blocks.elements());
}

int verify(Job& job, const Matrices& matrices, int size, const std::vector<CannonTask>& tasks) {
  std::vector<double> product(size);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const int rank = job.localRanks()[i];
    const Blocks& blocks = tasks[i].blocks;
    matrices.addBlockTimesX(rank, job.memory().read(rank, blocks.c, blocks.elements()), product);
  }
  product = job.sum(product);
  return job.verdict("C x against A (B x), relative", job.isFirstProcess() ? matrices.errorOf(product) : 0,
                     0);
}

int cannon(Job& job) {
  int size = job.cpuRanks() > 0 ? 2048 : 8192;
  bool verifies = false;
  CommandLine options("cannon",
                      "Multiplies two matrices with Cannon's algorithm, on a square grid of ranks.");
  options.number("--size", size, 1, largestMatrix, "Rows and columns of each matrix");
  options.flag("--verify", verifies, "Check the product against an independent reference");
  job.offerRuns(options);
  job.parse(options);

  const int side = arrangeGrid(job);
  const Matrices matrices(size, side);
  const double blockBytes = std::pow(matrices.edge(), 2) * sizeof(float);
  // A rank has three blocks, and the next two arrive while it multiplies.
  job.requireHostMemory([&](int /*rank*/) { return (side > 1 ? 5 : 3) * blockBytes; }, blockBytes);
  job.announce(fmt::format("{0} x {0} matrices in {1} x {1} blocks", size, side));

  std::vector<CannonTask> tasks;
  for (const int rank : job.localRanks()) {
    Blocks blocks{};
    blocks.edge = matrices.edge();
    blocks.c = job.memory().allocate<float>(rank, blocks.elements());
    blocks.a = job.memory().allocate<float>(rank, blocks.elements());
    blocks.b = job.memory().allocate<float>(rank, blocks.elements());
    const auto spare = [&] { return job.memory().allocate<float>(rank, side > 1 ? blocks.elements() : 0); };
    tasks.push_back({blocks, side, {spare(), spare()}});
  }

  const double seconds = job.measure(tasks, [&] {
    for (std::size_t i = 0; i < tasks.size(); ++i) reset(job, job.localRanks()[i], matrices, tasks[i].blocks);
  });
  job.say(
      fmt::format("rate: {:.5g} GFLOP/s ({:.3f} ms)", 2 * std::pow(size, 3) / seconds / 1e9, seconds * 1e3));
  return verifies ? verify(job, matrices, size, tasks) : 0;
}

}  // namespace
}  // namespace samples

int main(int argc, char** argv) {
  return samples::Job::main(argc, argv, {/*cpuRanks=*/4, /*slotsPerGpu=*/4, /*thinsOut=*/true},
                            samples::cannon);
}

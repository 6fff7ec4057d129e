// Sets up, times, checks and draws the solver, which is in cg.cu.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cg/cg.hpp"
#include "cg/pictures.hpp"
#include "cg/reference.hpp"

namespace samples {
namespace {

/// An index into a part's arrays is an int.
constexpr int largestSide = 1024;
/// Beyond this, rounding keeps the true residual above the one that the recurrence reports.
constexpr int mostDigits = 10;
constexpr int vectorCount = 6;

struct Settings {
  int size = 64, digits = 8, iterations = 10'000, solves = 1;
  bool verifies = false;
  std::string plot, slice;
};

Settings parse(Job& job) {
  Settings settings;
  CommandLine options("cg", "Solves Poisson's equation on a cube by conjugate gradient.");
  options.number("--size", settings.size, 1, largestSide, "Points along each edge");
  options.number("--digits", settings.digits, 1, mostDigits,
                 "Stop when the residual has lost this many digits");
  options.number("--iterations", settings.iterations, 1, 1'000'000, "The most iterations of a solve");
  options.number("--solves", settings.solves, 1, 100'000, "Solves in each run, which share one exchange");
  options.flag("--verify", settings.verifies, "Compare the result with the analytic solution");
  options.file("--plot", settings.plot, "Save a plot of the residual as an SVG file");
  options.file("--slice", settings.slice, "Save the solution's middle plane as a PNG file");
  job.offerRuns(options);
  job.parse(options);
  return settings;
}

std::optional<Stop> checkSize(int size, const MeshPlace& place) {
  const int longest = *std::max_element(place.extents, place.extents + 3);
  if (size >= longest) return std::nullopt;
  return Stop{
      fmt::format("the ranks form a mesh of {} x {} x {}, and each needs a point; --size must be at least {}",
                  place.extents[0], place.extents[1], place.extents[2], longest)};
}

CgTask makeTask(RankMemory& memory, int rank, const Part& part, const Settings& settings) {
  // A row's first own point, which follows a ghost, then starts a sector.
  constexpr int lead = Part::alignment - 1;
  const auto allocate = [&] { return memory.allocate<double>(rank, lead + part.length()) + lead; };
  double *const b = allocate(), *const r = allocate();
  std::vector<double> values(part.length());
  memory.write(rank, r, values);
  forEachPoint(part, [&](int i, int z, int y, int x) { values[i] = rightHandSideAt(part.side, z, y, x); });
  memory.write(rank, b, values);
  return {part,
          {b, allocate(), r, allocate(), allocate(), allocate()},
          settings.solves,
          settings.iterations,
          std::pow(10.0, -settings.digits),
          memory.allocate<double>(rank, rank == 0 ? settings.iterations + 1 : 0)};
}

/// Calls visit(value, z, y, x) for each point of the solution that this process has.
template <class Visit>
void forEachValue(Job& job, const std::vector<CgTask>& tasks, Visit visit) {
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const CgTask& task = tasks[index];
    const std::vector<double> values =
        job.memory().read(job.localRanks()[index], task.vectors.x, task.part.length());
    forEachPoint(task.part, [&](int i, int z, int y, int x) { visit(values[i], z, y, x); });
  }
}

/// Rank 0's record of the last solve, as norms relative to the first. What it has not written is NaN.
std::vector<double> residualsOf(Job& job, const CgTask& task) {
  const std::vector<double> history = job.memory().read(0, task.history, task.mostIterations + 1);
  std::vector<double> residuals{1};
  for (std::size_t i = 1; i < history.size() && !std::isnan(history[i]); ++i)
    residuals.push_back(std::sqrt(history[i] / history.front()));
  return residuals;
}

std::vector<double> middlePlane(Job& job, const std::vector<CgTask>& tasks) {
  const int side = tasks.front().part.side;
  std::vector<double> plane(static_cast<std::size_t>(side) * side);
  forEachValue(job, tasks, [&](double value, int z, int y, int x) {
    if (z == side / 2) plane[y * side + x] = value;
  });
  return job.sum(plane);
}

/// The allowance is the largest error that a residual within the tolerance can leave.
int verify(Job& job, const std::vector<CgTask>& tasks) {
  const int side = tasks.front().part.side;
  double error = 0, solution = 0, rightHandSide = 0;
  forEachValue(job, tasks, [&](double value, int z, int y, int x) {
    const double exact = solutionAt(side, z, y, x);
    error += std::pow(value - exact, 2);
    solution += std::pow(exact, 2);
    rightHandSide += std::pow(rightHandSideAt(side, z, y, x), 2);
  });
  const std::vector<double> squares = job.sum({error, solution, rightHandSide});
  return job.verdict("relative 2-norm, against the analytic solution", std::sqrt(squares[0] / squares[1]),
                     tasks.front().tolerance * std::sqrt(squares[2] / squares[1]) / leastEigenvalue(side));
}

int cg(Job& job) {
  const Settings settings = parse(job);
  const std::vector<MeshPlace> places = placeRanks(job);
  job.stopIf(checkSize(settings.size, places.front()));
  const auto partOf = [&](int rank) { return Part(settings.size, places[rank - job.localRanks().front()]); };
  const auto arrayBytes = [&](int rank) {
    return static_cast<double>(partOf(rank).length()) * sizeof(double);
  };
  job.requireHostMemory([&](int rank) { return vectorCount * arrayBytes(rank); },
                        arrayBytes(job.localRanks().front()));
  PictureFile plot, slice;
  const auto saves = [&](const std::string& path) { return job.isFirstProcess() && !path.empty(); };
  job.stopIf(saves(settings.plot) ? plot.create(settings.plot) : std::nullopt);
  job.stopIf(saves(settings.slice) ? slice.create(settings.slice) : std::nullopt);
  const int* const extents = places.front().extents;
  job.announce(fmt::format("{0} x {0} x {0} points in {1} x {2} x {3} parts", settings.size, extents[0],
                           extents[1], extents[2]));

  std::vector<CgTask> tasks;
  for (const int rank : job.localRanks())
    tasks.push_back(makeTask(job.memory(), rank, partOf(rank), settings));
  const double seconds = job.measure(tasks, [&] {
    for (std::size_t i = 0; i < tasks.size(); ++i)
      job.memory().erase(job.localRanks()[i], tasks[i].vectors.x, tasks[i].part.length());
    if (job.isFirstProcess()) job.memory().erase(0, tasks.front().history, settings.iterations + 1);
  });

  if (job.isFirstProcess()) {
    const std::vector<double> residuals = residualsOf(job, tasks.front());
    const double iterations = static_cast<double>(residuals.size() - 1);
    job.say(fmt::format("rate: {:.2f} us an iteration ({:.3f} ms)",
                        seconds * 1e6 / (iterations * settings.solves), seconds * 1e3));
    job.say(fmt::format("residual: {:.2e} of the first after {} iterations{}", residuals.back(), iterations,
                        residuals.back() <= tasks.front().tolerance ? "" : "; it has not converged"));
    if (saves(settings.plot)) plotResiduals(plot, residuals, settings.digits);
  }
  if (!settings.slice.empty()) {
    const std::vector<double> plane = middlePlane(job, tasks);
    if (saves(settings.slice)) drawSlice(slice, plane, settings.size);
  }
  return settings.verifies ? verify(job, tasks) : 0;
}

}  // namespace
}  // namespace samples

int main(int argc, char** argv) {
  return samples::Job::main(argc, argv, {/*cpuRanks=*/4, /*slotsPerGpu=*/8, /*thinsOut=*/true}, samples::cg);
}

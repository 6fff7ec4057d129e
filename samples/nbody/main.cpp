// Sets up, times and checks the N-body simulation, which is in nbody.cu.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string_view>

#include "common/arithmetic.hpp"
#include "common/host.hpp"
#include "common/job.hpp"
#include "nbody/cluster.hpp"
#include "nbody/nbody.hpp"

namespace samples {
namespace {

constexpr int mostBodies = 1 << 24;
constexpr int mostSteps = 1'000'000;
/// About how many interactions the reference computes. Beyond that, it follows a sample of the bodies.
constexpr double referenceBudget = 3e8;
/// A few float roundings.
constexpr double tolerancePerStep = 5e-7;
constexpr double hopeless = std::numeric_limits<double>::infinity();

double interactions(int bodyCount, int steps) { return std::pow(bodyCount, 2) * (steps + 1); }

std::size_t historyLength(int bodyCount, int steps) {
  return static_cast<std::size_t>(bodyCount) * (steps + 1);
}

NbodyTask makeTask(Job& job, int rank, int bodyCount, int steps, bool records) {
  const Share own = shareOf(rank, job.size(), bodyCount);
  const int each = bodiesEach(job.size(), bodyCount);
  RankMemory& memory = job.memory();
  return {bodyCount,
          steps,
          own,
          memory.allocate<Body>(rank, static_cast<std::size_t>(each) * job.size()),
          memory.allocate<Velocity>(rank, own.count),
          memory.allocate<Field>(rank, own.count),
          memory.allocate<Energies>(rank, 1),
          memory.allocate<Body>(rank, records ? historyLength(bodyCount, steps) : 0),
          each};
}

void reset(RankMemory& memory, int rank, const NbodyTask& task) {
  std::vector<Body> bodies;
  std::vector<Velocity> velocities;
  for (int i = 0; i < task.own.count; ++i) {
    const Star star = initialStar(task.own.first + i, task.bodyCount);
    bodies.push_back(star.body);
    velocities.push_back(star.velocity);
  }
  memory.erase(rank, task.bodies, task.bodyCount);
  if (task.history != nullptr) memory.erase(rank, task.history, historyLength(task.bodyCount, task.steps));
  memory.write(rank, task.bodies + task.own.first, bodies);
  memory.write(rank, task.velocities, velocities);
}

bool sameBody(const Body& a, const Body& b) {
  return a.x == b.x && a.y == b.y && a.z == b.z && a.mass == b.mass;
}

/// Each process checks only its own bodies, which proves nothing if it saw the others in the wrong places.
bool processesAgreeOn(Job& job, const std::vector<Body>& history) {
  const std::string_view bytes(reinterpret_cast<const char*>(history.data()), history.size() * sizeof(Body));
  const std::vector<double> hashes = job.gather(static_cast<double>(std::hash<std::string_view>{}(bytes)));
  return std::equal(hashes.begin() + 1, hashes.end(), hashes.begin());
}

/// The worst error among a rank's bodies: every `stride`th, and those at the ends of its share.
double errorOfRank(Job& job, int rank, const NbodyTask& task, const std::vector<Body>& history, int stride) {
  const std::vector<Body> bodies = job.memory().read(rank, task.bodies, task.bodyCount);
  if (!std::equal(bodies.begin(), bodies.end(), history.end() - task.bodyCount, sameBody)) {
    return hopeless;  // the ranks disagree, or a body is NaN
  }

  const std::vector<Velocity> velocities = job.memory().read(rank, task.velocities, task.own.count);
  std::vector<double> errors(task.own.count);
  parallelFor(task.own.count, [&](int i) {
    if (i % stride != 0 && i != task.own.count - 1) return;
    errors[i] = pathError(task.own.first + i, task.bodyCount, history, velocities[i]);
  });
  return std::accumulate(errors.begin(), errors.end(), 0.0, worse);
}

int verify(Job& job, const std::vector<NbodyTask>& tasks, double drift) {
  const NbodyTask& recorder = tasks.front();
  const int bodyCount = recorder.bodyCount;
  const std::vector<Body> history =
      job.memory().read(job.localRanks().front(), recorder.history, historyLength(bodyCount, recorder.steps));
  // An odd stride visits every position within a warp.
  const int stride = static_cast<int>(interactions(bodyCount, recorder.steps) / referenceBudget / 2) * 2 + 1;

  double error = processesAgreeOn(job, history) && std::isfinite(drift) ? 0 : hopeless;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    error = worse(error, errorOfRank(job, job.localRanks()[i], tasks[i], history, stride));
  }
  const std::string which = stride == 1 ? "every body" : fmt::format("one body in {}", stride);
  return job.verdict(which + " against double precision", error, tolerancePerStep * (recorder.steps + 1));
}

int nbody(Job& job) {
  int bodyCount = job.cpuRanks() > 0 ? 8192 : 131072;
  int steps = 10;
  bool verifies = false;
  CommandLine options("nbody", "Simulates a star cluster, in which every body attracts every other.");
  options.number("--size", bodyCount, 1, mostBodies, "Bodies");
  options.number("--steps", steps, 1, mostSteps, "Time steps");
  options.flag("--verify", verifies, "Check the bodies' paths against an independent reference");
  job.offerRuns(options);
  job.parse(options);

  const auto records = [&](int rank) { return verifies && rank == job.localRanks().front(); };
  const double frameBytes = static_cast<double>(bodyCount) * sizeof(Body);
  const double historyBytes = verifies ? frameBytes * (steps + 1) : 0;
  const double rankBytes = frameBytes + 2 * frameBytes / job.size();
  job.requireHostMemory([&](int rank) { return rankBytes + (records(rank) ? historyBytes : 0); },
                        rankBytes + historyBytes);
  job.announce(counted(bodyCount, "body", "bodies") + " for " + counted(steps, "step", "steps"));

  std::vector<NbodyTask> tasks;
  for (const int rank : job.localRanks())
    tasks.push_back(makeTask(job, rank, bodyCount, steps, records(rank)));

  const double seconds = job.measure(tasks, [&] {
    for (std::size_t i = 0; i < tasks.size(); ++i) reset(job.memory(), job.localRanks()[i], tasks[i]);
  });
  const Energies energy = job.memory().read(job.localRanks().front(), tasks.front().energies, 1).front();
  const double drift = std::abs(energy.after / energy.before - 1);
  job.say(fmt::format("rate: {:.4g} billion interactions/s ({:.3f} ms)",
                      interactions(bodyCount, steps) / seconds / 1e9, seconds * 1e3));
  job.say(fmt::format("energy drift: {:.2e} (from {:.7f} to {:.7f})", drift, energy.before, energy.after));
  return verifies ? verify(job, tasks, drift) : 0;
}

}  // namespace
}  // namespace samples

int main(int argc, char** argv) {
  return samples::Job::main(argc, argv, {/*cpuRanks=*/4, /*slotsPerGpu=*/4, /*thinsOut=*/true},
                            samples::nbody);
}

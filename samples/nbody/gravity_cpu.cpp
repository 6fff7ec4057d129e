// A CPU rank's all-pairs gravity, with a target in each vector lane.
#include <algorithm>
#include <array>
#include <cmath>

#include "common/arithmetic.hpp"
#include "nbody/nbody.hpp"

namespace samples {
namespace {

constexpr int lanes = 32;
using Lanes = std::array<float, lanes>;

/// Fills the fields at `count` targets, at most one to a lane.
DCGN_SAMPLE_VECTORIZED void pullOnGroup(const Body* sources, int sourceCount, const Body* targets, int count,
                                        Field* fields) {
  struct {
    Lanes x, y, z;
  } at{};
  struct {
    Lanes x, y, z, depth;
  } sums{};
  for (int lane = 0; lane < count; ++lane) {
    at.x[lane] = targets[lane].x;
    at.y[lane] = targets[lane].y;
    at.z[lane] = targets[lane].z;
  }

  for (int s = 0; s < sourceCount; ++s) {
    const Body source = sources[s];
    for (int lane = 0; lane < lanes; ++lane) {
      Field field{sums.x[lane], sums.y[lane], sums.z[lane], sums.depth[lane]};
      addPull(source, {at.x[lane], at.y[lane], at.z[lane], 0}, field,
              [](float value) { return 1 / std::sqrt(value); });
      sums.x[lane] = field.x;
      sums.y[lane] = field.y;
      sums.z[lane] = field.z;
      sums.depth[lane] = field.depth;
    }
  }

  for (int lane = 0; lane < count; ++lane) {
    fields[lane] = {sums.x[lane], sums.y[lane], sums.z[lane], sums.depth[lane]};
  }
}

}  // namespace

void gravityOnCpu(const NbodyTask& task, const Progress& progress) {
  for (int group = 0; group < task.own.count; group += lanes) {
    progress.reached(group, task.own.count);
    pullOnGroup(task.bodies, task.bodyCount, task.bodies + task.own.first + group,
                std::min(lanes, task.own.count - group), task.fields + group);
  }
}

}  // namespace samples

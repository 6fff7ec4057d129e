// One rank's part in an all-pairs gravity simulation, in units where G and the total mass are 1.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/progress.hpp"

namespace samples {

constexpr float timeStep = 1.0F / 128;
/// Bodies attract as if never closer than this, which bounds the force in a close encounter.
constexpr float softening = 1.0F / 16;

struct alignas(16) Body {
  float x, y, z, mass;
};

struct alignas(16) Velocity {
  float x, y, z;
};

/// Gravity at a body: its acceleration, and the depth of the potential there, its own well included.
struct alignas(16) Field {
  float x, y, z, depth;
};

/// The run of bodies that a rank moves. The last ranks may have fewer, or none.
struct Share {
  int first;
  int count;
};

/// As many as any rank moves. allGather takes parts of one length.
inline int bodiesEach(int ranks, int bodies) { return (bodies + ranks - 1) / ranks; }

inline Share shareOf(int rank, int ranks, int bodies) {
  const int each = bodiesEach(ranks, bodies), first = std::min(rank * each, bodies);
  return {first, std::min(each, bodies - first)};
}

struct Energies {
  double before;
  double after;
};

struct NbodyTask {
  int bodyCount;
  int steps;
  Share own;
  Body* bodies;          // all of them; only the rank's own are known at the start
  Velocity* velocities;  // of its own
  Field* fields;         // at its own
  Energies* energies;    // of the whole system
  Body* history;         // all bodies at the start and after each step, or null
  int bodiesEach;        // `bodies` has room for this many of each rank

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress progress) const;
};

/// Adds one source's pull. `inverseRoot` is each processor's fastest 1 / sqrt.
template <class InverseRoot>
DCGN_RANK inline void addPull(const Body& source, const Body& target, Field& field, InverseRoot inverseRoot) {
  const float dx = source.x - target.x;
  const float dy = source.y - target.y;
  const float dz = source.z - target.z;
  const float inverse = inverseRoot(softening * softening + dx * dx + dy * dy + dz * dz);
  const float depth = source.mass * inverse;
  const float strength = depth * inverse * inverse;
  field.x += strength * dx;
  field.y += strength * dy;
  field.z += strength * dz;
  field.depth += depth;
}

DCGN_RANK inline Field operator+(const Field& a, const Field& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.depth + b.depth};
}

DCGN_RANK inline Velocity kicked(Velocity v, Field field, float time) {
  return {v.x + time * field.x, v.y + time * field.y, v.z + time * field.z};
}

DCGN_RANK inline Body drifted(Body body, Velocity v, float time) {
  return {body.x + time * v.x, body.y + time * v.y, body.z + time * v.z, body.mass};
}

/// A body's kinetic energy, and its half of the potential energy of each pair.
DCGN_RANK inline double energyOf(double mass, Velocity v, Field field) {
  const double depthFromOthers = field.depth - mass / softening;
  return mass / 2 * (v.x * v.x + v.y * v.y + v.z * v.z - depthFromOthers);
}

/// Fills task.fields from task.bodies.
void gravityOnCpu(const NbodyTask& task, const Progress& progress);

}  // namespace samples

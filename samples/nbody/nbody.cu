// The N-body simulation, for CPU ranks and slots alike.
#include "common/launch.cuh"
#include "nbody/nbody.hpp"

#ifdef __CUDACC__
#include "nbody/gravity_gpu.cuh"
#endif

namespace samples {
namespace {

#ifdef __CUDACC__
/// A block has a multiprocessor to itself, also where processes share the GPU. A grid's has fewer threads,
/// and so registers to spare; without those, ptxas gives the force loop's operands conflicting banks.
template <class Comm>
constexpr int slotThreads = std::is_same_v<Comm, dcgn::GridComm> ? 256 : 512;
#endif

/// A report is a store across the bus, which the next message would wait for.
constexpr int stepsPerReport = 64;

template <class Comm>
DCGN_RANK void record(Comm& world, const NbodyTask& task, int step) {
  if (task.history == nullptr) return;
  Body* const frame = task.history + static_cast<std::size_t>(step) * task.bodyCount;
  for (int i = world.threadRank(); i < task.bodyCount; i += world.threadCount()) frame[i] = task.bodies[i];
}

template <class Comm>
DCGN_RANK void computeFields(Comm& world, const NbodyTask& task, const Progress& progress) {
#ifdef __CUDA_ARCH__
  constexpr int threads = slotThreads<Comm>;
  gravityOnGpu<threads>(task.bodies, {0, task.bodyCount}, task.own, world.threadRank() / threads,
                        world.threadCount() / threads, progress,
                        [fields = task.fields](int i, const Field& field) { fields[i] = field; });
#else
  gravityOnCpu(task, progress);
#endif
  world.sync();  // other threads use these fields, and go on to move the bodies that were read
}

/// Ends a step with half a kick. Unless it is the last, the next one begins with the other half and a drift.
/// A thread takes the same bodies here as in totalEnergy, so the two need no sync between them.
template <class Comm>
DCGN_RANK void leap(Comm& world, const NbodyTask& task, int step) {
  for (int i = world.threadRank(); i < task.own.count; i += world.threadCount()) {
    const Field field = task.fields[i];
    const Body body = task.bodies[task.own.first + i];
    Velocity velocity = task.velocities[i];
    if (step > 0) velocity = kicked(velocity, field, timeStep / 2);
    if (step < task.steps) {
      velocity = kicked(velocity, field, timeStep / 2);
      task.bodies[task.own.first + i] = drifted(body, velocity, timeStep);
    }
    task.velocities[i] = velocity;
  }
}

// These two are not inlined: what they kept in registers from step to step, the force loop would lack.

template <class Comm>
[[gnu::noinline]] DCGN_RANK void exchangeBodies(Comm& world, const NbodyTask& task) {
  world.allGather(task.bodies, task.bodies, task.bodiesEach);
}

template <class Comm>
[[gnu::noinline]] DCGN_RANK double totalEnergy(Comm& world, const NbodyTask& task) {
  double ofThread = 0;
  for (int i = world.threadRank(); i < task.own.count; i += world.threadCount()) {
    ofThread += energyOf(task.bodies[task.own.first + i].mass, task.velocities[i], task.fields[i]);
  }
  const double ofRank = world.combine(ofThread, dcgn::Sum{});
  double total = 0;
  world.allReduce(&ofRank, &total, 1, dcgn::Sum{});
  return total;
}

}  // namespace

/// Leapfrog integration, in its kick-drift-kick form.
template <class Comm>
DCGN_RANK void NbodyTask::operator()(Comm& world, Progress progress) const {
  double before = 0;
  for (int step = 0; step <= steps; ++step) {
    if (step % stepsPerReport == 0) progress.reached(step, steps + 1);
    exchangeBodies(world, *this);
    record(world, *this, step);
    computeFields(world, *this, progress.part(step, steps + 1));
    if (step == 0) before = totalEnergy(world, *this);
    leap(world, *this, step);
  }
  const double after = totalEnergy(world, *this);
  if (world.leader()) *energies = {before, after};
}

#ifdef __CUDACC__
/// One block finishes a small step before the calls of several blocks would have met.
template <>
SlotKernel<NbodyTask> kernelFor(const NbodyTask& task) {
  constexpr std::int64_t mostInteractionsForOneBlock = 1 << 18;
  constexpr int ofBlock = slotThreads<dcgn::BlockComm>, ofGrid = slotThreads<dcgn::GridComm>;
  if (std::int64_t{task.own.count} * task.bodyCount <= mostInteractionsForOneBlock)
    return {runOnSlots<dcgn::BlockComm, ofBlock, NbodyTask>, dcgn::perBlock(ofBlock)};
  return {runOnSlots<dcgn::GridComm, ofGrid, NbodyTask, ofGrid>, dcgn::perGrid(ofGrid)};
}
#endif

template double Job::measure(const std::vector<NbodyTask>&, const std::function<void()>&);

}  // namespace samples

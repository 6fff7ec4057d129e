// Conjugate gradient on a mesh of ranks, for CPU ranks and slots alike.
#include "cg/sweeps.hpp"
#include "common/launch.cuh"

namespace samples {
namespace {

// [halo]
template <class Comm>
DCGN_RANK dcgn::Cartesian<3> meshOf(const Comm& world) {
  return world.cartesian({false, false, false});
}

/// Each rank's outermost points go to its neighbours' ghosts. A tag is the face that a message leaves by.
template <class Comm>
DCGN_RANK dcgn::Exchange<Comm> makeHalo(const Comm& world, const Part& part, double* array) {
  const dcgn::Cartesian<3> mesh = meshOf(world);
  dcgn::Message sends[faceCount], receives[faceCount];
  for (int face = 0; face < faceCount; ++face) {
    const int neighbour = mesh.neighbour(face / 2, face % 2 == 0 ? -1 : 1);
    sends[face] = {neighbour, array, part.outermost(face), face};
    receives[face] = {neighbour, array, part.ghosts(face), oppositeOf(face)};
  }
  return world.exchange(sends, faceCount, receives, faceCount);
}
// [end]

// [multiply]
/// Finds Ar, and returns this thread's share of the dot products.
template <class Halo>
DCGN_RANK Dots multiply(Threads threads, const CgTask& task, const Halo& halo) {
  halo.start();
  if (!overlapPays(task.part, threads.count)) {
    halo.wait();
    return applyStencil(threads, task.vectors, Residual(task), task.part.own());
  }
  const Dots interior = applyStencil(threads, task.vectors, Residual(task), task.part.interior());
  halo.wait();
  return interior + applyStencilToBorder(threads, task.vectors, Residual(task));
}
// [end]

template <class Comm>
DCGN_RANK Dots sumOverRanks(const Comm& world, const Dots& ofThread) {
  const Dots ofRank = world.combine(ofThread, dcgn::Sum{});
  double sums[] = {ofRank.rr, ofRank.rar};
  world.allReduce(sums, sums, 2, dcgn::Sum{});
  return {sums[0], sums[1]};
}

/// Tells the host where a rank is, so that it can allocate the rank's part.
struct FindPlace {
  MeshPlace* place;

  template <class Comm>
  DCGN_RANK void operator()(Comm& world, Progress /*progress*/) const {
    if (!world.leader()) return;
    const dcgn::Cartesian<3> mesh = meshOf(world);
    for (int d = 0; d < 3; ++d) {
      place->extents[d] = mesh.extent(d);
      place->coordinates[d] = mesh.coordinate(d);
    }
  }
};

}  // namespace

/// The halo's calls sync the rank's threads before the stencil, and `combine` does after it.
template <class Comm>
DCGN_RANK void CgTask::operator()(Comm& world, Progress progress) const {
  const Threads threads{world.threadRank(), world.threadCount()};
  const auto halo = makeHalo(world, part, vectors.r);
  for (int solve = 0; solve < solves; ++solve) {
    progress.reached(solve, solves);
    beginSolve(threads, vectors, Residual(*this));
    for (Recurrence step(*this);;) {
      const Dots dots = sumOverRanks(world, multiply(threads, *this, halo));
      if (history != nullptr && threads.rank == 0) history[step.iterations] = dots.rr;
      if (!step.advance(dots)) break;
      takeStep(threads, vectors, Residual(*this), step.alpha, step.beta);
    }
  }
  halo.release();
}

#ifdef __CUDACC__
/// The task is in shared memory. In registers it would crowd out the library's calls, and from global memory
/// it would be a long wait after each of them, since their fences empty the L1 cache.
template <class Comm>
__global__ void __launch_bounds__(cgThreads, 1)
    solveOnSlots(dcgn::Slots slots, const CgTask* tasks, int reportingRank, Report* report) {
  __shared__ CgTask task;
  Comm world(slots);
  if (!world) return;
  if (threadIdx.x == 0) task = tasks[world.slot()];
  __syncthreads();
  runTimed(world, task, reportingRank, report);
}

/// One block finishes a small part before the calls of several blocks would have met.
template <>
SlotKernel<CgTask> kernelFor(const CgTask& task) {
  constexpr int mostPointsForOneBlock = 8192;
  if (task.part.own().points() <= mostPointsForOneBlock)
    return {solveOnSlots<dcgn::BlockComm>, dcgn::perBlock(cgThreads)};
  return {solveOnSlots<dcgn::GridComm>, dcgn::perGrid(cgThreads)};
}
#endif

template double Job::measure(const std::vector<CgTask>&, const std::function<void()>&);

std::vector<MeshPlace> placeRanks(Job& job) {
  std::vector<FindPlace> tasks;
  for (const int rank : job.localRanks()) tasks.push_back({job.memory().allocate<MeshPlace>(rank, 1)});
  job.run(tasks);
  std::vector<MeshPlace> places;
  for (std::size_t i = 0; i < tasks.size(); ++i)
    places.push_back(job.memory().read(job.localRanks()[i], tasks[i].place, 1).front());
  return places;
}

}  // namespace samples

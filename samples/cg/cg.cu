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
DCGN_RANK Dots multiply(Threads threads, const Vectors& v, const Residual& r, Halo& halo) {
  halo.start();
  if (!overlapPays(r.part, threads.count)) {
    halo.wait();
    return applyStencil(threads, v, r, r.part.own());
  }
  const Dots interior = applyStencil(threads, v, r, r.part.interior());
  halo.wait();
  return interior + applyStencilToBorder(threads, v, r);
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
  // These are copies, since a kernel would load the task's members again after every call.
  const Threads threads{world.threadRank(), world.threadCount()};
  const Vectors v = vectors;
  const Residual r{part, v.r};
  double* const record = world.leader() ? history : nullptr;

  auto halo = makeHalo(world, part, v.r);
  for (int solve = 0; solve < solves; ++solve) {
    progress.reached(solve, solves);
    beginSolve(threads, v, r);
    for (Recurrence step(*this);;) {
      const Dots dots = sumOverRanks(world, multiply(threads, v, r, halo));
      if (record != nullptr) record[step.iterations] = dots.rr;
      if (!step.advance(dots)) break;
      takeStep(threads, v, r, step.alpha, step.beta);
    }
  }
  halo.release();
}

#ifdef __CUDACC__
/// One block finishes a small part before the calls of several blocks would have met.
template <>
SlotKernel<CgTask> kernelFor(const CgTask& task) {
  constexpr int mostPointsForOneBlock = 8192;
  if (task.part.own().points() <= mostPointsForOneBlock)
    return {runOnSlots<dcgn::BlockComm, cgThreads, CgTask>, dcgn::perBlock(cgThreads)};
  return {runOnSlots<dcgn::GridComm, cgThreads, CgTask>, dcgn::perGrid(cgThreads)};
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

// Conjugate gradient, driven by the host. The kernel that takes a step also packs the faces, and the stencil
// reads its ghosts where they arrive and leaves its sums in host memory. So an iteration can be as little as
// two launches and two waits.
#include <algorithm>
#include <array>
#include <vector>

#include "twins/cg_sums.cuh"
#include "twins/twin.hpp"

namespace samples {
namespace {

/// Where each face starts in a buffer of them all. One that has no neighbour is empty.
struct FaceOffsets {
  int starts[faceCount + 1];

  __host__ __device__ int length(int face) const { return starts[face + 1] - starts[face]; }
};

/// A Residual whose faces go to one buffer as they are stored, and whose ghosts are in another.
struct PackedResidual : Residual {
  FaceOffsets faces;
  double* out;
  const double* in;

  __device__ int indexInFace(int face, int z, int y, int x) const {
    const int row = face / 2 == 0 ? y : z, column = face / 2 == 2 ? y : x;
    return faces.starts[face] + (row - 1) * part.count[face / 2 == 2 ? 1 : 2] + column - 1;
  }

  /// Whether the point lies `outwards` beyond the outermost of a face that has a neighbour.
  __device__ bool isOn(int face, int outwards, int z, int y, int x) const {
    const int at = face / 2 == 0 ? z : face / 2 == 1 ? y : x;
    return faces.length(face) != 0 && at == (face % 2 == 0 ? 1 - outwards : part.count[face / 2] + outwards);
  }

  __device__ double load(int z, int y, int x) const {
    const double* from = r + part.indexOf(z, y, x);
#pragma unroll
    for (int face = 0; face < faceCount; ++face)
      if (isOn(face, 1, z, y, x)) from = in + indexInFace(face, z, y, x);
    return *from;
  }

  __device__ void store(int z, int y, int x, double value) const {
    Residual::store(z, y, x, value);
#pragma unroll
    for (int face = 0; face < faceCount; ++face)
      if (isOn(face, 0, z, y, x)) out[indexInFace(face, z, y, x)] = value;
  }
};

/// In device memory, and zero between iterations.
struct Tally {
  Dots dots;
  unsigned blocks;
};

/// The last block to come hands the total to the host, unless `result` is null.
__device__ void addToTally(const Dots& ofThread, Tally* tally, Dots* result) {
  const Dots ofBlock = sumOfBlock(ofThread);
  if (threadIdx.x != 0) return;
  atomicAdd(&tally->dots.rr, ofBlock.rr);
  atomicAdd(&tally->dots.rar, ofBlock.rar);
  if (result == nullptr) return;
  __threadfence();
  if (atomicAdd(&tally->blocks, 1) != gridDim.x - 1) return;
  __threadfence();
  *result = {__ldcg(&tally->dots.rr), __ldcg(&tally->dots.rar)};
  *tally = {};
}

__global__ void __launch_bounds__(blockThreads) begin(Vectors v, PackedResidual r) {
  beginSolve(threadsOfGrid(), v, r);
}

__global__ void __launch_bounds__(blockThreads) step(Vectors v, PackedResidual r, double alpha, double beta) {
  takeStep(threadsOfGrid(), v, r, alpha, beta);
}

__global__ void __launch_bounds__(blockThreads) multiplyInterior(Vectors v, Residual r, Tally* tally) {
  addToTally(applyStencil(threadsOfGrid(), v, r, r.part.interior()), tally, nullptr);
}

__global__ void __launch_bounds__(blockThreads)
    multiplyBorder(Vectors v, PackedResidual r, Tally* tally, Dots* result) {
  addToTally(applyStencilToBorder(threadsOfGrid(), v, r), tally, result);
}

__global__ void __launch_bounds__(blockThreads)
    multiplyAll(Vectors v, PackedResidual r, Tally* tally, Dots* result) {
  addToTally(applyStencil(threadsOfGrid(), v, r, r.part.own()), tally, result);
}

/// Ranks count through the mesh with its last dimension the fastest, as in MPI_Cart_create.
MeshPlace placeOf(int rank, int ranks) {
  MeshPlace place{};
  checkMpi(MPI_Dims_create(ranks, 3, place.extents), "MPI_Dims_create");
  for (int d = 2; d >= 0; --d) {
    place.coordinates[d] = rank % place.extents[d];
    rank /= place.extents[d];
  }
  return place;
}

std::array<int, faceCount> neighboursOf(const Place& own) {
  const MeshPlace place = placeOf(own.rank, own.ranks);
  std::array<int, faceCount> neighbours{};
  for (int d = 2, stride = 1; d >= 0; stride *= place.extents[d--]) {
    neighbours[2 * d] = place.coordinates[d] > 0 ? own.rank - stride : MPI_PROC_NULL;
    neighbours[2 * d + 1] = place.coordinates[d] + 1 < place.extents[d] ? own.rank + stride : MPI_PROC_NULL;
  }
  return neighbours;
}

FaceOffsets offsetsOf(const Part& part, const std::array<int, faceCount>& neighbours) {
  FaceOffsets faces{};
  for (int face = 0; face < faceCount; ++face) {
    const int length = neighbours[face] == MPI_PROC_NULL ? 0 : part.own().points() / part.count[face / 2];
    faces.starts[face + 1] = faces.starts[face] + length;
  }
  return faces;
}

}  // namespace

template <>
class TwinOf<CgTask> final : public Twin {
 public:
  TwinOf(const CgTask& task, const Place& place, RankMemory& memory)
      : task_(task),
        multiprocessors_(place.multiprocessors),
        neighbours_(neighboursOf(place)),
        faces_(offsetsOf(task.part, neighbours_)),
        packed_(faces_.starts[faceCount]),
        onHost_(allocatePinned<double>(2 * packed_)),
        onDevice_(memory.allocate<double>(place.rank, 2 * packed_)),
        tally_(memory.upload(place.rank, std::vector<Tally>(1))),
        dots_(allocatePinned<Dots>(1)) {
    history_.reserve(task.mostIterations + 1);
  }

  void run(Way way) override {
    way_ = way;
    double* const buffers = way == Way::pinned ? onHost_.get() : onDevice_;
    const PackedResidual r{Residual(task_), faces_, buffers, buffers + packed_};
    const int columns = columnsIn(task_.part.own());
    for (int solve = 0; solve < task_.solves; ++solve) {
      history_.clear();
      launch(begin, columns, r);
      for (Recurrence recurrence(task_);;) {
        const Dots dots = multiply(r);
        history_.push_back(dots.rr);
        if (!recurrence.advance(dots)) break;
        launch(step, columns, r, recurrence.alpha, recurrence.beta);
      }
    }
  }

  void deliver() override {
    if (task_.history != nullptr) compute_.copy(task_.history, history_.data(), history_.size());
    compute_.finish();
  }

 private:
  bool copiesFaces() const { return way_ == Way::staged || way_ == Way::overlapped; }

  /// A thread has one column, up to the number of blocks at which their sums' atomics would show.
  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, int columns, const Arguments&... arguments) const {
    const int blocks = std::clamp(divideUp(columns, blockThreads), 1, 32 * multiprocessors_);
    kernel<<<blocks, blockThreads, 0, compute_.get()>>>(task_.vectors, arguments...);
    check(cudaGetLastError(), "launching a kernel");
  }

  void exchange() {
    double* const out = givesMpiDeviceMemory(way_) ? onDevice_ : onHost_.get();
    requests_.clear();
    for (int face = 0; face < faceCount; ++face) {
      if (neighbours_[face] == MPI_PROC_NULL) continue;
      double* const at = out + faces_.starts[face];
      checkMpi(MPI_Irecv(at + packed_, faces_.length(face), MPI_DOUBLE, neighbours_[face], oppositeOf(face),
                         MPI_COMM_WORLD, &requests_.emplace_back()),
               "MPI_Irecv");
      checkMpi(MPI_Isend(at, faces_.length(face), MPI_DOUBLE, neighbours_[face], face, MPI_COMM_WORLD,
                         &requests_.emplace_back()),
               "MPI_Isend");
    }
    checkMpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
             "MPI_Waitall");
  }

  void download(const Stream& stream) const { stream.copy(onHost_.get(), onDevice_, packed_); }
  void upload(const Stream& stream) const {
    stream.copy(onDevice_ + packed_, onHost_.get() + packed_, packed_);
  }

  void startWhole(const PackedResidual& r) {
    if (packed_ != 0) {
      if (copiesFaces()) download(compute_);
      compute_.finish();
      exchange();
      if (copiesFaces()) upload(compute_);
    }
    launch(multiplyAll, columnsIn(r.part.own()), r, tally_, dots_.get());
  }

  /// The interior is multiplied while the faces are on their way.
  void startOverlapped(const PackedResidual& r) {
    stepped_.record(compute_);
    if (copiesFaces()) {
      stepped_.precede(copies_);
      download(copies_);
    }
    launch(multiplyInterior, columnsIn(r.part.interior()), static_cast<const Residual&>(r), tally_);
    if (copiesFaces()) {
      copies_.finish();
      exchange();
      upload(copies_);
      uploaded_.record(copies_);
      uploaded_.precede(compute_);
    } else {
      stepped_.await();
      exchange();
    }
    int columns = 0;
    for (int face = 0; face < faceCount; ++face) columns = std::max(columns, columnsIn(r.part.border(face)));
    launch(multiplyBorder, columns, r, tally_, dots_.get());
  }

  /// Finds Ar, and returns the dot products over all ranks.
  Dots multiply(const PackedResidual& r) {
    if (overlaps(way_) || (way_ == Way::pinned && overlapPays(r.part, multiprocessors_ * blockThreads))) {
      startOverlapped(r);
    } else {
      startWhole(r);
    }
    compute_.finish();
    Dots dots = *dots_;
    checkMpi(
        MPI_Allreduce(MPI_IN_PLACE, &dots, sizeof dots / sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD),
        "MPI_Allreduce");
    return dots;
  }

  CgTask task_;
  int multiprocessors_;
  std::array<int, faceCount> neighbours_;
  FaceOffsets faces_;
  int packed_;             // the points of all faces
  Pinned<double> onHost_;  // those that leave, and then those that arrive
  double* onDevice_;       // the same
  Tally* tally_;
  Pinned<Dots> dots_;
  std::vector<double> history_;
  std::vector<MPI_Request> requests_;
  Stream compute_, copies_;
  Event stepped_, uploaded_;
  Way way_ = Way::staged;
};

template double Job::measure(const std::vector<CgTask>&, const std::function<void()>&);

std::vector<MeshPlace> placeRanks(Job& job) { return {placeOf(job.localRanks().front(), job.size())}; }

}  // namespace samples

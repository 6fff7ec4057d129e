// The N-body simulation, driven by the host. One kernel finds a step's fields and moves the bodies, and
// stores them straight into MPI's buffer.
#include <algorithm>
#include <array>
#include <vector>

#include "nbody/gravity_gpu.cuh"
#include "twins/twin.hpp"

namespace samples {
namespace {

/// Every thread block reads all bodies, which soon costs more than a copy.
constexpr int mostPinnedBodies = 4096;

/// Sets task.fields to the pull of `sources`, or adds that with `accumulate`.
__global__ void __launch_bounds__(blockThreads, 2) pull(NbodyTask task, Share sources, bool accumulate) {
  gravityOnGpu<blockThreads>(task.bodies, sources, task.own, blockIdx.x, gridDim.x, Progress(nullptr),
                             [fields = task.fields, accumulate](int i, const Field& field) {
                               fields[i] = accumulate ? fields[i] + field : field;
                             });
}

/// Adds the pull of the last sources, ends this step, and begins the next, whose positions go to `moved`.
__global__ void __launch_bounds__(blockThreads, 2)
    leap(NbodyTask task, Share sources, bool accumulate, int step, Body* moved) {
  const auto move = [=](int i, const Field& last) {
    const Field field = accumulate ? task.fields[i] + last : last;
    const Body body = task.bodies[task.own.first + i];
    Velocity velocity = task.velocities[i];
    if (step > 0) velocity = kicked(velocity, field, timeStep / 2);
    if (step == 0 || step == task.steps) {
      atomicAdd(step == 0 ? &task.energies->before : &task.energies->after,
                energyOf(body.mass, velocity, field));
    }
    if (step < task.steps) {
      velocity = kicked(velocity, field, timeStep / 2);
      moved[task.own.first + i] = drifted(body, velocity, timeStep);
    }
    task.velocities[i] = velocity;
  };
  gravityOnGpu<blockThreads>(task.bodies, sources, task.own, blockIdx.x, gridDim.x, Progress(nullptr), move);
}

}  // namespace

template <>
class TwinOf<NbodyTask> final : public Twin {
 public:
  TwinOf(const NbodyTask& task, const Place& place, RankMemory& memory)
      : task_(task),
        rank_(place.rank),
        blocks_(std::max(divideUp(task.own.count, gravity::mostGroupTargets),
                         divideUp(2 * place.multiprocessors, place.sharers))),
        body_(sizeof(Body) / sizeof(float), MPI_FLOAT),
        hostFrames_{allocatePinned<Body>(task.bodyCount), allocatePinned<Body>(task.bodyCount)},
        deviceFrames_{memory.allocate<Body>(rank_, task.bodyCount),
                      memory.allocate<Body>(rank_, task.bodyCount)},
        energies_(allocatePinned<Energies>(1)) {
    for (int rank = 0; rank < place.ranks; ++rank) {
      const Share share = shareOf(rank, place.ranks, task.bodyCount);
      firsts_.push_back(share.first);
      counts_.push_back(share.count);
    }
  }

  bool isWorthTrying(Way way) const override {
    return way != Way::pinned || task_.bodyCount <= mostPinnedBodies;
  }

  void run(Way way) override {
    way_ = way;
    compute_.zero(task_.energies);
    copy(compute_, frame(0), task_.bodies, task_.own);
    for (int step = 0; step <= task_.steps; ++step) {
      compute_.finish();
      if (overlaps(way)) {
        startOverlappedStep(step);
      } else {
        startWholeStep(step);
      }
      if (task_.history != nullptr) {
        copy(compute_, task_.history + static_cast<std::size_t>(step) * task_.bodyCount, frame(step), all());
      }
    }
    if (kernelsReadFrames()) copy(compute_, task_.bodies, frame(task_.steps), all());

    compute_.copy(energies_.get(), task_.energies, 1);
    compute_.finish();
    checkMpi(MPI_Allreduce(MPI_IN_PLACE, energies_.get(), sizeof(Energies) / sizeof(double), MPI_DOUBLE,
                           MPI_SUM, MPI_COMM_WORLD),
             "MPI_Allreduce");
  }

  void deliver() override {
    compute_.copy(task_.energies, energies_.get(), 1);
    compute_.finish();
  }

 private:
  Share all() const { return {0, task_.bodyCount}; }
  /// Steps take turns, so that a kernel can read one frame while it writes the next.
  Body* frame(int step) const {
    return givesMpiDeviceMemory(way_) ? deviceFrames_[step % 2] : hostFrames_[step % 2].get();
  }
  bool kernelsReadFrames() const { return way_ == Way::pinned || givesMpiDeviceMemory(way_); }

  NbodyTask taskAt(int step) const {
    NbodyTask task = task_;
    if (kernelsReadFrames()) task.bodies = frame(step);
    return task;
  }

  static void copy(const Stream& stream, Body* to, const Body* from, Share share) {
    stream.copy(to + share.first, from + share.first, share.count);
  }

  void exchange(Body* bodies) const {
    if (task_.bodyCount % counts_.size() == 0) {
      checkMpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, bodies, task_.own.count, body_.get(),
                             MPI_COMM_WORLD),
               "MPI_Allgather");
    } else {
      checkMpi(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, bodies, counts_.data(), firsts_.data(),
                              body_.get(), MPI_COMM_WORLD),
               "MPI_Allgatherv");
    }
  }

  /// Unlike MPI_Allgather in place, this lets a kernel read the rank's own share meanwhile.
  void exchangePairwise(Body* bodies) {
    const int ranks = static_cast<int>(counts_.size());
    requests_.clear();
    for (int distance = 1; distance < ranks; ++distance) {
      const int from = (rank_ + ranks - distance) % ranks, to = (rank_ + distance) % ranks;
      checkMpi(MPI_Irecv(bodies + firsts_[from], counts_[from], body_.get(), from, 0, MPI_COMM_WORLD,
                         &requests_.emplace_back()),
               "MPI_Irecv");
      checkMpi(MPI_Isend(bodies + task_.own.first, task_.own.count, body_.get(), to, 0, MPI_COMM_WORLD,
                         &requests_.emplace_back()),
               "MPI_Isend");
    }
    checkMpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
             "MPI_Waitall");
  }

  void startWholeStep(int step) const {
    exchange(frame(step));
    if (!kernelsReadFrames()) copy(compute_, task_.bodies, frame(step), all());
    startLeap(all(), false, step);
  }

  /// The rank's own bodies pull on each other while the rest are on their way.
  void startOverlappedStep(int step) {
    const Share own = task_.own;
    const Share before{0, own.first};
    const Share after{own.first + own.count, task_.bodyCount - own.first - own.count};
    if (!kernelsReadFrames()) copy(compute_, task_.bodies, frame(step), own);
    startPull(own, false, step);

    if (kernelsReadFrames()) {
      exchangePairwise(frame(step));
    } else {
      exchange(frame(step));
      copy(up_, task_.bodies, frame(step), before);
      copy(up_, task_.bodies, frame(step), after);
      uploaded_.record(up_);
      uploaded_.precede(compute_);
    }
    if (before.count > 0 && after.count > 0) startPull(before, true, step);
    startLeap(after.count > 0 ? after : before, true, step);
  }

  void startPull(Share sources, bool accumulate, int step) const {
    pull<<<blocks_, blockThreads, 0, compute_.get()>>>(taskAt(step), sources, accumulate);
    check(cudaGetLastError(), "launching a part of a step");
  }

  void startLeap(Share sources, bool accumulate, int step) const {
    leap<<<blocks_, blockThreads, 0, compute_.get()>>>(taskAt(step), sources, accumulate, step,
                                                       frame(step + 1));
    check(cudaGetLastError(), "launching a step");
  }

  NbodyTask task_;
  int rank_;
  int blocks_;
  RowType body_;
  std::array<Pinned<Body>, 2> hostFrames_;
  std::array<Body*, 2> deviceFrames_;
  Pinned<Energies> energies_;
  std::vector<int> firsts_, counts_;
  std::vector<MPI_Request> requests_;
  Stream up_, compute_;
  Event uploaded_;
  Way way_ = Way::staged;
};

template double Job::measure(const std::vector<NbodyTask>&, const std::function<void()>&);

}  // namespace samples

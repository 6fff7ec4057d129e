// Cannon's algorithm, driven by the host. Each rotation runs beside the multiplication before it. Unless MPI
// gets device memory, a block leaves the GPU once and is then passed on from host memory.
#include <algorithm>
#include <array>

#include "cannon/multiply_gpu.cuh"
#include "twins/twin.hpp"

namespace samples {
namespace {

// A panel is some columns of A and as many rows of B. Each one costs a pass over C.
constexpr int mostPanels = 8;
constexpr int leastPanelDepth = 128;
/// A kernel reads each block once for every row of tiles, which soon costs more than a copy.
constexpr int largestPinnedEdge = 4 * sgemm::tileEdge;

__global__ void __launch_bounds__(blockThreads, 2) multiply(Blocks blocks, int depth, bool accumulate) {
  multiplyOnGpu<sgemm::slabDepth>(blocks, depth, accumulate, blockIdx.x, gridDim.x, Progress(nullptr));
}

/// A or B. Each rotation fills the buffers that the one before did not.
struct Operand {
  Operand(float* block, float* spare, std::size_t hostElements)
      : device{block, spare},
        host{allocatePinned<float>(hostElements), allocatePinned<float>(hostElements)} {}

  std::array<float*, 2> device;
  std::array<Pinned<float>, 2> host;
  std::array<Event, mostPanels> downloaded;
  int rotations = 0;

  int current() const { return rotations % 2; }
  float* bufferForMpi(int which, Way way) const {
    return givesMpiDeviceMemory(way) ? device[which] : host[which].get();
  }
};

}  // namespace

template <>
class TwinOf<CannonTask> final : public Twin {
 public:
  TwinOf(const CannonTask& task, const Place& place, RankMemory& /*memory*/)
      : task_(task),
        rank_(place.rank),
        edge_(task.blocks.edge),
        line_(edge_, MPI_FLOAT),
        operands_{makeOperand(task.blocks.a, task.spares[0]), makeOperand(task.blocks.b, task.spares[1])} {}

  bool isWorthTrying(Way way) const override { return way != Way::pinned || edge_ <= largestPinnedEdge; }

  void run(Way way) override {
    way_ = way;
    const int panels = overlaps(way) ? std::clamp(edge_ / leastPanelDepth, 1, mostPanels) : 1;
    panelDepth_ = divideUp(edge_, panels * edgeMultiple) * edgeMultiple;
    for (Operand& operand : operands_) operand.rotations = 0;
    if (task_.side > 1 && !givesMpiDeviceMemory(way)) download();

    for (int step = 0; step < task_.side; ++step) {
      const Rotations rotations{task_.leftwards(rank_, step), task_.upwards(rank_, step)};
      for (int i = 0; i < 2; ++i) operands_[i].rotations += moves(rotations[i]) ? 1 : 0;
      if (step >= 2) multiplied_[step % 2].await();  // it read the buffers that this step fills
      for (int panel = 0; panel * panelDepth_ < edge_; ++panel) {
        rotate(rotations, panel);
        startMultiplying(panel, step > 0 || panel > 0);
      }
      if (step + 2 < task_.side) multiplied_[step % 2].record(compute_);
    }
    compute_.finish();
  }

 private:
  using Rotations = std::array<Rotation, 2>;

  Operand makeOperand(float* block, float* spare) const {
    return {block, spare, task_.side > 1 ? task_.blocks.elements() : 0};
  }

  bool moves(const Rotation& rotation) const { return rotation.to != rank_; }
  int depthOf(int panel) const { return std::min(panelDepth_, edge_ - panel * panelDepth_); }
  std::size_t startOf(int panel) const { return static_cast<std::size_t>(panel) * panelDepth_ * edge_; }
  std::size_t lengthOf(int panel) const { return static_cast<std::size_t>(depthOf(panel)) * edge_; }

  /// Blocks that the skew moves go first, since neighbours are waiting for them.
  void download() {
    const Rotations skew{task_.leftwards(rank_, 0), task_.upwards(rank_, 0)};
    for (const bool skewed : {true, false}) {
      for (int panel = 0; panel * panelDepth_ < edge_; ++panel) {
        for (int i = 0; i < 2; ++i) {
          if (moves(skew[i]) != skewed) continue;
          const Operand& operand = operands_[i];
          down_.copy(operand.host[0].get() + startOf(panel), operand.device[0] + startOf(panel),
                     lengthOf(panel));
          operand.downloaded[panel].record(down_);
        }
      }
    }
  }

  /// Exchanges a panel, and where it must be copied to the GPU, starts each half as it arrives.
  void rotate(const Rotations& rotations, int panel) {
    if (!moves(rotations[0]) && !moves(rotations[1])) return;
    const std::size_t start = startOf(panel);
    const bool onHost = !givesMpiDeviceMemory(way_), uploads = onHost && way_ != Way::pinned;
    std::array<MPI_Request, 2> receives{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    std::array<MPI_Request, 2> sends = receives;
    for (int i = 0; i < 2; ++i) {
      if (!moves(rotations[i])) continue;
      const Operand& operand = operands_[i];
      checkMpi(MPI_Irecv(operand.bufferForMpi(operand.current(), way_) + start, depthOf(panel), line_.get(),
                         rotations[i].from, i, MPI_COMM_WORLD, &receives[i]),
               "MPI_Irecv");
      if (onHost && operand.rotations == 1) operand.downloaded[panel].await();
      checkMpi(MPI_Isend(operand.bufferForMpi(1 - operand.current(), way_) + start, depthOf(panel),
                         line_.get(), rotations[i].to, i, MPI_COMM_WORLD, &sends[i]),
               "MPI_Isend");
    }

    while (true) {
      int arrived = MPI_UNDEFINED;
      checkMpi(MPI_Waitany(2, receives.data(), &arrived, MPI_STATUS_IGNORE), "MPI_Waitany");
      if (arrived == MPI_UNDEFINED) break;
      if (!uploads) continue;
      const Operand& operand = operands_[arrived];
      up_.copy(operand.device[operand.current()] + start, operand.host[operand.current()].get() + start,
               lengthOf(panel));
    }
    if (uploads) {
      uploaded_.record(up_);
      uploaded_.precede(compute_);
    }
    checkMpi(MPI_Waitall(2, sends.data(), MPI_STATUSES_IGNORE), "MPI_Waitall");
  }

  void startMultiplying(int panel, bool accumulate) const {
    const auto source = [&](const Operand& operand) {
      const bool onHost = way_ == Way::pinned && operand.rotations > 0;
      return (onHost ? operand.host[operand.current()].get() : operand.device[operand.current()]) +
             startOf(panel);
    };
    const int tilesAcross = divideUp(edge_, sgemm::tileEdge);
    multiply<<<tilesAcross * tilesAcross, blockThreads, 0, compute_.get()>>>(
        {source(operands_[0]), source(operands_[1]), task_.blocks.c, edge_}, depthOf(panel), accumulate);
    check(cudaGetLastError(), "launching a multiplication");
  }

  CannonTask task_;
  int rank_;
  int edge_;
  RowType line_;
  std::array<Operand, 2> operands_;
  Stream down_, up_, compute_;
  Event uploaded_;
  std::array<Event, 2> multiplied_;
  Way way_ = Way::staged;
  int panelDepth_ = 0;
};

template double Job::measure(const std::vector<CannonTask>&, const std::function<void()>&);

}  // namespace samples

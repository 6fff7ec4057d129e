// The Mandelbrot set, driven by the host. The master leaves the GPU to the workers, and keeps the picture in
// host memory unless MPI gets device memory. A worker can have two strips in hand, so that it computes one
// while it sends the other.
#include <algorithm>
#include <array>
#include <cstring>
#include <queue>
#include <vector>

#include "mandelbrot/render_gpu.cuh"
#include "twins/twin.hpp"

namespace samples {
namespace {

__global__ void __launch_bounds__(blockThreads)
    render(View view, int strip, Count* counts, unsigned* claims) {
  renderOnGpu(view, strip, counts, claims);
}

int blocksToFill(const Place& place, const View& view) {
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, render, blockThreads, 0), "computing occupancy");
  const int runs = view.stripRows * divideUp(view.size, runPixels);
  return std::min(each * place.multiprocessors, divideUp(runs, blockThreads / warpThreads));
}

/// What a worker needs for one strip in hand.
struct Lane {
  Stream stream;
  Count* onGpu = nullptr;
  unsigned* claims = nullptr;
  Pinned<Count> onHost;
  int strip = 0;
};

}  // namespace

template <>
class TwinOf<MandelbrotTask> final : public Twin {
 public:
  TwinOf(const MandelbrotTask& task, const Place& place, RankMemory& memory)
      : task_(task),
        view_(task.view),
        place_(place),
        blocks_(blocksToFill(place, view_)),
        row_(view_.size, MPI_UINT16_T),
        pixels_(place.rank == master ? view_.pixelsIn(view_.size) : 0),
        picture_(allocatePinned<Count>(pixels_)),
        painters_(place.rank == master ? view_.strips() : 0, master) {
    const bool works = place.rank != master || place.ranks == 1;
    for (Lane& lane : lanes_) {
      lane.onGpu = memory.allocate<Count>(place.rank, works ? view_.pixelsIn(view_.stripRows) : 0);
      lane.claims = memory.allocate<unsigned>(place.rank, 1);
      lane.onHost = allocatePinned<Count>(place.rank != master ? view_.pixelsIn(view_.stripRows) : 0);
    }
  }

  void run(Way way) override {
    way_ = way;
    laneCount_ = overlaps(way) || way == Way::pinned ? static_cast<int>(lanes_.size()) : 1;
    if (place_.ranks == 1) {
      workAlone();
    } else if (place_.rank == master) {
      dealStrips();
    } else {
      workOnStrips();
    }
  }

  void erase() override {
    if (picture_) std::memset(picture_.get(), 0xff, pixels_ * sizeof(Count));
  }

  void deliver() override {
    const Stream& stream = lanes_.front().stream;
    if (!givesMpiDeviceMemory(way_)) stream.copy(task_.counts, picture_.get(), pixels_);
    stream.copy(task_.painters, painters_.data(), painters_.size());
    stream.finish();
  }

 private:
  Count* placeOf(int strip) const {
    Count* const picture = givesMpiDeviceMemory(way_) ? task_.counts : picture_.get();
    return picture + view_.pixelsIn(view_.firstRow(strip));
  }

  Count* sendBufferOf(const Lane& lane) const {
    return givesMpiDeviceMemory(way_) ? lane.onGpu : lane.onHost.get();
  }

  void startStrip(const Lane& lane, int strip, Count* result) const {
    Count* const counts = way_ == Way::pinned || givesMpiDeviceMemory(way_) ? result : lane.onGpu;
    lane.stream.zero(lane.claims);
    render<<<blocks_, blockThreads, 0, lane.stream.get()>>>(view_, strip, counts, lane.claims);
    check(cudaGetLastError(), "launching a strip");
    if (counts != result) lane.stream.copy(result, counts, view_.pixelsIn(view_.rowsOf(strip)));
  }

  /// A strip number past the last one tells a worker to stop.
  void dealStrips() {
    // Strips come back in the order dealt. A tag could not name them all, as MPI promises only 32,767.
    std::vector<std::queue<int>> inHand(place_.ranks);
    int next = 0;
    const auto deal = [&](int worker) {
      checkMpi(MPI_Send(&next, 1, MPI_INT, worker, 0, MPI_COMM_WORLD), "MPI_Send");
      inHand[worker].push(next++);
    };
    for (int lane = 0; lane < laneCount_; ++lane) {
      for (int worker = master + 1; worker < place_.ranks; ++worker) deal(worker);
    }

    for (int done = 0; done < view_.strips(); ++done) {
      MPI_Status result{};
      checkMpi(MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &result), "MPI_Probe");
      const int worker = result.MPI_SOURCE;
      const int strip = inHand[worker].front();
      inHand[worker].pop();
      checkMpi(MPI_Recv(placeOf(strip), view_.rowsOf(strip), row_.get(), worker, 0, MPI_COMM_WORLD,
                        MPI_STATUS_IGNORE),
               "MPI_Recv");
      deal(worker);
      painters_[strip] = worker;
    }
  }

  void workOnStrips() {
    const auto takeStrip = [&](Lane& lane) {
      checkMpi(MPI_Recv(&lane.strip, 1, MPI_INT, master, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), "MPI_Recv");
      if (lane.strip < view_.strips()) startStrip(lane, lane.strip, sendBufferOf(lane));
    };
    for (int turn = 0; turn < laneCount_; ++turn) takeStrip(lanes_[turn]);

    // Numbers only rise, so once the older lane has no strip, neither has the other.
    for (int turn = 0; lanes_[turn].strip < view_.strips(); turn = (turn + 1) % laneCount_) {
      Lane& lane = lanes_[turn];
      lane.stream.finish();
      checkMpi(MPI_Send(sendBufferOf(lane), view_.rowsOf(lane.strip), row_.get(), master, 0, MPI_COMM_WORLD),
               "MPI_Send");
      takeStrip(lane);
    }
  }

  void workAlone() const {
    for (int strip = 0; strip < view_.strips(); ++strip)
      startStrip(lanes_[strip % laneCount_], strip, placeOf(strip));
    for (const Lane& lane : lanes_) lane.stream.finish();
  }

  MandelbrotTask task_;
  View view_;
  Place place_;
  int blocks_;
  RowType row_;
  std::size_t pixels_;
  Pinned<Count> picture_;
  std::vector<int> painters_;
  std::array<Lane, 2> lanes_;
  Way way_ = Way::staged;
  int laneCount_ = 1;
};

template double Job::measure(const std::vector<MandelbrotTask>&, const std::function<void()>&);

}  // namespace samples

// Exchanges and subarrays on a stream.
#include "embedding/device_array.hpp"
#include "embedding/kernels.hpp"
#include "embedding/mpi_start.hpp"

namespace embedding {
namespace {

/// Column 0 of a matrix of three columns goes to column 2 of the next rank's.
struct Columns {
  int rows;

  dcgn::Subarray<2> at(int column) const { return {{rows, 3}, {rows, 1}, {0, column}}; }

  std::vector<int> after(int ownFirst, int sendersFirst) const {
    std::vector<int> matrix = countingFrom(ownFirst, 3 * static_cast<std::size_t>(rows));
    for (int row = 0; row < rows; ++row) matrix[3 * row + 2] = sendersFirst + 3 * row;
    return matrix;
  }
};

TEST_CASE("a graph with an exchange replays with fresh data") {
  constexpr int replays = 50;
  const Columns columns{GENERATE(2, 3000, 400'000)};
  const dcgn::Route route = GENERATE(dcgn::Route::automatic, dcgn::Route::relay);
  const int process = startMpi(), count = 3 * columns.rows;
  const auto stream = makeStream();
  const DeviceArray<int> matrix(countingFrom(process * 7, count));
  dcgn::Config config = layout(0, 1);
  config.route = route;
  dcgn::Runtime runtime(MPI_COMM_WORLD, config);
  const dcgn::StreamComm slot(runtime.gpus().front(), stream.get());
  const auto ring = slot.cartesian<1>({true});
  const int next = ring.neighbour(0, 1), previous = ring.neighbour(0, -1);
  const dcgn::Message send{next, matrix.data(), columns.at(0)},
      receive{previous, matrix.data(), columns.at(2)};
  const auto halo = slot.exchange(&send, 1, &receive, 1);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replayable = nullptr;
  CUDA(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  launchIncrement(stream.get(), matrix.data(), count);
  halo.start();
  halo.wait();
  CUDA(cudaStreamEndCapture(stream.get(), &graph));
  CUDA(cudaGraphInstantiate(&replayable, graph, 0));
  for (int replay = 1; replay <= replays; ++replay) {
    CUDA(cudaGraphLaunch(replayable, stream.get()));
    if (replay % 10 != 0) continue;
    CUDA(cudaStreamSynchronize(stream.get()));
    CHECK((matrix.read() == columns.after(process * 7 + replay, previous * 7 + replay)));
  }
  halo.release();

  launchIncrement(stream.get(), matrix.data(), count);
  slot.sendRecv(next, matrix.data(), columns.at(0), previous, matrix.data(), columns.at(2));
  CUDA(cudaStreamSynchronize(stream.get()));
  CHECK((matrix.read() == columns.after(process * 7 + replays + 1, previous * 7 + replays + 1)));
  CUDA(cudaGraphExecDestroy(replayable));
  CUDA(cudaGraphDestroy(graph));
}

TEST_CASE("a kernel makes a large exchange while the program waits in cudaMemcpy") {
  const Columns columns{5'000'000};
  startMpi();
  const DeviceArray<int> matrix(countingFrom(0, 3 * static_cast<std::size_t>(columns.rows)));
  const DeviceArray<dcgn::Exchange<dcgn::BlockComm>> made(1);
  dcgn::Runtime runtime(MPI_COMM_SELF, layout(0, 1));
  dcgn::Gpu& gpu = runtime.gpus().front();
  launchMakeExchange(gpu.slots(), nullptr, {0, matrix.data(), columns.at(0)},
                     {0, matrix.data(), columns.at(2)}, made.data());
  const auto halo = dcgn::StreamComm(gpu, nullptr).exchange(made.read().front());
  halo.start();
  halo.wait();
  halo.release();
  CHECK((matrix.read() == columns.after(0, 0)));
}

// The comm threads map one another's memory while the program waits in cudaMemcpy.
TEST_CASE("a stream runs an exchange that a kernel has made") {
  const Columns columns{100};
  const int process = startMpi();
  const DeviceArray<int> matrix(countingFrom(process * 7, 300));
  const DeviceArray<dcgn::Exchange<dcgn::BlockComm>> made(1);
  const DeviceArray<dcgn::CommStatus> status(1);
  dcgn::Config config = layout(0, 1);
  config.errors = dcgn::Errors::returned;
  dcgn::Runtime runtime(MPI_COMM_WORLD, config);
  dcgn::Gpu& gpu = runtime.gpus().front();
  const dcgn::StreamComm slot(gpu, nullptr);
  const int next = (slot.rank() + 1) % slot.size(), previous = (slot.rank() + slot.size() - 1) % slot.size();
  launchMakeExchange(gpu.slots(), nullptr, {next, matrix.data(), columns.at(0)},
                     {previous, matrix.data(), columns.at(2)}, made.data());
  const auto halo = slot.exchange(made.read().front());
  halo.start();
  halo.start(status.data());
  halo.wait();
  halo.release();
  CHECK(matrix.read() == columns.after(process * 7, previous * 7));
  CHECK(status.read().front().error == dcgn::Error::started);
}

}  // namespace
}  // namespace embedding

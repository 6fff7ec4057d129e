// A program that has its own kernels, streams and graphs. Those tagged [fatal] end the job.
#include <thread>

#include "embedding/device_array.hpp"
#include "embedding/kernels.hpp"
#include "embedding/mpi_start.hpp"
#include "limits/memory_bound.hpp"

namespace embedding {
namespace {

TEST_CASE("the program launches a large grid, and ranks that span two kernels") {
  constexpr int slots = 4, blocks = 100'000;
  startMpi();
  const auto stream = makeStream();
  const DeviceArray<int> sums(1 + slots), received(slots);
  const DeviceArray<dcgn::Request> requests(slots);
  dcgn::Runtime runtime(MPI_COMM_WORLD, layout(0, slots));
  dcgn::Gpu& gpu = runtime.gpus().front();
  launchLargeGrid(gpu.slots(), stream.get(), blocks, sums.data());
  launchInTwoParts(gpu.slots(), stream.get(), requests.data(), received.data());
  runtime.wait();

  const int n = runtime.size();
  std::vector<int> expected(1 + slots, n * (n - 1) / 2), before = countingFrom(gpu.firstRank() - 1, slots);
  expected[0] = blocks;
  before[0] = (before[0] + n) % n;
  CHECK(sums.read() == expected);
  CHECK(received.read() == before);
}

TEST_CASE("a CPU rank's device buffer moves while the program waits for its own kernel") {
  constexpr std::size_t count = 3 << 20;
  const int process = startMpi();
  const auto stream = makeStream();
  const std::vector<int> values = countingFrom(process, count);
  const DeviceArray<int> sent(values), between(count), back(count);
  dcgn::Runtime runtime(MPI_COMM_SELF, layout(1, 1));
  launchEcho(runtime.gpus().front().slots(), stream.get(), between.data(), count);
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
    world.send(1, sent.data(), count);
    world.recv(1, back.data(), count);
  });
  runtime.wait();
  CHECK((back.read() == values));
}

TEST_CASE("auto gives the most slots that a kernel holds, and they all run") {
  startMpi();
  const DeviceArray<int> sums(1 + (1 << 16));
  dcgn::Config config = layout(0, dcgn::autoSlots);
  config.fitSlotsTo(warpKernel, dcgn::perWarp());
  dcgn::Runtime runtime(MPI_COMM_WORLD, config);
  dcgn::Gpu& gpu = runtime.gpus().front();
  CHECK(gpu.slotCount() == gpu.mostSlots(warpKernel, dcgn::perWarp()));
  CHECK(gpu.slotCount() >= gpu.residentBlocks(warpKernel, 32));
  gpu.launch(warpKernel, dcgn::perWarp(), sums.data());
  runtime.wait();
  CHECK(sums.read()[gpu.slotCount()] == runtime.size() * (runtime.size() - 1) / 2);
}

TEST_CASE("a graph with a send and a receive replays with fresh data") {
  constexpr int replays = 1000;
  const int count = GENERATE(2, 3000, 100'000);
  const int process = startMpi();
  const auto stream = makeStream();
  const DeviceArray<int> out(countingFrom(process * 7, count)), in(count);
  const DeviceArray<dcgn::CommStatus> status(1);
  dcgn::Runtime runtime(MPI_COMM_WORLD, layout(1, 1));
  const dcgn::StreamComm slot(runtime.gpus().front(), stream.get());
  const int next = (slot.rank() + 1) % slot.size(), processes = runtime.processCount();
  // Each slot sends to the next process's CPU rank, which passes the message to its own slot.
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    std::vector<int> message(count);
    for (int replay = 0; replay < replays; ++replay) {
      world.recv(dcgn::anySource, message.data(), count, 5);
      world.send(world.rank() + 1, message.data(), count, 6);
    }
  });

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replayable = nullptr;
  CUDA(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  launchIncrement(stream.get(), out.data(), count);
  slot.send(next, out.data(), count, 5);
  slot.recv(dcgn::anySource, in.data(), count, dcgn::anyTag, status.data());
  CUDA(cudaStreamEndCapture(stream.get(), &graph));
  CUDA(cudaGraphInstantiate(&replayable, graph, 0));
  int fresh = 0;
  for (int replay = 1; replay <= replays; ++replay) {
    CUDA(cudaGraphLaunch(replayable, stream.get()));
    CUDA(cudaStreamSynchronize(stream.get()));
    fresh += in.read() == countingFrom((process + processes - 1) % processes * 7 + replay, count) ? 1 : 0;
  }
  CHECK(fresh == replays);
  const dcgn::CommStatus last = status.read().front();
  CHECK((last.source == slot.rank() - 1 && last.tag == 6 &&
         last.count<int>() == static_cast<std::size_t>(count)));
  if (process == 0) std::printf("checked %d replays of %d ints\n", fresh, count);
  CUDA(cudaGraphExecDestroy(replayable));
  CUDA(cudaGraphDestroy(graph));
}

TEST_CASE("a stream's collectives and strided messages meet a CPU rank's") {
  const std::size_t count = GENERATE(1, 700'001);
  startMpi();
  const auto stream = makeStream();
  const DeviceArray<int> sums(countingFrom(0, count)), matrix(countingFrom(0, 12));
  const DeviceArray<dcgn::CommStatus> refusal(1);
  dcgn::Config config = layout(1, 1);
  config.errors = dcgn::Errors::returned;
  dcgn::Runtime runtime(MPI_COMM_WORLD, config);
  const dcgn::StreamComm slot(runtime.gpus().front(), stream.get());
  const dcgn::Strided column{4, 1, 3};
  slot.barrier();
  slot.allReduce(sums.data(), sums.data(), count, dcgn::Sum{});
  slot.sendRecv(slot.rank() - 1, matrix.data(), column, slot.rank() - 1, matrix.data() + 2, column);
  slot.send(slot.size(), matrix.data(), 1, 0, refusal.data());

  std::vector<int> values = countingFrom(0, count), expected = values, row{-1, -2, -3, -4};
  for (int& value : expected) value *= runtime.size();
  const dcgn::AttachedComm world = runtime.attach();
  world.barrier();
  world.allReduce(values.data(), values.data(), count, dcgn::Sum{});
  world.sendRecvReplace(slot.rank(), slot.rank(), row.data(), row.size());
  CUDA(cudaStreamSynchronize(stream.get()));
  CHECK((values == expected && sums.read() == expected));
  CHECK(row == std::vector<int>{0, 3, 6, 9});
  CHECK(matrix.read() == std::vector<int>{0, 1, -1, 3, 4, -2, 6, 7, -3, 9, 10, -4});
  CHECK(refusal.read().front().error == dcgn::Error::badRank);
}

TEST_CASE("a wait covers what a CPU rank queues later") {
  startMpi();
  const auto stream = makeStream();
  const DeviceArray<int> values(1 << 20);
  dcgn::Runtime runtime(MPI_COMM_SELF, layout(1, 1));
  runtime.launchCpu([&](dcgn::CpuComm&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    for (int i = 0; i < 20; ++i) launchIncrement(stream.get(), values.data(), 1 << 20);
    dcgn::StreamComm(runtime.gpus().front(), stream.get()).send(dcgn::noRank, nullptr, 0);
  });
  runtime.wait();
  CUDA(cudaStreamQuery(stream.get()));
}

TEST_CASE("the library copies while the program captures a graph") {
  constexpr std::size_t count = 1 << 20;
  startMpi();
  const auto stream = makeStream();
  const DeviceArray<int> values(countingFrom(0, count));
  dcgn::Runtime runtime(MPI_COMM_SELF, layout(2, 1));
  std::vector<int> received(count);
  cudaGraph_t graph = nullptr;
  CUDA(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  launchIncrement(stream.get(), values.data(), 1);
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    world.rank() == 0 ? world.send(1, values.data(), count) : world.recv(0, received.data(), count);
  });
  runtime.wait();
  CUDA(cudaStreamEndCapture(stream.get(), &graph));
  CUDA(cudaGraphDestroy(graph));
  CHECK((received == countingFrom(0, count)));
}

// Apart from the rest, since no kernel may have needed as much local memory before.
TEST_CASE("first-calls", "[.]") {
  constexpr std::size_t count = 700'001;
  const auto stream = makeStream();
  const DeviceArray<int> sums(count);
  dcgn::Runtime runtime(layout(1, 1));
  const dcgn::StreamComm slot(runtime.gpus().front(), stream.get());
  slot.recv(0, sums.data(), count);
  slot.barrier();
  slot.allReduce(sums.data(), sums.data(), count, dcgn::Sum{});

  std::vector<int> values(count, 1);
  const dcgn::AttachedComm world = runtime.attach();
  world.send(1, values.data(), count);
  world.barrier();
  world.allReduce(values.data(), values.data(), count, dcgn::Sum{});
  CUDA(cudaStreamSynchronize(stream.get()));
  CHECK((sums.read() == std::vector<int>(count, 2)));
}

// Apart from the rest, since it needs the GPU to itself.
TEST_CASE("device-memory", "[.]") {
  const auto freeBytes = [] {
    std::size_t free = 0, total = 0;
    CUDA(cudaMemGetInfo(&free, &total));
    return free;
  };
  startMpi();
  const std::size_t before = freeBytes();
  for (const int slots : limits::tightestSlotCounts) {
    const dcgn::Runtime runtime(MPI_COMM_SELF, layout(1, slots));
    CAPTURE(slots);
    CHECK((before - freeBytes()) / 1024 <= limits::mostKibibytes(slots));
  }
}

TEST_CASE("two-streams", "[.][fatal]") {
  const auto first = makeStream(), second = makeStream();
  dcgn::Runtime runtime(layout(0, 1));
  for (const auto& stream : {first, second})
    dcgn::StreamComm(runtime.gpus().front(), stream.get()).recv(0, nullptr, 0);
}

TEST_CASE("stream-deadlock", "[.][fatal]") {
  dcgn::Runtime runtime(layout(0, 1));
  dcgn::StreamComm(runtime.gpus().front(), nullptr).recv(0, nullptr, 0, 7);
  CUDA(cudaDeviceSynchronize());
}

}  // namespace
}  // namespace embedding

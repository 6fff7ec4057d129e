// A program that has its own MPI and threads, on the mock GPU. Those tagged [fatal] end the job.
#include <unistd.h>

#include <atomic>
#include <dcgn/classic.hpp>
#include <filesystem>
#include <fstream>
#include <thread>

#include "catch.hpp"
#include "embedding/mpi_start.hpp"
#include "mock_gpu/fake_gpus.hpp"

namespace embedding {
namespace {

using dcgn::test::TeamComm;

template <class Comm>
int sumOfRanks(const Comm& world) {
  int sum = world.rank();
  world.allReduce(&sum, &sum, 1, dcgn::Sum{});
  return sum;
}

int sumBelow(int count) { return count * (count - 1) / 2; }

void pause(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

TEST_CASE("runtimes come and go on parts of the job, in another order, while the program uses MPI") {
  const int me = startMpi();
  for (int round = 0; round < 3; ++round) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, round == 1 ? 0 : me % 2, -me, &part);
    int place = 0, members = 0;
    MPI_Comm_rank(part, &place);
    MPI_Comm_size(part, &members);
    int stray = -1;
    MPI_Request wildcard = MPI_REQUEST_NULL;
    MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, part, &wildcard);
    {
      dcgn::Runtime runtime(part, layout(2, 0));
      CHECK(runtime.process() == place);
      CHECK(runtime.size() == 2 * members);
      std::atomic<int> right{0};
      runtime.launchCpu([&](dcgn::CpuComm& world) {
        for (int i = 0; i < 50; ++i) right += sumOfRanks(world) == sumBelow(2 * members) ? 1 : 0;
      });
      for (int i = 0; i < 50; ++i) {
        int sum = place;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, part);
        CHECK(sum == sumBelow(members));
      }
      runtime.wait();
      CHECK(right == 100);
    }
    // The library's traffic has not matched the program's receive.
    MPI_Send(&round, 1, MPI_INT, place, 0, part);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
    CHECK(stray == round);
    MPI_Comm_free(&part);
  }
}

TEST_CASE("the program's threads attach, after launches and before them") {
  startMpi();
  dcgn::Runtime runtime(MPI_COMM_WORLD, layout(3, 0));
  std::atomic<int> right{0};
  const auto playLaunched = [&](dcgn::CpuComm& world) {
    pause(20);
    right += sumOfRanks(world) == sumBelow(runtime.size()) ? 1 : 0;
  };
  const auto playAttached = [&](int index) {
    const dcgn::AttachedComm world = runtime.attach(index);
    const bool placed = world.rank() == runtime.firstRank() + index && dcgn::getRank() == world.rank();
    right += sumOfRanks(world) == sumBelow(runtime.size()) && placed ? 1 : 0;
  };
  runtime.launchCpu(playLaunched);
  std::thread second(playAttached, 1), third(playAttached, 2);
  playAttached(0);
  second.join();
  third.join();
  runtime.launchCpu(playLaunched);
  runtime.wait();
  CHECK(right == 9);
}

TEST_CASE("a thread that attaches late is no deadlock") {
  startMpi();
  dcgn::Runtime runtime(MPI_COMM_WORLD, layout(2, 0));
  std::thread late([&] {
    pause(3000);
    sumOfRanks(runtime.attach(1));
  });
  CHECK(sumOfRanks(runtime.attach(0)) == sumBelow(runtime.size()));
  late.join();
}

TEST_CASE("an attached thread waits for kernels") {
  startMpi();
  dcgn::Runtime runtime(MPI_COMM_WORLD, layout(1, 2));
  const dcgn::AttachedComm world = runtime.attach();
  std::atomic<int> ended{0};
  dcgn::test::launchTeams(runtime.gpus().front(), 1, [&](TeamComm& slot) {
    sumOfRanks(slot);
    pause(50);
    ++ended;
  });
  CHECK(sumOfRanks(world) == sumBelow(runtime.size()));
  runtime.wait();
  CHECK(ended == 2);
}

TEST_CASE("auto gives the most slots that a kernel holds") {
  startMpi();
  dcgn::Config config = layout(0, dcgn::autoSlots);
  config.gpuIds = {1};
  CHECK(dcgn::Runtime(config).gpus().front().slotCount() == 2);  // the mock GPU's multiprocessors

  config.fitSlotsTo(dcgn::test::runTeams, dcgn::perGrid(2, 50));
  dcgn::Runtime runtime(config);
  const dcgn::Gpu& gpu = runtime.gpus().front();
  CHECK(gpu.slotCount() == 5);
  CHECK(gpu.mostSlots(dcgn::test::runTeams, dcgn::perWarp()) == 512);
  CHECK(gpu.residentBlocks(dcgn::test::runTeams, 64) == 256);
}

TEST_CASE("a trace keeps apart the collectives of two communicators, and a second runtime's file") {
  const auto folder = std::filesystem::temp_directory_path() / ("dcgn-trace-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  dcgn::Config config = layout(2, 0);
  config.trace = folder / "trace.json";
  const int process = startMpi();
  for (int round = 0; round < 2; ++round) {
    dcgn::Runtime(MPI_COMM_WORLD, config).launchCpu([](dcgn::CpuComm& world) {
      for (const dcgn::CpuComm& comm : {world.duplicate(), world.duplicate()}) comm.barrier();
    });
  }
  int processes = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  for (const char* name : {"trace.json", "trace.2.json"}) {
    std::ifstream file(folder / name);
    int barriers = 0;
    for (std::string line; std::getline(file, line);)
      barriers += line.find(R"("barrier")") != std::string::npos ? 1 : 0;
    CHECK(barriers == (process == 0 ? 4 * processes : 0));
  }
  std::filesystem::remove_all(folder);
}

TEST_CASE("attached-deadlock", "[.][fatal]") {
  dcgn::Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  world.recv((world.rank() + 1) % world.size(), nullptr, 0);
}

TEST_CASE("attached-wait", "[.][fatal]") {
  dcgn::Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  dcgn::test::launchTeams(runtime.gpus().front(), 1, [](TeamComm& slot) { slot.recv(0, nullptr, 0); });
  runtime.wait();
}

TEST_CASE("no-such-rank", "[.][fatal]") { dcgn::Runtime(layout(1, 0)).attach(1).barrier(); }

TEST_CASE("attached-twice", "[.][fatal]") {
  dcgn::Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  std::thread([&] { runtime.attach().barrier(); }).join();
}

TEST_CASE("launch-on-attached", "[.][fatal]") {
  dcgn::Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  runtime.launchCpu([](dcgn::CpuComm&) {});
}

TEST_CASE("not-resident", "[.][fatal]") {
  dcgn::Runtime(layout(0, 1)).gpus().front().checkResident(dcgn::test::runTeams, 257, 64);
}

TEST_CASE("no-such-slot", "[.][fatal]") {
  dcgn::StreamComm(dcgn::Runtime(layout(0, 2)).gpus().front(), nullptr, 2).barrier();
}

TEST_CASE("pageable-status", "[.][fatal]") {
  dcgn::CommStatus status;
  dcgn::StreamComm(dcgn::Runtime(layout(0, 1)).gpus().front(), nullptr).recv(0, nullptr, 0, 0, &status);
}

TEST_CASE("pageable-counts", "[.][fatal]") {
  const std::size_t zero = 0;
  dcgn::StreamComm(dcgn::Runtime(layout(0, 1)).gpus().front(), nullptr)
      .allGatherV(nullptr, 0, nullptr, &zero, &zero);
}

TEST_CASE("released-stream", "[.][fatal]") {
  dcgn::Runtime runtime(layout(0, 1));
  dcgn::StreamComm slot(runtime.gpus().front(), nullptr);
  slot.release();
  slot.barrier();
}

TEST_CASE("no-mpi", "[.][fatal]") { dcgn::Runtime(MPI_COMM_WORLD, layout(1, 0)).wait(); }

TEST_CASE("null-communicator", "[.][fatal]") {
  startMpi();
  dcgn::Runtime(MPI_COMM_NULL, layout(1, 0)).wait();
}

TEST_CASE("low-thread-level", "[.][fatal]") {
  MPI_Init(nullptr, nullptr);
  dcgn::Runtime(MPI_COMM_WORLD, layout(1, 0)).wait();
}

TEST_CASE("part-fails", "[.][fatal]") {
  if (startMpi() == 1) dcgn::Runtime(MPI_COMM_SELF, layout(-1, 0)).wait();
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace embedding

// MPI's progress rule: a posted receive completes its send while its rank is outside the library.
#include <algorithm>
#include <atomic>
#include <dcgn/mpi.hpp>
#include <memory>
#include <vector>

#include "everyday/cases.hpp"
#include "mock_gpu/team.hpp"

namespace everyday {
namespace {

using dcgn::CpuComm;
using dcgn::Request;
using dcgn::Runtime;
using dcgn::test::launchTeams;
using dcgn::test::TeamComm;

/// Messages from one rank to another, whose receives are all posted first.
class Batch {
 public:
  Batch(std::size_t bytes, std::size_t count, bool onDevice)
      : bytes_(bytes), requests_(count), out_(allocate(onDevice)), in_(allocate(onDevice)) {
    for (std::size_t i = 0; i < bytes * count; ++i) out_.get()[i] = static_cast<char>(1 + i % 101);
  }

  template <class Comm>
  void post(Comm& world, int source) {
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      const Request request = world.irecv(source, in_.get() + i * bytes_, bytes_);
      if (world.threadRank() == 0) requests_[i] = request;
    }
  }

  template <class Comm>
  void send(Comm& world, int destination, bool synchronous) {
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      const char* const data = out_.get() + i * bytes_;
      synchronous ? world.ssend(destination, data, bytes_) : world.send(destination, data, bytes_);
    }
  }

  template <class Comm>
  void finish(Comm& world) {
    world.waitAll(requests_.data(), requests_.size());
    REQUIRE(std::equal(in_.get(), in_.get() + bytes_ * requests_.size(), out_.get()));
  }

 private:
  std::shared_ptr<char> allocate(bool onDevice) const {
    using dcgn::test::Memory;
    const Memory kind = onDevice ? Memory::device : Memory::pinned;
    return {static_cast<char*>(dcgn::test::allocate(kind, bytes_ * requests_.size() + 1)),
            dcgn::test::release};
  }

  std::size_t bytes_;
  std::vector<Request> requests_;
  std::shared_ptr<char> out_, in_;
};

// A thread in MPI_Barrier makes some of Open MPI's copies for the comm thread. ThreadSanitizer takes each of
// their words for a race, and needs minutes to suppress a megabyte of them.
#ifdef __SANITIZE_THREAD__
constexpr std::size_t largestBytes = 100'000;
#else
constexpr std::size_t largestBytes = 3 << 20;
#endif

/// Each way in which a payload travels, and more messages than there are credits, bounce buffers or cells.
template <class Body>
void forEachBatch(bool onDevice, Body body) {
  const std::pair<std::size_t, std::size_t> shapes[] = {
      {0, 1}, {8, 200}, {900, 20}, {70'000, 3}, {largestBytes, 1}};
  for (const auto& [bytes, count] : shapes) {
    for (const bool synchronous : {false, true}) {
      Batch batch(bytes, count, onDevice);
      body(batch, synchronous);
    }
  }
}

void passBetweenLaunches(bool onDevice) {
  Runtime runtime(layout(2, 0));
  forEachBatch(onDevice, [&](Batch& batch, bool synchronous) {
    runtime.launchCpu([&](CpuComm& world) {
      world.rank() == 1 ? batch.post(world, 0) : batch.send(world, 1, synchronous);
    });
    runtime.wait();
    runtime.launchCpu([&](CpuComm& world) {
      if (world.rank() == 1) batch.finish(world);
    });
    runtime.wait();
  });
}

EVERYDAY_CASE(receiveBetweenLaunches) { passBetweenLaunches(false); }

EVERYDAY_CASE(receiveInDeviceMemory) { passBetweenLaunches(true); }

EVERYDAY_CASE(receiveOfAttachedRank) {
  Runtime runtime(layout(1, 1));
  const dcgn::AttachedComm world = runtime.attach();
  forEachBatch(true, [&](Batch& batch, bool synchronous) {
    batch.post(world, 1);
    launchTeams(runtime.gpus()[0], 2, [&](TeamComm& slot) { batch.send(slot, 0, synchronous); });
    runtime.wait();
    batch.finish(world);
  });
}

EVERYDAY_CASE(receiveAcrossMpiBarrier) {
  Runtime runtime(layout(1, 0));
  const dcgn::AttachedComm world = runtime.attach();
  forEachBatch(false, [&](Batch& batch, bool synchronous) {
    world.rank() == 1 ? batch.post(world, 0) : batch.send(world, 1, synchronous);
    REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
    if (world.rank() == 1) batch.finish(world);
  });
}

EVERYDAY_CASE(receiveBesideOtherCalls) {
  Runtime runtime(layout(2, 0));
  std::atomic<bool> sent{false};
  runtime.launchCpu([&](CpuComm& world) {
    if (world.rank() == 0) {
      world.ssend(1, nullptr, 0);
      sent = true;
      return;
    }
    Request request = world.irecv(0, nullptr, 0);
    for (; !sent; std::this_thread::yield()) world.sync();
    world.wait(request);
  });
  runtime.wait();
}

/// A call that finds the progress thread at work is not taken for a second thread of the program's.
EVERYDAY_CASE(callsMeetProgressThread) {
  Runtime runtime(layout(2, 0));
  Batch batch(4 << 20, 2, false);
  runtime.launchCpu([&](CpuComm& world) {
    for (int round = 0; round < 100; ++round) {
      if (world.rank() == 0) {
        batch.send(world, 1, false);
      } else {
        batch.post(world, 0);
        std::this_thread::sleep_for(std::chrono::microseconds(round % 20 * 500));
        batch.finish(world);
      }
    }
  });
  runtime.wait();
}

/// Only rank 0 stays in the library.
EVERYDAY_CASE(collectiveBetweenLaunches) {
  constexpr std::size_t count = 20'000, ranksEach = 3 + 5;
  Runtime runtime(layout(3, 5));
  auto* const values =
      static_cast<int*>(dcgn::test::allocate(dcgn::test::Memory::managed, ranksEach * count * sizeof(int)));
  std::fill_n(values, ranksEach * count, 1);
  std::vector<Request> requests(runtime.size());
  const auto valuesOf = [&](int rank) { return values + rank % ranksEach * count; };
  const auto onAll = [&](auto body) {
    runtime.launchCpu(body);
    launchTeams(runtime.gpus()[0], 1, body);
    runtime.wait();
    REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
  };
  onAll([&](auto& world) {
    const int rank = world.rank();
    requests[rank] = world.iallReduce(valuesOf(rank), valuesOf(rank), count, dcgn::Sum{});
    if (rank == 0) world.wait(requests[0]);
  });
  onAll([&](auto& world) {
    world.wait(requests[world.rank()]);
    REQUIRE(valuesOf(world.rank())[count - 1] == world.size());
  });
}

EVERYDAY_CASE(slotReceivesBetweenLaunches) {
  Runtime runtime(layout(1, 3));
  const dcgn::AttachedComm world = runtime.attach();
  forEachBatch(true, [&](Batch& batch, bool synchronous) {
    launchTeams(runtime.gpus()[0], 2, [&](TeamComm& slot) {
      if (slot.rank() == 3) batch.post(slot, 0);
    });
    if (synchronous) runtime.wait();
    batch.send(world, 3, synchronous);
    launchTeams(runtime.gpus()[0], 2, [&](TeamComm& slot) {
      if (slot.rank() == 3) batch.finish(slot);
    });
    runtime.wait();
  });
}

EVERYDAY_CASE(slotReceivesFromOtherProcess) {
  dcgn::Config config = layout(0, 1);
  config.gpuIds = {0};
  Runtime runtime(config);
  forEachBatch(true, [&](Batch& batch, bool synchronous) {
    launchTeams(runtime.gpus()[0], 2, [&](TeamComm& slot) {
      slot.rank() == 1 ? batch.post(slot, 0) : batch.send(slot, 1, synchronous);
    });
    runtime.wait();
    REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
    launchTeams(runtime.gpus()[0], 2, [&](TeamComm& slot) {
      if (slot.rank() == 1) batch.finish(slot);
    });
    runtime.wait();
  });
}

EVERYDAY_CASE(launchesMeetProgressKernel) {
  Runtime runtime(layout(1, 1));
  Batch batch(100'000, 100, true);
  std::atomic<bool> sent{false};
  launchTeams(runtime.gpus()[0], 1, [&](TeamComm& slot) { batch.post(slot, 0); });
  runtime.launchCpu([&](CpuComm& world) {
    batch.send(world, 1, true);
    sent = true;
  });
  for (int round = 0; !sent; ++round) {
    launchTeams(runtime.gpus()[0], 1, [](TeamComm& slot) { static_cast<void>(slot.iprobe(0, 9)); });
    std::this_thread::sleep_for(std::chrono::microseconds(round % 10 * 300));
  }
  launchTeams(runtime.gpus()[0], 1, [&](TeamComm& slot) { batch.finish(slot); });
  runtime.wait();
}

/// That holds up no launch, and a sender that waits for it is in no deadlock.
EVERYDAY_CASE(progressKernelCannotStart) {
  Runtime runtime(layout(1, 1));
  Batch batch(0, 1, true);
  dcgn::test::blockQueues(true);
  launchTeams(runtime.gpus()[0], 1, [](TeamComm&) {});
  runtime.wait();
  launchTeams(runtime.gpus()[0], 1, [&](TeamComm& slot) { batch.post(slot, 0); });
  runtime.launchCpu([&](CpuComm& world) { batch.send(world, 1, true); });
  std::thread opener([] {
    sleepMilliseconds(3000);
    dcgn::test::blockQueues(false);
  });
  runtime.wait();
  opener.join();
  launchTeams(runtime.gpus()[0], 1, [&](TeamComm& slot) { batch.finish(slot); });
  runtime.wait();
}

EVERYDAY_CASE(receivesThatNeverMatch) {
  Runtime runtime(layout(2, 1));
  const auto body = [](auto& world) {
    if (world.rank() != 0) return static_cast<void>(world.irecv(0, nullptr, 0, 5));
    world.send(1, nullptr, 0, 6);
    world.ssend(2, nullptr, 0, 6);
  };
  runtime.launchCpu(body);
  launchTeams(runtime.gpus()[0], 1, body);
  runtime.wait();
}

EVERYDAY_CASE(truncatedBetweenLaunches) {
  Runtime runtime(layout(2, 0));
  int values[3] = {};
  runtime.launchCpu([&](CpuComm& world) {
    if (world.rank() == 1) return static_cast<void>(world.irecv(0, values, 1));
    sleepMilliseconds(20);
    world.ssend(1, values + 1, 2);
  });
  runtime.wait();
}

EVERYDAY_CASE(slotLeavesRunningKernel) {
  Runtime runtime(layout(0, 2));
  launchTeams(runtime.gpus()[0], 1, [](TeamComm& world) {
    if (world.rank() == 1) return static_cast<void>(world.irecv(0, nullptr, 0, 5));
    sleepMilliseconds(20);
    world.ssend(1, nullptr, 0, 5);
  });
  runtime.wait();
}

EVERYDAY_CASE(ownKernelLeavesReceive) {
  Runtime runtime(layout(1, 1));
  Request request;
  const auto run = [&](auto body) { dcgn::test::runTeams(runtime.gpus()[0].slots(), 1, body); };
  run([&](TeamComm& slot) { request = slot.irecv(0, nullptr, 0, 5); });
  runtime.launchCpu([](CpuComm& world) { world.ssend(1, nullptr, 0, 5); });
  sleepMilliseconds(2500);
  run([&](TeamComm& slot) { slot.wait(request); });
  runtime.wait();
}

}  // namespace
}  // namespace everyday

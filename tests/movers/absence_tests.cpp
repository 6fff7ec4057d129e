// A slot that stays outside the library, or work that blocks the queues, must hold up nobody else. Only the
// mock GPU can bring these about at a chosen moment.
#include <atomic>
#include <thread>

#include "catch.hpp"
#include "mock_gpu/team.hpp"
#include "movers/platform.hpp"

namespace movers {
namespace {

using dcgn::test::TeamComm;

/// Enough to take all of the comm thread's budget for chunks.
constexpr std::size_t manyWords = 4 << 20, someWords = 100'000;

dcgn::Config slotsOnly(std::vector<int> devices) {
  dcgn::Config config;
  config.cpuRanks = 0;
  config.slotsPerGpu = 2;
  config.gpuIds = std::move(devices);
  return config;
}

/// Waits outside the library, and says whether the flag came in good time.
bool comes(const std::atomic<bool>& flag) {
  for (int naps = 0; naps < 10'000 && !flag; ++naps)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return flag;
}

}  // namespace

TEST_CASE("absent-sender: a send of memory that only its slot reaches leaves others their turn") {
  dcgn::Runtime runtime(slotsOnly({0}));
  REQUIRE(runtime.size() == 4);
  dcgn::Gpu& gpu = runtime.gpus().front();
  const auto large = allocate(gpu, manyWords), small = allocate(gpu, someWords);
  const std::vector<Word> heap(manyWords);
  std::atomic<bool> bystanderDone{false}, inTime{true};
  dcgn::test::launchTeams(gpu, 1, [&](TeamComm& world) {
    dcgn::Request request;
    if (world.rank() == 0) {
      request = world.isend(2, heap.data(), manyWords);
      inTime = comes(bystanderDone);
    } else if (world.rank() == 2) {
      world.probe(0);
      request = world.irecv(0, large.get(), manyWords);
      world.send(1, nullptr, 0);
    } else if (world.rank() == 1) {
      world.recv(2, nullptr, 0);
      world.ssend(3, small.get(), someWords);
      bystanderDone = true;
    } else {
      world.recv(1, small.get(), someWords);
    }
    world.wait(request);
  });
  runtime.wait();
  CHECK(inTime);
}

TEST_CASE("absent-receiver: a private copy that awaits its slot does not keep its other messages back") {
  dcgn::Runtime runtime(slotsOnly({0, 0}));
  const auto out = allocate(runtime.gpus()[1], someWords), in = allocate(runtime.gpus()[0], someWords);
  std::vector<Word> heap(someWords);
  std::atomic<bool> senderDone{false}, inTime{false};
  for (dcgn::Gpu& gpu : runtime.gpus()) {
    dcgn::test::fillWithTeams(gpu, 1, [&](TeamComm& world) {
      dcgn::Request requests[2];
      if (world.rank() == 0) {
        world.probe(2, 2);
        requests[0] = world.irecv(2, heap.data(), someWords, 1);
        requests[1] = world.irecv(2, in.get(), someWords, 2);
        inTime = comes(senderDone);
      } else if (world.rank() == 2) {
        requests[0] = world.isend(0, out.get(), someWords, 1);
        world.send(0, out.get(), someWords, 2);
        senderDone = true;
      }
      world.waitAll(requests, 2);
    });
  }
  runtime.wait();
  CHECK(inTime);
}

}  // namespace movers

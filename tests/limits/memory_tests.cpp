// The device memory that the library asks for, against the bound of docs/settings.md. embedding.device-memory
// measures the same on a GPU, where the drivers add tens of MiB.
#include <atomic>
#include <dcgn/dcgn.hpp>
#include <vector>

#include "catch.hpp"
#include "limits/memory_bound.hpp"
#include "mock_gpu/team.hpp"

namespace {

std::size_t deviceBytes() { return dcgn::test::allocatedBytes(dcgn::test::Memory::device); }

/// The receiver lets all messages come first. Returns how many it then has got in their order.
template <class Comm>
int flood(Comm& world, int sender, int receiver, int count) {
  std::vector<dcgn::Request> requests(world.rank() == sender ? count : 0);
  for (std::size_t tag = 0; tag < requests.size(); ++tag)
    requests[tag] = world.isend(receiver, nullptr, 0, static_cast<int>(tag));
  world.waitAll(requests.data(), requests.size());
  if (world.rank() != receiver) return 0;
  world.probe(sender, count - 1);
  int inOrder = 0;
  for (int tag = 0; tag < count; ++tag) inOrder += world.recv(sender, nullptr, 0).tag == tag ? 1 : 0;
  return inOrder;
}

}  // namespace

TEST_CASE("the pool of unexpected messages grows with them") {
  constexpr int count = 100'000;
  dcgn::Config config;
  config.cpuRanks = 0;
  config.gpus = GENERATE(1, 2);
  config.slotsPerGpu = 2;
  config.slotRequests = count;
  dcgn::Runtime runtime(config);
  const std::size_t before = deviceBytes();
  std::atomic<int> inOrder{0};
  const auto body = [&](auto& world) { inOrder += flood(world, world.size() - 1, 0, count); };
  for (dcgn::Gpu& gpu : runtime.gpus()) dcgn::test::launchTeams(gpu, 1, body);
  runtime.wait();
  CHECK(inOrder == count);
  // It starts with 2 MiB, and doubles until 100,000 entries of 80 bytes fit.
  CHECK(deviceBytes() - before == std::size_t{6} << 20);
}

TEST_CASE("slots that are flooded in turn share the pool of unexpected messages") {
  constexpr int count = 20'000;
  dcgn::Config config;
  config.cpuRanks = 0;
  config.gpus = 1;
  config.slotsPerGpu = 3;
  config.slotRequests = count;
  dcgn::Runtime runtime(config);
  const std::size_t before = deviceBytes();
  std::atomic<int> inOrder{0};
  dcgn::test::launchTeams(runtime.gpus()[0], 1, [&](auto& world) {
    for (int receiver = 0; receiver < world.size(); ++receiver) {
      inOrder += flood(world, (receiver + 1) % world.size(), receiver, count);
      world.barrier();
    }
  });
  runtime.wait();
  CHECK(inOrder == 3 * count);
  CHECK(deviceBytes() == before);
}

TEST_CASE("a job of one GPU and one CPU rank stays within 64 KiB a slot and 256 MiB") {
  const int slots = GENERATE(from_range(limits::tightestSlotCounts));
  dcgn::Config config;
  config.cpuRanks = 1;
  config.gpus = 1;
  config.slotsPerGpu = slots;
  const dcgn::Runtime runtime(config);
  const std::size_t kibibytes = deviceBytes() / 1024;
  CAPTURE(slots);
  CHECK(kibibytes >= slots * 37U);
  constexpr std::size_t leftForDrivers = std::size_t{40} * 1024;
  CHECK(kibibytes + leftForDrivers <= limits::mostKibibytes(slots));
}

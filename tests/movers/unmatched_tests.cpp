// Payloads that travel through the relay before their messages have matched.
#include <algorithm>
#include <atomic>
#include <numeric>

#include "catch.hpp"
#include "mock_gpu/team.hpp"
#include "movers/platform.hpp"

namespace movers {

namespace {

/// One GPU's slots send all that they can buffer before the other's receive any. Returns the process.
int flood(int slots, dcgn::Transfer transfer) {
  constexpr int messages = 32;
  constexpr std::size_t words = 1501;
  dcgn::Config config;
  config.cpuRanks = 0;
  config.slotsPerGpu = slots;
  config.transfer = transfer;
  dcgn::Runtime runtime(config);
  REQUIRE(runtime.size() == 2 * slots);
  const auto wordAt = [](int sender, int tag, std::size_t index) {
    return (static_cast<Word>(index) + 977 * sender) * 0x9e3779b1U + tag;
  };
  std::atomic<int> wrong{0};
  dcgn::Gpu& gpu = runtime.gpus().front();
  const std::shared_ptr<Word> memory = allocate(gpu, slots * words);
  dcgn::test::launchTeams(gpu, 1, [&](dcgn::test::TeamComm& world) {
    const bool sends = world.rank() < slots;
    const int peer = (world.rank() + slots) % world.size();
    std::vector<Word> heap(words);
    Word* const onDevice = memory.get() + world.rank() % slots * words;
    for (int tag = 0; sends && tag < messages; ++tag) {
      for (std::size_t i = 0; i < words; ++i) onDevice[i] = wordAt(world.rank(), tag, i);
      world.send(peer, onDevice, words, tag);
    }
    world.barrier();
    for (int tag = messages - 1; !sends && tag >= 0; --tag) {
      Word* const in = tag % 2 == 0 ? onDevice : heap.data();
      dcgn::Request request = world.irecv(peer, in, words, tag);
      world.wait(request);
      for (std::size_t i = 0; i < words; ++i)
        if (in[i] != wordAt(peer, tag, i)) ++wrong;
    }
  });
  runtime.wait();
  CHECK(wrong == 0);
  if (gpu.firstRank() == slots) CHECK(gpu.moved().throughHost != 0);
  return runtime.process();
}

}  // namespace

TEST_CASE("landing: a buffered payload that finds no room is fetched after its match") {
  // The receiving GPU has room for 1,024 of these, and its process for 512 more.
  const int process = flood(52, dcgn::Transfer::hpin);
  // Few slots buffer them as packets, and under dma the receiver takes none ahead.
  flood(2, process == 0 ? dcgn::Transfer::hpin : dcgn::Transfer::dma);
}

TEST_CASE("prefetch: a large payload moves before the match, and a short receive takes only its part") {
  constexpr std::size_t words = 200'000;
  dcgn::Config config;
  config.cpuRanks = 0;
  config.errors = dcgn::Errors::returned;
  dcgn::Runtime runtime(config);
  REQUIRE(runtime.size() == 2);
  dcgn::Gpu& gpu = runtime.gpus().front();
  const std::shared_ptr<Word> memory = allocate(gpu, words);
  std::vector<Word> sent(words), heap(words);
  std::iota(sent.begin(), sent.end(), 1);
  const auto exchange = [&](Word* buffer, std::size_t wanted) {
    std::vector<Word> expected(words);
    std::copy_n(sent.begin(), wanted, expected.begin());
    std::fill_n(buffer, words, 0);
    if (gpu.firstRank() == 0) std::copy(sent.begin(), sent.end(), memory.get());
    const std::size_t read = gpu.moved().throughHost + words * sizeof(Word);
    bool endedEarly = false;
    dcgn::Error error = dcgn::Error::none;
    dcgn::test::launchTeams(gpu, 1, [&](dcgn::test::TeamComm& world) {
      dcgn::Request request;
      if (world.rank() == 0) request = world.issend(1, memory.get(), words);
      while (world.rank() == 0 && gpu.moved().throughHost < read && !endedEarly)
        endedEarly = world.test(request);
      world.barrier();
      if (world.rank() == 1) request = world.irecv(0, buffer, wanted);
      error = world.wait(request).error;
    });
    runtime.wait();
    CHECK_FALSE(endedEarly);
    if (gpu.firstRank() == 0) return;
    CHECK(error == (wanted < words ? dcgn::Error::truncated : dcgn::Error::none));
    CHECK(std::equal(expected.begin(), expected.end(), buffer));
  };
  for (Word* const buffer : {memory.get(), heap.data()})
    for (const std::size_t wanted : {words, words / 2 + 1, std::size_t{3}, std::size_t{0}})
      exchange(buffer, wanted);
}

}  // namespace movers

// Who copies a large message, and by which route.
#include <vector>

#include "catch.hpp"
#include "movers/platform.hpp"

namespace movers {
namespace {

using dcgn::MovedBytes;

#ifdef __SANITIZE_THREAD__
constexpr std::size_t words = 300'001;
#else
constexpr std::size_t words = 5'000'001;
#endif
constexpr std::size_t bytes = words * sizeof(Word);

MovedBytes operator-(const MovedBytes& a, const MovedBytes& b) {
  return {a.bySlots - b.bySlots, a.byHelper - b.byHelper, a.byEngines - b.byEngines,
          a.throughHost - b.throughHost};
}

std::size_t total(const MovedBytes& moved) { return moved.bySlots + moved.byHelper + moved.byEngines; }

/// Ranks 0 and 1: two slots, or a CPU rank and a slot.
class Pair {
 public:
  explicit Pair(int cpuRanks) : runtime(configFor(cpuRanks)), host_(2 * words + 1) {
    REQUIRE(runtime.size() == 2);
    for (const dcgn::Gpu& gpu : runtime.gpus()) device_.push_back(allocate(gpu, 2 * words + 1));
  }

  dcgn::Gpu& gpu() { return runtime.gpus().front(); }

  void launchSlots(Style style, Room room, bool awaitsCue = false) {
    for (std::size_t i = 0; i < device_.size(); ++i) {
      dcgn::Gpu& each = runtime.gpus()[i];
      launch(each, room, {1 - each.firstRank(), device_[i].get(), words, style, awaitsCue});
    }
  }

  /// Returns what was moved for this process's first GPU.
  MovedBytes exchange(Style style, Room room, bool blocked = false) {
    const MovedBytes before = gpu().moved();
    std::shared_ptr<void> blockage;
    launchSlots(style, room, blocked);
    runtime.launchCpu([&](dcgn::CpuComm& world) {
      if (blocked) {
        world.recv(1, nullptr, 0);
        blockage = blockQueues(gpu());
        world.send(1, nullptr, 0);
      }
      run(world, {1, host_.data(), words, style});
    });
    runtime.wait();
    return gpu().moved() - before;
  }

  void exchangeKernelHeap(Style style) {
    constexpr std::size_t fewWords = 200'000;
    for (dcgn::Gpu& each : runtime.gpus())
      launch(each, Room::left, {1 - each.firstRank(), nullptr, fewWords, style});
    runtime.launchCpu([&](dcgn::CpuComm& world) { run(world, {1, host_.data(), fewWords, style}); });
    runtime.wait();
  }

  dcgn::Runtime runtime;

 private:
  static dcgn::Config configFor(int cpuRanks) {
    dcgn::Config config;
    config.cpuRanks = cpuRanks;
    config.gpuIds = {0};
    return config;
  }

  std::vector<Word> host_;
  std::vector<std::shared_ptr<Word>> device_;
};

void exchangeInEveryStyle(Pair& pair) {
  for (const Room room : {Room::left, Room::none})
    for (const Style style : {Style::waited, Style::tested, Style::abandoned, Style::collected})
      pair.exchange(style, room);
  pair.exchangeKernelHeap(Style::blocking);
  pair.exchangeKernelHeap(Style::waited);
}

}  // namespace

TEST_CASE("direct: large messages stay in device memory") {
  Pair pair(0);
  CHECK(pair.gpu().reachesDirectly(0));
  CHECK(pair.gpu().reachesDirectly(1));
  // Within a process the receiver reads the sender's buffer; between processes each side copies once.
  const std::size_t copied = bytes * pair.runtime.processCount();
  for (const Room room : {Room::none, Room::left}) {
    const MovedBytes moved = pair.exchange(Style::blocking, room);
    CHECK(total(moved) == copied);
    CHECK(moved.throughHost == 0);
    if (room == Room::none) CHECK(moved.bySlots == copied);
  }
  exchangeInEveryStyle(pair);
}

TEST_CASE("within: the helper moves a large message between two slots of a GPU, if there is room") {
  dcgn::Config config;
  config.cpuRanks = 0;
  config.gpuIds = {0};
  config.slotsPerGpu = 2;
  dcgn::Runtime runtime(config);
  dcgn::Gpu& gpu = runtime.gpus().front();
  const std::shared_ptr<Word> buffers = allocate(gpu, 2 * (2 * words + 1));
  const auto exchange = [&](Style style, Room room) {
    const MovedBytes before = gpu.moved();
    launch(gpu, room, {otherSlot, buffers.get(), words, style});
    runtime.wait();
    return gpu.moved() - before;
  };
  CHECK(total(exchange(Style::blocking, Room::none)) == 0);
  for (int round = 0; round < 50 && gpu.moved().byHelper == 0; ++round) {
    const MovedBytes moved = exchange(Style::blocking, Room::left);
    CHECK(total(moved) == 2 * bytes);
    CHECK(moved.throughHost == 0);
  }
  CHECK(gpu.moved().byHelper != 0);
  for (const Style style : {Style::waited, Style::tested, Style::abandoned, Style::collected})
    exchange(style, Room::left);
}

TEST_CASE("relay: large messages go through the host") {
  Pair pair(0);
  CHECK_FALSE(pair.gpu().reachesDirectly(1 - pair.gpu().firstRank()));
  CHECK(pair.exchange(Style::blocking, Room::left).throughHost >= bytes);
  exchangeInEveryStyle(pair);
}

TEST_CASE("host: a slot in a blocking call leaves the engines alone") {
  Pair pair(1);
  CHECK(pair.exchange(Style::blocking, Room::none).bySlots == 2 * bytes);
  // The copy kernel starts when the system lets it, so one exchange may be over by then.
  for (int round = 0; round < 50 && pair.gpu().moved().byHelper == 0; ++round)
    CHECK(total(pair.exchange(Style::blocking, Room::left)) == 2 * bytes);
  CHECK(pair.gpu().moved().byHelper != 0);
  CHECK(pair.gpu().moved().byEngines == 0);
  exchangeInEveryStyle(pair);
  // A slot that has left needs the engines, unless the progress kernel answers for it. That no longer runs
  // once the program has asked for the slots.
  static_cast<void>(pair.gpu().slots());
  for (int round = 0; round < 50 && pair.gpu().moved().byEngines == 0; ++round) {
    pair.exchange(Style::abandoned, Room::none);
    pair.exchange(Style::collected, Room::none);
  }
  CHECK(pair.gpu().moved().byEngines != 0);
}

TEST_CASE("host: messages move while the program's work blocks every queue") {
  for (const Room room : {Room::left, Room::none})
    for (const Style style : {Style::blocking, Style::waited, Style::tested}) {
      // A copy kernel that an earlier exchange has asked for could start before the queues are blocked.
      Pair pair(1);
      CHECK(pair.exchange(style, room, true).bySlots == 2 * bytes);
    }
}

TEST_CASE("host: a small message is not queued behind a large one") {
  if (bytes < 16 << 20) {
    WARN("skipped: under ThreadSanitizer the large message is too short to overtake");
    return;
  }
  Pair pair(1);
  bool overtook = false;
  // The large one is under way when the small one starts, so only a stall of this thread lets it win.
  for (int round = 0; round < 50 && !overtook; ++round) {
    pair.launchSlots(Style::overtaken, Room::left);
    pair.runtime.launchCpu([&](dcgn::CpuComm& world) {
      const std::vector<Word> data(words);
      dcgn::Request large = world.isend(1, data.data(), words, 1);
      world.recv(1, nullptr, 0);
      world.sendRecv(1, data.data(), urgentWords, 1, nullptr, 0, 2);
      overtook = !world.test(large);
      world.wait(large);
    });
    pair.runtime.wait();
  }
  CHECK(overtook);
}

}  // namespace movers

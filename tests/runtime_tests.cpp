// The Runtime's settings, rank map and launches, with two mock GPUs.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <dcgn/dcgn.hpp>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "catch.hpp"
#include "mock_gpu/team.hpp"

namespace {

using dcgn::test::TeamComm;
using Strings = std::vector<std::string>;

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  ~ScopedVariable() { unsetenv(name_); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
};

struct CommandLine {
  explicit CommandLine(Strings arguments)
      : words(std::move(arguments)), argc(static_cast<int>(words.size())) {
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
  }

  Strings words;
  int argc;
  std::vector<char*> argv;
};

dcgn::Config layout(int cpuRanks, int gpus, int slotsPerGpu) {
  dcgn::Config config;
  config.cpuRanks = cpuRanks;
  config.gpus = gpus;
  config.slotsPerGpu = slotsPerGpu;
  return config;
}

}  // namespace

TEST_CASE("by default a process has one CPU rank, and one slot on each GPU that it is dealt") {
  REQUIRE(dcgn::visibleGpus() == 2);
  dcgn::Runtime runtime;
  CHECK(runtime.cpuRanks() == 1);
  REQUIRE(runtime.gpus().size() == (runtime.processCount() == 1 ? 2U : 1U));
  CHECK(runtime.gpus()[0].slotCount() == 1);
  if (runtime.processCount() <= 2) CHECK(runtime.gpus()[0].device() == runtime.process());
}

TEST_CASE("a flag beats a variable, which beats the program's default") {
  const ScopedVariable cpuRanks("DCGN_CPU_RANKS", "2");
  const ScopedVariable slots("DCGN_SLOTS_PER_GPU", "5");
  CommandLine line({"program", "--slots-per-gpu", "3"});
  dcgn::Runtime runtime(line.argc, line.argv.data(), layout(4, 1, 7));
  CHECK(runtime.cpuRanks() == 2);
  REQUIRE(runtime.gpus().size() == 1);
  CHECK(runtime.gpus()[0].slotCount() == 3);
}

TEST_CASE("the runtime takes its own flags out of argv, in both spellings") {
  CommandLine line({"program", "--size", "9", "--cpu-ranks=3", "input", "--gpu-ids", "1,1",
                    "--dcgn-route=relay", "--dcgn-transfer", "hpin", "-v"});
  dcgn::Runtime runtime(line.argc, line.argv.data());
  CHECK(Strings(line.argv.begin(), line.argv.begin() + line.argc) ==
        Strings{"program", "--size", "9", "input", "-v"});
  CHECK(line.argv[line.argc] == nullptr);
  CHECK(runtime.cpuRanks() == 3);
  REQUIRE(runtime.gpus().size() == 2);
  CHECK(runtime.gpus()[0].device() == 1);
  CHECK(runtime.gpus()[1].device() == 1);
}

TEST_CASE("a kind that the program leaves out has no ranks") {
  dcgn::Config config;
  config.kinds = GENERATE(dcgn::Kinds::cpuOnly, dcgn::Kinds::gpuOnly);
  dcgn::Runtime runtime(config);
  CHECK(runtime.gpus().empty() == (config.kinds == dcgn::Kinds::cpuOnly));
  CHECK((runtime.cpuRanks() == 0) == (config.kinds == dcgn::Kinds::gpuOnly));
}

TEST_CASE("ranks follow the processes, and within one the CPU ranks and then each GPU") {
  const auto layoutOf = [](int process) { return layout((process + 2) % 3, 2 - process % 2, 2 + process); };
  const int process = dcgn::Runtime().process();
  const dcgn::Config mine = layoutOf(process);
  dcgn::Runtime runtime(mine);

  int size = 0;
  for (int p = 0; p < runtime.processCount(); ++p) {
    if (p == process) CHECK(runtime.firstRank() == size);
    size += layoutOf(p).cpuRanks + layoutOf(p).gpus * layoutOf(p).slotsPerGpu;
  }
  CHECK(runtime.size() == size);

  // Each rank notes its slot under its rank.
  std::vector<int> slots(size, -2);
  std::vector<int> expected = slots;
  const auto note = [&slots](auto& world) {
    if (world.size() == static_cast<int>(slots.size())) slots[world.rank()] = world.slot();
  };
  int rank = runtime.firstRank();
  runtime.launchCpu(note);
  for (int i = 0; i < mine.cpuRanks; ++i) expected[rank++] = -1;
  REQUIRE(static_cast<int>(runtime.gpus().size()) == mine.gpus);
  for (dcgn::Gpu& gpu : runtime.gpus()) {
    CHECK(gpu.firstRank() == rank);
    dcgn::test::launchTeams(gpu, 1, note);
    for (int slot = 0; slot < mine.slotsPerGpu; ++slot) expected[rank++] = slot;
  }
  runtime.wait();
  CHECK(slots == expected);
}

TEST_CASE("launches return at once and run in order") {
  dcgn::Runtime runtime(layout(1, 1, 1));
  std::promise<void> go;
  const std::shared_future<void> gate = go.get_future();
  std::vector<int> onCpu;
  std::vector<int> onGpu;
  for (int turn = 0; turn < 4; ++turn) {
    const auto record = [turn, gate](auto& world, std::vector<int>* turns) {
      gate.wait();
      world.barrier();
      turns->push_back(turn);
    };
    runtime.launchCpu(record, &onCpu);
    dcgn::test::launchTeams(runtime.gpus()[0], 1,
                            [record, &onGpu](TeamComm& world) { record(world, &onGpu); });
  }
  go.set_value();
  runtime.wait();
  runtime.wait();
  CHECK(onCpu == std::vector<int>{0, 1, 2, 3});
  CHECK(onGpu == onCpu);
}

TEST_CASE("each CPU rank gets its own copy of the function and its arguments") {
  dcgn::Runtime runtime(layout(3, 0, 1));
  std::atomic<int> total{0};
  std::vector<int> argument{10};
  runtime.launchCpu(
      [&total, calls = 0](dcgn::CpuComm& world, std::vector<int>& mine) mutable {
        mine[0] += ++calls;
        world.barrier();
        total += mine[0] + calls;
      },
      argument);
  argument[0] = 0;
  runtime.wait();
  CHECK(total == 3 * 12);
}

TEST_CASE("wait is local, and the destructor waits too") {
  std::atomic<int> finished{0};
  {
    dcgn::Runtime runtime(layout(1, 0, 1));
    // The other processes cannot finish their first launch until process 0 is past its wait.
    if (runtime.process() == 0) runtime.wait();
    runtime.launchCpu([](dcgn::CpuComm& world) { world.barrier(); });
    runtime.wait();
    runtime.launchCpu([&finished](dcgn::CpuComm&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      ++finished;
    });
  }
  CHECK(finished == 1);
}

// What the fake device cannot show: CUDA's launches, copies, order and failures. It needs two GPUs, as
// --gpu-ids 0,0 gives.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <dcgn/runtime.hpp>
#include <random>
#include <stdexcept>

#include "kernels.hpp"
#include "values.hpp"

namespace tests {
namespace {

const flow::Geometry oneThread{};

/// The last line before a timeout names the part that hung.
void announce(const char* part) { std::fprintf(stderr, "flow: %s\n", part); }

flow::Options optionsFor(int gpus, std::size_t gpuBytes = 0) {
  flow::Options options;
  options.gpus = gpus;
  options.gpuBytes = gpuBytes;
  return options;
}

/// Each of `depth` tasks doubles its input. All rounds are pulled before any is read, so they pile up on the
/// GPU.
void checkDoubling(flow::Engine& engine, std::size_t count, int depth, int rounds) {
  const Template layout = Template::array<int>(count);
  flow::Graph graph(engine);
  std::vector<flow::Task> tasks;
  for (int i = 0; i < depth; ++i) {
    tasks.push_back(graph.kernel(std::to_string(i), kernels().add)
                        .input("a", layout)
                        .input("b", layout)
                        .output("sum", layout));
    if (i == 0) continue;
    for (const char* port : {"a", "b"}) graph.connect(tasks[i - 1]["sum"], tasks[i][port]);
  }
  const flow::Inlet a = graph.inlet(tasks[0]["a"]), b = graph.inlet(tasks[0]["b"]);
  const flow::Outlet out = graph.outlet(tasks.back()["sum"], rounds);
  graph.run();
  for (int round = 0; round < rounds; ++round) {
    const flow::Block block = engine.blockOf(layout, sequence(count, round));
    a.push(block);
    b.push(block);
  }
  std::vector<flow::Block> results(rounds);
  for (flow::Block& result : results) result = out.pull();
  engine.fetch({results.begin() + 1, results.end()});
  int wrong = 0;
  for (int round = 0; round < rounds; ++round)
    wrong += valuesOf(results[round]) != sequence(count, round << depth, 1 << depth);
  CHECK(wrong == 0);
}

void checkTraffic(dcgn::Runtime& runtime) {
  for (const std::size_t count : {1, 1000, 1 << 20}) {
    flow::Engine engine(runtime, optionsFor(1));
    checkDoubling(engine, count, 5, 20);
    CHECK(engine.counters().bytesToGpu == 20 * count * sizeof(int));
    CHECK(engine.counters().bytesToHost == 20 * count * sizeof(int));
  }
}

void checkPolicies(dcgn::Runtime& runtime) {
  for (const auto policy :
       {flow::Policy::firstAvailable, flow::Policy::fifo, flow::Policy::priority, flow::Policy::dataAware}) {
    flow::Options options = optionsFor(2, 1 << 20);
    options.policy = policy;
    flow::Engine engine(runtime, options);
    checkDoubling(engine, 30'000, 6, 200);
    const flow::Counters counters = engine.counters();
    CHECK(counters.evictions > 0);
    CHECK(counters.gpus.at(0).runs + counters.gpus.at(1).runs == 1200);
  }
}

void checkGeometry(flow::Engine& engine) {
  const Template one = Template::array<int>(1);
  for (const Template& layout :
       {Template::array<int>(257), Template::array<int>(33, 9), Template::array<int>(9, 17, 5)}) {
    flow::Graph graph(engine);
    const flow::Task task =
        graph.kernel("number", kernels().number, 3).input("first", one).output("numbers", layout);
    graph.inlet(task["first"]).push(engine.blockOf(one, Ints{7}));
    const flow::Outlet out = graph.outlet(task["numbers"]);
    task.requireCapability(99, 0);
    CHECK_THROWS_WITH(graph.run(), ContainsSubstring("its compute capability is"));
    task.requireCapability(7, 0).setGeometry({{1}, {1}, 1 << 20});
    CHECK_THROWS_WITH(graph.run(), ContainsSubstring("bytes of dynamic shared memory"));
    task.iterateOver("numbers");
    graph.run();
    CHECK(valuesOf(out.pull()) == sequence(layout.most(), 7, 3));
  }
}

void checkRecords(flow::Engine& engine) {
  const Template elements = Template::records<int>(100), index = Template::stream<Record>(10),
                 values = Template::stream<int>(10);
  flow::Graph graph(engine);
  const flow::Task sum = graph.kernel("sum", kernels().sumRecords)
                             .input("elements", elements)
                             .metadata("index", index, "elements")
                             .output("sums", values, "index");
  const flow::Task count = graph.kernel("count", kernels().countPositive)
                               .input("values", values)
                               .output("count", Template::array<std::uint64_t>(1))
                               .setGeometry(oneThread);
  const flow::Task keep = graph.kernel("keep", kernels().keepPositive)
                              .input("values", values)
                              .size("count")
                              .output("kept", values, "count")
                              .setGeometry(oneThread);
  graph.connect(sum["sums"], count["values"]);
  graph.connect(sum["sums"], keep["values"]);
  graph.connect(count["count"], keep["count"]);
  const flow::Inlet data = graph.inlet(sum["elements"]), records = graph.inlet(sum["index"]);
  const flow::Outlet out = graph.outlet(keep["kept"]);
  graph.run();
  data.push(engine.blockOf(elements, Ints{1, 2, -9, 4, 5, 6}));
  records.push(engine.blockOf(index, std::vector<Record>{{0, 2}, {2, 2}, {4, 0}, {3, 3}}));
  data.push(engine.block(elements, 0));
  records.push(engine.block(index, 0));
  CHECK(valuesOf(out.pull()) == Ints{3, 15});
  CHECK(out.pull().size() == 0);
}

void checkLauncher(flow::Engine& engine) {
  const Template one = Template::array<int>(1);
  flow::Graph graph(engine);
  const auto body = [calls = 0](const flow::Call& call) mutable {
    // The first call's launch has no threads, and its result is ignored, as that of <<<>>> is.
    if (calls++ == 0)
      static_cast<void>(
          cudaLaunchKernel(reinterpret_cast<const void*>(kernels().fault), 0, 0, nullptr, 0, call.stream()));
    else
      call.launch(kernels().number, call.in<int>("in").data, call.out<int>("out"), 0);
  };
  const flow::Task task = graph.launcher("own", body).input("in", one).output("out", one);
  const flow::Inlet in = graph.inlet(task["in"]);
  const flow::Outlet out = graph.outlet(task["out"]);
  graph.run();
  for (const int value : {1, 2}) in.push(engine.blockOf(one, Ints{value}));
  CHECK_THROWS_WITH(out.pull(), ContainsSubstring("task 'own'") && ContainsSubstring("launching"));
  CHECK(valuesOf(out.pull()) == Ints{2});
}

/// Adds a task that gives 3 * in + step, in one of four ways.
flow::Task addTripling(flow::Graph& graph, int step, int way, const Template& layout) {
  const std::string name = std::to_string(step);
  Table table{{1}};
  table.values[499] = step - 1;
  const auto body = [step](const flow::Call& call) {
    const flow::View<int> out = call.out<int>("out");
    if (cudaMemsetAsync(out.data, 0xff, out.size() * sizeof(int), call.stream()) != cudaSuccess)
      throw std::runtime_error("cudaMemsetAsync failed");
    call.launch(kernels().viaLocal, call.in<int>("in").data, out, static_cast<char>(step));
  };
  flow::Task task = way == 0   ? graph.kernel(name, kernels().viaShared, step)
                    : way == 1 ? graph.kernel(name, kernels().viaLocal, static_cast<char>(step))
                    : way == 2 ? graph.kernel(name, kernels().viaTable, table)
                               : graph.launcher(name, body);
  task.input("in", layout).output("out", layout, "in");
  const std::size_t threads = 32U << (step % 5U);
  if (way == 0) task.setGeometry({{layout.most() / threads + 1}, {threads}, threads * sizeof(int)});
  return task;
}

/// Kernels of all kinds take each other's places in batches, while earlier batches are still to run.
void checkMixedKernels(flow::Engine& engine) {
  constexpr int depth = 9, rounds = 300;
  const Template layout = Template::stream<int>(5000);
  std::mt19937 random;
  for (const int ways : {3, 4}) {
    flow::Graph graph(engine);
    std::vector<flow::Task> tasks;
    for (int step = 0; step < depth; ++step) {
      tasks.push_back(addTripling(graph, step, step % ways, layout));
      if (step > 0) graph.connect(tasks[step - 1]["out"], tasks[step]["in"]);
    }
    const flow::Inlet in = graph.inlet(tasks.front()["in"], rounds);
    const flow::Outlet out = graph.outlet(tasks.back()["out"], rounds);
    std::vector<Ints> values(rounds);
    for (Ints& each : values) {
      each = sequence(random() % layout.most(), static_cast<int>(random() % 1000));
      in.push(engine.blockOf(layout, each));
      for (int step = 0; step < depth; ++step) {
        for (int& value : each) value = 3 * value + step;
      }
    }
    graph.run();
    int wrong = 0;
    for (const Ints& each : values) wrong += valuesOf(out.pull()) != each;
    CHECK(wrong == 0);
  }
}

/// A launch that CUDA refuses fails its own run alone, also after good ones of the same kernel.
void checkRefusedLaunch(flow::Engine& engine, int device) {
  int clusters = 0;
  REQUIRE(cudaDeviceGetAttribute(&clusters, cudaDevAttrClusterLaunch, device) == cudaSuccess);
  if (clusters == 0) return;
  constexpr int rounds = 40;
  const Template layout = Template::stream<int>(512);
  flow::Graph graph(engine);
  const flow::Task first = addTripling(graph, 0, 1, layout);
  const flow::Task pairs =
      graph.kernel("pairs", kernels().inPairs, 1).input("in", layout).output("out", layout, "in");
  graph.connect(first["out"], pairs["in"]);
  const flow::Inlet in = graph.inlet(first["in"], rounds);
  const flow::Outlet out = graph.outlet(pairs["out"], rounds);
  const auto refused = [](int round) { return round % 10 == 8; };
  for (int round = 0; round < rounds; ++round)
    in.push(engine.blockOf(layout, sequence(refused(round) ? 256 : 512, 0)));
  graph.run();
  for (int round = 0; round < rounds; ++round) {
    if (refused(round))
      CHECK_THROWS_WITH(out.pull(), ContainsSubstring("task 'pairs'") && ContainsSubstring("launching"));
    else
      CHECK(valuesOf(out.pull()) == sequence(512, 1, 9));
  }
}

/// Blocks of any number of bytes arrive whole, in any company, and again when the host has rewritten them.
void checkUploads(flow::Engine& engine) {
  constexpr int blocks = 30, ports = 11;
  const Template layout = Template::stream<char>(1 << 20);
  const auto body = [](const flow::Call& call) {
    for (int port = 0; port < ports; ++port) {
      const flow::View<const char> in = call.in<char>("in" + std::to_string(port));
      if (cudaMemcpyAsync(call.out<char>("out" + std::to_string(port)).data, in.data, in.size(),
                          cudaMemcpyDeviceToDevice, call.stream()) != cudaSuccess)
        throw std::runtime_error("cudaMemcpyAsync failed");
    }
  };
  flow::Graph graph(engine);
  const flow::Task task = graph.launcher("copy", body);
  std::vector<std::pair<flow::Inlet, flow::Outlet>> ends;
  for (int port = 0; port < ports; ++port) {
    const std::string in = "in" + std::to_string(port), out = "out" + std::to_string(port);
    task.input(in, layout).output(out, layout, in);
    ends.emplace_back(graph.inlet(task[in], blocks), graph.outlet(task[out], blocks));
  }
  graph.run();
  std::minstd_rand random;
  std::vector<flow::Block> inputs(std::size_t{blocks} * ports);
  for (flow::Block& input : inputs)
    input = engine.block(layout, random() % (random() % 20 == 0 ? layout.most() : 2U << (random() % 15)));
  int wrong = 0;
  for (int pass = 0; pass < 3; ++pass) {
    for (flow::Block& input : inputs) {
      for (char& byte : input.write<char>()) byte = static_cast<char>(random());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) ends[i % ports].first.push(inputs[i]);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const flow::Block output = ends[i % ports].second.pull();
      const flow::View<const char> got = output.read<char>(), sent = inputs[i].read<char>();
      wrong += !std::equal(got.begin(), got.end(), sent.begin(), sent.end());
    }
  }
  CHECK(wrong == 0);
}

/// How many kernels of 3 ms end while a graph of higher priority makes 50 short round trips.
std::uint64_t longRunsBesideUrgent(dcgn::Runtime& runtime, flow::Policy policy) {
  flow::Options options = optionsFor(1);
  options.policy = policy;
  flow::Engine engine(runtime, options);
  const Template one = Template::array<int>(1);
  const auto start = [&](flow::Graph& graph, int microseconds) {
    const flow::Task task =
        graph.kernel("linger", kernels().linger, microseconds).input("in", one).output("out", one);
    task.setGeometry(oneThread);
    std::pair ends(graph.inlet(task["in"], 200), graph.outlet(task["out"], 200));
    graph.run();
    return ends;
  };
  flow::Graph slow(engine), urgent(engine);
  urgent.setPriority(10);
  const auto [slowIn, slowOut] = start(slow, 3000);
  const auto [in, out] = start(urgent, 0);
  const flow::Block block = engine.blockOf(one, Ints{1});
  for (int i = 0; i < 200; ++i) slowIn.push(block);
  for (int i = 0; i < 4; ++i) slowOut.pull();
  const std::uint64_t before = slow.counters().runs;
  for (int i = 0; i < 50; ++i) {
    in.push(block);
    out.pull();
  }
  return slow.counters().runs - before;
}

// A call that waited for the slot's kernel would never return.
void checkBesideSlot(dcgn::Runtime& runtime) {
  launchWaiter(runtime.gpus().front());
  {
    flow::Engine engine(runtime, optionsFor(1, 1 << 20));
    for (const std::size_t count : {20'000, 50'000, 9'000}) checkDoubling(engine, count, 3, 40);
    CHECK(engine.counters().evictions > 0);
    checkDoubling(engine, 100, 5, 200);  // short enough for long batches
  }
  {
    flow::Engine engine(runtime, optionsFor(1));
    checkMixedKernels(engine);
  }
  runtime.launchCpu(
      [slot = runtime.gpus().front().firstRank()](dcgn::CpuComm& world) { world.send(slot, &slot, 1); });
  runtime.wait();
}

}  // namespace

// One test, since a runtime takes a while to start.
TEST_CASE("graphs run on CUDA") {
  dcgn::Runtime runtime;
  REQUIRE(runtime.gpus().size() == 2);
  announce("traffic");
  checkTraffic(runtime);
  announce("policies");
  checkPolicies(runtime);
  announce("the time budget");
  CHECK(longRunsBesideUrgent(runtime, flow::Policy::fifo) >= 45);
  CHECK(longRunsBesideUrgent(runtime, flow::Policy::priority) <= 15);
  announce("geometry, records and launchers");
  {
    flow::Engine engine(runtime, optionsFor(1));
    checkGeometry(engine);
    checkRecords(engine);
    checkLauncher(engine);
    CHECK(engine.counters().liveBlocks == 0);
  }
  announce("batches");
  {
    flow::Engine engine(runtime, optionsFor(1));
    checkMixedKernels(engine);
    checkRefusedLaunch(engine, runtime.gpus().front().device());
    checkUploads(engine);
  }
  announce("beside a waiting slot");
  checkBesideSlot(runtime);
}

// In a process of its own, since CUDA does not work afterwards.
TEST_CASE("a kernel's fault reaches the pull, and so does every later run", "[.][fault]") {
  dcgn::Runtime runtime;
  flow::Engine engine(runtime, optionsFor(1));
  const Template one = Template::array<int>(1);
  flow::Graph graph(engine);
  const flow::Task task = graph.kernel("faulty", kernels().fault).input("in", one).output("out", one);
  const flow::Inlet in = graph.inlet(task["in"]);
  const flow::Outlet out = graph.outlet(task["out"]);
  graph.run();
  const flow::Block block = engine.blockOf(one, Ints{1});
  for (int round = 0; round < 2; ++round) {
    in.push(block);
    CHECK_THROWS_WITH(out.pull(), ContainsSubstring("task 'faulty'"));
  }
}

}  // namespace tests

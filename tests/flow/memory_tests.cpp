// Where blocks are, what moves, the pools and eviction.
#include <algorithm>

#include "flow/pool.hpp"
#include "rig.hpp"

namespace tests {
namespace {

constexpr std::size_t count = 256, bytes = count * sizeof(int);

Template row() { return Template::array<int>(count); }

flow::Block rowFrom(const flow::Engine& engine, int first) {
  return engine.blockOf(row(), sequence(count, first));
}

flow::Options budgetOf(std::size_t blocks) {
  flow::Options options;
  options.gpuBytes = blocks * bytes;
  return options;
}

}  // namespace

TEST_CASE("a block moves only when it is needed elsewhere, and once") {
  FakeGpu gpu;
  flow::Engine engine = engineOn({&gpu});
  flow::Graph graph(engine);
  const Ends ends = runChain(graph, "ggg", row());
  const flow::Block input = rowFrom(engine, 0);
  CHECK((input.onHost() && !input.onGpu(0)));
  for (int i = 0; i < 2; ++i) ends.in.push(input);
  const flow::Block result = ends.out.pull();
  ends.in.push(ends.out.pull());
  const flow::Block again = ends.out.pull();
  CHECK((input.onHost() && input.onGpu(0)));
  CHECK((!result.onHost() && result.onGpu(0)));
  CHECK_FALSE((result.onGpu(1) || result.onGpu(-1)));
  CHECK(gpu.uploadedBytes == bytes);
  CHECK(gpu.downloadedBytes == 0);

  for (int i = 0; i < 2; ++i) CHECK(valuesOf(again) == sequence(count, 6));
  CHECK((again.onHost() && again.onGpu(0)));
  CHECK(gpu.downloadedBytes == bytes);
  CHECK(engine.counters().bytesToGpu == bytes);
  CHECK(engine.counters().bytesToHost == bytes);
  CHECK(engine.counters().madeOnGpu == 9);
}

TEST_CASE("fetch downloads each block once, and many together") {
  FakeGpu gpu;
  flow::Engine engine = engineOn({&gpu});
  flow::Graph graph(engine);
  const Ends ends = runChain(graph, "g");
  std::vector<flow::Block> blocks;
  for (int i = 0; i < 50; ++i) {
    ends.in.push(scalarOf(engine, i));
    blocks.push_back(ends.out.pull());
  }
  blocks.insert(blocks.end(), {blocks[0], scalarOf(engine, 0)});
  gpu.faulty = true;
  CHECK_THROWS_WITH(engine.fetch(blocks), "the card has a fault");
  CHECK_FALSE(std::any_of(blocks.begin(), blocks.end() - 1, std::mem_fn(&flow::Block::onHost)));
  gpu.faulty = false;

  auto other = std::async(std::launch::async, [&] { engine.fetch({blocks.rbegin(), blocks.rend()}); });
  engine.fetch(blocks);
  other.get();
  for (int i = 0; i < 50; ++i) CHECK(valuesOf(blocks[i]) == Ints{i + 1});
  CHECK(gpu.downloads == 2);
  CHECK(engine.counters().bytesToHost == 50 * sizeof(int));
  CHECK_THROWS_WITH(engineOn({}).fetch(blocks), ContainsSubstring("block 0 is another engine's"));
}

TEST_CASE("writing drops the GPU's copy, and never changes what another handle sees") {
  FakeGpu gpu;
  flow::Engine engine = engineOn({&gpu});
  flow::Graph graph(engine);
  const Ends ends = runChain(graph, "g");
  flow::Block block = scalarOf(engine, 1);
  const int* const address = block.read<int>().data;
  ends.in.push(block);
  CHECK(pullScalar(ends.out) == 2);
  block.write<int>()[0] = 10;
  CHECK(block.read<int>().data == address);
  CHECK_FALSE(block.onGpu(0));

  ends.in.push(block);
  flow::Block result = ends.out.pull();
  const flow::Block shared = result;
  result.write<int>()[0] += 100;
  CHECK(valuesOf(result) == Ints{111});
  CHECK(valuesOf(shared) == Ints{11});
  CHECK(shared.onGpu(0));
}

TEST_CASE("a steady stream takes its memory from the pools") {
  FakeGpu gpu;
  flow::Engine engine = engineOn({&gpu});
  flow::Graph graph(engine);
  const Ends ends = runChain(graph, "gcg", row());
  for (int i = 0; i < 100; ++i) {
    ends.in.push(rowFrom(engine, i));
    REQUIRE(valuesOf(ends.out.pull()) == sequence(count, i + 3));
  }
  CHECK(engine.counters().allocations <= 8);  // a round's four blocks, each in two memories
}

TEST_CASE("a pool rounds sizes up by little, and frees spare memory to stay within its limit") {
  for (std::size_t size = 0; size < 100'000'000; size += size / 7 + 1) {
    const std::size_t pooled = flow::detail::pooledBytes(size);
    REQUIRE((pooled >= size && pooled % 256 == 0 && pooled <= size + std::max<std::size_t>(size / 8, 256)));
  }
  FakeGpu gpu;
  const auto device = makeFake(gpu);
  flow::detail::Pool pool([&](std::size_t size) { return device->allocate(size); }, 4096, 4096);
  flow::detail::Memory first = pool.take(3072);
  CHECK_FALSE(pool.take(2048));
  pool.give(std::move(first), 3072);
  CHECK(gpu.heldBytes == 3072);
  CHECK(pool.take(2048));
  CHECK(gpu.mostHeldBytes == 3072);
}

TEST_CASE("a full GPU evicts blocks to the host, whether its budget or the card is the limit") {
  const bool byBudget = GENERATE(true, false);
  FakeGpu gpu;
  if (!byBudget) gpu.realBytes = 4 * bytes;
  flow::Engine engine = engineOn({&gpu}, budgetOf(byBudget ? 4 : 1000));
  flow::Graph graph(engine);
  const Ends ends = runChain(graph, byBudget ? "ggg" : "g", row(), 20);
  std::vector<flow::Block> results;
  for (int i = 0; i < 20; ++i) {
    ends.in.push(rowFrom(engine, i));
    if (!byBudget) results.push_back(ends.out.pull());  // the engine cannot know how many runs fit at once
  }
  while (results.size() < 20) results.push_back(ends.out.pull());
  CHECK(engine.counters().evictions >= 16);
  CHECK((results.front().onHost() && !results.front().onGpu(0)));
  CHECK((!results.back().onHost() && results.back().onGpu(0)));
  CHECK(gpu.mostHeldBytes == 4 * bytes);
  for (int i = 0; i < 20; ++i) CHECK(valuesOf(results[i]) == sequence(count, i + (byBudget ? 3 : 1)));
}

TEST_CASE("eviction takes the block that was used longest ago") {
  FakeGpu gpu;
  flow::Engine engine = engineOn({&gpu}, budgetOf(3));
  flow::Graph graph(engine);
  const Ends ends = runChain(graph, "g", row());
  const flow::Block often = rowFrom(engine, 0), once = rowFrom(engine, 1), last = rowFrom(engine, 2);
  for (const flow::Block* block : {&often, &once, &often, &last}) {
    ends.in.push(*block);
    ends.out.pull();
  }
  CHECK((often.onGpu(0) && !once.onGpu(0) && last.onGpu(0)));
  CHECK(gpu.downloadedBytes == 0);
}

TEST_CASE("a run that does not fit fails alone, and says what to set") {
  const bool byBudget = GENERATE(true, false);
  FakeGpu gpu;
  if (!byBudget) gpu.realBytes = 3 * bytes;
  flow::Engine engine = engineOn({&gpu}, budgetOf(byBudget ? 3 : 1000));
  flow::Graph graph(engine);
  const Template layout = Template::stream<int>(2 * count);
  const Ends ends = runChain(graph, "g", layout);
  ends.in.push(engine.blockOf(layout, sequence(2 * count, 0)));
  CHECK_THROWS_WITH(ends.out.pull(), ContainsSubstring("task '0'") && ContainsSubstring("Options::gpuBytes"));
  ends.in.push(engine.blockOf(layout, sequence(count, 0)));
  CHECK(valuesOf(ends.out.pull()) == sequence(count, 1));
}

TEST_CASE("the next run's input is uploaded while a kernel runs") {
  FakeGpu gpu;
  flow::Engine engine = engineOn({&gpu});
  flow::Graph graph(engine);
  Gate gate;
  gpu.gate = gate.opened();
  const Ends ends = runChain(graph, "g", row());
  for (int i = 0; i < 2; ++i) ends.in.push(rowFrom(engine, i));
  CHECK(eventually([&] { return gpu.uploadedBytes == 2 * bytes; }));
  CHECK_FALSE(ends.out.tryPull());
  gate.open();
  for (int i = 0; i < 2; ++i) CHECK(valuesOf(ends.out.pull()) == sequence(count, i + 1));
}

TEST_CASE("a block outlives its graph and its engine, and takes the last memory with it") {
  FakeGpu gpu;
  flow::Block kept;
  {
    flow::Engine engine = engineOn({&gpu});
    {
      flow::Graph graph(engine);
      const Ends ends = runChain(graph, "gcg", row());
      for (int i = 0; i < 12; ++i) ends.in.push(rowFrom(engine, i));
      kept = ends.out.pull();
    }
    CHECK(engine.counters().liveBlocks == 1);
    CHECK(engine.counters().gpus.at(0).usedBytes == bytes);
    CHECK(engine.counters().gpus.at(0).heldBytes == gpu.heldBytes);
  }
  CHECK(valuesOf(kept) == sequence(count, 3));
  kept = {};
  CHECK(gpu.heldBytes == 0);
}

}  // namespace tests

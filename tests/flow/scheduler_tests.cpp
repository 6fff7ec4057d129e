// Which task runs next and where: first on a clock of the test's own, then in an engine.
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "flow/scheduler.hpp"
#include "rig.hpp"

namespace tests {
namespace {

using flow::detail::Candidate;
using flow::detail::only;
using flow::detail::Time;

flow::Options under(Policy policy) {
  flow::Options options;
  options.policy = policy;
  return options;
}

/// Tasks run one at a time, and do not gain by waiting.
flow::Options byPriorityAlone() {
  flow::Options options = under(Policy::priority);
  options.cpuThreads = 1;
  options.ageing = Seconds(1e6);
  return options;
}

Time at(double milliseconds) { return Time(Seconds(1 + milliseconds * 1e-3)); }

/// Three GPU tasks of one graph, which any GPU can run.
struct Choice {
  explicit Choice(Policy policy, const std::vector<double>& strengths = {1})
      : scheduler(under(policy), strengths) {
    for (std::uint32_t i = 0; i < tasks.size(); ++i) {
      tasks[i].id = i + 1;
      tasks[i].onGpu = true;
      tasks[i].account = &account;
      tasks[i].allowed = ~0U;
    }
  }

  Ints order(Time now) {
    Ints ids;
    while (Candidate* next = scheduler.pick(0, now)) {
      scheduler.take(*next, 0);
      ids.push_back(next->id);
    }
    return ids;
  }

  /// Those of two GPUs that would take a task.
  Ints takers(Time now) const {
    Ints gpus;
    for (const int gpu : {0, 1}) {
      if (scheduler.hasRoom(gpu) && scheduler.pick(gpu, now) != nullptr) gpus.push_back(gpu);
    }
    return gpus;
  }

  void fill(int gpu) {
    while (scheduler.hasRoom(gpu)) scheduler.queueBatch(gpu, Seconds(1e-3));
  }

  flow::detail::Account account;
  std::array<Candidate, 3> tasks;
  flow::detail::Scheduler scheduler;
};

}  // namespace

TEST_CASE("each policy has its order") {
  const auto [policy, expected] = GENERATE(table<Policy, Ints>({{Policy::firstAvailable, {1, 2, 3}},
                                                                {Policy::fifo, {3, 1, 2}},
                                                                {Policy::priority, {2, 3, 1}},
                                                                {Policy::dataAware, {2, 3, 1}}}));
  Choice choice(policy);
  choice.tasks[1].priority = 5;
  for (const int index : {2, 0, 1}) choice.scheduler.add(choice.tasks[index], at(0));
  CHECK(choice.order(at(1)) == expected);
}

TEST_CASE("a choice among thousands of ready tasks looks at a few, and keeps the policy's order") {
  const Policy policy = policies[GENERATE(0, 1, 2, 3)];
  const int where = GENERATE(false, true) ? 0 : flow::detail::theHost;
  constexpr int count = 3000;
  flow::detail::Scheduler scheduler(under(policy), {1, 1});
  flow::detail::Account account;
  std::vector<Candidate> tasks(count);
  Ints expected;
  for (int i = 0; i < count; ++i) {
    const int id = 1 + i * 7 % count;
    Candidate& task = tasks[id - 1];
    task.id = id;
    task.onGpu = where == 0;
    task.account = &account;
    task.priority = id % 11;
    task.allowed = 1 + i % 3;  // a third of them are only for the other GPU
    scheduler.add(task, at(0));
    if (!task.onGpu || task.allowed != only(1)) expected.push_back(id);
  }
  std::stable_sort(expected.begin(), expected.end(), [&](int one, int other) {
    if (policy == Policy::firstAvailable) return one < other;
    return policy != Policy::fifo && one % 11 > other % 11;
  });
  Ints order;
  while (Candidate* const next = scheduler.pick(where, at(1))) {
    scheduler.take(*next, where);
    order.push_back(next->id);
  }
  CHECK((order == expected));
  CHECK(scheduler.examined() <= 6 * count);
}

TEST_CASE("first-available goes round the tasks from where it stopped") {
  Choice choice(Policy::firstAvailable, {1, 1});
  choice.tasks[2].allowed = GENERATE(~0U, only(0));
  choice.scheduler.add(choice.tasks[1], at(0));
  CHECK(choice.order(at(0)) == Ints{2});
  for (Candidate& task : choice.tasks) choice.scheduler.add(task, at(0));
  CHECK(choice.order(at(0)) == Ints{3, 1, 2});
}

TEST_CASE("a waiting task ages past one of higher priority") {
  const auto [arrival, expected] = GENERATE(table<double, Ints>({{9, {2, 1}}, {11, {1, 2}}}));
  Choice choice(Policy::priority);
  choice.tasks[1].priority = 10;
  choice.scheduler.add(choice.tasks[0], at(0));
  choice.scheduler.add(choice.tasks[1], at(arrival));
  CHECK(choice.order(at(arrival)) == expected);
}

TEST_CASE("the strongest GPU that is fit and has room takes a task") {
  Choice choice(GENERATE(Policy::fifo, Policy::priority, Policy::dataAware), {1, 2});
  choice.scheduler.add(choice.tasks[0], at(0));
  CHECK(choice.takers(at(0)) == Ints{1});
  SECTION("fit") { choice.tasks[0].allowed = only(0); }
  SECTION("room") { choice.fill(1); }
  CHECK(choice.takers(at(0)) == Ints{0});
}

TEST_CASE("under first-available, any GPU that is fit takes it") {
  Choice choice(Policy::firstAvailable, {1, 2});
  choice.scheduler.add(choice.tasks[0], at(0));
  CHECK(choice.takers(at(0)) == Ints{0, 1});
  choice.tasks[0].allowed = only(1);
  CHECK(choice.takers(at(0)) == Ints{1});
}

TEST_CASE("a data-aware task waits for the GPU that has its inputs, but not for ever") {
  Choice choice(Policy::dataAware, {1, 2});
  choice.tasks[0].preferred = only(0);
  choice.scheduler.add(choice.tasks[0], at(0));
  CHECK(choice.takers(at(100)) == Ints{0});
  choice.fill(0);
  CHECK(choice.takers(at(19)).empty());
  CHECK(choice.takers(at(21)) == Ints{1});
}

TEST_CASE("a block migrates to the only GPU that is fit, and otherwise data-aware leaves it") {
  const auto [policy, needsNew, migrations] = GENERATE(table<Policy, bool, std::uint64_t>(
      {{Policy::priority, false, 10}, {Policy::dataAware, false, 0}, {Policy::dataAware, true, 10}}));
  FakeGpu weak, strong;
  weak.traits.capability = 70;
  strong.traits.strength = 2;
  strong.mostThreads = 32;
  flow::Engine engine = engineOn({&weak, &strong}, under(policy));
  // Only the weak GPU can make the blocks.
  flow::Graph maker(engine), user(engine);
  const flow::Task task =
      addIncrement(user, "user", true).setGeometry({}).requireCapability(needsNew ? 9 : 7, 0);
  const Ends made = runChain(maker, "g"), used = runBetween(user, task, task);
  for (int i = 0; i < 10; ++i) {
    made.in.push(scalarOf(engine, i));
    used.in.push(made.out.pull());
    CHECK(pullScalar(used.out) == i + 2);
  }
  CHECK(engine.counters().migrations == migrations);
  CHECK(engine.counters().gpus.at(1).runs == migrations);
}

TEST_CASE("a second GPU takes the runs that a busy one has no room for, and their order holds") {
  const Policy policy = policies[GENERATE(0, 1, 2, 3)];
  FakeGpu busy, idle;
  busy.traits.strength = 2;
  flow::Engine engine = engineOn({&busy, &idle}, under(policy));
  flow::Graph graph(engine);
  Gate gate;
  busy.gate = gate.opened();
  const Ends ends = runChain(graph, "g", scalar(), 400);
  for (int i = 0; i < 400; ++i) ends.in.push(scalarOf(engine, i));
  CHECK(eventually([&] { return engine.counters().gpus[1].runs >= 100; }));
  gate.open();
  Ints pulled(400);
  for (int& value : pulled) value = pullScalar(ends.out);
  CHECK(pulled == sequence(400, 1));
}

TEST_CASE("a task's priority, its graph's and its submitter's all count") {
  flow::Engine engine = engineOn({}, byPriorityAlone());
  std::string order;
  flow::Graph plain(engine), urgent(engine);
  Gate gate;
  const auto add = [&](flow::Graph& graph, char name, int priority) {
    const auto body = [&order, name, opened = gate.opened()](const flow::Call&) {
      opened.wait();
      order += name;
    };
    const flow::Task task = graph.function({name}, body).input("in", scalar()).output("out", scalar());
    task.setPriority(priority);
    return Ends{graph.inlet(task["in"]), graph.outlet(task["out"])};
  };
  const Ends all[] = {add(plain, 'a', 100), add(plain, 'e', 0), add(plain, 'd', 0), add(urgent, 'c', 0),
                      add(plain, 'b', 20)};
  urgent.setPriority(10);
  plain.run();
  urgent.run();
  const flow::Block block = scalarOf(engine, 0);
  all[0].in.push(block);
  // Linux keeps a nice value for each thread.
  const bool nicer = std::async(std::launch::async, [&] {
                       const int before = getpriority(PRIO_PROCESS, 0);
                       setpriority(PRIO_PROCESS, 0, before + 1);
                       all[1].in.push(block);
                       return getpriority(PRIO_PROCESS, 0) > before;
                     }).get();
  for (const int index : {2, 3, 4}) all[index].in.push(block);
  gate.open();
  for (const Ends& ends : all) ends.out.pull();
  CHECK(order == (nicer ? "abcde" : "abced"));
}

TEST_CASE("a new priority counts for tasks that are ready already") {
  flow::Engine engine = engineOn({}, byPriorityAlone());
  std::string order;
  flow::Graph first(engine), second(engine);
  Gate gate;
  const auto add = [&](flow::Graph& graph, char name) {
    const auto body = [&order, name, opened = gate.opened()](const flow::Call&) {
      opened.wait();
      order += name;
    };
    flow::Task task = graph.function({name}, body).input("in", scalar()).output("out", scalar());
    const flow::Inlet in = graph.inlet(task["in"]);
    in.push(scalarOf(engine, 0));
    in.close();
    graph.outlet(task["out"]);
    return task;
  };
  add(first, 'a').setPriority(100);
  add(first, 'd');
  const flow::Task raised = add(first, 'b');
  add(second, 'c');
  first.run();
  second.run();
  raised.setPriority(20);
  second.setPriority(10);
  gate.open();
  first.wait();
  second.wait();
  CHECK(order == "abcd");
}

TEST_CASE("a task may feed thousands of others, and be fed by thousands") {
  constexpr int width = 2000, rounds = 3;
  flow::Engine engine = engineOn({}, under(policies[GENERATE(0, 1, 2, 3)]));
  flow::Graph graph(engine);
  const flow::Task source = addIncrement(graph, "source", false);
  const flow::Task total = graph.function("total", [](const flow::Call& call) {
    int& sum = call.out<int>("out")[0] = 0;
    for (int i = 0; i < width; ++i) sum += call.in<int>(std::to_string(i))[0];
  });
  for (int i = 0; i < width; ++i) {
    const std::string name = std::to_string(i);
    const flow::Task middle = addIncrement(graph, name, false);
    graph.connect(source["out"], middle["in"], 1);
    graph.connect(middle["out"], total.input(name, scalar())[name], 1);
  }
  const Ends ends = runBetween(graph, source, total.output("out", scalar()));
  for (int i = 0; i < rounds; ++i) ends.in.push(scalarOf(engine, i));
  ends.in.close();
  for (int i = 0; i < rounds; ++i) CHECK(pullScalar(ends.out) == width * (i + 2));
  graph.wait();
  CHECK(graph.counters().runs == rounds * (width + 2));
}

}  // namespace tests

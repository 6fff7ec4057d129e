// How graphs share a GPU's time. The kernels only claim their time, so the machine's speed plays no part.
#include <algorithm>
#include <deque>

#include "flow/scheduler.hpp"
#include "rig.hpp"

namespace tests {
namespace {

using flow::detail::Time;

struct Rival {
  int priority, microseconds;
};

void note(const int* /*in*/, int* /*out*/, Ints* log, int rival, int microseconds) {
  log->push_back(rival);
  spend(Seconds(microseconds * 1e-6));
}

/// Each graph's share of the GPU's time, until the first has done all its runs.
std::vector<double> shares(Policy policy, const std::vector<Rival>& rivals) {
  constexpr int runs = 300;
  Ints log;
  {
    FakeGpu gpu;
    flow::Options options;
    options.policy = policy;
    flow::Engine engine = engineOn({&gpu}, options);
    std::deque<flow::Graph> graphs;
    Gate gate;
    gpu.gate = gate.opened();
    for (const Rival& rival : rivals) {
      const int index = static_cast<int>(graphs.size());
      flow::Graph& graph = graphs.emplace_back(engine);
      graph.setPriority(rival.priority);
      const flow::Task task = graph.kernel("note", fakeKernel(note), &log, index, rival.microseconds);
      task.input("in", scalar()).output("out", scalar());
      const Ends ends = runBetween(graph, task, task, runs);
      for (int i = 0; i < runs; ++i) ends.in.push(scalarOf(engine, i));
      ends.in.close();
    }
    gate.open();
    for (std::size_t i = 0; i < rivals.size(); ++i) {
      graphs[i].wait();
      CHECK(graphs[i].counters().gpuSeconds == Approx(runs * rivals[i].microseconds * 1e-6));
    }
  }
  Ints done(rivals.size());
  double total = 0;
  for (const int rival : log) {
    total += rivals[rival].microseconds;
    if (++done[rival] == runs) break;
  }
  std::vector<double> result(rivals.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = done[i] * rivals[i].microseconds / total;
  return result;
}

/// One GPU on a clock of its own. A graph of priority 1 always has a kernel of 10 ms ready. One of priority 9
/// has kernels of 100 us, each ready 20 us after the last, until `urgentUntil`.
struct Simulation {
  Simulation(Policy policy, Seconds urgentUntil) {
    flow::Options options;
    options.policy = policy;
    flow::detail::Scheduler scheduler(options, {1});
    flow::detail::Account accounts[2];
    flow::detail::Candidate slow{1, true, &accounts[0], 1}, urgent{2, true, &accounts[1], 9};
    slow.allowed = urgent.allowed = 1;
    slow.estimate = Seconds(10e-3), urgent.estimate = Seconds(100e-6);
    for (auto& account : accounts) scheduler.budget().open(account);

    const Time start(Seconds(1));
    for (Time now = start, urgentAt = start; now < start + Seconds(1);) {
      scheduler.add(slow, now);
      if (now >= urgentAt && now < start + urgentUntil) scheduler.add(urgent, now);
      flow::detail::Candidate* const next = scheduler.pick(0, now);
      if (next == nullptr) {
        now += Seconds(10e-6);
        continue;
      }
      scheduler.take(*next, 0);
      now += next->estimate;
      flow::detail::Budget::settle(*next->account, {}, 0, now);
      (next == &slow ? slowTime : urgentTime) += next->estimate.count();
      if (next == &urgent) urgentAt = now + Seconds(20e-6);
    }
  }

  double slowTime = 0, urgentTime = 0;  ///< in one second
};

}  // namespace

TEST_CASE("graphs share the GPU in proportion to their priorities") {
  const Policy policy = GENERATE(Policy::priority, Policy::dataAware);
  const std::vector<double> got = shares(policy, {{2, 300}, {4, 300}, {6, 300}, {8, 300}});
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(got[i] == Approx(0.1 * (i + 1)).epsilon(0.1));
}

TEST_CASE("the budget shares time, where the policies without one share runs") {
  const std::vector<Rival> rivals{{1, 900}, {1, 100}};
  CHECK(shares(Policy::priority, rivals)[1] == Approx(0.5).epsilon(0.15));
  CHECK(shares(GENERATE(Policy::firstAvailable, Policy::fifo), rivals)[1] == Approx(0.1).epsilon(0.15));
}

TEST_CASE("long kernels do not take every pause of an urgent graph, and still get their share") {
  CHECK(Simulation(Policy::fifo, Seconds(1)).urgentTime < 0.02);
  const Simulation budgeted(Policy::priority, Seconds(1));
  CHECK(budgeted.urgentTime > 0.7);
  CHECK(budgeted.slowTime == Approx(0.1).epsilon(0.25));
}

TEST_CASE("the GPU is not kept for a graph that has gone quiet") {
  const Simulation half(Policy::priority, Seconds(0.5));
  CHECK(half.urgentTime > 0.35);
  CHECK(half.slowTime > 0.52);
}

TEST_CASE("a graph saves up little while it is idle, and a new one starts level") {
  flow::detail::Budget budget;
  flow::detail::Account busy, idle, late;
  budget.open(busy);
  budget.open(idle);
  for (int i = 0; i < 1000; ++i) budget.charge(busy, Seconds(1e-3), 0);
  budget.open(late);
  CHECK((busy.used[0] - idle.used[0]).count() == Approx(0.01).margin(0.002));
  CHECK((busy.used[0] - late.used[0]).count() < 0.002);
}

TEST_CASE("a graph on another GPU does not change the shares of this one") {
  flow::detail::Scheduler scheduler({}, {1, 1});
  flow::detail::Account accounts[3];
  flow::detail::Candidate tasks[]{
      {0, true, &accounts[0], 2}, {1, true, &accounts[1], 8}, {2, true, &accounts[2], 1}};
  for (auto& task : tasks) {
    task.allowed = flow::detail::only(task.id == 2 ? 1 : 0);
    task.estimate = Seconds(100e-6);
    scheduler.budget().open(*task.account);
  }
  Ints runs(3);
  Time now(Seconds(1));
  for (int step = 0; step < 10'000; ++step, now += Seconds(100e-6)) {
    for (int gpu = 0; gpu < 2; ++gpu) {
      for (auto& task : tasks) scheduler.add(task, now);
      if (flow::detail::Candidate* const next = scheduler.pick(gpu, now)) {
        scheduler.take(*next, gpu);
        flow::detail::Budget::settle(*next->account, {}, gpu, now);
        ++runs[next->id];
      }
    }
  }
  CHECK(runs[0] == Approx(2000).epsilon(0.02));
  CHECK(runs[1] == Approx(8000).epsilon(0.02));
  CHECK(runs[2] == 10'000);
}

}  // namespace tests

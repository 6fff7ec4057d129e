#include "dcgn/flow/engine.hpp"

#include <cmath>
#include <dcgn/mpi.hpp>
#include <thread>

#include "firing.hpp"
#include "lifetime.hpp"
#include "refuse.hpp"
#include "workers.hpp"

namespace dcgn::flow {
namespace {

using detail::refuse;

constexpr int mostCpuThreads = 1024;

std::shared_ptr<detail::Core> makeCore(detail::Devices devices, Runtime* runtime, const Options& options) {
  if (options.cpuThreads < 1 || options.cpuThreads > mostCpuThreads)
    refuse("Options::cpuThreads must be from 1 to {}, not {}", mostCpuThreads, options.cpuThreads);
  if (!(options.ageing > Seconds{}) || !(options.connectTimeout > Seconds{}))
    refuse("Options::ageing and Options::connectTimeout must be above 0");
  if (!(options.stall.count() >= 0) || std::isnan(options.migrateAt))
    refuse("Options::stall must be 0 or more, and Options::migrateAt a number");
  if (static_cast<std::size_t>(options.gpus) > detail::mostGpus)
    refuse("Options::gpus must be from 0 to {}, not {}", detail::mostGpus, options.gpus);
  devices.resize(std::min<std::size_t>(devices.size(), options.gpus));
  return std::make_shared<detail::Core>(
      options, std::make_shared<detail::Store>(std::move(devices), options.gpuBytes), runtime);
}

std::vector<double> strengthsOf(const detail::Store& store) {
  std::vector<double> strengths(store.gpuCount());
  for (int gpu = 0; gpu < store.gpuCount(); ++gpu) strengths[gpu] = store.device(gpu).traits().strength;
  return strengths;
}

}  // namespace

detail::Core::Core(const Options& settings, std::shared_ptr<Store> blocks, Runtime* job)
    : options(settings),
      store(std::move(blocks)),
      runtime(job),
      scheduler(options, strengthsOf(*store)),
      gpuRuns(store->gpuCount()) {}

struct Engine::Threads {
  explicit Threads(detail::Core& owner) : core(owner) {}

  ~Threads() {
    {
      const auto lock = detail::acquire(core.mutex);
      core.stopping = true;
      for (detail::Signal* signal : {&core.cpuWork, &core.gpuWork, &core.linkWork}) signal->notify();
    }
    for (std::thread& thread : all) thread.join();
    core.address.release();  // the core may outlive the engine
  }

  detail::Core& core;
  std::vector<std::thread> all;
};

Engine::Engine(Runtime& runtime, const Options& options)
    : Engine(detail::devicesOf(runtime), &runtime, options) {}

Engine::Engine(detail::Devices devices, Runtime* runtime, const Options& options)
    : core_(makeCore(std::move(devices), runtime, options)), threads_(std::make_unique<Threads>(*core_)) {
  std::vector<std::thread>& threads = threads_->all;
  for (int gpu = 0; gpu < gpuCount(); ++gpu) threads.emplace_back(detail::serveGpu, std::ref(*core_), gpu);
  for (int i = 0; i < options.cpuThreads; ++i) threads.emplace_back(detail::serveCpu, std::ref(*core_));
  if (runtime == nullptr) return;
  dcgn::detail::DataflowAccess::askForGpus(*runtime);
  threads.emplace_back(detail::serveLinks, std::ref(*core_));
}

Engine::~Engine() {
  detail::Lock lock = detail::acquire(core_->mutex);
  const auto graphs = core_->graphs;
  // All stop before any is waited for, since a task may be waiting on another graph.
  const char* const reason = "its engine was destroyed";
  for (const auto& graph : graphs) detail::stop(*graph, reason);
  lock.unlock();
  for (const auto& graph : graphs) detail::terminate(graph, reason, true);
}

int Engine::gpuCount() const { return core_->store->gpuCount(); }

Counters Engine::counters() const {
  Counters all = core_->store->counters();
  const auto lock = detail::acquire(core_->mutex);
  for (int gpu = 0; gpu < gpuCount(); ++gpu) all.gpus[gpu].runs = core_->gpuRuns[gpu];
  return all;
}

Block Engine::block(const Template& layout, std::size_t count) const {
  if (layout.fixed() ? count != layout.most() : count > layout.most())
    refuse("a block of {} cannot have {} elements", layout.describe(), count);
  detail::BlockPtr made = core_->store->make(layout, count);
  core_->store->onHost(*made);
  return Block(std::move(made));
}

Block Engine::block(const Template& layout) const {
  if (!layout.fixed()) refuse("a block of {} needs its number of elements", layout.describe());
  return block(layout, layout.most());
}

void Engine::fetch(const std::vector<Block>& blocks) const {
  std::vector<detail::BlockState*> states;
  states.reserve(blocks.size());
  for (const Block& each : blocks) {
    if (each.state().store != core_->store)
      refuse("Engine::fetch: block {} is another engine's; ask that one", states.size());
    states.push_back(&each.state());
  }
  core_->store->fetch(std::move(states));
}

}  // namespace dcgn::flow

#include "dcgn/flow/graph.hpp"

#include "checks.hpp"
#include "firing.hpp"
#include "lifetime.hpp"
#include "refuse.hpp"

namespace dcgn::flow {
namespace {

using detail::acquire;
using detail::ChannelEnd;
using detail::refuse;

constexpr std::size_t mostCapacity = std::size_t{1} << 30U;

void checkEnd(const detail::GraphState& graph, const ChannelEnd& end, bool output) {
  if (end.task == nullptr) return;
  if (&end.task->graph != &graph)
    refuse("{} is in graph '{}', not this one; pull from one graph and push to the other", end.describe(),
           end.task->graph.name);
  if (end.state().isOutput() != output)
    refuse("{} is an {}, but a channel goes from an output to an input", end.describe(),
           output ? "input" : "output");
  if (!output && !end.state().channels.empty()) refuse("{} already has its one channel", end.describe());
}

void claim(detail::Core& core, const Remote& remote, const ChannelEnd& end) {
  if (const std::string obstacle = core.address.whyUnreachable(remote.rank); !obstacle.empty())
    refuse("{} cannot be connected to rank {}: {}", end.describe(), remote.rank, obstacle);
  if (!core.address.tryClaim()) {
    refuse(
        "{} cannot be connected to rank {}: another engine has CPU rank {} of this process as its address; "
        "destroy that engine first, or give this one another Options::cpuRank (see --cpu-ranks)",
        end.describe(), remote.rank, core.options.cpuRank);
  }
  const bool outgoing = end.state().isOutput();
  if (!core.remotesUsed.emplace(remote.rank, remote.number, outgoing).second) {
    refuse("{}: this engine has already had a channel {} {} rank {}; choose another number", end.describe(),
           remote.number, outgoing ? "to" : "from", remote.rank);
  }
}

}  // namespace

Graph::Graph(Engine& engine, const std::string& name)
    : state_(std::make_shared<detail::GraphState>(engine.core_, name)) {
  const auto lock = acquire(engine.core_->mutex);
  engine.core_->graphs.insert(state_);
}

Graph::~Graph() { detail::terminate(state_, "it was destroyed", true); }

Task Graph::add(const std::string& name, detail::Code code) {
  const auto lock = acquire(state_->core->mutex);
  state_->checkUnstarted("adding a task");
  if (name.empty()) refuse("a task of graph '{}' needs a name", state_->name);
  if (!code.body || (!code.parameters.empty() && code.kernel == nullptr))
    refuse("task '{}' has no code: it is null", name);
  if (!state_->names.insert(name).second)
    refuse("graph '{}' already has a task '{}'; choose another name", state_->name, name);
  detail::TaskState& task = state_->tasks.emplace_back(*state_, name, std::move(code));
  task.id = ++state_->core->taskCount;
  task.onGpu = task.code.onGpu;
  task.account = &state_->account;
  return Task({state_, &task});
}

std::shared_ptr<detail::Channel> Graph::join(const Port* from, const Port* to, const Remote* remote,
                                             std::size_t capacity) {
  const auto endOf = [](const Port* port) {
    return port == nullptr ? ChannelEnd{} : ChannelEnd{port->task_.get(), port->index_};
  };
  const ChannelEnd source = endOf(from), sink = endOf(to), inner = to != nullptr ? sink : source;
  const auto lock = acquire(state_->core->mutex);
  state_->checkUnstarted("adding a channel");
  checkEnd(*state_, source, true);
  checkEnd(*state_, sink, false);
  if (capacity == 0 || capacity > mostCapacity)
    refuse("the channel of {} needs a capacity from 1 to {}, not {}", inner.describe(), mostCapacity,
           capacity);
  if (from != nullptr && to != nullptr && source.state().layout != sink.state().layout) {
    refuse("{} gives {}, but {} takes {}{}; give them the same template", source.describe(),
           source.state().layout.describe(), sink.describe(), sink.state().layout.describe(),
           detail::bothSizes(source.state().layout.stride(), sink.state().layout.stride()));
  }
  if (remote != nullptr) claim(*state_->core, *remote, inner);

  detail::Channel& channel = state_->channels.emplace_back(*state_, source, sink, capacity);
  if (remote != nullptr) channel.remote = *remote;
  for (const ChannelEnd& end : {source, sink}) {
    if (end.task == nullptr) continue;
    end.state().channels.push_back(&channel);
    end.task->channels.push_back(&channel);
  }
  if (source.task != nullptr) ++source.task->wantedOutputs;
  if (channel.feeds(detail::PortState::Role::sticky)) connectSticky(channel);
  return {state_, &channel};
}

void Graph::connect(const Port& from, const Port& to, std::size_t capacity) {
  join(&from, &to, nullptr, capacity);
}

void Graph::connect(const Port& from, Remote to, std::size_t capacity) {
  join(&from, nullptr, &to, capacity);
}

void Graph::connect(Remote from, const Port& to, std::size_t capacity) {
  join(nullptr, &to, &from, capacity);
}

Inlet Graph::inlet(const Port& to, std::size_t capacity) {
  return Inlet(join(nullptr, &to, nullptr, capacity));
}

Outlet Graph::outlet(const Port& from, std::size_t capacity) {
  return Outlet(join(&from, nullptr, nullptr, capacity));
}

void Graph::setPriority(int priority) {
  if (priority < 1 || priority > mostPriority)
    refuse("graph '{}': the priority must be from 1 to {}, not {}", state_->name, mostPriority, priority);
  const auto lock = acquire(state_->core->mutex);
  state_->priority = priority;
  for (detail::TaskState& task : state_->tasks) {
    task.graphPriority = priority;
    state_->core->scheduler.update(task);
  }
}

void Graph::run() {
  detail::GraphState& graph = *state_;
  detail::Core& core = *graph.core;
  const auto lock = acquire(core.mutex);
  graph.checkUnstarted("Graph::run");
  prepare(graph);

  graph.started = true;
  graph.unfinished = graph.tasks.size();
  core.scheduler.budget().open(graph.account);
  for (detail::Channel& channel : graph.channels) {
    if (!channel.remote) continue;
    if (channel.to.task == nullptr) ++graph.unfinished;
    core.newRemotes.emplace_back(state_, &channel);
    core.linkWork.notify();
  }
  for (detail::TaskState& task : graph.tasks) {
    task.graphPriority = graph.priority;
    refresh(task);
  }
}

void Graph::wait() const {
  detail::GraphState& graph = *state_;
  detail::Lock lock = acquire(graph.core->mutex);
  await(lock, graph, nullptr, detail::forever,
        [&] { return graph.started && graph.unfinished == 0 && graph.running == 0; });
}

void Graph::terminate() { detail::terminate(state_, "the program asked for it", false); }

GraphCounters Graph::counters() const {
  const auto lock = acquire(state_->core->mutex);
  return state_->counters;
}

}  // namespace dcgn::flow

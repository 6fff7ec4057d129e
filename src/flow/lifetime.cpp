#include "lifetime.hpp"

#include <cstdio>

#include "firing.hpp"
#include "refuse.hpp"

namespace dcgn::flow::detail {
namespace {

std::string describeWait(const Channel* channel) {
  if (channel == nullptr) return "Graph::wait";
  return (channel->to.task != nullptr ? "a push to " : "a pull from ") + channel->inner().describe();
}

/// Only the graph's own edges can hold it up for good, so those are named.
void reportStall(const GraphState& graph, const Channel* awaited) {
  std::string text =
      fmt::format("dcgn::flow: in graph '{}', {} has waited for {:g} s, and {} runs are unfinished\n",
                  graph.name, describeWait(awaited), graph.core->options.stall.count(), graph.running);
  for (const Channel& channel : graph.channels) {
    const std::string other = channel.remote ? fmt::format("rank {}", channel.remote->rank) : "the program";
    if (channel.from.task == nullptr && channel.queue.empty() && channel.values.empty() && !channel.closed &&
        !channel.abandoned)
      text += fmt::format("  {} waits for {} to push or close\n", channel.to.describe(), other);
    if (channel.to.task == nullptr && !channel.hasRoom())
      text += fmt::format("  {} is full, and waits for {} to pull\n", channel.from.describe(), other);
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace

void GraphState::checkAlive() const {
  if (stopped) throw Terminated(fmt::format("graph '{}' has been terminated: {}", name, *stopped));
}

void GraphState::checkUnstarted(const char* call) const {
  checkAlive();
  if (started) refuse("{}: graph '{}' is already running; build all of it before Graph::run", call, name);
}

bool await(Lock& lock, GraphState& graph, Channel* channel, Seconds patience,
           const std::function<bool()>& ready) {
  graph.checkAlive();
  if (ready()) return true;
  if (!graph.started && patience >= forever)
    refuse("{} would wait for graph '{}', which is not running; call Graph::run first", describeWait(channel),
           graph.name);

  const Time begun = Clock::now();
  const Seconds stall = graph.core->options.stall;
  Seconds reportAt = stall > Seconds{} ? stall : forever;
  for (Seconds waited{}; waited < patience; waited = Clock::now() - begun) {
    if (waited >= reportAt) {
      reportStall(graph, channel);
      reportAt = forever;
    }
    (channel != nullptr ? channel->changed : graph.settled).wait(lock, std::min(patience, reportAt) - waited);
    graph.checkAlive();
    if (ready()) return true;
  }
  return false;
}

void terminate(const std::shared_ptr<GraphState>& graph, const char* reason, bool destroying) {
  std::vector<Body> bodies;  // what they hold may call the engine as it ends, so they go after the lock
  Lock lock = acquire(graph->core->mutex);
  stop(*graph, reason);
  const TaskState* const caller = currentTask();
  if (caller != nullptr && (!destroying || caller->onGpu || &caller->graph == graph.get())) return;
  while (graph->running > 0) graph->settled.wait(lock);
  for (TaskState& task : graph->tasks) bodies.push_back(std::exchange(task.code.body, nullptr));
  graph->core->graphs.erase(graph);
}

}  // namespace dcgn::flow::detail

#include "checks.hpp"

#include <map>

#include "invocation.hpp"
#include "refuse.hpp"

namespace dcgn::flow::detail {
namespace {

using Role = PortState::Role;

template <class Wanted>
std::optional<std::size_t> firstPort(const TaskState& task, Wanted wanted) {
  const auto found = std::find_if(task.ports.begin(), task.ports.end(), wanted);
  if (found == task.ports.end()) return std::nullopt;
  return found - task.ports.begin();
}

void checkPorts(TaskState& task) {
  if (!firstPort(task,
                 [](const PortState& port) { return port.role == Role::input || port.role == Role::size; }))
    refuse("task '{}' has no input that could start a run; add one that is not sticky", task.name);
  const auto output = firstPort(task, [](const PortState& port) { return port.isOutput(); });
  if (!output) refuse("task '{}' has no output, by which its results and failures leave; add one", task.name);

  task.arguments.clear();
  for (std::size_t i = 0; i < task.ports.size(); ++i) {
    const PortState& port = task.ports[i];
    if (port.channels.empty())
      refuse("{} is not connected; use Graph::connect or Graph::{}", task.describe(i),
             port.isOutput() ? "outlet" : "inlet");
    if (!port.isOutput() && port.layout.kind() == Template::Kind::records && port.metadata.empty())
      refuse("{} takes records of varying length; add a port that locates them with Task::metadata",
             task.describe(i));
    if (port.role != Role::size) task.arguments.push_back(i);
  }
  if (!task.iteration)
    task.iteration =
        firstPort(task, [](const PortState& port) { return port.describes.has_value(); }).value_or(*output);
}

void checkParameters(const TaskState& task) {
  const std::vector<Parameter>& parameters = task.code.parameters;
  if (parameters.size() != task.arguments.size()) {
    refuse("task '{}' has {} ports, size ports aside, but its kernel has {} parameters before the constants",
           task.name, task.arguments.size(), parameters.size());
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const PortState& port = task.ports[task.arguments[i]];
    if (parameters[i].element == port.layout.element() && parameters[i].writes == port.isOutput()) continue;
    refuse(
        "{} needs a pointer to {}{} or such a View, but the kernel's parameter {} is of {}{}{}; ports go in "
        "the parameters' order",
        task.describe(task.arguments[i]), port.isOutput() ? "" : "const ", nameOf(port.layout.type()), i + 1,
        parameters[i].writes ? "" : "const ", nameOf(*parameters[i].element.type),
        bothSizes(port.layout.stride(), parameters[i].element.bytes));
  }
}

std::string whyUnfit(const TaskState& task, const Geometry& geometry, int gpu) {
  const Store& store = *task.graph.core->store;
  if (const int has = store.device(gpu).traits().capability; has < task.capability)
    return fmt::format("its compute capability is {}.{}", has / 10, has % 10);
  std::size_t least = 0;
  for (const std::size_t index : task.arguments) {
    const Template& layout = task.ports[index].layout;
    least += pooledBytes(layout.fixed() ? layout.most() * layout.stride() : 0);
  }
  if (least > store.budget(gpu))
    return fmt::format("a run needs {} bytes, and its budget (Options::gpuBytes) is {}", least,
                       store.budget(gpu));
  return task.code.kernel == nullptr ? "" : store.device(gpu).whyUnfit(task.code.kernel, geometry);
}

void findGpus(TaskState& task) {
  const int gpus = task.graph.core->store->gpuCount();
  if (gpus == 0) refuse("task '{}' needs a GPU, and the engine has none; use Graph::function", task.name);
  // A launcher need not use the geometry.
  const Geometry geometry =
      task.code.kernel == nullptr ? Geometry{} : geometryOf(task, task.ports[*task.iteration].layout.most());
  std::string reasons;
  task.fit = 0;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const std::string reason = whyUnfit(task, geometry, gpu);
    if (reason.empty()) task.fit |= only(gpu);
    reasons += fmt::format("; GPU {}: {}", gpu, reason);
  }
  if (task.fit == 0) refuse("no GPU is fit for task '{}'{}", task.name, reasons);
}

/// Takes away the tasks that no remaining task feeds. Going upstream from any that is left leads round a
/// cycle.
void checkAcyclic(const GraphState& graph) {
  std::map<const TaskState*, std::set<const Channel*>> feeders;
  for (const Channel& channel : graph.channels) {
    if (channel.from.task != nullptr && channel.to.task != nullptr) feeders[channel.to.task].insert(&channel);
  }
  std::vector<const TaskState*> free;
  for (const TaskState& task : graph.tasks) {
    if (feeders.count(&task) == 0) free.push_back(&task);
  }
  while (!free.empty()) {
    const TaskState* const task = free.back();
    free.pop_back();
    for (const PortState& port : task->ports) {
      for (const Channel* channel : port.channels) {
        const auto fed = feeders.find(channel->to.task);
        if (fed == feeders.end()) continue;
        fed->second.erase(channel);
        if (!fed->second.empty()) continue;
        free.push_back(fed->first);
        feeders.erase(fed);
      }
    }
  }
  if (feeders.empty()) return;

  const auto feederOf = [&](const TaskState* task) { return *feeders.at(task).begin(); };
  const TaskState* start = feeders.begin()->first;
  for (std::size_t step = 0; step < feeders.size(); ++step) start = feederOf(start)->from.task;
  std::deque<std::string> steps;
  const TaskState* task = start;
  do {
    const Channel& channel = *feederOf(task);
    steps.push_front(fmt::format("; {} feeds {}", channel.from.describe(), channel.to.describe()));
    task = channel.from.task;
  } while (task != start);
  std::string cycle;
  for (const std::string& step : steps) cycle += step;
  refuse("graph '{}' has a cycle{}. Unroll it, or pull the block and push it again", graph.name, cycle);
}

}  // namespace

void prepare(GraphState& graph) {
  if (graph.tasks.empty()) refuse("graph '{}' has no task", graph.name);
  checkAcyclic(graph);
  for (TaskState& task : graph.tasks) {
    checkPorts(task);
    if (task.code.kernel != nullptr) checkParameters(task);
    if (task.onGpu) findGpus(task);
  }
}

}  // namespace dcgn::flow::detail

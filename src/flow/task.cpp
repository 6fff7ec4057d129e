#include "dcgn/flow/task.hpp"

#include "model.hpp"
#include "refuse.hpp"

namespace dcgn::flow {
namespace detail {
namespace {

using Role = PortState::Role;

Lock lockToBuild(const TaskState& task, const char* call) {
  Lock lock = acquire(task.graph.core->mutex);
  task.graph.checkUnstarted(call);
  return lock;
}

void addPort(TaskState& task, PortState port) {
  if (port.name.empty()) refuse("a port of task '{}' needs a name", task.name);
  if (!task.portsByName.emplace(port.name, task.ports.size()).second)
    refuse("task '{}' already has a port '{}'; choose another name", task.name, port.name);
  if (port.describes) task.ports[*port.describes].metadata.push_back(task.ports.size());
  task.ports.push_back(std::move(port));
}

std::size_t inputOf(const TaskState& task, const std::string& name, const std::string& user) {
  const std::size_t index = task.indexOf(name);
  if (task.ports[index].isOutput())
    refuse("port '{}' needs an input, but {} is an output", user, task.describe(index));
  return index;
}

}  // namespace

std::size_t TaskState::indexOf(std::string_view port) const {
  if (const auto found = portsByName.find(port); found != portsByName.end()) return found->second;
  std::string known;
  for (const PortState& each : ports) known += fmt::format("{}'{}'", known.empty() ? "" : ", ", each.name);
  refuse("task '{}' has no port '{}'; it has {}", name, port, known.empty() ? "none yet" : known);
}

std::string TaskState::describe(std::size_t port) const {
  return fmt::format("port '{}' of task '{}'", ports[port].name, name);
}

}  // namespace detail

using detail::addPort;
using detail::inputOf;
using detail::lockToBuild;
using detail::refuse;
using detail::Role;

Task Task::input(const std::string& name, const Template& layout) const {
  const auto lock = lockToBuild(*state_, "Task::input");
  addPort(*state_, {name, Role::input, layout});
  return *this;
}

Task Task::sticky(const std::string& name, const Template& layout) const {
  const auto lock = lockToBuild(*state_, "Task::sticky");
  addPort(*state_, {name, Role::sticky, layout});
  return *this;
}

Task Task::metadata(const std::string& name, const Template& layout, const std::string& of) const {
  const auto lock = lockToBuild(*state_, "Task::metadata");
  const std::size_t index = inputOf(*state_, of, name);
  const detail::PortState& described = state_->ports[index];
  if (described.layout.kind() != Template::Kind::records)
    refuse("{} needs no metadata, as its template is not Template::records", state_->describe(index));
  if (layout.type() != typeid(Record))
    refuse("metadata port '{}' of task '{}' holds {}; give it a template of flow::Record", name, state_->name,
           layout.describe());
  if (!described.channels.empty() && !described.channels.front()->values.empty())
    refuse("{} has a value already; add all its metadata ports before the first push",
           state_->describe(index));
  addPort(*state_, {name, described.role, layout, index});
  return *this;
}

Task Task::size(const std::string& name) const {
  const auto lock = lockToBuild(*state_, "Task::size");
  addPort(*state_, {name, Role::size, Template::array<std::uint64_t>(1)});
  return *this;
}

Task Task::output(const std::string& name, const Template& layout, const std::string& sizeFrom) const {
  const auto lock = lockToBuild(*state_, "Task::output");
  if (layout.fixed() != sizeFrom.empty()) {
    refuse("port '{}' of task '{}' holds {}, so {}", name, state_->name, layout.describe(),
           layout.fixed() ? "no other port can give its size" : "name the input that gives its size");
  }
  detail::PortState port{name, Role::output, layout};
  if (!layout.fixed()) port.sizeFrom = inputOf(*state_, sizeFrom, name);
  addPort(*state_, std::move(port));
  return *this;
}

Task Task::iterateOver(const std::string& port) const {
  const auto lock = lockToBuild(*state_, "Task::iterateOver");
  state_->iteration = state_->indexOf(port);
  state_->geometry.reset();
  return *this;
}

Task Task::setGeometry(const Geometry& geometry) const {
  const auto lock = lockToBuild(*state_, "Task::setGeometry");
  state_->geometry = geometry;
  return *this;
}

Task Task::requireCapability(int majorVersion, int minorVersion) const {
  const auto lock = lockToBuild(*state_, "Task::requireCapability");
  if (majorVersion < 0 || majorVersion > 99 || minorVersion < 0 || minorVersion > 9)
    refuse("task '{}': {}.{} is no compute capability; 9.0 is (9, 0)", state_->name, majorVersion,
           minorVersion);
  state_->capability = 10 * majorVersion + minorVersion;
  return *this;
}

Task Task::setPriority(int priority) const {
  if (priority < -mostPriority || priority > mostPriority)
    refuse("task '{}': the priority must be from {} to {}, not {}", state_->name, -mostPriority, mostPriority,
           priority);
  const auto lock = detail::acquire(state_->graph.core->mutex);
  state_->priority = priority;
  state_->graph.core->scheduler.update(*state_);
  return *this;
}

Port Task::operator[](const std::string& port) const {
  const auto lock = detail::acquire(state_->graph.core->mutex);
  return {state_, state_->indexOf(port)};
}

}  // namespace dcgn::flow

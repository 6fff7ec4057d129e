#include "invocation.hpp"

#include "refuse.hpp"

namespace dcgn::flow {
namespace detail {
namespace {

thread_local const TaskState* inBody = nullptr;

Extent blockFor(Extent space) {
  if (space.z > 1) return {8, 8, 4};
  return space.y > 1 ? Extent{32, 8} : Extent{256};
}

/// An empty stream still gets a block, since the kernel may have other outputs to write.
std::size_t blocksFor(std::size_t elements, std::size_t each) {
  return std::max<std::size_t>((elements + each - 1) / each, 1);
}

bool within(Extent extent, Extent most) {
  return extent.x - 1 < most.x && extent.y - 1 < most.y && extent.z - 1 < most.z;
}

View<char> viewOfSlot(const Invocation::Slot& slot) {
  return {static_cast<char*>(slot.address), slot.block->layout.extentOf(slot.block->count)};
}

Device& required(Device* device) {
  if (device == nullptr) refuse("a CPU task has no stream; add the task with Graph::launcher");
  return *device;
}

}  // namespace

const TaskState* currentTask() { return inBody; }

Geometry geometryOf(const TaskState& task, std::size_t count) {
  const Extent space = task.ports[*task.iteration].layout.extentOf(count), each = blockFor(space);
  const Geometry geometry = task.geometry.value_or(
      Geometry{{blocksFor(space.x, each.x), blocksFor(space.y, each.y), blocksFor(space.z, each.z)}, each});
  const auto [grid, block, shared] = geometry;
  if (!within(grid, {0x7fffffff, 65535, 65535}) || !within(block, {1024, 1024, 64}) || block.count() > 1024) {
    refuse(
        "task '{}' has a grid of {} x {} x {} blocks of {} x {} x {} threads; use setGeometry for from 1 to "
        "2147483647 x 65535 x 65535 blocks of 1 to 1024 threads, at most 64 deep",
        task.name, grid.x, grid.y, grid.z, block.x, block.y, block.z);
  }
  return geometry;
}

void Invocation::failWith(const std::exception_ptr& cause) {
  if (failure) return;
  std::string what = "it threw something other than a std::exception";
  try {
    std::rethrow_exception(cause);
  } catch (const std::exception& error) {
    what = error.what();
  } catch (...) {  // the default says so
  }
  failure = std::make_shared<Failure>(
      Failure{fmt::format("task '{}' of graph '{}' failed: {}", task->name, task->graph.name, what), cause});
}

void Invocation::failTooLarge() {
  failWith(
      std::make_exception_ptr(Error(fmt::format("this run needs {} bytes on one GPU, which passes the "
                                                "budget; raise Options::gpuBytes or use smaller blocks",
                                                task->footprint))));
}

void Invocation::failTooMany(std::size_t port, std::size_t count) {
  const PortState& output = task->ports[port];
  failWith(std::make_exception_ptr(
      Error(fmt::format("port '{}' asks for {} elements, but port '{}' holds {}; raise that template's limit",
                        task->ports[*output.sizeFrom].name, count, output.name, output.layout.describe()))));
}

void Invocation::checkRecords() const {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const PortState& port = task->ports[i];
    if (!port.describes) continue;
    BlockState& index = *slots[i].block;
    const std::size_t size = slots[*port.describes].block->count;
    const std::lock_guard lock(index.mutex);
    const View<const Record> records{static_cast<const Record*>(index.host.get()),
                                     {index.host ? index.count : 0}};
    for (const Record& record : records) {
      if (record.offset <= size && record.length <= size - record.offset) continue;
      refuse("record {} of port '{}' has {} elements from {}, but the block at port '{}' has only {}",
             &record - records.data, port.name, record.length, record.offset,
             task->ports[*port.describes].name, size);
    }
  }
}

void Invocation::callBody(Device* device) const {
  struct Scope {
    explicit Scope(const TaskState* running) { inBody = running; }
    ~Scope() { inBody = nullptr; }
  } const scope(task);
  task->code.body(Call(*this, device));
}

void Invocation::releaseInputs() {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (!task->ports[i].isOutput()) slots[i].block.reset();
  }
}

}  // namespace detail

View<char> Call::find(std::string_view port, detail::Element element, bool output) const {
  const std::size_t index = invocation_.task->indexOf(port);
  const detail::PortState& state = invocation_.task->ports[index];
  if (state.role == detail::PortState::Role::size)
    detail::refuse("port '{}' is a size port; ask the output for its size", port);
  if (state.isOutput() != output)
    detail::refuse("port '{}' is an {}", port, output ? "input; use Call::in" : "output; use Call::out");
  if (state.layout.element() != element) {
    detail::refuse("port '{}' holds {}, not {}{}", port, state.layout.describe(),
                   detail::nameOf(*element.type), detail::bothSizes(state.layout.stride(), element.bytes));
  }
  return detail::viewOfSlot(invocation_.slots[index]);
}

View<char> Call::argument(std::size_t index) const {
  return detail::viewOfSlot(invocation_.slots[invocation_.task->arguments[index]]);
}

CUstream_st* Call::stream() const { return detail::required(device_).stream(); }

Geometry Call::geometry() const {
  return detail::geometryOf(*invocation_.task, invocation_.slots[*invocation_.task->iteration].block->count);
}

void Call::launchBytes(const void* kernel, void** arguments, View<const std::size_t> sizes) const {
  const bool mayWait = invocation_.task->code.kernel != nullptr;  // a launcher may queue its own work next
  detail::required(device_).launch({kernel, geometry(), arguments, sizes, mayWait});
}

}  // namespace dcgn::flow

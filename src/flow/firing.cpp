#include "firing.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "refuse.hpp"

namespace dcgn::flow::detail {
namespace {

using Role = PortState::Role;

/// What the next run's inputs ask for, which may be more than the template allows.
std::size_t wantedCount(const TaskState& task, const PortState& output) {
  if (!output.sizeFrom) return output.layout.most();
  const PortState& source = task.ports[*output.sizeFrom];
  const BlockState& block = nextBlock(task, source);
  if (source.role != Role::size) return block.count;
  return block.failure ? 0 : *static_cast<const std::uint64_t*>(block.host.get());
}

bool canGoOn(const TaskState& task) { return !task.inputEnded && task.wantedOutputs > 0; }

/// Follows whatever may have drained the channel.
void noteIfDrained(const Channel& channel) {
  if (channel.feedsRuns() && channel.drained()) channel.to.task->inputEnded = true;
}

Entry pop(Channel& channel) {
  Entry entry = std::move(channel.queue.front());
  channel.queue.pop_front();
  ++channel.taken;
  if (auto& waiting = channel.graph.waiting; waiting && channel.feedsRuns())
    waiting->erase(waiting->find(entry.stamp));
  return entry;
}

/// Like `abandon`, but leaves it to the caller to tell the producer.
void markAbandoned(Channel& channel) {
  if (!std::exchange(channel.abandoned, true) && channel.from.task != nullptr)
    --channel.from.task->wantedOutputs;
  channel.graph.counters.dropped += channel.queue.size();
  while (!channel.queue.empty()) pop(channel);
}

bool allows(const Channel& channel, const TaskState& task) {
  if (channel.from.task == &task) return channel.hasRoom();
  if (channel.feeds(Role::sticky)) return !channel.values.empty();
  const bool readOnHost = !task.onGpu || channel.feeds(Role::size);
  return readOnHost ? channel.hasFinishedBlock() : !channel.queue.empty();
}

/// A channel that allows the next run does so until that run starts, so it is not asked again.
bool channelsAllow(TaskState& task) {
  while (task.channelsReady < task.channels.size() && allows(*task.channels[task.channelsReady], task))
    ++task.channelsReady;
  return task.channelsReady == task.channels.size();
}

GpuSet largeEnough(const TaskState& task) {
  const Store& store = *task.graph.core->store;
  GpuSet gpus = 0;
  for (int gpu = 0; gpu < store.gpuCount(); ++gpu)
    gpus |= task.footprint <= store.budget(gpu) ? only(gpu) : 0;
  return gpus & task.fit;
}

/// Works out which GPUs can take the next run now, and where its inputs are.
void locate(TaskState& task) {
  const int gpus = task.graph.core->store->gpuCount();
  std::array<std::size_t, mostGpus> held{};
  GpuSet reach = ~GpuSet{0};
  task.footprint = 0;
  for (const std::size_t index : task.arguments) {
    const PortState& port = task.ports[index];
    if (port.isOutput()) {
      task.footprint +=
          pooledBytes(std::min(wantedCount(task, port), port.layout.most()) * port.layout.stride());
      continue;
    }
    const BlockState& block = nextBlock(task, port);
    task.footprint += pooledBytes(block.bytes());
    if (block.pending) reach &= block.origin == theHost ? 0 : only(block.origin);
    // A sticky block is worth copying to every GPU, so it attracts no run.
    for (int gpu = 0; gpu < gpus && port.role != Role::sticky; ++gpu)
      held[gpu] += (block.holders & only(gpu)) != 0 ? block.bytes() : 0;
  }
  // A run that no GPU can hold is started all the same, in order to fail.
  const GpuSet able = largeEnough(task);
  task.allowed = reach & (able != 0 ? able : task.fit);
  const std::size_t most = *std::max_element(held.begin(), held.begin() + gpus);
  task.preferred = 0;
  for (int gpu = 0; gpu < gpus && most > 0; ++gpu) task.preferred |= held[gpu] == most ? only(gpu) : 0;
}

/// Wakes the program's threads that wait on the channel, or the thread that serves it if it is remote.
void wakeOutside(Channel& channel) {
  if (!channel.remote) return channel.changed.notify();
  if (!channel.graph.started) return;
  channel.graph.core->changedRemotes.insert(channel.linkKey());
  channel.graph.core->linkWork.notify();
}

void changed(Channel& channel, const ChannelEnd& end) {
  end.task != nullptr ? refresh(*end.task) : wakeOutside(channel);
}

/// Whether the channel's consumer could start on its next block. Only a kernel can follow a kernel that has
/// not finished.
bool hasUsableBlock(const Channel* channel) {
  return channel->hasFinishedBlock() ||
         (!channel->queue.empty() && channel->from.task->onGpu && channel->to.task->onGpu);
}

/// The channels of a sticky port and of those that are replaced with it: records and their metadata. There
/// are none until all have been connected.
std::vector<Channel*> partnersOf(const Channel& sticky) {
  const std::vector<PortState>& ports = sticky.to.task->ports;
  const PortState& records = ports[sticky.to.state().describes.value_or(sticky.to.port)];
  if (records.layout.kind() == Template::Kind::records && records.metadata.empty()) return {};
  std::vector<Channel*> partners = records.channels;
  for (const std::size_t index : records.metadata)
    partners.insert(partners.end(), ports[index].channels.begin(), ports[index].channels.end());
  if (partners.size() <= records.metadata.size()) return {};
  return partners;
}

/// No value can be completed once one of the partners is drained. If there has been none, a failure takes its
/// place, so that each run reports it.
void endValues(const std::vector<Channel*>& partners, const Channel& drained) {
  GraphState& graph = drained.graph;
  for (Channel* each : partners) {
    if (each->values.empty()) {
      const std::string reason =
          fmt::format("sticky {} of graph '{}' was closed before it had a value, so the task cannot run",
                      drained.to.describe(), graph.name);
      each->values.add(0, graph.core->store->makeFailed(each->layout(), reason), *graph.waiting);
    }
    if (!each->drained()) markAbandoned(*each);
  }
}

/// Turns a sticky port's usable blocks into values, which makes room for its producer. The caller tells the
/// consumer.
void renew(const Channel& sticky) {
  if (sticky.abandoned || sticky.graph.stopped) return;
  const std::vector<Channel*> partners = partnersOf(sticky);
  while (!partners.empty() && std::all_of(partners.begin(), partners.end(), hasUsableBlock)) {
    Stamp complete = 0;
    for (const Channel* each : partners) complete = std::max(complete, each->queue.front().stamp);
    for (Channel* each : partners) each->values.add(complete, pop(*each).block, *sticky.graph.waiting);
  }
  const auto drained = std::find_if(partners.begin(), partners.end(), std::mem_fn(&Channel::drained));
  if (drained != partners.end()) endValues(partners, **drained);
  for (Channel* each : partners) changed(*each, each->from);
}

/// Like `close`, but leaves it to the caller to tell the consumer.
void markClosed(Channel& channel) {
  channel.closed = true;
  noteIfDrained(channel);
  if (channel.feeds(Role::sticky)) renew(channel);
}

/// Ends the task, and those that can do nothing without it. A long chain would be too deep for recursion.
void end(TaskState& first) {
  for (std::vector<TaskState*> ending{&first}; !ending.empty();) {
    TaskState& task = *ending.back();
    ending.pop_back();
    if (std::exchange(task.ended, true)) continue;
    task.graph.core->scheduler.remove(task);
    countFinished(task.graph);
    for (const PortState& port : task.ports) {
      for (Channel* channel : port.channels) {
        port.isOutput() ? markClosed(*channel) : markAbandoned(*channel);
        if (!port.isOutput()) channel->values.clear();
        const ChannelEnd& other = port.isOutput() ? channel->to : channel->from;
        if (other.task != nullptr && !canGoOn(*other.task))
          ending.push_back(other.task);
        else
          changed(*channel, other);
      }
    }
  }
}

void put(Channel& channel, Entry entry) {
  if (channel.abandoned) {
    ++channel.graph.counters.dropped;
    return;
  }
  if (channel.graph.waiting && channel.feedsRuns()) channel.graph.waiting->insert(entry.stamp);
  channel.queue.push_back(std::move(entry));
  const bool sticky = channel.feeds(Role::sticky);
  if (sticky) renew(channel);
  if (sticky || (channel.queue.size() == 1 && (channel.to.task != nullptr || channel.hasFinishedBlock())))
    changed(channel, channel.to);
}

}  // namespace

void connectSticky(const Channel& sticky) {
  GraphState& graph = sticky.graph;
  if (!graph.waiting) {
    graph.waiting.emplace();
    for (const Channel& channel : graph.channels) {
      for (const Entry& entry : channel.queue) graph.waiting->insert(entry.stamp);
    }
  }
  renew(sticky);
}

const BlockState& nextBlock(const TaskState& task, const PortState& input) {
  const Channel& channel = *input.channels.front();
  return *(input.role == Role::sticky ? channel.values.at(task.stamp) : channel.queue.front().block);
}

void submit(Channel& channel, BlockPtr block, int nice) {
  put(channel, {std::move(block), nice, ++channel.graph.lastStamp});
}

Entry take(Channel& channel) {
  Entry entry = pop(channel);
  noteIfDrained(channel);
  if (channel.remote || channel.queue.size() + 1 == channel.capacity) changed(channel, channel.from);
  // Another puller may be waiting behind this one.
  if (channel.to.task == nullptr && !channel.remote) channel.changed.notify();
  return entry;
}

void close(Channel& channel) {
  markClosed(channel);
  channel.changed.notify();
  changed(channel, channel.to);
}

void abandon(Channel& channel) {
  markAbandoned(channel);
  changed(channel, channel.from);
}

void refresh(TaskState& task) {
  Core& core = *task.graph.core;
  if (!task.graph.started || task.graph.stopped || task.ended || task.busy) return;
  if (!canGoOn(task)) return end(task);
  if (!channelsAllow(task)) return;
  if (task.ready && !task.onGpu) return;  // only a GPU task's place depends on where its blocks are

  task.nice = std::numeric_limits<int>::max();
  for (const PortState& port : task.ports) {
    if (port.isOutput() || port.role == Role::sticky) continue;
    const Entry& input = port.channels.front()->queue.front();
    task.nice = std::min(task.nice, input.nice);
    task.stamp = std::max(task.stamp, input.stamp);
  }
  if (task.onGpu) locate(task);
  if (task.onGpu && task.allowed == 0) return core.scheduler.remove(task);
  core.scheduler.add(task, Clock::now());
  (task.onGpu ? core.gpuWork : core.cpuWork).notify();
}

Invocation start(TaskState& task, int where) {
  GraphState& graph = task.graph;
  Core& core = *graph.core;
  core.scheduler.take(task, where);
  ++graph.running;
  task.channelsReady = 0;
  task.busy = true;  // also keeps a half-started run from being refreshed

  Invocation run(task);
  if (task.onGpu && largeEnough(task) == 0) run.failTooLarge();
  for (std::size_t i = 0; i < task.ports.size(); ++i) {
    const PortState& port = task.ports[i];
    if (!port.isOutput()) continue;
    const std::size_t count = wantedCount(task, port);
    if (count > port.layout.most()) run.failTooMany(i, count);
    run.slots[i].block = core.store->make(port.layout, run.failure ? 0 : count, where);
    run.slots[i].block->pending = true;
  }
  // The outputs go first, so that the run's stamp keeps waiting and later tasks keep their values for it.
  for (std::size_t i = 0; i < task.ports.size(); ++i) {
    if (!task.ports[i].isOutput()) continue;
    for (Channel* channel : task.ports[i].channels)
      put(*channel, {run.slots[i].block, task.nice, task.stamp});
  }
  for (std::size_t i = 0; i < task.ports.size(); ++i) {
    if (task.ports[i].isOutput()) continue;
    Channel& channel = *task.ports[i].channels.front();
    run.slots[i].block = channel.feeds(Role::sticky) ? channel.values.use(task.stamp) : take(channel).block;
  }
  task.busy = !task.onGpu;
  refresh(task);
  return run;
}

void finish(Invocation& run) {
  TaskState& task = *run.task;
  GraphState& graph = task.graph;
  for (std::size_t i = 0; i < task.ports.size(); ++i) {
    if (!task.ports[i].isOutput()) continue;
    const BlockPtr block = std::move(run.slots[i].block);
    block->pending = false;
    for (Channel* channel : task.ports[i].channels) {
      const bool sticky = channel->feeds(Role::sticky);
      if (sticky) renew(*channel);
      if (sticky || (!channel->queue.empty() && channel->queue.front().block == block))
        changed(*channel, channel->to);
    }
  }
  if (std::exchange(task.busy, false)) refresh(task);
  ++graph.counters.runs;
  if (--graph.running == 0 && (graph.unfinished == 0 || graph.stopped)) graph.settled.notify();
}

void countFinished(GraphState& graph) {
  if (--graph.unfinished == 0) graph.settled.notify();
}

void stop(GraphState& graph, const std::string& reason) {
  if (graph.stopped) return;
  graph.stopped = reason;
  for (TaskState& task : graph.tasks) graph.core->scheduler.remove(task);
  for (Channel& channel : graph.channels) {
    channel.queue.clear();
    channel.values.clear();
    wakeOutside(channel);
  }
  graph.core->scheduler.budget().close(graph.account);
  graph.settled.notify();
}

}  // namespace dcgn::flow::detail

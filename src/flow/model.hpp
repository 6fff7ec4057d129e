// The state of an engine and its graphs. The core's one mutex guards all of it, except that a graph's tasks,
// ports and channels are fixed once it has started, and are then read without.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "address.hpp"
#include "dcgn/flow/graph.hpp"
#include "scheduler.hpp"
#include "signal.hpp"
#include "sticky.hpp"
#include "store.hpp"

namespace dcgn::flow::detail {

struct Entry {
  BlockPtr block;
  int nice = 0;  ///< of the thread that submitted it
  Stamp stamp = 0;
};

struct PortState {
  enum class Role { input, sticky, size, output };

  std::string name;
  Role role;
  Template layout;
  std::optional<std::size_t> describes{};  ///< for a metadata port
  std::optional<std::size_t> sizeFrom{};   ///< for an output
  std::vector<std::size_t> metadata{};     ///< the ports that describe this one
  std::vector<Channel*> channels{};

  bool isOutput() const { return role == Role::output; }
};

struct TaskState : Candidate {
  TaskState(GraphState& owner, std::string title, Code work)
      : graph(owner), name(std::move(title)), code(std::move(work)) {}

  /// Refuses a name that no port has.
  std::size_t indexOf(std::string_view port) const;
  /// "port 'a' of task 'b'"
  std::string describe(std::size_t port) const;

  GraphState& graph;
  const std::string name;
  Code code;
  std::vector<PortState> ports;
  std::map<std::string, std::size_t, std::less<>> portsByName;
  std::vector<Channel*> channels;        ///< of all its ports
  std::optional<std::size_t> iteration;  ///< the port that gives the geometry
  std::optional<Geometry> geometry;
  int capability = 0;

  std::vector<std::size_t> arguments;  ///< the ports that a kernel's parameters take
  GpuSet fit = 0;
  std::size_t footprint = 0;  ///< the GPU memory that the next run needs
  Stamp stamp = 0;            ///< of the next run
  bool busy = false;          ///< a CPU task is running
  bool ended = false;

  // A task may have thousands of channels, so a change in one must not make it look at all of them.
  std::size_t channelsReady = 0;  ///< this many of the first `channels` allow the next run
  std::size_t wantedOutputs = 0;  ///< its outputs' channels that have not been abandoned
  bool inputEnded = false;        ///< the channel of an input is drained
};

/// With no task, it is the program or another engine.
struct ChannelEnd {
  TaskState* task = nullptr;
  std::size_t port = 0;

  PortState& state() const { return task->ports[port]; }
  std::string describe() const { return task->describe(port); }
};

/// Names a channel to or from another engine: the rank, the number and whether it is outgoing.
using LinkKey = std::tuple<int, int, bool>;

struct Channel {
  Channel(GraphState& owner, ChannelEnd source, ChannelEnd sink, std::size_t room)
      : graph(owner), from(source), to(sink), capacity(room) {}

  /// The end that has a task, or either.
  const ChannelEnd& inner() const { return to.task != nullptr ? to : from; }
  const Template& layout() const { return inner().state().layout; }
  bool feeds(PortState::Role role) const { return to.task != nullptr && to.state().role == role; }
  /// Whether each run of a task takes one of its blocks.
  bool feedsRuns() const { return to.task != nullptr && !feeds(PortState::Role::sticky); }
  bool hasRoom() const { return abandoned || queue.size() < capacity; }
  bool hasFinishedBlock() const { return !queue.empty() && !queue.front().block->pending; }
  bool drained() const { return closed && queue.empty(); }
  LinkKey linkKey() const { return {remote->rank, remote->number, to.task == nullptr}; }

  GraphState& graph;
  const ChannelEnd from, to;
  const std::size_t capacity;
  std::optional<Remote> remote;

  std::deque<Entry> queue;
  /// A sticky port takes each block from the queue as soon as it could use it, and keeps it here.
  StickyValues values;
  std::uint64_t taken = 0;
  bool closed = false;     ///< nothing more will be put
  bool abandoned = false;  ///< nothing more will be taken
  Signal changed;          ///< for the program's end
};

struct GraphState {
  GraphState(std::shared_ptr<Core> owner, std::string title)
      : core(std::move(owner)), name(std::move(title)) {}

  /// Throws Terminated if it has been.
  void checkAlive() const;
  /// Refuses a change to a graph that has started.
  void checkUnstarted(const char* call) const;

  const std::shared_ptr<Core> core;
  const std::string name;
  std::deque<TaskState> tasks;
  std::set<std::string> names;  ///< of the tasks
  std::deque<Channel> channels;

  Stamp lastStamp = 0;
  std::optional<WaitingStamps> waiting;  ///< only in a graph with a sticky port

  bool started = false;
  std::optional<std::string> stopped;  ///< why
  int priority = 1;
  Account account;
  std::size_t running = 0;
  std::size_t unfinished =
      0;           ///< tasks that have not ended, and channels with blocks yet to go to other engines
  Signal settled;  ///< it has finished or been stopped, or its last run after that is over
  GraphCounters counters;
};

struct Core {
  Core(const Options& settings, std::shared_ptr<Store> blocks, Runtime* job);

  const Options options;
  const std::shared_ptr<Store> store;
  Runtime* const runtime;

  std::mutex mutex;
  Scheduler scheduler;
  Signal gpuWork, cpuWork, linkWork;
  bool stopping = false;
  std::set<std::shared_ptr<GraphState>> graphs;  ///< until they have been terminated
  std::uint32_t taskCount = 0;
  std::vector<std::uint64_t> gpuRuns;

  Address address{runtime, options.cpuRank};
  std::set<LinkKey> remotesUsed;
  std::set<LinkKey> changedRemotes;  ///< since the links' thread last looked
  std::vector<std::shared_ptr<Channel>> newRemotes;
};

}  // namespace dcgn::flow::detail

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "dcgn/flow/channel.hpp"
#include "dcgn/flow/engine.hpp"
#include "dcgn/flow/task.hpp"

namespace dcgn::flow {

namespace detail {
struct GraphState;
}

inline constexpr std::size_t defaultCapacity = 4;

/// The far end of a channel between engines.
struct Remote {
  int rank;        ///< the CPU rank that is the other engine's address
  int number = 0;  ///< the same at both ends; each serves once from one engine to another
};

struct GraphCounters {
  std::uint64_t runs = 0;  ///< of tasks, completed
  double gpuSeconds = 0;
  std::uint64_t dropped = 0;  ///< blocks that no run took, because another of their task's channels had ended
};

/// Tasks and the channels between them. Add both, and then call run.
class Graph {
 public:
  explicit Graph(Engine& engine, const std::string& name = "graph");
  /// Terminates. In a launcher, or in one of its own tasks, it cannot wait for the runs that have begun.
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// A task that launches `code(ports..., constants...)`. An input's parameter is a `const T*` or a
  /// `View<const T>`, and an output's a `T*` or a `View<T>`.
  template <class... Parameters, class... Constants>
  Task kernel(const std::string& name, void (*code)(Parameters...), Constants... constants) {
    static_assert(sizeof...(Constants) < sizeof...(Parameters),
                  "the constants leave no parameter for a port");
    return add(name, detail::bindKernel(
                         code, std::make_index_sequence<sizeof...(Parameters) - sizeof...(Constants)>{},
                         constants...));
  }

  /// A GPU task whose body queues work itself, such as a library's, and does not wait for it. With several
  /// GPUs it may be called on several threads at once.
  Task launcher(const std::string& name, Body body) { return add(name, {true, std::move(body)}); }

  /// A CPU task. Its runs come one at a time and in order, so the body may keep state.
  Task function(const std::string& name, Body body) { return add(name, {false, std::move(body)}); }

  // Each of these makes a channel for `capacity` blocks. An output may have many, and an input has one.
  void connect(const Port& from, const Port& to, std::size_t capacity = defaultCapacity);
  void connect(const Port& from, Remote to, std::size_t capacity = defaultCapacity);
  void connect(Remote from, const Port& to, std::size_t capacity = defaultCapacity);
  Inlet inlet(const Port& to, std::size_t capacity = defaultCapacity);
  Outlet outlet(const Port& from, std::size_t capacity = defaultCapacity);

  /// From 1, at which it starts, to mostPriority. Graphs share the GPUs' time in proportion to it.
  void setPriority(int priority);

  /// Checks the graph and starts it. If it is refused, it can be mended and run.
  void run();
  /// Waits until the end of the input has passed every task, and all that goes to other engines has left.
  void wait() const;
  /// Drops the blocks in the channels, wakes all who wait, and waits for the runs that have begun.
  void terminate();

  GraphCounters counters() const;
  /// The graph in Graphviz's language.
  std::string dot() const;

 private:
  Task add(const std::string& name, detail::Code code);
  std::shared_ptr<detail::Channel> join(const Port* from, const Port* to, const Remote* remote,
                                        std::size_t capacity);

  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace dcgn::flow

#pragma once

#include <memory>
#include <string>
#include <utility>

#include "dcgn/flow/call.hpp"
#include "dcgn/flow/template.hpp"

namespace dcgn::flow {

namespace detail {
struct TaskState;
}

inline constexpr int mostPriority = 100;

/// One end for a channel.
class Port {
 private:
  friend class Graph;
  friend class Task;

  Port(std::shared_ptr<detail::TaskState> task, std::size_t index) : task_(std::move(task)), index_(index) {}

  std::shared_ptr<detail::TaskState> task_;
  std::size_t index_;
};

/// A handle to a task of a graph. All but setPriority come before the graph runs, and each returns the task.
/// A kernel's parameters take the ports in the order in which they are added, size ports aside.
class Task {
 public:
  /// Each run takes one block.
  Task input(const std::string& name, const Template& layout) const;
  /// Keeps its block for many runs. A run sees the one that was the latest when its last input was pushed, or
  /// else the first. If the port is closed before it has had one, every run fails.
  Task sticky(const std::string& name, const Template& layout) const;
  /// An input of Records that locate those in the earlier port `of`.
  Task metadata(const std::string& name, const Template& layout, const std::string& of) const;
  /// An input of one std::uint64_t, which the engine reads and the task does not see.
  Task size(const std::string& name) const;
  /// Each run gives one block. Unless the template is an array, `sizeFrom` names an earlier input: a size
  /// port, whose value is the number of elements, or another, whose block has as many.
  Task output(const std::string& name, const Template& layout, const std::string& sizeFrom = "") const;

  /// A thread for each element of that port's block, instead of the first metadata port's or else the first
  /// output's.
  Task iterateOver(const std::string& port) const;
  Task setGeometry(const Geometry& geometry) const;
  /// Runs only on GPUs of at least that compute capability.
  Task requireCapability(int majorVersion, int minorVersion) const;
  /// From -mostPriority to mostPriority, on top of the graph's. It starts at 0.
  Task setPriority(int priority) const;

  Port operator[](const std::string& port) const;

 private:
  friend class Graph;

  explicit Task(std::shared_ptr<detail::TaskState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::TaskState> state_;
};

}  // namespace dcgn::flow

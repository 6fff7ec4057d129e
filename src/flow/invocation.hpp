#pragma once

#include <string>
#include <vector>

#include "model.hpp"

namespace dcgn::flow::detail {

/// The task whose body this thread is in, if any.
const TaskState* currentTask();

/// The grid for a task whose iteration port has that many elements. Refuses one that CUDA cannot launch.
Geometry geometryOf(const TaskState& task, std::size_t count);

/// One run of a task. Between start and finish it belongs to one worker, which needs no lock for it, and its
/// graph's count of runs keeps the task alive.
struct Invocation {
  struct Slot {
    BlockPtr block;
    void* address = nullptr;  ///< where the task runs
  };

  explicit Invocation(TaskState& owner) : task(&owner), slots(owner.ports.size()) {}

  /// Does a part of the run, unless it or an input has failed. An exception becomes the outputs' failure.
  template <class Step>
  void attempt(Step step) {
    for (const Slot& slot : slots) {
      if (!failure && slot.block) failure = slot.block->failure;
    }
    try {
      if (!failure) step();
    } catch (...) {
      failWith(std::current_exception());
    }
    for (std::size_t i = 0; failure && i < slots.size(); ++i) {
      if (task->ports[i].isOutput()) slots[i].block->failure = failure;
    }
  }

  void failWith(const std::exception_ptr& cause);
  void failTooLarge();
  void failTooMany(std::size_t port, std::size_t count);

  /// Refuses records that pass the end of their block, if the host has them.
  void checkRecords() const;
  void callBody(Device* device) const;
  /// Before finish, so that whoever pulls an output finds that the run no longer shares its inputs.
  void releaseInputs();

  TaskState* task;
  std::vector<Slot> slots;  ///< one for each port
  FailurePtr failure;
  Seconds estimate = task->estimate;
};

}  // namespace dcgn::flow::detail

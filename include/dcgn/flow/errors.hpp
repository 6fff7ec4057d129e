#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace dcgn::flow {

/// A call was refused and has changed nothing, or a GPU or its memory has failed.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown by a pull in place of the block that a task failed to make. The graph goes on.
class TaskError : public Error {
 public:
  TaskError(const std::string& message, std::exception_ptr cause) : Error(message) {
    cause_ = std::move(cause);
  }

  /// What the task threw. Null if that was in another process.
  const std::exception_ptr& cause() const { return cause_; }

 private:
  std::exception_ptr cause_;
};

/// The graph has been terminated. The message says why.
class Terminated : public Error {
 public:
  using Error::Error;
};

}  // namespace dcgn::flow

#pragma once

#include <utility>

namespace dcgn::detail {

/// The calling thread's own T. Unlike a thread_local T, it can be used in exit handlers and global
/// destructors, which run after the thread's own: it is then made again.
template <class T>
T& ofThisThread() {
  thread_local T* value = nullptr;
  struct Owner {
    ~Owner() { delete std::exchange(value, nullptr); }
  };
  if (value == nullptr) {
    value = new T;
    thread_local const Owner owner;
  }
  return *value;
}

}  // namespace dcgn::detail

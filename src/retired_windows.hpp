#pragma once

#include <mutex>
#include <vector>

#include "window.hpp"

namespace dcgn::detail {

/// Freeing CUDA memory waits for kernels, which may be waiting for the caller. So a destroyed
/// buffer's memory stays here, for the next buffer like it, until no launch is outstanding.
class RetiredWindows {
 public:
  /// Buffers may outlive their runtime, and the program's statics.
  static RetiredWindows& instance() {
    static auto* const retired = new RetiredWindows;
    return *retired;
  }

  void launchQueued() {
    const std::lock_guard lock(mutex_);
    ++launches_;
  }

  void launchEnded() {
    const std::lock_guard lock(mutex_);
    if (--launches_ == 0) windows_.clear();
  }

  void retire(Window window) {
    const std::lock_guard lock(mutex_);
    windows_.push_back(std::move(window));
    if (launches_ == 0) windows_.clear();
  }

  /// One that is at most twice as large as need be.
  std::optional<Window> reuse(int device, Transfer method, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (auto window = windows_.begin(); window != windows_.end(); ++window) {
      if (!window->reusable() || window->deviceNumber() != device || window->method() != method ||
          window->bytes() < bytes || window->bytes() / 2 > bytes)
        continue;
      std::optional<Window> found = std::move(*window);
      windows_.erase(window);
      return found;
    }
    return std::nullopt;
  }

 private:
  std::mutex mutex_;
  int launches_ = 0;
  std::vector<Window> windows_;
};

}  // namespace dcgn::detail

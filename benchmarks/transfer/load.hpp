// Work that competes with the measuring thread.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace bench {

/// Runs on threads of its own for as long as it lives.
class Load {
 public:
  enum class Kind {
    none,
    cpu,     ///< two spinning threads for each CPU
    memory,  ///< one thread for each CPU that maps, fills and unmaps memory, 1 GiB at most in all
    pipes,   ///< two pairs of threads for each CPU, with short messages through a pipe between them
  };

  explicit Load(Kind kind);
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  ~Load();

 private:
  void start(std::function<void()> work);
  void churnMemory(std::size_t bytes) const;
  void startPipe();

  std::atomic<bool> ending_{false};
  std::vector<std::thread> threads_;
};

const char* nameOf(Load::Kind kind);

}  // namespace bench

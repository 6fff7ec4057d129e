#include "monitor/heartbeat.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

/// Longer than the comm thread takes to end a job, or a busy host to give it a turn.
constexpr int leastSeconds = 7;

}  // namespace

Heartbeat::Heartbeat(Watchdog::Limits limits, const LaunchState& launchState, int process)
    : limits_(limits), launchState_(launchState), process_(process), thread_([this] { watch(); }) {}

Heartbeat::~Heartbeat() {
  {
    const std::lock_guard lock(mutex_);
    over_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

// This counts its own wake-ups instead of reading a clock, to leave out time in which the whole process was
// stopped.
void Heartbeat::watch() {
  static_cast<void>(pthread_setname_np(pthread_self(), "dcgn-pulse"));  // only a convenience
  std::unique_lock lock(mutex_);
  bool warned = false;
  for (int seconds = 0; !wake_.wait_for(lock, std::chrono::seconds(1), [this] { return over_; });) {
    seconds = beaten_.exchange(false) ? 0 : seconds + 1;
    const auto passes = [&](double limit) {
      return limit != 0 && seconds >= std::max<double>(limit, leastSeconds);
    };
    const bool ends = passes(limits_.timeout) || (launchState_.ending && passes(1)),
               stalled = passes(limits_.stall);
    if (!ends && (std::exchange(warned, stalled) || !stalled)) continue;
    const std::string text = fmt::format(
        "process {}: the comm thread has been held up in CUDA or MPI for {} s. A cudaFree or a cudaMemcpy "
        "that waits for the slots' kernel does that if the slots need more memory, or under --dcgn-transfer "
        "dma or dmaph; call runtime.wait() or synchronize the stream before it",
        process_, seconds);
    ends ? printError(text) : warn(text);
    if (ends) std::_Exit(EXIT_FAILURE);  // the launcher ends the others
  }
}

}  // namespace dcgn::detail

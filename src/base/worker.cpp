#include "base/worker.hpp"

namespace dcgn::detail {

Worker::Worker(LaunchState& launchState, int number, std::function<void()> onStart, WhileIdle whileIdle)
    : launchState_(launchState),
      number_(number),
      whileIdle_(std::move(whileIdle)),
      thread_([this, start = std::move(onStart)] {
        start();
        run();
      }) {}

Worker::~Worker() {
  give(nullptr);
  thread_.join();
}

void Worker::enqueue(std::function<void()> launch) {
  launchState_.launchQueued(number_);
  give(std::move(launch));
}

void Worker::give(std::function<void()> launch) {
  launches_.give(std::move(launch));
  const std::lock_guard lock(mutex_);  // so the worker cannot miss the notification
  wake_.notify_one();
}

void Worker::run() {
  for (;;) {
    auto launch = launches_.take();
    const auto hasLaunch = [&] { return (launch = launches_.take()) != nullptr; };
    while (!launch) {
      const std::optional<std::chrono::nanoseconds> pause = whileIdle_ ? whileIdle_() : std::nullopt;
      if (pause && pause->count() == 0) {
        if (!hasLaunch()) std::this_thread::yield();
        continue;
      }
      std::unique_lock lock(mutex_);
      if (pause)
        wake_.wait_for(lock, *pause, hasLaunch);
      else
        wake_.wait(lock, hasLaunch);
    }
    if (!*launch) return;
    (*launch)();
    launch.reset();  // what it captured is destroyed before wait() returns
    launchState_.launchEnded(number_);
  }
}

}  // namespace dcgn::detail

#include "base/worker.hpp"

namespace dcgn::detail {

Worker::Worker(LaunchState& launchState, int number, std::function<void()> onStart)
    : launchState_(launchState), number_(number), thread_([this, start = std::move(onStart)] {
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
    if (!launch) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return (launch = launches_.take()) != nullptr; });
    }
    if (!*launch) return;
    (*launch)();
    launch.reset();  // what it captured is destroyed before wait() returns
    launchState_.launchEnded(number_);
  }
}

}  // namespace dcgn::detail

#pragma once

#include <pthread.h>
#include <sched.h>

#include <string>
#include <system_error>

#include "common/host.hpp"

namespace bench {

/// Holds the calling thread under SCHED_FIFO. The lowest priority is above every ordinary thread.
class RealTime {
 public:
  /// Throws std::system_error where that is not permitted.
  RealTime() {
    int error = pthread_getschedparam(pthread_self(), &policy_, &parameters_);
    sched_param raised{};
    raised.sched_priority = sched_get_priority_min(SCHED_FIFO);
    if (error == 0) error = pthread_setschedparam(pthread_self(), SCHED_FIFO, &raised);
    if (error != 0) throw std::system_error(error, std::generic_category(), "SCHED_FIFO");
  }
  RealTime(const RealTime&) = delete;
  RealTime& operator=(const RealTime&) = delete;
  ~RealTime() {
    if (pthread_setschedparam(pthread_self(), policy_, &parameters_) != 0)
      samples::fail("cannot leave SCHED_FIFO");
  }

  /// Empty if it is permitted.
  static std::string refusal() {
    try {
      const RealTime trial;
      return {};
    } catch (const std::system_error& error) {
      return error.what();
    }
  }

 private:
  int policy_ = SCHED_OTHER;
  sched_param parameters_{};
};

}  // namespace bench

#pragma once

#include <future>
#include <thread>

#include "common/progress.hpp"

namespace samples {

/// While it lives, draws a report's progress on standard error, if that is a terminal and the run is long.
class ProgressBar {
 public:
  explicit ProgressBar(const Report& report);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

 private:
  std::promise<void> finished_;
  std::thread painter_;
};

}  // namespace samples

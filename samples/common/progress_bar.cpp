#include "common/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include "common/host.hpp"

namespace samples {
namespace {

constexpr int barWidth = 40;
constexpr std::chrono::milliseconds quietStart{500};
constexpr std::chrono::milliseconds refreshPeriod{100};

void paint(const Report& report, const std::future<void>& finished) {
  const auto start = std::chrono::steady_clock::now();
  if (finished.wait_for(quietStart) == std::future_status::ready) return;
  do {
    float done = 0;
    __atomic_load(&report.done, &done, __ATOMIC_RELAXED);
    const std::string filled(std::clamp(static_cast<int>(done * barWidth), 0, barWidth), '#');
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cerr << fmt::format("\r[{:.<{}}] {:3.0f}%  {:.0f} s", filled, barWidth, done * 100, elapsed.count());
  } while (finished.wait_for(refreshPeriod) == std::future_status::timeout);
  std::cerr << "\r\033[K";
}

}  // namespace

ProgressBar::ProgressBar(const Report& report) {
  if (errorsReachTerminal()) painter_ = std::thread(paint, std::cref(report), finished_.get_future());
}

ProgressBar::~ProgressBar() {
  finished_.set_value();
  if (painter_.joinable()) painter_.join();
}

}  // namespace samples

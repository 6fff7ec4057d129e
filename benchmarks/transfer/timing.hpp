// Repeating one transfer within a budget of time.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>

namespace bench {

using Clock = std::chrono::steady_clock;

/// Times are in microseconds.
struct Timing {
  std::size_t rounds;
  double best, median, mean, worst;
};

/// What one point may cost.
struct Budget {
  std::chrono::milliseconds time;
  std::size_t leastRounds;

  /// A point whose every round would take longer is left out.
  std::chrono::milliseconds longestRound() const;
};

template <class Action>
double microsecondsOf(const Action& action) {
  const Clock::time_point start = Clock::now();
  action();
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

/// Warms up, then repeats `round`, which returns its own microseconds so that its checks do not count.
Timing measure(const Budget& budget, const std::function<double()>& round);

/// One method's points in rising size, which knows from each whether the next is affordable.
class Sweep {
 public:
  explicit Sweep(const Budget& budget) : budget_(budget) {}

  /// Returns nothing, and does not call `point`, for a size that is left out.
  std::optional<Timing> at(std::size_t bytes, const std::function<Timing()>& point);

 private:
  Budget budget_;
  double microsecondsPerByte_ = 0;
};

}  // namespace bench

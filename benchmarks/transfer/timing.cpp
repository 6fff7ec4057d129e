#include "transfer/timing.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "transfer/payload.hpp"

namespace bench {

std::chrono::milliseconds Budget::longestRound() const {
  return std::max(std::chrono::milliseconds(100), 2 * time);
}

Timing measure(const Budget& budget, const std::function<double()>& round) {
  const Clock::time_point warm = Clock::now() + Clock::duration(budget.time) / 10;
  do {
    round();
  } while (Clock::now() < warm);

  // Slow rounds may overrun the budget to reach their least number, but only so far.
  const Clock::time_point start = Clock::now();
  std::vector<double> times;
  do {
    times.push_back(round());
  } while (Clock::now() - start <
           (times.size() < budget.leastRounds ? 3 * budget.longestRound() : budget.time));

  std::sort(times.begin(), times.end());
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
  return {times.size(), times.front(), times[times.size() / 2], mean, times.back()};
}

std::optional<Timing> Sweep::at(std::size_t bytes, const std::function<Timing()>& point) {
  // Small sizes measure latency, which says nothing of the rate, and none of them is slow.
  const std::chrono::duration<double, std::micro> expected(microsecondsPerByte_ * static_cast<double>(bytes));
  if (bytes > mib && expected > budget_.longestRound()) return std::nullopt;
  const Timing timing = point();
  microsecondsPerByte_ = timing.best / static_cast<double>(bytes);
  return timing;
}

}  // namespace bench

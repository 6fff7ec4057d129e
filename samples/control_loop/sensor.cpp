#include "control_loop/sensor.hpp"

#include <algorithm>
#include <future>

namespace control {
namespace {

/// By nearest rank.
double percentile(const std::vector<double>& sorted, std::size_t percent) {
  return sorted[(sorted.size() * percent + 99) / 100 - 1];
}

Record feed(const Scenario& scenario, Clock::duration period, const Exchange& exchange) {
  const int count = static_cast<int>(scenario.inputs.size());
  std::vector<double> latencies(count);
  Record record;
  Clock::time_point due;
  for (int sample = 0; sample < count; ++sample) {
    // Once timing starts the schedule never slips, so one stall can cost several deadlines.
    if (sample <= warmUpSamples) due = Clock::now();
    const Inputs inputs = scenario.inputs[sample];
    Clock::time_point start = Clock::now();
    while (start < due) start = Clock::now();  // a sleep would overshoot a short period

    const Outputs outputs = exchange(sample, inputs);
    const Clock::time_point end = Clock::now();

    due += period;
    latencies[sample] = std::chrono::duration<double, std::micro>(end - start).count();
    if (sample >= warmUpSamples && end > due) ++record.missed;
    if (outputs != scenario.expected[sample]) ++record.wrong;
  }
  latencies.erase(latencies.begin(), latencies.begin() + warmUpSamples);
  std::sort(latencies.begin(), latencies.end());
  record.p50 = percentile(latencies, 50);
  record.p99 = percentile(latencies, 99);
  record.worst = latencies.back();
  return record;
}

}  // namespace

Record runSensor(const Scenario& scenario, Clock::duration period, const Exchange& exchange) {
  return std::async(std::launch::async, [&] { return feed(scenario, period, exchange); }).get();
}

}  // namespace control

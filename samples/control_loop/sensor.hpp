// The sensor thread, which feeds a controller at a fixed period and times its answers.
#pragma once

#include <chrono>
#include <functional>

#include "control_loop/reference.hpp"

namespace control {

using Clock = std::chrono::steady_clock;

/// A scenario's first samples absorb the kernel's start. They are checked but not timed.
constexpr int warmUpSamples = 200;

/// Takes a sample's inputs to the GPU and returns with its outputs.
using Exchange = std::function<Outputs(int sample, const Inputs&)>;

struct Record {
  double p50 = 0, p99 = 0, worst = 0;  ///< microseconds
  int missed = 0;                      ///< samples answered after the next was due
  int wrong = 0;                       ///< samples with an output that differs from the reference
};

/// Runs the scenario on a thread of its own, whose current CUDA device is not set, and waits for it.
Record runSensor(const Scenario& scenario, Clock::duration period, const Exchange& exchange);

}  // namespace control

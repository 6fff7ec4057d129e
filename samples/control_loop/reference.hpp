// The filter's coefficients, the sensor's readings, and the outputs that they must give.
#pragma once

#include <array>
#include <vector>

#include "control_loop/filter.hpp"

namespace control {

using Inputs = std::array<Value, inputCount>;
using Outputs = std::array<Value, outputCount>;

/// Made beforehand, so that the reference takes none of the loop's time.
struct Scenario {
  std::vector<Value> matrix;  ///< as Filter::matrix
  std::vector<Inputs> inputs;
  std::vector<Outputs> expected;
};

Scenario makeScenario(int sampleCount);

}  // namespace control

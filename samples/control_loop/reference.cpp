#include "control_loop/reference.hpp"

#include <algorithm>
#include <numeric>

namespace control {
namespace {

using State = std::array<Value, stateCount>;

enum Stream : std::uint32_t { weightStream, sensorStream };

Value randomValue(Stream stream, int index, int most) {
  return static_cast<Value>(static_cast<int>(samples::randomBits(stream, index) % (2 * most + 1)) - most);
}

/// A is a half on its diagonal, and the rest of each row adds up to less than a half, so it is stable.
Value weight(int row, int column) {
  constexpr int half = 1 << (fractionBits - 1), mostGain = 255;
  const bool inA = row < stateCount && column < stateCount;
  if (inA && row == column) return half;
  return randomValue(weightStream, row * columnCount + column, inA ? half / stateCount : mostGain);
}

Value applyRow(const Value* row, const State& x, const Inputs& u) {
  const std::int64_t sum = std::inner_product(x.begin(), x.end(), row, std::int64_t{0}) +
                           std::inner_product(u.begin(), u.end(), row + stateCount, std::int64_t{0});
  constexpr std::int64_t one = 1 << fractionBits;
  const std::int64_t roundedDown = sum / one - (sum % one < 0 ? 1 : 0);
  return static_cast<Value>(std::clamp<std::int64_t>(roundedDown, INT16_MIN, INT16_MAX));
}

}  // namespace

Scenario makeScenario(int sampleCount) {
  Scenario scenario{{}, std::vector<Inputs>(sampleCount), std::vector<Outputs>(sampleCount)};
  for (int row = 0; row < rowCount; ++row) {
    for (int column = 0; column < columnCount; ++column) scenario.matrix.push_back(weight(row, column));
  }
  const auto row = [&](int index) { return &scenario.matrix[index * columnCount]; };

  State x{};
  for (int sample = 0; sample < sampleCount; ++sample) {
    Inputs& u = scenario.inputs[sample];
    for (int i = 0; i < inputCount; ++i) u[i] = randomValue(sensorStream, sample * inputCount + i, INT16_MAX);
    for (int i = 0; i < outputCount; ++i) scenario.expected[sample][i] = applyRow(row(stateCount + i), x, u);
    State next{};
    for (int i = 0; i < stateCount; ++i) next[i] = applyRow(row(i), x, u);
    x = next;
  }
  return scenario;
}

}  // namespace control

#include "nbody/cluster.hpp"

#include <array>
#include <cmath>

#include "common/arithmetic.hpp"

namespace samples {
namespace {

using Vector = std::array<double, 3>;

/// One star's random numbers.
class Dice {
 public:
  explicit Dice(int star) : star_(star) {}

  /// Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(randomBits(star_, rolls_++) >> 32U) + 0.5) * 0x1p-32; }

  /// Three normal deviates, by the Box-Muller transform.
  Vector normal() {
    Vector deviates{};
    for (double& deviate : deviates) {
      const double length = std::sqrt(-2 * std::log(uniform()));
      deviate = length * std::cos(2 * M_PI * uniform());
    }
    return deviates;
  }

 private:
  std::uint32_t star_;
  std::uint32_t rolls_ = 0;
};

double lengthOf(const Vector& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

template <class Xyz>
Vector widen(const Xyz& value) {
  return {value.x, value.y, value.z};
}

template <class Xyz>
Xyz narrow(const Vector& vector, double scale) {
  Xyz value{};
  value.x = static_cast<float>(vector[0] * scale);
  value.y = static_cast<float>(vector[1] * scale);
  value.z = static_cast<float>(vector[2] * scale);
  return value;
}

void addScaled(Vector& sum, const Vector& vector, double scale) {
  for (std::size_t axis = 0; axis < sum.size(); ++axis) sum[axis] += scale * vector[axis];
}

/// Absolute for short vectors and relative for long ones, like the rounding of a float sum.
double deviation(Vector actual, const Vector& expected) {
  addScaled(actual, expected, -1);
  return (std::abs(actual[0]) + std::abs(actual[1]) + std::abs(actual[2])) / (1 + lengthOf(expected));
}

Vector accelerationOf(int index, const Body* frame, int count) {
  const Vector at = widen(frame[index]);
  Vector sum{};
  for (int other = 0; other < count; ++other) {
    Vector apart = widen(frame[other]);
    addScaled(apart, at, -1);
    const double squared =
        apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] + softening * softening;
    addScaled(sum, apart, frame[other].mass / (squared * std::sqrt(squared)));
  }
  return sum;
}

}  // namespace

Star initialStar(int index, int count) {
  Dice dice(index);
  const double massWithin = 0.99 * dice.uniform();  // the last hundredth lies very far out
  const double radius = 1 / std::sqrt(std::pow(massWithin, -2.0 / 3) - 1);
  const double dispersion = 1 / std::sqrt(6 * std::hypot(1.0, radius));
  const Vector direction = dice.normal();

  Star star{narrow<Body>(direction, radius / lengthOf(direction)),
            narrow<Velocity>(dice.normal(), dispersion)};
  star.body.mass = static_cast<float>((0.5 + dice.uniform()) / count);
  return star;
}

double pathError(int index, int count, const std::vector<Body>& history, const Velocity& finalVelocity) {
  const Star start = initialStar(index, count);
  Vector position = widen(start.body);
  Vector velocity = widen(start.velocity);
  Vector acceleration = accelerationOf(index, history.data(), count);
  double error = deviation(widen(history[index]), position);

  for (std::size_t frame = count; frame < history.size(); frame += count) {
    addScaled(position, velocity, timeStep);
    addScaled(position, acceleration, timeStep * timeStep / 2);
    addScaled(velocity, acceleration, timeStep / 2);
    acceleration = accelerationOf(index, &history[frame], count);
    addScaled(velocity, acceleration, timeStep / 2);

    const Body& recorded = history[frame + index];
    error = worse(error, deviation(widen(recorded), position));
    error = worse(error, std::abs(recorded.mass / start.body.mass - 1));
  }
  return worse(error, deviation(widen(finalVelocity), velocity));
}

}  // namespace samples

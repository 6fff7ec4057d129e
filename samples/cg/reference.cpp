#include "cg/reference.hpp"

#include <array>
#include <cmath>

namespace samples {
namespace {

struct Cubic {
  double value, secondDerivative;
};

double spacingOf(int side) { return 1.0 / (side + 1); }

/// Their middle roots differ, so that no mix-up of dimensions or sides leaves the solution as it was.
std::array<Cubic, 3> cubicsAt(int side, int z, int y, int x) {
  const auto cubic = [side](int point, double root) {
    const double t = (point + 1) * spacingOf(side);
    return Cubic{t * (1 - t) * (t - root), 2 * (1 + root) - 6 * t};
  };
  return {cubic(z, 0.2), cubic(y, 0.45), cubic(x, 0.6)};
}

}  // namespace

double solutionAt(int side, int z, int y, int x) {
  const auto [f, g, h] = cubicsAt(side, z, y, x);
  return f.value * g.value * h.value;
}

double rightHandSideAt(int side, int z, int y, int x) {
  const auto [f, g, h] = cubicsAt(side, z, y, x);
  const double laplacian = f.secondDerivative * g.value * h.value + f.value * g.secondDerivative * h.value +
                           f.value * g.value * h.secondDerivative;
  return -laplacian * spacingOf(side) * spacingOf(side);
}

double leastEigenvalue(int side) { return 12 * std::pow(std::sin(M_PI * spacingOf(side) / 2), 2); }

}  // namespace samples

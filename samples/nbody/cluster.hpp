// The star cluster that the sample simulates, and the check of its motion.
#pragma once

#include <vector>

#include "nbody/nbody.hpp"

namespace samples {

struct Star {
  Body body;
  Velocity velocity;
};

/// Star `index` of a Plummer sphere of `count`, at the start.
Star initialStar(int index, int count);

/// Integrates one star in double precision under the pull of the bodies in `history`, and returns how far
/// its recorded path and final velocity stray from that. Taking the forces from recorded positions keeps
/// chaos from amplifying rounding errors, and lets stars be checked one by one.
double pathError(int index, int count, const std::vector<Body>& history, const Velocity& finalVelocity);

}  // namespace samples

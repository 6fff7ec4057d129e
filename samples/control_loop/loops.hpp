// The host's side of the loop: with a kernel that stays, and with a launch for each sample.
#pragma once

#include "control_loop/sensor.hpp"

namespace control {

struct Placements {
  dcgn::Transfer inputs, outputs;
};

/// `automatic` puts each frame beside its reader, so that only writes cross the bus.
Placements placementsFor(const dcgn::Gpu& gpu, dcgn::Transfer method);

// Both use the runtime's first GPU.
Record runPersistent(dcgn::Runtime& runtime, Placements placements, const Scenario& scenario,
                     Clock::duration period);
Record runBaseline(dcgn::Runtime& runtime, const Scenario& scenario, Clock::duration period);

}  // namespace control

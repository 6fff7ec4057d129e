#pragma once

namespace dcgn::detail {

/// Warns, once, of a variable that is nearly one of ours, and of a Slurm launch that left each process alone.
void warnOfEnvironment(int processes);

}  // namespace dcgn::detail

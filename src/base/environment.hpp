#pragma once

namespace dcgn::detail {

/// How many tasks srun started together with this process, or 0 if srun did not start it.
int tasksOfSrun();

/// Warns, once, of a variable that is nearly one of ours, and of a Slurm launch that left each process alone.
void warnOfEnvironment(int processes);

}  // namespace dcgn::detail

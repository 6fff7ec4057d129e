#include "ranks/backend.hpp"
#include "ranks/run_case.hpp"

namespace ranks {

void launchOnCpuRanks(dcgn::Runtime& runtime, const Task& task) {
  runtime.launchCpu([task](dcgn::CpuComm& world) { runCase(world, task, {}); });
}

}  // namespace ranks

// Runs the case that a task names on one rank, of any kind.
#pragma once

#include "ranks/cases/buffers.hpp"
#include "ranks/cases/collectives.hpp"
#include "ranks/cases/errors.hpp"
#include "ranks/cases/flow_control.hpp"
#include "ranks/cases/group.hpp"
#include "ranks/cases/matching.hpp"
#include "ranks/cases/point_to_point.hpp"
#include "ranks/cases/random_traffic.hpp"
#include "ranks/cases/reductions.hpp"
#include "ranks/cases/requests.hpp"
#include "ranks/rank.hpp"

namespace ranks {

template <class Comm>
DCGN_RANK void runCase(const Comm& world, const Task& task, const SharedMemory& shared) {
  Rank<Comm> r(world, task, shared);
  switch (task.which) {
#define RANK_CASE_CALL(name) \
  case Case::name: name(r); break;
    RANK_CASES(RANK_CASE_CALL)
#undef RANK_CASE_CALL
  }

  Report& report = task.reports[r.index];
  if (world.leader()) {
    report.rank = r.me;
    report.threads = world.threadCount();
    report.checks = r.checks;
  }
  if (!task.params.leavesWork) {
    // Nothing is left over from this case, and nothing of the next arrives during it.
    r.barrier();
    EXPECT(!r.iprobe(anySource));
    r.barrier();
  }
  fetchAndIncrement(report.threadsFinished);
}

}  // namespace ranks

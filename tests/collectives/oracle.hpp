// MPI's part in the tests. A case compares each byte with the model, so when MPI passes it with the same
// parameters as DCGN, both gave the same bytes.
#pragma once

#include <mpi.h>

#include <memory>

#include "catch.hpp"
#include "collectives/mpi_comm.hpp"

namespace ranks::collectives {

// The layout depends on the process's number, so MPI starts before the first Runtime.
inline const MpiComm& mpiWorld() {
  static const struct Session {
    Session() {
      int level = 0;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    }
    ~Session() { MPI_Finalize(); }
    MpiComm world = MpiComm::world();
  } session;
  return session.world;
}

// Each process plays the rank of its own number. No Runtime may be alive: ThreadSanitizer cannot follow
// Open MPI between two threads.
inline void playOnMpi(void (*body)(Rank<MpiComm>&), const Params& params, std::size_t bytesPerRank) {
  const std::unique_ptr<unsigned char[]> memory(new unsigned char[bytesPerRank]);
  Report report{};
  Task task;
  task.params = params;
  task.firstRank = mpiWorld().rank();
  task.reports = &report;
  task.own = {memory.get(), bytesPerRank};
  Rank<MpiComm> r(mpiWorld(), task, {});
  body(r);

  INFO("MPI differs from the model on rank " << r.me << ": " << report.where << "\ngot " << report.actual
                                             << " (note " << report.note << ")");
  CHECK(report.failures == 0);
  CHECK(r.checks > 0);
}

}  // namespace ranks::collectives

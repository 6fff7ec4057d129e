// Plain MPI between host buffers, with no thread support to slow it.
#include "baselines/mpi_comm.hpp"
#include "patterns/collective.hpp"
#include "patterns/ping_pong.hpp"
#include "patterns/stream.hpp"
#include "patterns/sweep.hpp"

namespace bench {
namespace {

/// What Job is to DCGN.
class MpiRanks {
 public:
  explicit MpiRanks(const Processes& processes)
      : world_(processes), seating_(Memory::pageable, processes.rank()) {}

  int size() const { return world_.size(); }
  static bool withinOneGpu() { return false; }
  static void requireFirstRanks(int) {}
  static std::vector<int> threadCounts() { return {0}; }

  template <class Pattern>
  Times play(const Pattern& pattern, Rounds rounds, int) {
    const Seat& seat = *seating_.arrange({pattern.needs(world_.rank(), size())}, rounds);
    if (seat.outcome != nullptr) pattern.play(world_, seat);
    return seating_.collect();
  }

 private:
  MpiComm world_;
  Seating seating_;
};

void measure(const Processes& processes, const Options& options, Report& report) {
  if (processes.size() < 2) throw Refusal("this takes two processes or more; use mpirun -np 2");
  MpiRanks ranks(processes);
  for (const Test& test : options.tests) {
    if (test.name == "ping-pong")
      measureLatency(ranks, test, options, report);
    else if (isAmong(test.name, collectiveTests))
      measureCollective(ranks, test, options, report);
    else if (isAmong(test.name, everydayTests))
      measureEveryday(ranks, {}, test, options, report);
    else
      measureStream(ranks, test, options, report);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::Usage usage{"The benchmarks' patterns in plain MPI, on host buffers.",
                     {"ping-pong"},
                     8,
                     4U << 20U,
                     bench::takesWindow | bench::takesCalls};
  for (const auto& tests :
       {bench::bandwidthTests, bench::rateTests, bench::collectiveTests, bench::everydayTests})
    usage.tests.insert(usage.tests.end(), tests.begin(), tests.end());
  return bench::Processes::main(argc, argv, usage, bench::measure);
}

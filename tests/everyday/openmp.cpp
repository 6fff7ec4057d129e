// Under OMP_PROC_BIND, the main thread is bound to one CPU before main begins.
#include <sched.h>

#include <array>
#include <atomic>

#include "everyday/cases.hpp"

int main(int argc, char** argv) {
  dcgn::Runtime runtime(argc, argv, everyday::layout(2, 0));
  std::array<cpu_set_t, 2> cpus{};
  runtime.launchCpu([&](dcgn::CpuComm& world) {
    std::atomic<int> threads{0};  // ThreadSanitizer cannot see the barrier that ends a parallel region
#pragma omp parallel num_threads(2)
    ++threads;
    REQUIRE(threads == 2 && sched_getaffinity(0, sizeof cpus[0], &cpus[world.rank()]) == 0);
  });
  runtime.wait();
  CPU_OR(&cpus[0], &cpus[0], &cpus[1]);
  REQUIRE(CPU_COUNT(&cpus[0]) == 2);
}

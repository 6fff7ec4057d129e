// What the library costs a program: memory at several numbers of ranks, and a kernel's registers.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "footprint/kernels.hpp"
#include "harness/processes.hpp"
#ifdef BENCH_HAS_CUDA
#include "common/cuda_check.hpp"
#endif

namespace bench {
namespace {

struct InUse {
  double device = 0, host = 0;
};

InUse memoryInUse([[maybe_unused]] bool onGpu) {
  InUse used;
#ifdef BENCH_HAS_CUDA
  std::size_t free = 0, total = 0;
  if (onGpu) samples::check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  used.device = static_cast<double>(total - free);
#endif
  malloc_trim(0);  // or an earlier runtime's freed memory would count
  double virtualPages = 0, residentPages = 0;
  if (!(std::ifstream("/proc/self/statm") >> virtualPages >> residentPages))
    throw std::runtime_error("cannot read /proc/self/statm");
  used.host = residentPages * static_cast<double>(sysconf(_SC_PAGESIZE));
  return used;
}

/// After each rank has sent and received. Slots have a CPU rank beside them, since a lone GPU needs less.
void measureAt(int ranks, bool onGpu, const InUse& before, Report& report) {
  dcgn::Config config;
  config.timeout = 30;
  (onGpu ? config.slotsPerGpu : config.cpuRanks) = ranks;
  if (onGpu) config.gpuIds = {0};
  dcgn::Runtime runtime(config);
  const std::shared_ptr<char> words =
      allocate(onGpu ? Memory::pinned : Memory::pageable, runtime.size() * sizeof(float));
  auto* const data = reinterpret_cast<float*>(words.get());
  std::fill_n(data, runtime.size(), 1.0F);
#ifdef BENCH_HAS_CUDA
  if (onGpu) launchEcho(runtime.gpus().at(0), data);
#endif
  runtime.launchCpu([data](dcgn::CpuComm& world) { echo(world, data + world.rank(), 1); });
  runtime.wait();

  const int measured = onGpu ? runtime.gpus().at(0).slotCount() : runtime.cpuRanks();
  const InUse now = memoryInUse(onGpu);
  report.add({"memory", onGpu ? "slots" : "CPU ranks"},
             {{"ranks", "Ranks", static_cast<double>(measured), 0},
              {"device_bytes", "Device (bytes)", now.device - before.device, 0},
              {"host_bytes", "Resident (bytes)", now.host - before.host, 0}});
}

void measureMemory(const Options& options, Report& report) {
  const bool onGpu = dcgn::visibleGpus() > 0;
  const std::vector<int> usual = onGpu ? std::vector<int>{2, 132, 1056, 4224} : std::vector<int>{1, 2};
  const InUse before = memoryInUse(onGpu);  // with MPI and CUDA running
  for (const int ranks : options.ranks.empty() ? usual : options.ranks)
    measureAt(ranks, onGpu, before, report);
}

void measureRegisters([[maybe_unused]] Report& report) {
  if (dcgn::visibleGpus() == 0) throw Refusal("the test 'registers' needs a GPU, and CUDA finds none");
#ifdef BENCH_HAS_CUDA
  for (const KernelCost& cost : kernelCosts()) {
    report.add({"registers", cost.kind},
               {{"registers", "Registers", static_cast<double>(cost.registers), 0},
                {"local_bytes", "Local (bytes)", static_cast<double>(cost.localBytes), 0}});
  }
#endif
}

/// The sizes of what grows with the job, for the model of a large one.
void describeStructures(Report& report) {
  const dcgn::Config config;
  namespace detail = dcgn::detail;
  const auto perSlot = 1 + detail::eagerCredits + 2 * detail::bounceChunks + config.slotRequests;
  report.add({"structures"}, {{"node_bytes", "Unmatched", sizeof(detail::QueueEntry), 0},
                              {"unmatched_per_slot", "For each slot", static_cast<double>(perSlot), 0},
                              {"most_unmatched", "At most", static_cast<double>(config.maxUnmatched), 0}});
}

void measure(const Processes& processes, const Options& options, Report& report) {
  processes.require(1, "bench_footprint");
  for (const Test& test : options.tests) {
    if (test.name == "memory") measureMemory(options, report);
    if (test.name == "registers") measureRegisters(report);
    if (test.name == "structures") describeStructures(report);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bench::Usage usage{
      "The library's memory on one GPU, or without one on CPU ranks, and a kernel's registers.",
      {"memory", "registers", "structures"},
      0,
      0,
      bench::takesRankCounts};
  // MPI starts first, so that its memory is not counted; a runtime then asks for this level.
  int level = 0;
  bench::checkMpi(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level), "MPI_Init_thread");
  const int status = bench::Processes::main(argc, argv, usage, bench::measure);
  bench::checkMpi(MPI_Finalize(), "MPI_Finalize");
  return status;
}

// Job::run and Job::measure. The file that defines a task's algorithm includes this and instantiates one.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/arithmetic.hpp"
#include "common/progress.hpp"
#include "common/progress_bar.hpp"
#include "common/session.hpp"

namespace samples {

/// Timing on the rank itself, between barriers, leaves out launches and processes that start late.
template <class Comm, class Task>
DCGN_RANK void runTimed(Comm& world, const Task& task, int reportingRank, Report* report) {
  const bool reports = world.rank() == reportingRank && world.leader();
  world.barrier();
  const std::int64_t start = dcgn::nanoseconds();
  task(world, Progress(reports ? report : nullptr));
  world.barrier();
  if (reports) report->seconds = static_cast<double>(dcgn::nanoseconds() - start) * 1e-9;
}

#ifdef __CUDACC__
// With 512 threads to a multiprocessor, each has the 128 registers that a matrix tile needs.
template <class Comm, int threads, class Task, int residentThreads = 512>
__global__ void __launch_bounds__(threads, residentThreads / threads)
    runOnSlots(dcgn::Slots slots, const Task* tasks, int reportingRank, Report* report) {
  Comm world(slots);
  if (!world) return;
  runTimed(world, tasks[world.slot()], reportingRank, report);
}

template <class Task>
struct SlotKernel {
  void (*function)(dcgn::Slots, const Task*, int, Report*);
  dcgn::Shape shape;
};

/// A slot is an equal share of the GPU's thread blocks, unless a task specialises this.
template <class Task>
SlotKernel<Task> kernelFor(const Task& /*task*/) {
  return {runOnSlots<dcgn::GridComm, blockThreads, Task>, dcgn::perGrid(blockThreads)};
}
#endif

template <class Task>
double Job::run(const std::vector<Task>& tasks) {
  dcgn::Runtime& runtime = session_->runtime;
  const int firstRank = runtime.firstRank();
  Report* const report = memory_->allocateMapped<Report>();

#ifdef __CUDACC__
  // Uploads come before any launch, since they could wait for a kernel that is itself waiting.
  std::vector<dcgn::Gpu>& gpus = runtime.gpus();
  std::vector<const Task*> tasksOnGpu;
  for (dcgn::Gpu& gpu : gpus) {
    const auto first = tasks.begin() + (gpu.firstRank() - firstRank);
    tasksOnGpu.push_back(memory_->upload(gpu.firstRank(), std::vector<Task>(first, first + gpu.slotCount())));
  }
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const SlotKernel<Task> kernel = kernelFor(tasks[gpus[i].firstRank() - firstRank]);
    gpus[i].launch(kernel.function, kernel.shape, tasksOnGpu[i], firstRank, report);
  }
#endif
  runtime.launchCpu([&tasks, firstRank, report](dcgn::CpuComm& world) {
    runTimed(world, tasks[world.rank() - firstRank], firstRank, report);
  });

  std::optional<ProgressBar> bar;
  if (isFirstProcess()) bar.emplace(*report);
  runtime.wait();
  return report->seconds;
}

template <class Task>
double Job::measure(const std::vector<Task>& tasks, const std::function<void()>& reset) {
  return fastestRun(reset, [&] { return run(tasks); });
}

}  // namespace samples

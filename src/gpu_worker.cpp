#include "gpu_worker.hpp"

#include <fmt/format.h>

#include "geometry.hpp"
#include "retired_windows.hpp"

namespace dcgn {
namespace detail {

void GpuWorker::fail(const char* call, const char* why) {
  commThread_.fail(fmt::format("ranks {} to {} (device {}): {}: {}", memory_.firstRank(),
                               memory_.firstRank() + memory_.rankCount() - 1, gpu_.device, call, why));
}

void GpuWorker::launch(KernelCall call, const Shape& shape) {
  try {
    const KernelLimits limits = gpu_.handle->limits(call.kernel, shape.dynamicSharedBytes);
    const Geometry geometry = planGeometry(shape, memory_.rankCount(), limits, gpu_.sharers);
    RetiredWindows::instance().launchQueued();
    worker_.enqueue([this, kernel = gpu_.handle->prepare(std::move(call), geometry)] { run(kernel); });
  } catch (const std::exception& error) {
    fail("launch", error.what());
  }
}

void GpuWorker::run(const std::function<void()>& kernel) {
  // Counted before the look at `ending`, so that a failing job either sees this kernel or stops it.
  ++activity_.kernelsRunning;
  try {
    if (!activity_.ending) kernel();
  } catch (const std::exception& error) {
    --activity_.kernelsRunning;
    fail("kernel", error.what());
  }
  --activity_.kernelsRunning;
  RetiredWindows::instance().launchEnded();
}

}  // namespace detail

int Gpu::device() const { return worker_->gpu().device; }

int Gpu::firstRank() const { return worker_->memory().firstRank(); }

CUstream_st* Gpu::stream() const { return worker_->gpu().handle->stream(); }

std::string Gpu::missingFor(Transfer transfer) const {
  return transfer == Transfer::dmap || transfer == Transfer::dmaph
             ? worker_->gpu().handle->missingForMapping()
             : "";
}

void Gpu::enqueue(detail::KernelCall call, const Shape& shape) { worker_->launch(std::move(call), shape); }

}  // namespace dcgn

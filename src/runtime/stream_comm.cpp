#include "dcgn/stream_comm.hpp"

#include <fmt/format.h>

#include "memory/own_launch.hpp"
#include "runtime/gpu_worker.hpp"

namespace dcgn {
namespace {

/// In the kernel it would be an illegal address, which CUDA reports later and without a name.
void needAddressable(const void* address, bool used, const char* what) {
  if (!used || address == nullptr) return;
  const detail::Location location = detail::gpuSystem().locate(address);
  if (location.kind == detail::MemoryKind::host && location.device < 0)
    throw std::runtime_error(
        fmt::format("the {} is in ordinary host memory; use device, managed or pinned memory", what));
}

}  // namespace

StreamComm::StreamComm(Gpu& gpu, CUstream_st* stream, int slot, detail::DefaultStream zero)
    : worker_(gpu.worker_),
      stream_(stream != nullptr ? stream : reinterpret_cast<CUstream_st*>(zero)),
      slot_(slot),
      rank_(gpu.firstRank() + slot),
      size_(worker_->memory().worldSize()) {
  worker_->guarded("StreamComm", [&] {
    if (slot < 0 || slot >= gpu.slotCount())
      throw std::runtime_error(detail::explainBadSlot(slot, gpu.slotCount()));
  });
  worker_->allowUserLaunches("StreamComm");
}

void StreamComm::enqueue(const detail::StreamCall& call) const {
  worker_->guarded(detail::nameOf(call.call), [&] {
    for (const detail::StreamSide& side : {call.out, call.in})
      needAddressable(side.data, side.blocks.total != 0, "buffer");
    needAddressable(call.status, true, "status");
    detail::StreamCall placed = call;
    placed.launch = detail::ownLaunchOn(stream_, detail::DefaultStream::legacy);
    worker_->gpu().handle->launchCall(stream_, worker_->memory().endpoints() + slot_, placed);
  });
}

}  // namespace dcgn

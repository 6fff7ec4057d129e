#include "dcgn/buffer.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "memory/deferred_free.hpp"
#include "runtime/exiting.hpp"
#include "runtime/gpu_worker.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t pageBytes = MappedBuffer::pageBytes;

/// The elements from `first`, which must lie in the buffer.
std::size_t countIn(std::size_t size, std::size_t first, std::size_t count, const char* call) {
  if (first <= size && count == Buffer<char>::rest) return size - first;
  if (first <= size && count <= size - first) return count;
  throw std::out_of_range(
      fmt::format("dcgn::Buffer::{}: the range from element {} passes the end of the buffer, which has {}",
                  call, first, size));
}

MappedBuffer takeBuffer(GpuDevice& gpu, Transfer placement, std::size_t bytes) {
  DeferredFree::Offer offer = DeferredFree::instance().reuse(gpu.number(), placement, bytes);
  if (!offer.buffer) {
    try {
      offer.buffer.emplace(gpu, placement, offer.bytes, MappedBuffer::Contents::any);
    } catch (const std::runtime_error&) {
      if (offer.bytes == bytes) throw;
      offer.buffer.emplace(gpu, placement, bytes, MappedBuffer::Contents::any);
    }
  }
  offer.buffer->zero(bytes);
  return std::move(*offer.buffer);
}

MappedBuffer takeBestBuffer(GpuDevice& gpu, std::size_t bytes) {
  try {
    if (mapsByDefault && gpu.missingForMapping().empty()) return takeBuffer(gpu, Transfer::dmaph, bytes);
  } catch (const NoRoomToMap&) {
    // Ordinary device memory serves as well.
  }
  return takeBuffer(gpu, Transfer::dma, bytes);
}

}  // namespace

struct RawBuffer::State {
  MappedBuffer buffer;
  std::size_t count, elementBytes;
  DeferredFree::Launches queuedBefore;
};

void RawBuffer::Release::operator()(State* state) const {
  if (isForkedChild()) return;
  const std::unique_ptr<State> owned(state);
  DeferredFree::instance().retire(std::move(owned->buffer), owned->queuedBefore);
}

RawBuffer::RawBuffer(const Gpu& gpu, std::size_t count, std::size_t elementBytes, Transfer placement) {
  GpuDevice& device = *gpu.worker_->gpu().handle;
  try {
    device.refuseIfReset();
    if (const std::string missing = gpu.missingFor(placement); !missing.empty())
      throw std::runtime_error(missing);
    if (count >= impossibleBytes / elementBytes) throw std::runtime_error("the limit is 2^56 bytes");
    const std::size_t bytes =
        std::max<std::size_t>(1, (count * elementBytes + pageBytes - 1) / pageBytes) * pageBytes;
    MappedBuffer buffer = placement == Transfer::automatic ? takeBestBuffer(device, bytes)
                                                           : takeBuffer(device, placement, bytes);
    state_.reset(new State{std::move(buffer), count, elementBytes, DeferredFree::instance().queued()});
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("dcgn::Buffer of {} elements in {} memory: {}", count, nameOf(placement), error.what()));
  }
}

char* RawBuffer::host() const { return state_ ? state_->buffer.writable() : nullptr; }

char* RawBuffer::device() const { return state_ ? state_->buffer.device() : nullptr; }

std::size_t RawBuffer::size() const { return state_ ? state_->count : 0; }

Transfer RawBuffer::placement() const { return state_ ? state_->buffer.method() : Transfer::automatic; }

void RawBuffer::publish(std::size_t first, std::size_t count) const {
  count = countIn(size(), first, count, "publish");
  if (state_) state_->buffer.publish(first * state_->elementBytes, count * state_->elementBytes);
}

const char* RawBuffer::fetch(std::size_t first, std::size_t count) const {
  count = countIn(size(), first, count, "fetch");
  if (!state_) return nullptr;
  state_->buffer.fetch(first * state_->elementBytes, count * state_->elementBytes);
  return state_->buffer.readable() + first * state_->elementBytes;
}

int RawBuffer::exportDmaBuf() const {
  if (placement() != Transfer::dma)
    throw std::runtime_error(
        "dcgn::Buffer::exportDmaBuf: only the device memory of a Transfer::dma buffer can be exported");
  MappedBuffer& buffer = state_->buffer;
  buffer.forbidReuse();
  return gpuSystem().exportDmaBuf(buffer.deviceNumber(), buffer.device(), buffer.bytes());
}

}  // namespace dcgn::detail

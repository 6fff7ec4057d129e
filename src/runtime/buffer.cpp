#include "dcgn/buffer.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "memory/deferred_free.hpp"
#include "runtime/exiting.hpp"
#include "runtime/gpu_worker.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t pageBytes = Window::pageBytes;

/// The elements from `first`, which must lie in the buffer.
std::size_t countIn(std::size_t size, std::size_t first, std::size_t count, const char* call) {
  if (first <= size && count == Buffer<char>::rest) return size - first;
  if (first <= size && count <= size - first) return count;
  throw std::out_of_range(
      fmt::format("dcgn::Buffer::{}: the range from element {} passes the end of the buffer, which has {}",
                  call, first, size));
}

Window takeWindow(GpuDevice& gpu, Transfer placement, std::size_t bytes) {
  RetiredWindows::Offer offer = RetiredWindows::instance().reuse(gpu.number(), placement, bytes);
  if (!offer.window) {
    try {
      offer.window.emplace(gpu, placement, offer.bytes, Window::Contents::any);
    } catch (const std::runtime_error&) {
      if (offer.bytes == bytes) throw;
      offer.window.emplace(gpu, placement, bytes, Window::Contents::any);
    }
  }
  offer.window->zero(bytes);
  return std::move(*offer.window);
}

Window takeBestWindow(GpuDevice& gpu, std::size_t bytes) {
  try {
    if (mapsByDefault && gpu.missingForMapping().empty()) return takeWindow(gpu, Transfer::dmaph, bytes);
  } catch (const NoRoomToMap&) {
    // Ordinary device memory serves as well.
  }
  return takeWindow(gpu, Transfer::dma, bytes);
}

}  // namespace

struct RawBuffer::State {
  Window window;
  std::size_t count, elementBytes;
  RetiredWindows::Launches queuedBefore;
};

void RawBuffer::Release::operator()(State* state) const {
  if (isForkedChild()) return;
  const std::unique_ptr<State> owned(state);
  RetiredWindows::instance().retire(std::move(owned->window), owned->queuedBefore);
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
    Window window = placement == Transfer::automatic ? takeBestWindow(device, bytes)
                                                     : takeWindow(device, placement, bytes);
    state_.reset(new State{std::move(window), count, elementBytes, RetiredWindows::instance().queued()});
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("dcgn::Buffer of {} elements in {} memory: {}", count, nameOf(placement), error.what()));
  }
}

char* RawBuffer::host() const { return state_ ? state_->window.writable() : nullptr; }

char* RawBuffer::device() const { return state_ ? state_->window.device() : nullptr; }

std::size_t RawBuffer::size() const { return state_ ? state_->count : 0; }

Transfer RawBuffer::placement() const { return state_ ? state_->window.method() : Transfer::automatic; }

void RawBuffer::publish(std::size_t first, std::size_t count) const {
  count = countIn(size(), first, count, "publish");
  if (state_) state_->window.publish(first * state_->elementBytes, count * state_->elementBytes);
}

const char* RawBuffer::fetch(std::size_t first, std::size_t count) const {
  count = countIn(size(), first, count, "fetch");
  if (!state_) return nullptr;
  state_->window.fetch(first * state_->elementBytes, count * state_->elementBytes);
  return state_->window.readable() + first * state_->elementBytes;
}

int RawBuffer::exportDmaBuf() const {
  if (placement() != Transfer::dma)
    throw std::runtime_error(
        "dcgn::Buffer::exportDmaBuf: only the device memory of a Transfer::dma buffer can be exported");
  Window& window = state_->window;
  window.forbidReuse();
  return gpuSystem().exportDmaBuf(window.deviceNumber(), window.device(), window.bytes());
}

}  // namespace dcgn::detail

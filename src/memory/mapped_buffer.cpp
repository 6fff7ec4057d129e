#include "memory/mapped_buffer.hpp"

#include <sched.h>

#include <cstring>
#include <stdexcept>

#include "base/per_thread.hpp"
#include "device/host_memory.hpp"
#include "memory/deferred_free.hpp"

namespace dcgn::detail {

namespace {

/// Loads of write-combined memory could otherwise run ahead of what comes before them.
void awaitLoadsAndStores() {
#if defined(__x86_64__)
  __builtin_ia32_mfence();
  __builtin_ia32_lfence();
#else
  flushStores();
#endif
}

Allocation wholePages(GpuDevice& gpu, std::size_t bytes) {
  const Allocation memory = gpu.allocate(bytes + MappedBuffer::pageBytes);
  return {memory, memory.get() + (0 - toWord(memory.get())) % MappedBuffer::pageBytes};
}

}  // namespace

MappedBuffer::MappedBuffer(GpuDevice& gpu, Transfer method, std::size_t bytes, Contents contents)
    : method_(method), deviceNumber_(gpu.number()), bytes_(bytes) {
  try {
    allocate(gpu);
    if (contents == Contents::zeroed) zero(bytes);
  } catch (...) {
    forbidReuse();
    // Freeing the part that was allocated could wait for a kernel.
    DeferredFree::instance().retire(*this, {});
    throw;
  }
}

void MappedBuffer::allocate(GpuDevice& gpu) {
  if (writeCombined()) {
    const MappedMemory mapped = gpu.allocateMapped(bytes_);
    device_ = mapped.device;
    readsToFlush_ = mapped.readsToFlush;
    readable_ = writable_ = mapped.host;
  } else {
    readable_ = writable_ = gpuSystem().allocatePinned(deviceNumber_, bytes_);
    device_ = method_ == Transfer::hpin ? writable_ : wholePages(gpu, bytes_);
  }
  if (method_ == Transfer::dmaph) readable_ = gpuSystem().allocatePinned(deviceNumber_, bytes_);
}

MappedBuffer::MappedBuffer(std::size_t bytes, std::optional<int> pinnedFor)
    : bytes_(bytes), device_(allocateHost(bytes, pinnedFor)), writable_(device_), readable_(device_) {}

// cudaMemset is a kernel, which would wait for room on a full GPU.
void MappedBuffer::zero(std::size_t bytes) const {
  std::memset(writable(), 0, bytes);
  if (readable() != writable()) std::memset(readable(), 0, bytes);
  publish(0, bytes);
}

void MappedBuffer::publish(std::size_t offset, std::size_t bytes) const {
  flushStores();
  if (readsToFlush_ && bytes != 0) {
    awaitLoadsAndStores();
    static_cast<void>(static_cast<volatile char*>(writable())[offset + bytes - 1]);
    awaitLoadsAndStores();
  }
  if (sendsByCopy() && bytes != 0)
    copyOnEngine(device() + offset, writable() + offset, bytes, deviceNumber_, true);
}

void MappedBuffer::fetch(std::size_t offset, std::size_t bytes) const {
  if (fetchesByCopy() && bytes != 0)
    copyOnEngine(readable() + offset, device() + offset, bytes, deviceNumber_, false);
  awaitLoadsAndStores();
}

void copyOnEngine(char* to, const char* from, std::size_t bytes, int device, bool toDevice) {
  auto& copier = ofThisThread<std::unique_ptr<Copier>>();
  if (!copier) copier = gpuSystem().makeCopier();
  if (!copier->start(to, from, bytes, device, toDevice, 0)) throw CopyRefused();
  std::vector<std::uint32_t> ended;
  for (copier->poll(ended); ended.empty(); copier->poll(ended)) sched_yield();
}

}  // namespace dcgn::detail

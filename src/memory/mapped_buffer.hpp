// The four transfer methods, as one kind of memory with three views.
#pragma once

#include <optional>
#include <stdexcept>

#include "device/gpu_system.hpp"

namespace dcgn::detail {

/// | Method | Kernels use   | The host writes           | The host reads            |
/// | dma    | device memory | a pinned copy, then sends | that copy, after fetching |
/// | hpin   | pinned memory | in place                  | in place                  |
/// | dmap   | device memory | in place, across the bus  | in place, across the bus  |
/// | dmaph  | device memory | in place, across the bus  | a copy, after fetching    |
class MappedBuffer {
 public:
  /// Buffers start on a page, since a dma-buf covers whole pages.
  static constexpr std::size_t pageBytes = 4096;

  enum class Contents { zeroed, any };

  MappedBuffer() = default;
  /// The method is not `automatic`.
  MappedBuffer(GpuDevice& gpu, Transfer method, std::size_t bytes, Contents contents = Contents::zeroed);
  /// Zeroed host memory, for CPU ranks; it acts as hpin.
  MappedBuffer(std::size_t bytes, std::optional<int> pinnedFor);

  Transfer method() const { return method_; }
  int deviceNumber() const { return deviceNumber_; }
  std::size_t bytes() const { return bytes_; }
  char* device() const { return device_.get(); }
  char* writable() const { return writable_.get(); }
  char* readable() const { return readable_.get(); }

  bool sendsByCopy() const { return method_ == Transfer::dma; }
  bool fetchesByCopy() const { return method_ == Transfer::dma || method_ == Transfer::dmaph; }
  bool writeCombined() const { return method_ == Transfer::dmap || method_ == Transfer::dmaph; }

  // These two return when the bytes have moved.
  void publish(std::size_t offset, std::size_t bytes) const;
  void fetch(std::size_t offset, std::size_t bytes) const;
  /// Zeroes the first `bytes` bytes.
  void zero(std::size_t bytes) const;

  /// For memory that is incomplete, or that another device may still be writing.
  void forbidReuse() { reusable_ = false; }
  bool reusable() const { return reusable_; }

 private:
  void allocate(GpuDevice& gpu);

  bool reusable_ = true, readsToFlush_ = false;
  Transfer method_ = Transfer::hpin;
  int deviceNumber_ = -1;
  std::size_t bytes_ = 0;
  Allocation device_, writable_, readable_;
};

/// Orders this thread's earlier stores, write-combined ones too, before its later ones, and sends them on.
inline void flushStores() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#elif defined(__aarch64__)
  asm volatile("dsb sy" ::: "memory");  // `dmb ish` does not order stores to a BAR
#else
  __sync_synchronize();
#endif
}

struct CopyRefused : std::runtime_error {
  CopyRefused()
      : std::runtime_error(
            "CUDA refuses to copy a buffer in device memory; check the count against the allocation") {}
};

/// One copy on the copy engines, for a thread that may wait.
void copyOnEngine(char* to, const char* from, std::size_t bytes, int device, bool toDevice);

}  // namespace dcgn::detail

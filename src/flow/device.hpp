// What the layer needs of a GPU. cuda_device.cpp and the tests' double implement it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dcgn/flow/call.hpp"
#include "dcgn/flow/engine.hpp"

namespace dcgn::flow::detail {

/// Aligned to `alignment`, and freed with the last pointer, by which time no GPU uses it.
using Memory = std::shared_ptr<void>;
inline constexpr std::size_t alignment = 256;

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

struct Launch {
  const void* kernel;
  Geometry geometry;
  void** arguments;
  View<const std::size_t> sizes;  ///< of the arguments
  bool mayWait;                   ///< for the next flush or end
};

struct Traits {
  int capability;         ///< 90 for 9.0
  double strength;        ///< in any unit that all devices share
  std::size_t freeBytes;  ///< this device's part of them, if others are the same card
};

/// Failures throw. No call waits for kernels other than the device's own.
class Device {
 public:
  virtual ~Device() = default;

  // For any thread.

  virtual Traits traits() const = 0;
  /// Empty if the kernel can run here in such blocks.
  virtual std::string whyUnfit(const void* kernel, const Geometry& geometry) const = 0;
  /// Null if there is no room.
  virtual Memory allocate(std::size_t bytes) = 0;
  /// Host memory that every device can copy quickly. One thread at a time calls this.
  virtual Memory allocateHost(std::size_t bytes) = 0;
  /// Copies what finished batches have written, beside any that run, and waits for that.
  virtual void download(const std::vector<Copy>& copies) = 0;

  // For the one thread that feeds the device. Batches run in order, and so do a batch's kernels. After a
  // failure of begin, end or poll, nothing is still running.

  /// Opens a batch. The uploads overlap with earlier batches, and precede this one's kernels.
  /// They need room on the GPU only if the batch is known to.
  virtual void begin(const std::vector<Copy>& uploads, bool hasKernels) = 0;
  /// The kernel may reach stream() only with the next flush or end.
  virtual void launch(const Launch& launch) = 0;
  /// If this throws, so does end.
  virtual void flush() = 0;
  virtual CUstream_st* stream() const = 0;
  /// Throws if a launch that a task made itself on stream() has failed.
  virtual void checkLaunches() = 0;
  virtual void end() = 0;
  /// If the oldest batch has finished, forgets it and returns how long its kernels held the GPU.
  virtual std::optional<Seconds> poll() = 0;
};

Devices devicesOf(Runtime& runtime);

}  // namespace dcgn::flow::detail

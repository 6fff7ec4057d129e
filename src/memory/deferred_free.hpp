#pragma once

#include <list>
#include <map>
#include <mutex>

#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {

/// Freeing CUDA memory waits for kernels, which may be waiting for the caller. So a destroyed buffer's memory
/// stays here until no kernel can be running. It serves a new buffer once all work that was on the device at
/// its end has ended too.
///
/// CUDA cannot say that of the other streams while a kernel with slots runs on, which it may do for ever. So
/// that memory stays bounded then, the oldest of many serves as soon as the default stream is idle and the
/// launches with slots that can have been given it have ended.
class DeferredFree {
 public:
  /// For each GPU, a number of launches.
  using Launches = std::map<const void*, u64>;

  /// Buffers may outlive their runtime, and the program's statics.
  static DeferredFree& instance();

  // `gpu` tells the GPUs apart. Each one's launches end in order.
  void launchQueued(const void* gpu);
  void launchEnded(const void* gpu);
  // In between, the program may be running kernels of its own.
  void userLaunchesBegan();
  void userLaunchesEnded();
  void userLaunchQueued() { launchQueued(this); }
  /// Those have all just ended.
  void userKernelsEnded();

  Launches queued();
  /// `queuedBefore` is from when the window's buffer was made: those launches cannot have been given it.
  void retire(MappedBuffer buffer, const Launches& queuedBefore);

  struct Offer {
    std::optional<MappedBuffer> buffer;  ///< at most twice as large as need be
    std::size_t bytes;                   ///< to allocate, if there is none
  };
  Offer reuse(int device, Transfer method, std::size_t bytes);

 private:
  struct Retired {
    MappedBuffer buffer;
    Launches users;  ///< the launches with slots that can have been given it
    u64 number;      ///< in the order of retirement
  };

  /// Of all work on one device.
  struct Mark {
    std::function<bool()> hasEnded;     ///< empty while none is pending
    u64 retired = 0, userLaunches = 0;  ///< by the time of the pending one
    u64 passed = 0;                     ///< windows with a lower number are free
  };

  bool haveEnded(const Launches& launches);
  bool libraryIsIdle();
  u64 firstInUse(int device);

  std::mutex mutex_;
  int userLaunchedGpus_ = 0;
  Launches queued_, ended_;
  u64 retired_ = 0;
  std::map<int, Mark> marks_;
  std::list<Retired> buffers_;
};

}  // namespace dcgn::detail

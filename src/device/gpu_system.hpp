// What the host runtime needs of CUDA. gpu/ implements it; so do no_gpu.cpp and the tests' mock GPU.
// Failures are thrown as std::runtime_error.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "dcgn/stream_comm.hpp"
#include "device/copy_kernel_protocol.hpp"
#include "device/progress_kernel_protocol.hpp"

namespace dcgn::detail {

enum class MemoryKind { host, pinned, managed, device };

struct Location {
  MemoryKind kind = MemoryKind::host;
  int device = -1;
  bool peersReach = false;  ///< peer access covers this kind of memory
};

/// Memory that is freed with its last owner. Freeing can wait for kernels, so owners outlive them.
using Allocation = std::shared_ptr<char>;

/// Device memory that the CPU can address too, write-combined.
struct MappedMemory {
  Allocation host, device;
  /// Before Hopper, the GPU may see the CPU's stores out of order until the CPU has read from the mapping.
  bool readsToFlush = false;
};

/// CUDA maps device memory in such pages.
inline constexpr std::size_t devicePageBytes = 2 << 20;

/// Addresses on a device, which get their memory from the start on. Only that device's kernels can use them.
struct GrowingMemory {
  Allocation start;
  /// To that many bytes in all, in whole pages. It goes on even while another thread waits for a kernel in
  /// cudaFree or cudaMemcpy.
  std::function<void(std::size_t bytes)> grow;
};

/// The GPU's BAR1 window is full.
struct NoRoomToMap : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Names device memory to another process.
using MemoryHandle = std::array<char, 64>;

struct GpuInfo {
  std::uint64_t identity = 0;  ///< the same in every process of the node
  std::string pciAddress;
  int residentThreads = 0;
  /// Whether other processes' kernels take room beside ours. Drivers before 12.3 do not say.
  std::optional<bool> underMps;
  std::string name;
};

struct LaunchGeometry {
  int blocks = 0, threads = 0;
  std::size_t sharedBytes = 0;
};

/// The address of a __global__ function, or a function that the program has loaded. CUDA's runtime takes only
/// the first, and its driver only the second.
using Kernel = std::variant<const void*, CUfunc_st*>;

/// What one kernel allows on one GPU.
struct KernelLimits {
  int maxThreads = 0;  ///< per block
  int registers = 0;   ///< per thread
  /// Blocks of this many threads that the whole GPU holds at once.
  std::function<int(int threads)> residentBlocks;
};

class GpuDevice {
 public:
  virtual ~GpuDevice() = default;

  virtual int number() const = 0;
  virtual CUstream_st* stream() const = 0;
  virtual Allocation allocate(std::size_t bytes) = 0;
  /// The size is whole pages.
  virtual GrowingMemory reserve(std::size_t bytes) = 0;
  /// Memory that exportMemory takes.
  virtual Allocation allocateExportable(std::size_t bytes) { return allocate(bytes); }
  virtual MappedMemory allocateMapped(std::size_t bytes) = 0;
  /// Empty once a round trip has proved that allocateMapped works; else what is missing.
  virtual std::string missingForMapping() = 0;
  virtual void zero(char* to, std::size_t bytes) = 0;
  virtual void upload(char* to, const void* from, std::size_t bytes) = 0;
  virtual KernelLimits limits(Kernel kernel, std::size_t sharedBytes) = 0;
  virtual std::vector<std::size_t> parameterBytes(CUfunc_st* kernel) = 0;
  /// Queues the kernel on stream(), after the work that is on the default stream by now.
  virtual void launch(Kernel kernel, KernelCall call, LaunchGeometry geometry) = 0;
  /// Returns a test of whether the work that is on stream() by now has ended. It throws if some has failed.
  virtual std::function<bool()> markStream() = 0;
  /// Whether stream() has no work left. Throws if some has failed.
  virtual bool isIdle() = 0;
  /// Whether cudaDeviceReset has taken away all that was made on this device.
  virtual bool wasReset() const = 0;
  void refuseIfReset() const {
    if (wasReset())
      throw std::runtime_error(
          "cudaDeviceReset has destroyed the slots; call it after the Runtime's last use");
  }

  // These queue a StreamComm's kernels. A collective's or an exchange's has one block, or as many for each of
  // the GPU's slots.
  virtual void launchCall(CUstream_st* stream, StreamMessages call, int threads) = 0;
  virtual void launchCall(CUstream_st* stream, StreamCollective call, int blocks, int threads) = 0;
  virtual void launchCall(CUstream_st* stream, StreamExchange call, int blocks, int threads) = 0;
  /// A launch that needs more local memory than any before it waits for the running kernels. This does so
  /// once, for all of those calls.
  virtual void reserveLocalMemoryForCalls() {}
  virtual void awaitStream(CUstream_st* stream) = 0;
  /// Waits for the program's own work on the device too.
  virtual void awaitAllWork() = 0;
  /// The host's `nanoseconds()` less a kernel's, to about a microsecond. It runs a kernel.
  virtual std::int64_t clockLag() = 0;

  virtual u32 multiprocessors() const = 0;
  /// Zeroes the job queue and starts the copy kernel. Returns false if the previous one is still running.
  virtual bool launchCopyKernel(const CopyKernelLaunch& launch) = 0;
  virtual void awaitCopyKernel() noexcept = 0;

  /// Queues the progress kernel on a stream of its own.
  virtual void launchProgressKernel(const ProgressKernelLaunch& launch) = 0;
  /// Throws if it has failed.
  virtual bool hasProgressKernelEnded() = 0;
  virtual void awaitProgressKernel() noexcept = 0;

  // For a CUDA-aware MPI.
  /// The device is current on the calling thread while the result exists.
  virtual std::shared_ptr<void> makeCurrent() = 0;
  /// Device memory on which the CPU does not fault. It finds zeros there.
  virtual Allocation allocateDecoy(std::size_t bytes) = 0;
  /// Makes what a network adapter has written visible to running kernels.
  virtual void flushRemoteWrites() = 0;
  /// Runs `work` while a waiting kernel holds up all that a program's can: it fills the GPU, has work queued
  /// behind it, and keeps a thread in cudaFree. The kernel gives up after `longest`. Returns whether `work`
  /// has ended before that.
  virtual bool endsBehindWaitingKernel(const std::function<void()>& work,
                                       std::chrono::nanoseconds longest) = 0;

  // The direct route. These return false, or null, where it is not offered.
  virtual bool sharesAtomicsWith(int device) = 0;
  virtual bool enableAccessTo(int device) = 0;
  virtual bool exportMemory(char* memory, MemoryHandle& handle) = 0;
  virtual Allocation importMemory(const MemoryHandle& handle) = 0;
};

/// Asynchronous copies between host and device memory, for one thread.
class Copier {
 public:
  virtual ~Copier() = default;

  /// False if the copy engines do not take these addresses.
  virtual bool start(char* to, const char* from, std::size_t bytes, int device, bool toDevice,
                     std::uint32_t token) = 0;
  /// Appends the tokens of copies that have ended.
  virtual void poll(std::vector<std::uint32_t>& ended) = 0;
};

class GpuSystem {
 public:
  virtual ~GpuSystem() = default;

  virtual int deviceCount() = 0;
  /// Why deviceCount is 0.
  virtual std::string absence() = 0;
  virtual GpuInfo describe(int device) = 0;
  virtual std::unique_ptr<GpuDevice> open(int device) = 0;
  /// Host memory that kernels on every GPU can address. The host keeps it through a cudaDeviceReset.
  virtual Allocation allocatePinned(int device, std::size_t bytes) = 0;
  /// Starts nothing in a process that has not used CUDA.
  virtual Location locate(const void* address) = 0;
  virtual std::unique_ptr<Copier> makeCopier() = 0;
  /// The result says whether the work that is now on the calling thread's default stream has ended. It is for
  /// that thread, and empty if there is no such work.
  virtual std::function<bool()> markDefaultStream(int device) = 0;
  /// The same for the work on all of the device's streams, and for any thread. It is empty if the driver,
  /// being older than 12.5, cannot tell.
  virtual std::function<bool()> markAllStreams(int device) = 0;
  /// Whether a graph is capturing that stream of the program's.
  virtual bool isBeingCaptured(int /*device*/, CUstream_st* /*stream*/) { return false; }
  /// Waits for the work on a stream of the program's.
  virtual void awaitStream(int /*device*/, CUstream_st* /*stream*/) {}
  /// Has a value while the calling thread evaluates a kernel's arguments after `<<<>>>`.
  virtual std::optional<CUstream_st*> streamBeingLaunchedOn() { return std::nullopt; }
  /// Returns a descriptor that the caller owns.
  virtual int exportDmaBuf(int device, char* memory, std::size_t bytes) = 0;

  // For profilers, about the calling thread.
  virtual void nameThread(const char* /*name*/) {}
  virtual void pushRange(const char* /*name*/) {}
  virtual void popRange() {}
};

GpuSystem& gpuSystem();

}  // namespace dcgn::detail

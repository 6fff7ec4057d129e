// One GPU's memory and kernels.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>
#include <mutex>
#include <system_error>

#include "cuda_kernels.hpp"
#include "cuda_parts.hpp"
#include "cuda_support.hpp"
#include "mapped_memory.hpp"
#include "memory/heap.hpp"
#include "memory/mapped_buffer.hpp"

namespace dcgn::detail {
namespace {

constexpr const char* progressFailure =
    "a kernel failed while the library completed the slots' open requests; check that their buffers still "
    "exist";

class CudaDevice final : public GpuDevice {
 public:
  explicit CudaDevice(int device) : device_(device), context_(device) {
    const DeviceScope scope(device_);
    stream_ = makeStream(context_);
    copyKernelStream_ = makeStream(context_);
    progressStream_ = makeStream(context_);
    earlierWork_ = makeEvent(context_);
    // This loads the kernels, which later could wait for the slots.
    cudaFuncAttributes unused{};
    for (const void* kernel : {streamMessagesKernel(), streamBlockCollectiveKernel(),
                               streamGridCollectiveKernel(), streamExchangeKernel(), progressKernel()})
      static_cast<void>(succeeds(cudaFuncGetAttributes(&unused, kernel)));
  }

  int number() const override { return device_; }
  CUstream_st* stream() const override { return stream_.get(); }

  Allocation allocate(std::size_t bytes) override {
    const DeviceScope scope(device_);
    void* memory = nullptr;
    checkCuda(cudaMalloc(&memory, bytes),
              fmt::format("allocating {} bytes on device {}", bytes, device_).c_str());
    return {static_cast<char*>(memory), [context = context_](char* owned) {
              releaseOn(context, "cudaFree", [&] { return cudaFree(owned); });
            }};
  }

  GrowingMemory reserve(std::size_t bytes) override {
    const std::optional<GrowingMemory> memory = reserveVirtual(device_, bytes);
    return memory ? *memory : GrowingMemory{allocate(bytes), [](std::size_t) {}};
  }

  MappedMemory allocateMapped(std::size_t bytes) override {
    MappedMemory memory = allocateThroughVulkan(device_, bytes);
    memory.readsToFlush = !ordersWrites();
    return memory;
  }

  std::string missingForMapping() override {
    std::call_once(mappingTried_, [this] {
      try {
        proveMapping();
      } catch (const std::runtime_error& error) {
        missingForMapping_ = error.what();
      }
    });
    return missingForMapping_;
  }

  void zero(char* to, std::size_t bytes) override {
    const DeviceScope scope(device_);
    checkCuda(cudaMemsetAsync(to, 0, bytes, stream()), "cudaMemsetAsync");
    checkCuda(cudaStreamSynchronize(stream()), "clearing device memory");
  }

  void upload(char* to, const void* from, std::size_t bytes) override {
    const DeviceScope scope(device_);
    checkCuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream()), "cudaMemcpyAsync");
    checkCuda(cudaStreamSynchronize(stream()), "copying to the device");
  }

  KernelLimits limits(Kernel kernel, std::size_t sharedBytes) override {
    const DeviceScope scope(device_);
    const cudaFuncAttributes attributes = attributesOf(kernel);
    const std::size_t mostShared =
        attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - attributes.sharedSizeBytes;
    if (sharedBytes > mostShared)
      throw std::runtime_error(fmt::format(
          "{} bytes of dynamic shared memory, but the limit for this kernel is {}", sharedBytes, mostShared));
    if (sharedBytes > static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes))
      allowSharedBytes(kernel, static_cast<int>(sharedBytes));
    const int multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
    return {attributes.maxThreadsPerBlock, attributes.numRegs, [=, device = device_](int threads) {
              const DeviceScope current(device);
              return blocksPerMultiprocessor(kernel, threads, sharedBytes) * multiprocessors;
            }};
  }

  std::vector<std::size_t> parameterBytes(CUfunc_st* kernel) override {
    const DeviceScope scope(device_);
    return parameterBytesOf(kernel);
  }

  void launch(Kernel kernel, KernelCall call, LaunchGeometry geometry) override {
    const DeviceScope scope(device_);
    if (isCapturing(stream()))
      throw std::runtime_error("a graph cannot capture it; launch the kernel yourself, with gpu.slots()");
    if (isKnownBusy(cudaStreamLegacy, "earlier work on the default stream failed")) {
      checkCuda(cudaEventRecord(earlierWork_.get(), cudaStreamLegacy), "marking the default stream");
      checkCuda(cudaStreamWaitEvent(stream(), earlierWork_.get()), "cudaStreamWaitEvent");
    }
    launchKernel(kernel, geometry, call.addresses.data(), stream());
  }

  std::function<bool()> markStream() override {
    const DeviceScope scope(device_);
    const auto event = std::make_shared<Event>(makeEvent(context_));
    checkCuda(cudaEventRecord(event->get(), stream()), "marking the stream");
    return [this, event] {
      if (wasReset()) return true;
      const DeviceScope current(device_);
      return hasEnded(cudaEventQuery(event->get()), "it failed");
    };
  }

  bool isIdle() override {
    if (wasReset()) return true;
    const DeviceScope scope(device_);
    return isKnownIdle(stream(), "it failed");
  }

  bool wasReset() const override { return !context_.isAlive(); }

  void launchCall(CUstream_st* stream, StreamMessages call, int threads) override {
    launchOn(stream, streamMessagesKernel(), &call, 1, threads);
  }

  void launchCall(CUstream_st* stream, StreamCollective call, int blocks, int threads) override {
    reserveLocalMemoryForCalls();
    launchOn(stream, blocks == 1 ? streamBlockCollectiveKernel() : streamGridCollectiveKernel(), &call,
             blocks, threads);
  }

  void launchCall(CUstream_st* stream, StreamExchange call, int blocks, int threads) override {
    launchOn(stream, streamExchangeKernel(), &call, blocks, threads);
  }

  // Unlike cudaDeviceSetLimit, a launch is allowed while the program captures a graph.
  void reserveLocalMemoryForCalls() override {
    std::call_once(localMemoryReserved_, [this] {
      StreamCollective nothing{};
      for (const void* kernel : {streamBlockCollectiveKernel(), streamGridCollectiveKernel()})
        launchOn(progressStream_.get(), kernel, &nothing, 1, 1);
    });
  }

  void awaitStream(CUstream_st* stream) override {
    const DeviceScope scope(device_);
    checkCuda(cudaStreamSynchronize(stream), "waiting for the stream, which a graph cannot capture");
  }

  void awaitAllWork() override {
    if (wasReset()) return;
    const DeviceScope scope(device_);
    checkCuda(cudaDeviceSynchronize(), "it failed");
  }

  // Each reading is late by its trip over the bus, so the least lag is the best.
  std::int64_t clockLag() override {
    refuseIfReset();
    const DeviceScope scope(device_);
    if (!clockWord_) clockWord_ = gpuSystem().allocatePinned(device_, sizeof(u64));
    auto* word = reinterpret_cast<u64*>(clockWord_.get());
    *word = 0;
    void* argument = static_cast<void*>(&word);
    checkCuda(cudaLaunchKernel(clockKernel(), dim3(1), dim3(1), &argument, 0, stream()),
              "reading the GPU's clock");
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (cudaError_t result = cudaErrorNotReady; result == cudaErrorNotReady;) {
      result = cudaStreamQuery(stream());
      if (result != cudaErrorNotReady) checkCuda(result, "reading the GPU's clock");
      if (const auto shown = static_cast<std::int64_t>(load<Scope::system>(word)))
        least = std::min(least, nanoseconds() - shown);
    }
    return least;
  }

  u32 multiprocessors() const override { return attribute(cudaDevAttrMultiProcessorCount); }

  bool launchCopyKernel(const CopyKernelLaunch& launch) override {
    const DeviceScope scope(device_);
    CUstream_st* const stream = copyKernelStream_.get();
    if (!hasEnded(cudaStreamQuery(stream),
                  "the helper kernel failed; check the counts of large messages against their buffers"))
      return false;
    checkCuda(cudaMemsetAsync(launch.queue, 0, sizeof *launch.queue, stream), "cudaMemsetAsync");
    CopyKernelLaunch copy = launch;
    void* argument = &copy;
    checkCuda(cudaLaunchKernel(copyKernelFunction(), dim3(launch.blocks), dim3(launch.threads), &argument, 0,
                               stream),
              "the helper kernel could not be launched");
    return true;
  }

  void awaitCopyKernel() noexcept override {
    releaseOn(context_, "the helper kernel failed",
              [&] { return cudaStreamSynchronize(copyKernelStream_.get()); });
  }

  void launchProgressKernel(const ProgressKernelLaunch& launch) override {
    const DeviceScope scope(device_);
    ProgressKernelLaunch copy = launch;
    void* argument = &copy;
    checkCuda(cudaLaunchKernel(progressKernel(), dim3(launch.blocks), dim3(progressThreads), &argument, 0,
                               progressStream_.get()),
              "the kernel that completes the slots' open requests could not be launched");
  }

  bool hasProgressKernelEnded() override {
    if (wasReset()) return true;
    const DeviceScope scope(device_);
    return hasEnded(cudaStreamQuery(progressStream_.get()), progressFailure);
  }

  void awaitProgressKernel() noexcept override {
    releaseOn(context_, progressFailure, [&] { return cudaStreamSynchronize(progressStream_.get()); });
  }

  std::shared_ptr<void> makeCurrent() override { return std::make_shared<DeviceScope>(device_); }

  // CUDA reserves the addresses of device memory with pages that allow no access.
  Allocation allocateDecoy(std::size_t bytes) override {
    // Whole pages, so that no other allocation shares one.
    const std::size_t whole = roundUp(bytes, devicePageBytes);
    const Allocation memory = allocate(whole);
    if (mprotect(memory.get(), whole, PROT_READ) != 0)
      throw std::system_error(errno, std::generic_category(), "MPI cannot be tried safely: mprotect");
    return {memory.get(), [memory, whole](char* start) { mprotect(start, whole, PROT_NONE); }};
  }

  void flushRemoteWrites() override {
    if (!remoteWritesNeedFlush_) return;
    const DeviceScope scope(device_);
    checkCuda(cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTargetCurrentDevice,
                                                 cudaFlushGPUDirectRDMAWritesToOwner),
              "flushing a network adapter's writes");
  }

  bool endsBehindWaitingKernel(const std::function<void()>& work, std::chrono::nanoseconds longest) override {
    return endsBehindCudaKernel(*this, work, longest);
  }

  bool sharesAtomicsWith(int device) override {
    int atomics = 0;
    return device == device_ || (succeeds(cudaDeviceGetP2PAttribute(
                                     &atomics, cudaDevP2PAttrNativeAtomicSupported, device_, device)) &&
                                 atomics != 0);
  }

  bool enableAccessTo(int device) override {
    if (device == device_) return true;
    const DeviceScope scope(device_);
    const cudaError_t result = cudaDeviceEnablePeerAccess(device, 0);
    return succeeds(result) || result == cudaErrorPeerAccessAlreadyEnabled;
  }

  bool exportMemory(char* memory, MemoryHandle& handle) override {
    const DeviceScope scope(device_);
    cudaIpcMemHandle_t exported{};
    static_assert(sizeof exported == sizeof handle);
    if (!succeeds(cudaIpcGetMemHandle(&exported, memory))) return false;
    std::memcpy(handle.data(), &exported, sizeof exported);
    return true;
  }

  Allocation importMemory(const MemoryHandle& handle) override {
    const DeviceScope scope(device_);
    cudaIpcMemHandle_t exported{};
    std::memcpy(&exported, handle.data(), sizeof exported);
    void* memory = nullptr;
    if (!succeeds(cudaIpcOpenMemHandle(&memory, exported, cudaIpcMemLazyEnablePeerAccess))) return nullptr;
    return {static_cast<char*>(memory), [context = context_](char* mapped) {
              releaseOn(context, "cudaIpcCloseMemHandle", [&] { return cudaIpcCloseMemHandle(mapped); });
            }};
  }

 private:
  void launchOn(CUstream_st* stream, const void* kernel, void* argument, int blocks, int threads) const {
    const DeviceScope scope(device_);
    checkCuda(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), &argument, 0, stream),
              "its kernel could not be queued (is the stream this GPU's?)");
  }

  /// The GPU's own engines must see what the CPU stores, and the reverse.
  void proveMapping() {
    proof_ = allocateMapped(2 * sizeof(std::uint64_t));  // kept, since freeing it could wait for a kernel
    auto* words = reinterpret_cast<volatile std::uint64_t*>(proof_.host.get());
    const std::uint64_t token = std::chrono::steady_clock::now().time_since_epoch().count() | 1;
    std::uint64_t echo = 0;
    words[0] = token;
    words[1] = 0;
    flushStores();
    static_cast<void>(words[1]);  // see MappedMemory::readsToFlush
    copyOnEngine(reinterpret_cast<char*>(&echo), proof_.device.get(), sizeof echo, device_, false);
    copyOnEngine(proof_.device.get() + sizeof echo, reinterpret_cast<char*>(&echo), sizeof echo, device_,
                 true);
    if (words[1] != token)
      throw std::runtime_error("Vulkan maps the GPU's memory, but CUDA sees other bytes in it");
  }

  /// Whether kernels see writes from the bus in their order.
  bool ordersWrites() const {
    return attribute(cudaDevAttrGPUDirectRDMAWritesOrdering) >= cudaGPUDirectRDMAWritesOrderingOwner;
  }

  int attribute(cudaDeviceAttr which) const {
    int value = 0;
    checkCuda(cudaDeviceGetAttribute(&value, which, device_), "cudaDeviceGetAttribute");
    return value;
  }

  int device_;
  Context context_;
  bool remoteWritesNeedFlush_ = attribute(cudaDevAttrGPUDirectRDMASupported) != 0 && !ordersWrites();
  Stream stream_, copyKernelStream_, progressStream_;
  std::once_flag localMemoryReserved_;
  Event earlierWork_;
  std::once_flag mappingTried_;
  std::string missingForMapping_;
  MappedMemory proof_;
  Allocation clockWord_;
};

}  // namespace

std::unique_ptr<GpuDevice> openCudaDevice(int device) { return std::make_unique<CudaDevice>(device); }

}  // namespace dcgn::detail

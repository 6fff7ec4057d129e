#include <algorithm>
#include <cstdint>
#include <dcgn/buffer.hpp>
#include <deque>
#include <iterator>
#include <limits>
#include <utility>

#include "cuda_copies.hpp"
#include "cuda_handles.hpp"
#include "flow/device.hpp"
#include "launch_queue.hpp"

namespace dcgn::flow::detail {
namespace {

/// Pinning takes up to milliseconds whatever the size, so small blocks share a buffer.
constexpr std::size_t slabBytes = std::size_t{4} << 20U;

/// cudaFree would wait for slots' kernels. A pool that keeps what is freed does not.
MemoryPool newMemoryPool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t handle = nullptr;
  check(cudaMemPoolCreate(&handle, &properties), "making a memory pool");
  MemoryPool pool(handle);
  std::uint64_t all = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &all), "setting up a memory pool");
  return pool;
}

class CudaDevice : public Device {
 public:
  /// The GPU's device is current.
  CudaDevice(const Gpu& gpu, std::size_t sharers) : gpu_(gpu), device_(gpu.device()) {
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    traits_ = {
        10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor),
        1.0 * attribute(cudaDevAttrMultiProcessorCount) * attribute(cudaDevAttrClockRate) *
            attribute(cudaDevAttrMemoryClockRate),
        free / sharers};
  }

  Traits traits() const override { return traits_; }

  std::string whyUnfit(const void* kernel, const Geometry& geometry) const override {
    const OnDevice scope(device_);
    cudaFuncAttributes limits{};
    if (cudaFuncGetAttributes(&limits, kernel) != cudaSuccess)
      return fmt::format("it cannot load the kernel ({})", cudaGetErrorString(cudaGetLastError()));
    if (geometry.block.count() > static_cast<std::size_t>(limits.maxThreadsPerBlock))
      return fmt::format("it allows the kernel {} threads in a block", limits.maxThreadsPerBlock);
    if (geometry.sharedBytes > static_cast<std::size_t>(limits.maxDynamicSharedSizeBytes))
      return fmt::format("it allows the kernel {} bytes of dynamic shared memory",
                         limits.maxDynamicSharedSizeBytes);
    return {};
  }

  Memory allocate(std::size_t bytes) override {
    const OnDevice scope(device_);
    cudaStream_t stream = allocations_.get();
    void* address = nullptr;
    const cudaError_t result = cudaMallocFromPoolAsync(&address, bytes, pool_.get(), stream);
    if (result == cudaErrorMemoryAllocation) {
      static_cast<void>(cudaGetLastError());
      return nullptr;
    }
    check(result, "allocating device memory");
    Memory memory(address, [stream](void* owned) {
      warnIfFailed(cudaFreeAsync(owned, stream), "freeing device memory");
    });
    check(cudaStreamSynchronize(stream), "allocating device memory");
    return memory;
  }

  Memory allocateHost(std::size_t bytes) override {
    const auto pin = [&](std::size_t size) {
      return std::make_shared<Buffer<char>>(gpu_, size, Transfer::hpin);
    };
    if (bytes > slabBytes / 4) {
      const auto buffer = pin(bytes);
      return {buffer, buffer->host()};
    }
    if (!slab_ || slabUsed_ + bytes > slabBytes) {
      slab_ = pin(slabBytes);
      slabUsed_ = 0;
    }
    return {slab_, slab_->host() + std::exchange(slabUsed_, slabUsed_ + bytes)};
  }

  void download(const std::vector<Copy>& copies) override {
    const OnDevice scope(device_);
    // Some may have been queued even if the call fails.
    const cudaError_t queued = queueDownloads(copies, downloads_.get());
    check(cudaStreamSynchronize(downloads_.get()), "copying to the host");
    check(queued, "copying to the host");
  }

  void begin(const std::vector<Copy>& uploads, bool hasKernels) override {
    if (!std::exchange(current_, true)) checkQueue(cudaSetDevice(device_), "choosing a device");
    if (!uploads.empty()) {
      checkQueue(uploader_.queue(uploads, hasKernels, uploads_.get()), "copying to the GPU");
      checkQueue(cudaEventRecord(uploaded_.get(), uploads_.get()), "marking the uploads");
      checkQueue(cudaStreamWaitEvent(stream(), uploaded_.get()), "waiting for the uploads");
    }
    mark();
  }

  void launch(const Launch& launch) override { launches_.add(launch); }

  void flush() override {
    launches_.flush();
    check(launches_.failure(), "launching kernels");
  }

  CUstream_st* stream() const override { return kernels_.get(); }

  void checkLaunches() override { check(cudaGetLastError(), "launching a kernel"); }

  void end() override {
    launches_.flush();
    checkQueue(launches_.failure(), "launching kernels");
    mark();
  }

  std::optional<Seconds> poll() override {
    const cudaError_t state = cudaEventQuery(marks_[1].get());
    if (state == cudaErrorNotReady) {
      static_cast<void>(cudaGetLastError());  // or checkLaunches could find it
      return std::nullopt;
    }
    checkQueue(state, "running kernels");
    float milliseconds = 0;
    checkQueue(cudaEventElapsedTime(&milliseconds, marks_[0].get(), marks_[1].get()), "timing kernels");
    std::move(marks_.begin(), marks_.begin() + 2, std::back_inserter(spareMarks_));
    marks_.erase(marks_.begin(), marks_.begin() + 2);
    return Seconds(milliseconds * 1e-3);
  }

 private:
  int attribute(cudaDeviceAttr which) const {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_), "asking about the device");
    return value;
  }

  /// The caller of a failed call frees the batches' memory, so nothing may be left running.
  void checkQueue(cudaError_t result, const char* action) const {
    if (result == cudaSuccess) return;
    for (cudaStream_t queue : {uploads_.get(), stream()}) static_cast<void>(cudaStreamSynchronize(queue));
    check(result, action);
  }

  void mark() {
    if (spareMarks_.empty()) {
      cudaEvent_t event = nullptr;
      checkQueue(cudaEventCreate(&event), "making an event");
      spareMarks_.emplace_back(event);
    }
    marks_.push_back(std::move(spareMarks_.back()));
    spareMarks_.pop_back();
    checkQueue(cudaEventRecord(marks_.back().get(), stream()), "marking a batch");
  }

  const Gpu& gpu_;
  int device_;
  Traits traits_{};
  MemoryPool pool_ = newMemoryPool(device_);
  Stream kernels_ = newStream(), downloads_ = newStream(), allocations_ = newStream();
  Stream uploads_ = newStream(-1);  // or the uploader's kernel would wait for all of a task's blocks to start
  std::shared_ptr<Buffer<char>> slab_;
  std::size_t slabUsed_ = 0;

  bool current_ = false;  // on the feeding thread
  Uploader uploader_;
  LaunchQueue launches_{kernels_.get()};
  Event uploaded_ = newEvent(cudaEventDisableTiming);
  std::deque<Event> marks_;  // each batch's start and end
  std::vector<Event> spareMarks_;
};

}  // namespace

Devices devicesOf(Runtime& runtime) {
  Devices devices;
  const std::vector<Gpu>& gpus = runtime.gpus();
  for (const Gpu& gpu : gpus) {
    const OnDevice scope(gpu.device());
    const auto sameCard = [&](const Gpu& other) { return other.device() == gpu.device(); };
    devices.push_back(std::make_unique<CudaDevice>(gpu, std::count_if(gpus.begin(), gpus.end(), sameCard)));
  }
  return devices;
}

}  // namespace dcgn::flow::detail

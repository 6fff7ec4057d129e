// One GPU's memory and kernels.
#include "cuda_parts.hpp"
#include "cuda_support.hpp"

namespace dcgn::detail {
namespace {

class CudaDevice final : public GpuDevice {
 public:
  explicit CudaDevice(int device) : device_(device) {
    const DeviceScope scope(device_);
    stream_ = makeStream();
    kernelEnded_ = makeEvent(cudaEventBlockingSync);
  }

  CUstream_st* stream() const override { return stream_.get(); }

  Allocation allocate(std::size_t bytes) override {
    const DeviceScope scope(device_);
    void* memory = nullptr;
    checkCuda(cudaMalloc(&memory, bytes),
              fmt::format("allocating {} bytes on device {}", bytes, device_).c_str());
    return {static_cast<char*>(memory), [](char* owned) { checkRelease(cudaFree(owned), "cudaFree"); }};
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

  KernelLimits limits(const void* kernel, std::size_t sharedBytes) override {
    const DeviceScope scope(device_);
    cudaFuncAttributes attributes{};
    checkCuda(cudaFuncGetAttributes(&attributes, kernel),
              "loading the kernel (is it compiled for this GPU?)");
    const std::size_t mostShared =
        attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - attributes.sharedSizeBytes;
    if (sharedBytes > mostShared)
      throw std::runtime_error(fmt::format(
          "{} bytes of dynamic shared memory, but the limit for this kernel is {}", sharedBytes, mostShared));
    if (sharedBytes > static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes))
      checkCuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     static_cast<int>(sharedBytes)),
                "allowing more shared memory");
    const int multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
    return {attributes.maxThreadsPerBlock, attributes.numRegs, [=, device = device_](int threads) {
              const DeviceScope current(device);
              int each = 0;
              checkCuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, sharedBytes),
                        "computing occupancy");
              return each * multiprocessors;
            }};
  }

  std::function<void()> prepare(KernelCall call, Geometry geometry) override {
    const DeviceScope scope(device_);
    const Event earlierWork = makeEvent(cudaEventBlockingSync);
    checkCuda(cudaEventRecord(earlierWork.get(), cudaStreamLegacy), "marking the default stream");
    return [this, earlierWork, geometry, kernel = std::move(call)]() mutable {
      checkCuda(cudaSetDevice(device_), "cudaSetDevice");
      checkCuda(cudaStreamWaitEvent(stream(), earlierWork.get()), "cudaStreamWaitEvent");
      checkCuda(cudaLaunchKernel(kernel.kernel, dim3(geometry.blocks), dim3(geometry.threads),
                                 kernel.addresses.data(), geometry.sharedBytes, stream()),
                "it could not be launched");
      checkCuda(cudaEventRecord(kernelEnded_.get(), stream()), "it failed");
      checkCuda(cudaEventSynchronize(kernelEnded_.get()), "it failed");
    };
  }

 private:
  int attribute(cudaDeviceAttr which) const {
    int value = 0;
    checkCuda(cudaDeviceGetAttribute(&value, which, device_), "cudaDeviceGetAttribute");
    return value;
  }

  int device_;
  Stream stream_;
  Event kernelEnded_;
};

}  // namespace

std::unique_ptr<GpuDevice> openCudaDevice(int device) { return std::make_unique<CudaDevice>(device); }

}  // namespace dcgn::detail

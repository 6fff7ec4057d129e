// Whether some work can do without CUDA's queues, which a program's waiting kernel may hold up.
#include <array>
#include <future>
#include <thread>

#include "cuda_parts.hpp"
#include "cuda_support.hpp"
#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

/// Small blocks leave no thread free on any GPU.
constexpr int blockThreads = 256;
/// The most that CUDA_DEVICE_MAX_CONNECTIONS allows.
constexpr int hardwareQueues = 32;
/// How long a thread may need to get from the start of cudaFree to its wait.
constexpr std::chrono::milliseconds freeingTime{5};

}  // namespace

bool endsBehindCudaKernel(GpuDevice& gpu, const std::function<void()>& work,
                          std::chrono::nanoseconds longest) {
  const Context context(gpu.number());
  const DeviceScope scope(gpu.number());
  const Allocation onDevice = gpu.allocate(1), onHost = allocateHost(1, gpu.number());
  const Allocation shared = allocateHost(sizeof(WaitingKernelFlags), gpu.number());
  Allocation freed = gpu.allocate(1 << 20);
  const Event kernelEnd = makeEvent(context);
  std::vector<Stream> streams(hardwareQueues);
  for (Stream& stream : streams) stream = makeStream(context);

  auto* flags = reinterpret_cast<WaitingKernelFlags*>(shared.get());
  std::int64_t longestNs = (longest + freeingTime).count();
  std::array<void*, 2> arguments{static_cast<void*>(&flags), &longestNs};
  const int blocks = gpu.limits(waitingKernel(), 0).residentBlocks(blockThreads);
  checkCuda(
      cudaLaunchKernel(waitingKernel(), dim3(blocks), dim3(blockThreads), arguments.data(), 0, gpu.stream()),
      "the kernel for MPI's trial could not be launched");
  checkCuda(cudaEventRecord(kernelEnd.get(), gpu.stream()), "cudaEventRecord");
  for (const Stream& stream : streams) {
    checkCuda(cudaStreamWaitEvent(stream.get(), kernelEnd.get()), "cudaStreamWaitEvent");
    checkCuda(cudaMemcpyAsync(onDevice.get(), onHost.get(), 1, cudaMemcpyHostToDevice, stream.get()),
              "cudaMemcpyAsync");
    checkCuda(cudaMemcpyAsync(onHost.get(), onDevice.get(), 1, cudaMemcpyDeviceToHost, stream.get()),
              "cudaMemcpyAsync");
  }
  std::promise<void> started;
  const std::future<void> start = started.get_future();
  const std::future<void> freeing = std::async(std::launch::async, [&] {
    started.set_value();
    freed.reset();
  });
  start.wait();
  std::this_thread::sleep_for(freeingTime);

  work();
  // A cudaFree that has returned has held up nothing, so then the trial shows nothing.
  const bool endedFirst = load<Scope::system>(&flags->gaveUp) == 0 &&
                          freeing.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  store<Scope::system>(&flags->released, 1U);
  freeing.wait();
  for (const Stream& stream : streams) checkCuda(cudaStreamSynchronize(stream.get()), "MPI's trial failed");
  return endedFirst;
}

}  // namespace dcgn::detail

#pragma once

#include "device/gpu_system.hpp"

namespace dcgn::detail {

std::unique_ptr<GpuDevice> openCudaDevice(int device);
std::unique_ptr<Copier> makeCudaCopier();
/// Empty if the device has no virtual memory calls.
std::optional<GrowingMemory> reserveVirtual(int device, std::size_t bytes);
// See GpuSystem's markDefaultStream, markAllStreams and streamBeingLaunchedOn.
std::function<bool()> markCudaDefaultStream(int device);
std::function<bool()> markAllCudaStreams(int device);
std::optional<CUstream_st*> streamOfCudaLaunch();
/// See GpuDevice::endsBehindWaitingKernel.
bool endsBehindCudaKernel(GpuDevice& gpu, const std::function<void()>& work,
                          std::chrono::nanoseconds longest);

/// In pinned memory.
struct WaitingKernelFlags {
  u32 released, gaveUp;
};
/// Its parameters are the address of those, and the nanoseconds after which it gives up.
const void* waitingKernel();
/// Its one parameter is a CopyKernelLaunch.
const void* copyKernelFunction();
/// Its one parameter is a StreamMessages.
const void* streamMessagesKernel();
/// The one parameter of each is a StreamCollective. Without a slot they do nothing.
const void* streamBlockCollectiveKernel();
const void* streamGridCollectiveKernel();
/// Its one parameter is a StreamExchange.
const void* streamExchangeKernel();
/// Its one parameter is a ProgressKernelLaunch.
const void* progressKernel();
/// Its one parameter is a pinned word, to which it stores the GPU's time for a while.
const void* clockKernel();

}  // namespace dcgn::detail

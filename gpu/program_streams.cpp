// Observing the program's streams, without adding to what any of them waits for.
#include <map>

#include "base/per_thread.hpp"
#include "cuda_parts.hpp"
#include "cuda_support.hpp"

// nvcc and clang compile `<<<>>>` to a push, then the arguments, and a pop in the kernel's stub.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp): CUDA's
// names
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream_st* stream);
extern "C" cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)

namespace dcgn::detail {
namespace {

constexpr const char* failed = "earlier work on the default stream failed";

/// An event on a blocking stream follows the legacy stream's work. One on the legacy stream itself would also
/// follow every other blocking stream's, and make all of them wait for that.
struct Marker {
  explicit Marker(int device) : context(device) {
    const DeviceScope scope(device);
    stream = makeStream(context, cudaStreamDefault);
    event = makeEvent(context);
  }

  Context context;
  Stream stream;
  Event event;
};

const Marker& markerOf(int device) {
  Marker& marker = ofThisThread<std::map<int, Marker>>().try_emplace(device, device).first->second;
  if (!marker.context.isAlive()) marker = Marker(device);
  return marker;
}

}  // namespace

std::function<bool()> markCudaDefaultStream(int device) {
  const DeviceScope scope(device);
  if (isKnownIdle(cudaStreamLegacy, failed)) return {};  // and so is every blocking stream
  // An earlier caller may have given up on the event. It is recorded again only once it has passed, or they
  // would fill CUDA's queue behind a kernel that runs for long.
  return [&marker = markerOf(device), recorded = false]() mutable {
    const DeviceScope current(marker.context.device());
    if (!hasEnded(cudaEventQuery(marker.event.get()), failed)) return false;
    if (recorded) return !isKnownBusy(cudaStreamPerThread, failed);
    checkCuda(cudaEventRecord(marker.event.get(), marker.stream.get()), "marking the default stream");
    recorded = true;
    return false;
  };
}

std::function<bool()> markAllCudaStreams(int device) {
  static const auto record = driverFunction<CUresult(CUcontext, CUevent)>("cuCtxRecordEvent");
  static const auto current = driverFunction<CUresult(CUcontext*)>("cuCtxGetCurrent");
  const DeviceScope scope(device);
  if (record == nullptr || isCapturing(cudaStreamLegacy)) return {};
  const Context context(device);
  const Event event = makeEvent(context);
  CUcontext handle = nullptr;
  if (current(&handle) != CUDA_SUCCESS || record(handle, event.get()) != CUDA_SUCCESS) return {};
  return [context, event] {
    if (!context.isAlive()) return true;
    const DeviceScope again(context.device());
    return hasEnded(cudaEventQuery(event.get()), "earlier work on the device failed");
  };
}

std::optional<CUstream_st*> streamOfCudaLaunch() {
  // A pop that fails would replace an error that the program has yet to fetch.
  if (cudaPeekAtLastError() != cudaSuccess) return std::nullopt;
  dim3 grid, block;
  size_t shared = 0;
  CUstream_st* stream = nullptr;
  if (!succeeds(__cudaPopCallConfiguration(&grid, &block, &shared, static_cast<void*>(&stream))))
    return std::nullopt;
  if (__cudaPushCallConfiguration(grid, block, shared, stream) != 0)
    throw std::runtime_error("dcgn: CUDA did not take back the configuration of a launch");
  return stream;
}

}  // namespace dcgn::detail

// A stand-in for a GPU. Its memory is the host's, and threads play its streams, so ThreadSanitizer sees any
// use of a block that the layer has not ordered.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <tuple>

#include "flow/device.hpp"

namespace tests {

/// What a test sets and reads. It outlives the device.
struct FakeGpu {
  dcgn::flow::detail::Traits traits{90, 1, std::size_t{1} << 30U};
  std::size_t mostThreads = 1024;
  std::size_t realBytes = std::size_t{1} << 30U;  ///< allocations fail beyond this
  std::shared_future<void> gate;                  ///< if there is one, no kernel runs until it opens

  std::atomic<bool> faulty{false};
  std::atomic<std::size_t> heldBytes{0}, mostHeldBytes{0}, uploadedBytes{0}, downloadedBytes{0}, downloads{0};
  std::atomic<std::size_t> batchesWithKernels{0};  ///< whose uploads may take room on the GPU
};

std::unique_ptr<dcgn::flow::detail::Device> makeFake(FakeGpu& gpu);

/// What a launcher does with Call::stream.
void queueOn(CUstream_st* stream, std::function<void()> work);

// For kernels, each of which is a host function that runs once for its whole grid.

const dcgn::flow::Geometry& currentGeometry();
/// Adds to the time that the GPU reports, without taking any.
void spend(dcgn::flow::Seconds time);

/// Copies a launch's arguments, as CUDA does.
using Binder = std::function<std::function<void()>(void** arguments)>;
void registerKernel(const void* kernel, Binder binder);

template <class... Parameters>
auto fakeKernel(void (*kernel)(Parameters...)) {
  registerKernel(reinterpret_cast<const void*>(kernel), [kernel](void** next) {
    std::tuple<Parameters...> values;
    std::apply([&](Parameters&... value) { ((value = *static_cast<Parameters*>(*next++)), ...); }, values);
    return [kernel, values] { std::apply(kernel, values); };
  });
  return kernel;
}

}  // namespace tests

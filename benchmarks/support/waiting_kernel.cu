#include "support/waiting_kernel.hpp"

#include <cstdint>
#include <dcgn/clock.hpp>

#include "common/arithmetic.hpp"
#include "support/pinned.hpp"

namespace samples {
namespace {

constexpr int mostBlockThreads = 1024;
constexpr std::int64_t patienceNs = 10'000'000'000;
/// The blocks poll across the bus, and so seldom that they take nothing from the copies that cross it.
constexpr unsigned napNs = 200'000;

struct Signals {
  int started, gaveUp;  // the kernel writes these
  int released;         // and the host this
};

__global__ void __launch_bounds__(mostBlockThreads) awaitRelease(volatile Signals* signals) {
  if (threadIdx.x == 0) {
    signals->started = 1;
    __threadfence_system();
    const std::int64_t deadline = dcgn::nanoseconds() + patienceNs;
    while (signals->released == 0 && dcgn::nanoseconds() < deadline) __nanosleep(napNs);
    if (signals->released == 0) signals->gaveUp = 1;
  }
  __syncthreads();
}

}  // namespace

void whileKernelWaits(const Stream& stream, const std::function<void()>& work) {
  int device = 0, multiprocessors = 0;
  check(cudaGetDevice(&device), "finding the GPU");
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
        "counting multiprocessors");
  const Pinned<Signals> memory = allocatePinned<Signals>(1);
  *memory = {};
  volatile Signals* const signals = memory.get();

  awaitRelease<<<divideUp(multiprocessors, 4), mostBlockThreads, 0, stream.get()>>>(signals);
  check(cudaGetLastError(), "launching the kernel that waits");
  const std::int64_t deadline = dcgn::nanoseconds() + patienceNs;
  while (signals->started == 0)
    if (dcgn::nanoseconds() > deadline) fail("a kernel has not started in 10 s; is the GPU free?");

  work();
  signals->released = 1;
  stream.finish();
  if (signals->gaveUp != 0)
    fail("a kernel has waited for 10 s; either MPI cannot copy while a kernel runs, or -i is too high");
}

}  // namespace samples

#include "fake_device.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

namespace tests {
namespace {

namespace flow = dcgn::flow;
using flow::detail::Copy;
using flow::detail::Memory;

thread_local flow::Geometry geometryNow;
thread_local flow::Seconds spent;

std::mutex bindersMutex;
std::map<const void*, Binder> binders;

Binder binderOf(const void* kernel) {
  const std::lock_guard lock(bindersMutex);
  const auto found = binders.find(kernel);
  return found == binders.end() ? nullptr : found->second;
}

class Stream {
 public:
  ~Stream() {
    add(nullptr);
    thread_.join();
  }

  void add(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(work));
    added_.notify_one();
  }

  /// Ready when the stream gets this far, with the time spent since the last such mark.
  std::shared_future<flow::Seconds> mark() {
    const auto promise = std::make_shared<std::promise<flow::Seconds>>();
    std::shared_future<flow::Seconds> future = promise->get_future();
    add([promise] { promise->set_value(std::exchange(spent, {})); });
    return future;
  }

 private:
  std::function<void()> next() {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [&] { return !queue_.empty(); });
    std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    return work;
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::function<void()>> queue_;
  std::thread thread_{[this] {
    while (const std::function<void()> work = next()) work();
  }};
};

/// Filled with rubbish, so that a missing copy shows.
void* allocateSpoilt(std::size_t bytes) {
  return std::memset(std::aligned_alloc(flow::detail::alignment, bytes), 0x5a, bytes);
}

void copyAll(const std::vector<Copy>& copies, std::atomic<std::size_t>& counter) {
  for (const Copy& copy : copies) {
    std::memcpy(copy.to, copy.from, copy.bytes);
    counter += copy.bytes;
  }
}

class FakeDevice : public flow::detail::Device {
 public:
  explicit FakeDevice(FakeGpu& gpu) : gpu_(gpu) {}

  flow::detail::Traits traits() const override { return gpu_.traits; }

  std::string whyUnfit(const void* kernel, const flow::Geometry& geometry) const override {
    if (!binderOf(kernel)) return "it cannot load the kernel";
    return geometry.block.count() > gpu_.mostThreads ? "too many threads" : "";
  }

  Memory allocate(std::size_t bytes) override {
    if (gpu_.heldBytes + bytes > gpu_.realBytes) return nullptr;
    gpu_.mostHeldBytes = std::max(gpu_.mostHeldBytes.load(), gpu_.heldBytes += bytes);
    return {allocateSpoilt(bytes), [&gpu = gpu_, bytes](void* address) {
              gpu.heldBytes -= bytes;
              std::free(address);
            }};
  }

  Memory allocateHost(std::size_t bytes) override { return {allocateSpoilt(bytes), std::free}; }

  void download(const std::vector<Copy>& copies) override {
    if (gpu_.faulty) throw std::runtime_error("the card has a fault");
    copyAll(copies, gpu_.downloadedBytes);
    ++gpu_.downloads;
  }

  void begin(const std::vector<Copy>& uploads, bool hasKernels) override {
    if (hasKernels) ++gpu_.batchesWithKernels;
    uploads_.add([this, uploads] { copyAll(uploads, gpu_.uploadedBytes); });
    kernels_.add([uploaded = uploads_.mark(), gate = gpu_.gate] {
      uploaded.wait();
      if (gate.valid()) gate.wait();
    });
  }

  void launch(const flow::detail::Launch& launch) override {
    held_.emplace_back([geometry = launch.geometry, body = binderOf(launch.kernel)(launch.arguments)] {
      geometryNow = geometry;
      body();
    });
    if (!launch.mayWait) flush();
  }

  void flush() override {
    for (std::function<void()>& kernel : std::exchange(held_, {})) kernels_.add(std::move(kernel));
  }

  CUstream_st* stream() const override { return reinterpret_cast<CUstream_st*>(&kernels_); }
  void checkLaunches() override {}

  void end() override {
    flush();
    batches_.push_back(kernels_.mark());
  }

  std::optional<flow::Seconds> poll() override {
    if (batches_.front().wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
    if (gpu_.faulty) {
      batches_.back().wait();
      throw std::runtime_error("the card has a fault");
    }
    const flow::Seconds time = batches_.front().get();
    batches_.pop_front();
    return time;
  }

 private:
  FakeGpu& gpu_;
  mutable Stream uploads_, kernels_;
  std::vector<std::function<void()>> held_;
  std::deque<std::shared_future<flow::Seconds>> batches_;
};

}  // namespace

std::unique_ptr<flow::detail::Device> makeFake(FakeGpu& gpu) { return std::make_unique<FakeDevice>(gpu); }

void queueOn(CUstream_st* stream, std::function<void()> work) {
  reinterpret_cast<Stream*>(stream)->add(std::move(work));
}

const flow::Geometry& currentGeometry() { return geometryNow; }

void spend(flow::Seconds time) { spent += time; }

void registerKernel(const void* kernel, Binder binder) {
  const std::lock_guard lock(bindersMutex);
  binders[kernel] = std::move(binder);
}

}  // namespace tests

// Copies on the copy engines, one stream for each device and direction.
#include <deque>
#include <map>
#include <mutex>

#include "cuda_parts.hpp"
#include "cuda_support.hpp"

namespace dcgn::detail {
namespace {

/// All threads share these streams. Streams that are busy at once spread over a few hardware queues, and if
/// one shares a queue with work that is behind a waiting kernel, its copies never start.
cudaStream_t streamOf(int device, bool toDevice) {
  struct Shared {
    Context context;
    Stream stream;
  };
  static std::mutex mutex;
  static auto* const streams =
      new std::map<std::pair<int, bool>, std::optional<Shared>>;  // outlives a Runtime
  const std::lock_guard lock(mutex);
  std::optional<Shared>& shared = (*streams)[{device, toDevice}];
  if (!shared || !shared->context.isAlive()) {
    const Context context(device);
    shared = {context, makeStream(context)};
  }
  return shared->stream.get();
}

class CudaCopier final : public Copier {
 public:
  bool start(char* to, const char* from, std::size_t bytes, int device, bool toDevice,
             std::uint32_t token) override {
    Queue& queue = queues_[{device, toDevice}];
    if (!queue.context || (queue.copies.empty() && !queue.context->isAlive()))
      queue = {Context(device), nullptr, {}, {}};
    const DeviceScope scope(device);
    if (queue.stream == nullptr) queue.stream = streamOf(device, toDevice);
    const cudaError_t result = cudaMemcpyAsync(
        to, from, bytes, toDevice ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, queue.stream);
    if (!succeeds(result) && result == cudaErrorInvalidValue) return false;
    checkCuda(result, "starting a copy");
    if (queue.spare.empty()) queue.spare.push_back(makeEvent(*queue.context));
    checkCuda(cudaEventRecord(queue.spare.back().get(), queue.stream), "cudaEventRecord");
    queue.copies.push_back({std::move(queue.spare.back()), token});
    queue.spare.pop_back();
    return true;
  }

  void poll(std::vector<std::uint32_t>& ended) override {
    for (auto& [key, queue] : queues_) {
      if (queue.copies.empty()) continue;
      if (!queue.context->isAlive())
        throw std::runtime_error(
            "cudaDeviceReset was called during a copy; under --dcgn-transfer dma or dmaph, call it only "
            "after the Runtime is destroyed");
      const DeviceScope scope(key.first);
      for (; !queue.copies.empty(); queue.copies.pop_front()) {
        Copy& copy = queue.copies.front();
        if (!hasEnded(cudaEventQuery(copy.end.get()), "the GPU failed during a copy")) break;
        ended.push_back(copy.token);
        queue.spare.push_back(std::move(copy.end));
      }
    }
  }

 private:
  struct Copy {
    Event end;
    std::uint32_t token;
  };
  struct Queue {
    std::optional<Context> context;
    cudaStream_t stream;
    std::deque<Copy> copies;
    std::vector<Event> spare;
  };

  std::map<std::pair<int, bool>, Queue> queues_;
};

}  // namespace

std::unique_ptr<Copier> makeCudaCopier() { return std::make_unique<CudaCopier>(); }

}  // namespace dcgn::detail

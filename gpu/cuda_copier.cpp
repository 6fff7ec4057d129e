// Copies on the copy engines, one stream for each device and direction.
#include <deque>
#include <map>

#include "cuda_parts.hpp"
#include "cuda_support.hpp"

namespace dcgn::detail {
namespace {

class CudaCopier final : public Copier {
 public:
  bool start(char* to, const char* from, std::size_t bytes, int device, bool toDevice,
             std::uint32_t token) override {
    const DeviceScope scope(device);
    Queue& queue = queues_[{device, toDevice}];
    if (!queue.stream) queue.stream = makeStream(device);
    const cudaError_t result = cudaMemcpyAsync(
        to, from, bytes, toDevice ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, queue.stream.get());
    if (!succeeds(result) && result == cudaErrorInvalidValue) return false;
    checkCuda(result, "starting a copy");
    if (queue.spare.empty()) queue.spare.push_back(makeEvent(device));
    checkCuda(cudaEventRecord(queue.spare.back().get(), queue.stream.get()), "cudaEventRecord");
    queue.copies.push_back({std::move(queue.spare.back()), token});
    queue.spare.pop_back();
    return true;
  }

  void poll(std::vector<std::uint32_t>& ended) override {
    for (auto& [key, queue] : queues_) {
      if (queue.copies.empty()) continue;
      const DeviceScope scope(key.first);
      for (; !queue.copies.empty(); queue.copies.pop_front()) {
        Copy& copy = queue.copies.front();
        const cudaError_t result = cudaEventQuery(copy.end.get());
        if (result == cudaErrorNotReady) break;
        checkCuda(result, "the GPU failed during a copy");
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
    Stream stream;
    std::deque<Copy> copies;
    std::vector<Event> spare;
  };

  std::map<std::pair<int, bool>, Queue> queues_;
};

}  // namespace

std::unique_ptr<Copier> makeCudaCopier() { return std::make_unique<CudaCopier>(); }

}  // namespace dcgn::detail

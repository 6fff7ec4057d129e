#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory>
#include <vector>

#include "dcgn/flow/block.hpp"
#include "dcgn/flow/channel.hpp"

namespace dcgn {
class Runtime;
}

namespace dcgn::flow {

namespace detail {
class Device;
struct Core;
using Devices = std::vector<std::unique_ptr<Device>>;
}  // namespace detail

enum class Policy { firstAvailable, fifo, priority, dataAware };

struct Options {
  Policy policy = Policy::dataAware;
  int gpus = 32;             ///< how many of the runtime's to use, at most; from 0 to 32
  int cpuThreads = 4;        ///< for CPU tasks, from 1 to 1,024
  std::size_t gpuBytes = 0;  ///< each GPU's budget for blocks; 0 is a share of 80% of what is free
  Seconds ageing{1e-3};      ///< a ready task gains one point of priority in this time
  double migrateAt = 20;     ///< the points over its graph's priority at which a task leaves its data's GPU
  int cpuRank = 0;           ///< which of the process's CPU ranks is its address for remote channels
  Seconds connectTimeout{std::numeric_limits<double>::infinity()};  ///< for such a channel's other end
  Seconds stall{60};  ///< a wait this long prints what holds the graph up; 0 is never
};

struct GpuCounters {
  std::uint64_t runs = 0;
  std::size_t budgetBytes = 0;
  std::size_t usedBytes = 0;  ///< by blocks
  std::size_t heldBytes = 0;  ///< by blocks and the pool
};

/// Since the engine was made.
struct Counters {
  std::uint64_t bytesToGpu = 0, bytesToHost = 0;
  std::uint64_t bytesSent = 0, bytesReceived = 0;  ///< of blocks, between engines
  std::uint64_t madeOnGpu = 0;                     ///< blocks that GPU tasks gave
  std::uint64_t migrations = 0;                    ///< copies of those to another GPU
  std::uint64_t evictions = 0;
  std::uint64_t allocations = 0;  ///< that the pools could not serve
  std::uint64_t liveBlocks = 0;
  std::vector<GpuCounters> gpus;
};

/// The memory, threads and scheduler that a process's graphs share. It and its blocks end before the runtime.
class Engine {
 public:
  /// On the runtime's GPUs, which may be none.
  explicit Engine(Runtime& runtime, const Options& options = {});
  /// On other devices than CUDA's. Without a runtime, no channel leaves the engine.
  Engine(detail::Devices devices, Runtime* runtime, const Options& options);
  /// Terminates its graphs.
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  int gpuCount() const;
  Counters counters() const;

  /// A block in host memory, with undefined elements. Only an array's count may be left out.
  Block block(const Template& layout, std::size_t count) const;
  Block block(const Template& layout) const;

  /// A block with a copy of a container's elements.
  template <class Container>
  Block blockOf(const Template& layout, const Container& elements) const {
    Block made = block(layout, std::size(elements));
    std::copy(std::begin(elements), std::end(elements),
              made.write<std::decay_t<decltype(*std::begin(elements))>>().data);
    return made;
  }

  /// Gives each block a copy on the host. Their downloads share the wait that each one's `read` would have.
  void fetch(const std::vector<Block>& blocks) const;

 private:
  friend class Graph;
  struct Threads;

  std::shared_ptr<detail::Core> core_;
  std::unique_ptr<Threads> threads_;
};

}  // namespace dcgn::flow

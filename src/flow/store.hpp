// Datablocks and their copies in each memory.
//
// A block never changes while it is shared, so every copy that exists is current. Only a GPU's own thread
// adds or evicts copies on it, and any thread may add the host's. Locks nest in the order: the core, blocks
// by address, a GPU's list of residents, a pool.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "dcgn/flow/template.hpp"
#include "device.hpp"
#include "pool.hpp"

namespace dcgn::flow::detail {

class Store;
using BlockPtr = std::shared_ptr<BlockState>;

/// A set of GPUs, a bit for each.
using GpuSet = std::uint32_t;
inline constexpr std::size_t mostGpus = 32;
constexpr GpuSet only(int gpu) { return GpuSet{1} << static_cast<unsigned>(gpu); }

/// Stands for the host where a GPU's index could.
inline constexpr int theHost = -1;

/// Why a block has no elements.
struct Failure {
  std::string message;
  std::exception_ptr cause;
};
using FailurePtr = std::shared_ptr<const Failure>;

struct Resident {
  std::weak_ptr<BlockState> block;
  int pins;  ///< uses by unfinished batches
};

struct BlockState {
  struct GpuCopy {
    Memory memory;
    std::list<Resident>::iterator resident;
  };

  BlockState(std::shared_ptr<Store> owner, const Template& shape, std::size_t elements, int maker);
  ~BlockState();

  std::size_t bytes() const { return count * layout.stride(); }

  const std::shared_ptr<Store> store;
  const Template layout;
  const std::size_t count;

  int origin;            ///< where it was last written
  bool pending = false;  ///< its task has not finished; under the core's lock
  FailurePtr failure;    ///< while pending, only for the thread that runs the task

  std::mutex mutex;  ///< for the copies; held during a download
  Memory host;
  std::vector<GpuCopy> gpus;
  std::atomic<GpuSet> holders{0};  ///< for the scheduler, which must not wait for the mutex
};

class Store : public std::enable_shared_from_this<Store> {
 public:
  Store(Devices devices, std::size_t gpuBytes);

  int gpuCount() const { return static_cast<int>(gpus_.size()); }
  Device& device(int gpu) const { return *devices_[gpu]; }
  std::size_t budget(int gpu) const { return gpus_[gpu].pool.limit(); }
  Counters counters() const;

  /// A block with no copy yet.
  BlockPtr make(const Template& layout, std::size_t count, int origin = theHost);
  /// A block that stands for a failure which no exception caused.
  BlockPtr makeFailed(const Template& layout, std::string message);
  /// The host's copy. That of a block which a GPU has finished is downloaded; any other is just allocated.
  void* onHost(BlockState& block);
  /// The same for many, with one wait for several downloads.
  void fetch(std::vector<BlockState*> blocks);
  /// Before the host writes a block that nobody shares.
  void keepOnlyOnHost(BlockState& block);

  // For that GPU's thread. A pinned copy is not evicted.
  void* pinInput(const BlockPtr& block, int gpu, std::vector<Copy>& uploads);
  void* pinOutput(const BlockPtr& block, int gpu);
  void unpin(BlockState& block, int gpu);

  std::atomic<std::uint64_t> bytesSent{0}, bytesReceived{0};

 private:
  friend struct BlockState;

  struct GpuMemory {
    GpuMemory(Device& device, std::size_t budget);

    Pool pool;
    std::mutex mutex;
    std::list<Resident> residents;  ///< the least recently used first
  };

  /// The blocks are locked, have one origin, and have no such copy.
  void addHostCopies(const std::vector<BlockState*>& blocks);
  void* addPinnedCopy(const BlockPtr& block, int gpu);
  bool evictOne(int gpu);
  void drop(BlockState& block, int gpu);

  const Devices devices_;  // outlives the pools' memory
  Pool host_;
  std::deque<GpuMemory> gpus_;
  std::atomic<std::uint64_t> bytesToGpu_{0}, bytesToHost_{0}, madeOnGpu_{0}, migrations_{0}, evictions_{0},
      live_{0};
};

}  // namespace dcgn::flow::detail

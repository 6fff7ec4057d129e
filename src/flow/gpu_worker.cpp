// Feeds one GPU. Runs go in batches of one graph, so that small kernels share the cost of ordering and
// timing.
#include "firing.hpp"
#include "workers.hpp"

namespace dcgn::flow::detail {
namespace {

constexpr Seconds batchLength{150e-6};
constexpr std::size_t mostRuns = 32;
/// For estimates only: about half of what PCIe 5 carries.
constexpr double uploadRate = 25e9;

struct Batch {
  std::vector<Invocation> runs;
  std::vector<BlockState*> pinned;
  std::size_t footprint = 0;
  Seconds estimate{}, measured{};
};

Seconds uploadTime(const TaskState& task, int gpu) {
  std::size_t bytes = 0;
  for (const PortState& port : task.ports) {
    if (port.isOutput()) continue;
    const BlockState& block = nextBlock(task, port);
    if (!block.pending && (block.holders & only(gpu)) == 0) bytes += block.bytes();
  }
  return Seconds(static_cast<double>(bytes) / uploadRate);
}

class GpuWorker {
 public:
  GpuWorker(Core& core, int gpu) : core_(core), store_(*core.store), device_(store_.device(gpu)), gpu_(gpu) {}

  void serve() {
    Time lastWork = Clock::now();
    Lock lock = acquire(core_.mutex);
    while (!core_.stopping || !batches_.empty()) {
      if (finished_ > 0) lastWork = Clock::now();
      for (; finished_ > 0; --finished_) retireOldest();
      if (gather()) {
        lock.unlock();
        issue(batches_.back());
        collect();
        relock(lock);
      } else if (!batches_.empty() || core_.scheduler.anyForGpus()) {
        // No signal says that a batch is over, or that a task has waited long enough.
        core_.gpuWork.wait(lock, napAfter(Clock::now() - lastWork), [&] { return collect(); });
      } else if (!core_.stopping) {
        core_.gpuWork.wait(lock);
      }
    }
  }

 private:
  // These two have the lock.

  bool gather() {
    Scheduler& scheduler = core_.scheduler;
    if (!scheduler.hasRoom(gpu_)) return false;
    Batch batch;
    Seconds length{};
    for (const Time now = Clock::now(); batch.runs.size() < mostRuns;) {
      const Account* const opened = batch.runs.empty() ? nullptr : batch.runs.front().task->account;
      auto* const task = static_cast<TaskState*>(scheduler.pick(gpu_, now, opened));
      if (task == nullptr) break;
      // What is pinned stays within the budget, so eviction can always make room.
      const std::size_t footprint = std::min(task->footprint, store_.budget(gpu_));
      if (footprint_ + footprint > store_.budget(gpu_)) break;
      const Seconds cost = task->estimate + uploadTime(*task, gpu_);
      if (opened != nullptr && (task->account != opened || length + cost > batchLength)) break;
      footprint_ += footprint;
      batch.footprint += footprint;
      batch.estimate += task->estimate;
      length += cost;
      batch.runs.push_back(start(*task, gpu_));
    }
    if (batch.runs.empty()) return false;
    batches_.push_back(std::move(batch));
    scheduler.queueBatch(gpu_, length);
    if (store_.gpuCount() > 1) core_.gpuWork.notify();  // another may have been leaving its tasks to this one
    return true;
  }

  void retireOldest() {
    Batch& batch = batches_.front();
    const Time now = Clock::now();
    for (Invocation& run : batch.runs) {
      TaskState& task = *run.task;
      const Seconds share = batch.measured * (run.estimate / batch.estimate);
      task.estimate = std::max((task.estimate + share) / 2, Seconds(1e-6));
      core_.scheduler.update(task);
      task.graph.counters.gpuSeconds += share.count();
      Budget::settle(task.graph.account, share - run.estimate, gpu_, now);
      finish(run);
    }
    core_.gpuRuns[gpu_] += batch.runs.size();
    footprint_ -= batch.footprint;
    core_.scheduler.retireBatch(gpu_);
    batches_.pop_front();
  }

  // The rest do not.

  /// After a failure of the device itself its copies cannot be trusted, so every later run fails too.
  template <class Step>
  void drive(Step step) {
    try {
      if (!broken_) step();
    } catch (...) {
      broken_ = std::current_exception();
    }
  }

  void failIfBroken() const {
    if (broken_) std::rethrow_exception(broken_);
  }

  void stage(Invocation& run, Batch& batch) {
    run.checkRecords();
    for (const std::size_t index : run.task->arguments) {
      auto& [block, address] = run.slots[index];
      address = run.task->ports[index].isOutput() ? store_.pinOutput(block, gpu_)
                                                  : store_.pinInput(block, gpu_, uploads_);
      batch.pinned.push_back(block.get());
    }
  }

  void issue(Batch& batch) {
    uploads_.clear();
    bool hasKernels = false;
    for (Invocation& run : batch.runs) {
      run.attempt([&] {
        failIfBroken();
        stage(run, batch);
        hasKernels = hasKernels || run.task->code.kernel != nullptr;
      });
    }
    drive([&] { device_.begin(uploads_, hasKernels); });
    for (Invocation& run : batch.runs) {
      run.attempt([&] {
        failIfBroken();
        const bool launcher = run.task->code.kernel == nullptr;
        if (launcher) device_.flush();  // it may use the stream without asking for it again
        run.callBody(&device_);
        if (launcher) device_.checkLaunches();
      });
    }
    drive([&] { device_.end(); });
  }

  /// Whether any batch is ready to be retired.
  bool collect() {
    for (; finished_ < batches_.size(); ++finished_) {
      std::optional<Seconds> time;
      drive([&] { time = device_.poll(); });
      if (!time && !broken_) break;
      Batch& batch = batches_[finished_];
      batch.measured = time.value_or(Seconds{});
      for (BlockState* block : batch.pinned) store_.unpin(*block, gpu_);
      for (Invocation& run : batch.runs) {
        run.releaseInputs();
        run.attempt([&] {
          failIfBroken();
          fetchSizes(run);
        });
      }
    }
    return finished_ > 0;
  }

  /// The lock's holder reads a size port's value, and must not have to download it.
  void fetchSizes(const Invocation& run) {
    for (const std::size_t index : run.task->arguments) {
      const PortState& port = run.task->ports[index];
      for (const Channel* channel : port.channels) {
        if (port.isOutput() && channel->feeds(PortState::Role::size)) store_.onHost(*run.slots[index].block);
      }
    }
  }

  Core& core_;
  Store& store_;
  Device& device_;
  const int gpu_;
  std::deque<Batch> batches_;
  std::size_t finished_ = 0;  // of the oldest batches
  std::size_t footprint_ = 0;
  std::vector<Copy> uploads_;
  std::exception_ptr broken_;
};

}  // namespace

void serveGpu(Core& core, int gpu) { GpuWorker(core, gpu).serve(); }

}  // namespace dcgn::flow::detail

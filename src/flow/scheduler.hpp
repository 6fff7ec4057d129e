// Which ready task runs next, and where. It has no thread or lock of its own.
//
// A choice must not cost more when more tasks are ready. All of them age at one rate, so their order does not
// change while they wait, and they are kept sorted. Tasks that a GPU would take or leave for the same reasons
// share a queue, and a choice looks only at the next of each queue.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "budget.hpp"
#include "dcgn/flow/engine.hpp"
#include "store.hpp"

namespace dcgn::flow::detail {

/// Which queue a ready task is in: its graph's account, the GPUs that it allows and prefers, and whether its
/// kernel is long. What the policy ignores is left zero.
using QueueKey = std::tuple<const Account*, GpuSet, GpuSet, bool>;
/// Its place there. The lowest goes first, and among equals the one that became ready first.
using Place = std::pair<double, std::uint64_t>;

/// A task's next run. Whoever changes it while it is ready calls Scheduler::update.
struct Candidate {
  std::uint32_t id = 0;
  bool onGpu = false;
  Account* account = nullptr;
  int graphPriority = 1, priority = 0;
  int nice = 0;  ///< the lowest among the threads that pushed what its inputs came from

  GpuSet allowed = 0;        ///< are fit, and can have its inputs now
  GpuSet preferred = 0;      ///< hold the most of its inputs
  Seconds estimate{500e-6};  ///< of its GPU time

  // The scheduler's own.
  bool ready = false;
  Time readySince{};
  QueueKey queue{};
  Place place{};
};

class Scheduler {
 public:
  Scheduler(const Options& options, const std::vector<double>& strengths);

  /// Both may be repeated, and a repeated `add` is an `update`.
  void add(Candidate& candidate, Time now);
  void remove(Candidate& candidate);
  /// Sorts a changed candidate in again, if it is ready. It keeps its age.
  void update(Candidate& candidate);
  bool anyForGpus() const { return !forGpus_.empty(); }

  /// Null if nothing is to run there now. `where` is a GPU or theHost. A graph that has `opened` a batch
  /// may fill it under the budget, since batches of unequal lengths would cost graphs unequally.
  Candidate* pick(int where, Time now, const Account* opened = nullptr) const;
  /// The candidate is going to run there.
  void take(Candidate& candidate, int where);

  // A GPU's queue of batches, each with its estimated length. It is kept short, since it cannot be reordered.
  bool hasRoom(int gpu) const;
  void queueBatch(int gpu, Seconds length) { gpus_[gpu].queue.push_back(length); }
  void retireBatch(int gpu) { gpus_[gpu].queue.pop_front(); }

  Budget& budget() { return budget_; }
  /// How many candidates `pick` has looked at so far.
  std::uint64_t examined() const { return examined_; }

 private:
  struct Lane {
    double strength;
    std::deque<Seconds> queue;
  };

  using Queue = std::map<Place, Candidate*>;
  using Queues = std::map<QueueKey, Queue>;  ///< none is empty

  bool weighsPriority() const {
    return options_.policy == Policy::priority || options_.policy == Policy::dataAware;
  }
  double boost(const Candidate& candidate, Time now) const;
  QueueKey queueFor(const Candidate& candidate) const;
  double rankOf(const Candidate& candidate) const;
  void enqueue(Candidate& candidate);
  void dequeue(const Candidate& candidate);
  Candidate& nextOf(const Queue& queue, int where) const;
  bool precedes(const Candidate& one, const Candidate& other) const;
  bool suits(const Candidate& candidate, int gpu, GpuSet available, Time now) const;

  const Options options_;
  std::vector<Lane> gpus_;
  Queues forGpus_, forCpus_;
  std::uint64_t arrivals_ = 0;
  mutable std::uint64_t examined_ = 0;
  std::uint32_t lastOnGpu_ = 0, lastOnCpu_ = 0;
  Budget budget_;
};

}  // namespace dcgn::flow::detail

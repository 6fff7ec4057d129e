#include "scheduler.hpp"

#include <cmath>
#include <numeric>

namespace dcgn::flow::detail {
namespace {

constexpr std::size_t mostBatches = 8;
/// Enough work behind the running batch to hide its uploads and the feeding thread's delays.
constexpr Seconds lookahead{400e-6};
/// What one step of nice does to a thread's share of the CPU in Linux.
constexpr double niceFactor = 1.25;

}  // namespace

Scheduler::Scheduler(const Options& options, const std::vector<double>& strengths) : options_(options) {
  for (const double strength : strengths) gpus_.push_back({strength, {}});
}

QueueKey Scheduler::queueFor(const Candidate& candidate) const {
  if (!candidate.onGpu) return {};
  if (!weighsPriority()) return {nullptr, candidate.allowed, 0, false};
  return {candidate.account, candidate.allowed,
          options_.policy == Policy::dataAware ? candidate.preferred : 0, Budget::isLong(candidate.estimate)};
}

/// The lowest goes first. Where priorities count, it is minus the effective priority at the clock's zero.
double Scheduler::rankOf(const Candidate& candidate) const {
  if (weighsPriority()) return -(candidate.graphPriority + boost(candidate, Time{}));
  return options_.policy == Policy::fifo ? 0 : candidate.id;
}

void Scheduler::enqueue(Candidate& candidate) {
  candidate.queue = queueFor(candidate);
  candidate.place.first = rankOf(candidate);
  (candidate.onGpu ? forGpus_ : forCpus_)[candidate.queue].emplace(candidate.place, &candidate);
}

void Scheduler::dequeue(const Candidate& candidate) {
  Queues& queues = candidate.onGpu ? forGpus_ : forCpus_;
  const auto queue = queues.find(candidate.queue);
  queue->second.erase(candidate.place);
  if (queue->second.empty()) queues.erase(queue);
}

void Scheduler::add(Candidate& candidate, Time now) {
  if (std::exchange(candidate.ready, true)) return update(candidate);
  candidate.readySince = now;
  candidate.place.second = ++arrivals_;
  enqueue(candidate);
}

void Scheduler::remove(Candidate& candidate) {
  if (std::exchange(candidate.ready, false)) dequeue(candidate);
}

void Scheduler::update(Candidate& candidate) {
  if (!candidate.ready) return;
  if (candidate.queue == queueFor(candidate) && candidate.place.first == rankOf(candidate)) return;
  dequeue(candidate);
  enqueue(candidate);
}

bool Scheduler::hasRoom(int gpu) const {
  const std::deque<Seconds>& queue = gpus_[gpu].queue;
  return queue.empty() || (queue.size() < mostBatches &&
                           std::accumulate(queue.begin() + 1, queue.end(), Seconds{}) < lookahead);
}

double Scheduler::boost(const Candidate& candidate, Time now) const {
  return candidate.priority - candidate.nice + (now - candidate.readySince) / options_.ageing;
}

Candidate& Scheduler::nextOf(const Queue& queue, int where) const {
  ++examined_;
  if (options_.policy != Policy::firstAvailable) return *queue.begin()->second;
  // The search goes round the tasks from where it last stopped.
  const auto after = queue.lower_bound({(where == theHost ? lastOnCpu_ : lastOnGpu_) + 1.0, 0});
  return *(after != queue.end() ? after : queue.begin())->second;
}

/// For the next tasks of two queues for the GPUs.
bool Scheduler::precedes(const Candidate& one, const Candidate& other) const {
  if (options_.policy != Policy::firstAvailable) return one.place < other.place;
  return std::pair(one.id <= lastOnGpu_, one.id) < std::pair(other.id <= lastOnGpu_, other.id);
}

bool Scheduler::suits(const Candidate& candidate, int gpu, GpuSet available, Time now) const {
  GpuSet choice = candidate.allowed;
  if (const GpuSet home = choice & candidate.preferred; options_.policy == Policy::dataAware && home != 0) {
    if ((home & available) != 0 || boost(candidate, now) < options_.migrateAt) choice = home;
  }
  if ((choice & only(gpu)) == 0) return false;
  if (weighsPriority() && budget_.holdsBack(*candidate.account, candidate.estimate, gpu, now)) return false;
  if (options_.policy == Policy::firstAvailable) return true;

  const auto merit = [&](int index) {
    return std::pair(gpus_[index].strength, mostBatches - gpus_[index].queue.size());
  };
  const GpuSet rivals = choice & available & ~only(gpu);
  for (int other = 0; rivals != 0 && other < static_cast<int>(gpus_.size()); ++other) {
    if ((rivals & only(other)) != 0 && merit(other) > merit(gpu)) return false;
  }
  return true;
}

Candidate* Scheduler::pick(int where, Time now, const Account* opened) const {
  if (where == theHost) return forCpus_.empty() ? nullptr : &nextOf(forCpus_.begin()->second, where);
  GpuSet available = 0;
  for (int gpu = 0; gpu < static_cast<int>(gpus_.size()); ++gpu) available |= hasRoom(gpu) ? only(gpu) : 0;

  Seconds least = Seconds::max();
  if (weighsPriority() && opened == nullptr) {
    for (const auto& [key, queue] : forGpus_) {
      const Candidate& next = nextOf(queue, where);
      if (next.account->used[where] < least && suits(next, where, available, now))
        least = next.account->used[where];
    }
  }
  Candidate* best = nullptr;
  for (const auto& [key, queue] : forGpus_) {
    Candidate& next = nextOf(queue, where);
    if (weighsPriority() &&
        !(opened != nullptr ? next.account == opened : Budget::inCredit(*next.account, least, where)))
      continue;
    if ((best == nullptr || precedes(next, *best)) && suits(next, where, available, now)) best = &next;
  }
  return best;
}

void Scheduler::take(Candidate& candidate, int where) {
  remove(candidate);
  (where == theHost ? lastOnCpu_ : lastOnGpu_) = candidate.id;
  if (where == theHost) return;
  candidate.account->weight = candidate.graphPriority * std::pow(niceFactor, -candidate.nice);
  budget_.charge(*candidate.account, candidate.estimate, where);
}

}  // namespace dcgn::flow::detail

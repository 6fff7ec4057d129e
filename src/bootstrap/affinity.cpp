#include "bootstrap/affinity.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace dcgn::detail {
namespace {

Cpus common(const Cpus& a, const Cpus& b) {
  Cpus both;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
  return both;
}

/// Whole cores if there are enough of them, else hardware threads.
std::vector<Cpus> unitsOf(const std::vector<Cpus>& cores, const Cpus& allowed, std::size_t threads) {
  std::vector<Cpus> whole, single;
  for (const Cpus& core : cores) {
    const Cpus usable = common(core, allowed);
    if (!usable.empty()) whole.push_back(usable);
    for (const int cpu : usable) single.push_back({cpu});
  }
  return whole.size() >= threads ? whole : single;
}

std::vector<Cpus> divide(const std::vector<Cpus>& units, std::size_t threads) {
  std::vector<Cpus> parts(threads);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const bool last = threads == 1 || i + 1 == units.size();
    Cpus& part = last ? parts.back() : parts[i * (threads - 1) / (units.size() - 1)];
    part.insert(part.end(), units[i].begin(), units[i].end());
    std::sort(part.begin(), part.end());
  }
  return parts;
}

}  // namespace

Affinity planAffinity(const std::vector<Cpus>& cores, const std::vector<CpuDemand>& node, int me) {
  const CpuDemand& mine = node[me];
  std::set<int> reach;
  std::size_t threads = 0;
  bool alike = true;
  for (const CpuDemand& other : node) {
    if (common(other.allowed, mine.allowed).empty()) continue;
    reach.insert(other.allowed.begin(), other.allowed.end());
    threads += other.threads;
    alike = alike && other.allowed == mine.allowed;
  }
  const bool crowded = threads > reach.size() || static_cast<std::size_t>(mine.threads) > mine.allowed.size();
  Affinity loose{std::vector<Cpus>(mine.threads, mine.allowed), crowded};
  std::vector<Cpus> free = unitsOf(cores, mine.allowed, threads);
  const std::size_t units = free.size();
  if (crowded || !alike || mine.threads == 0 || units < threads) return loose;

  for (const CpuDemand& other : node) {
    if (other.allowed != mine.allowed) continue;
    const auto far = std::stable_partition(
        free.begin(), free.end(), [&](const Cpus& unit) { return !common(unit, other.nearGpu).empty(); });
    const auto end = free.begin() + static_cast<std::ptrdiff_t>(units * other.threads / threads);
    // Cores beside the GPU are worth more than many cores.
    if (&other == &mine)
      return {
          divide({free.begin(), far - free.begin() >= mine.threads ? std::min(far, end) : end}, mine.threads),
          false};
    free.erase(free.begin(), end);
  }
  return loose;
}

}  // namespace dcgn::detail

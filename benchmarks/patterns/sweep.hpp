// Measures an everyday pattern over a range of sizes, beside what it is compared with.
#pragma once

#include <functional>
#include <optional>

#include "harness/report.hpp"
#include "patterns/everyday.hpp"

namespace bench {

/// In the order of Everyday::Kind.
inline const std::vector<std::string> everydayTests{
    "halo-2d",           "halo-3d",      "shifts",         "round-trip",
    "posted-round-trip", "out-of-order", "master-workers", "calls"};

/// The median round, but on a torus the mean: there a rank can run ahead of the slowest links, and then wait.
double roundTime(const Everyday& pattern, const Times& times);

/// The ranks from `first` to `last` form a torus that is as near to a square or a cube as their number
/// allows.
Everyday everydayOf(const std::string& test, std::size_t bytes, int first, int last);

/// The doubling `sizes`, and between each two the size that is 11/8 of the smaller. Those double too, and the
/// small ones end within a word.
std::vector<std::size_t> sweptSizes(const std::vector<std::size_t>& sizes);

/// A time that stands beside the pattern's own at each size.
struct Comparison {
  const char *key, *heading;
  const char* ratio;  ///< what the ratio of the two is called
  /// In microseconds, or nothing for a pattern that has no such comparison.
  std::function<std::optional<double>(const Everyday&, Rounds, int threads)> time;
  bool isNumerator = false;
};

using PlayEveryday = std::function<Times(const Everyday&, Rounds, int threads)>;

void sweep(const PlayEveryday& play, int ranks, int threads, const std::vector<Comparison>& baselines,
           const Test& test, const Options& options, Report& report);

template <class Ranks>
void measureEveryday(Ranks& ranks, const std::vector<Comparison>& baselines, const Test& test,
                     const Options& options, Report& report) {
  if (options.idleRanks > ranks.size() - 2)
    throw Refusal("--idle must leave two ranks to play; lower it, or add ranks");
  ranks.requireFirstRanks(options.idleRanks + 1);
  const PlayEveryday play = [&](const Everyday& pattern, Rounds rounds, int threads) {
    return ranks.play(pattern, rounds, threads);
  };
  for (const int threads : ranks.threadCounts())
    sweep(play, ranks.size(), threads, baselines, test, options, report);
}

}  // namespace bench

#include "patterns/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace bench {
namespace {

using Kind = Everyday::Kind;

/// The ratios of one sweep, of which it prints the worst and the best.
class Ratios {
 public:
  void add(const std::string& name, const std::string& where, double numerator, double denominator) {
    if (denominator > 0) points_[name].emplace_back(numerator / denominator, where);
  }

  void print(const Report& report) const {
    for (const auto& [name, points] : points_) {
      const auto [best, worst] = std::minmax_element(points.begin(), points.end());
      report.remark(fmt::format("{}: worst {:.2f} ({}), best {:.2f} ({})", name, worst->first, worst->second,
                                best->first, best->second));
    }
  }

 private:
  std::map<std::string, std::vector<std::pair<double, std::string>>> points_;
};

/// The largest divisor of `ranks` that is no more than its root of that degree.
int shortestSide(int ranks, int dimensions) {
  int side = 1;
  for (int longer = 2; std::pow(longer, dimensions) <= ranks; ++longer)
    if (ranks % longer == 0) side = longer;
  return side;
}

/// Fewer where a round has more messages. They are the same at every size, since sizes are compared.
Rounds roundsOf(const Everyday& pattern, const Options& options) {
  const Rounds usual = pattern.isRoundTrip()                 ? Rounds{20, 200}
                       : pattern.isOnTorus()                 ? Rounds{10, 60}
                       : pattern.kind == Kind::masterWorkers ? Rounds{2, 12}
                                                             : Rounds{5, 30};
  return options.rounds(0, usual);
}

/// The parts of a round that the figures are given for.
int legsOf(const Everyday& pattern) {
  if (pattern.kind == Kind::masterWorkers) return pattern.last - pattern.first;
  return pattern.kind == Kind::calls ? Everyday::window : 1;
}

std::vector<Figure> rowOf(const Everyday& pattern, const Times& times) {
  return {{"bytes", "Size", static_cast<double>(pattern.bytes), 0},
          {"rounds", nullptr, static_cast<double>(times.rounds.size()), 0},
          {"round_us", "Round (us)", roundTime(pattern, times)},
          {"p50_us", "P50 (us)", times.percentile(50) / legsOf(pattern)},
          {"p99_us", "P99 (us)", times.percentile(99) / legsOf(pattern)}};
}

/// The same ranks in a pattern that differs in one respect.
std::vector<Comparison> variations(const PlayEveryday& play, const Options& options) {
  const auto withBacklog = [&play](Everyday::Backlog backlog) {
    return [&play, backlog](Everyday pattern, Rounds rounds, int threads) {
      pattern.backlog = backlog;
      return roundTime(pattern, play(pattern, rounds, threads));
    };
  };
  const auto blocking = [&play](Everyday pattern, Rounds rounds, int threads) -> std::optional<double> {
    if (pattern.kind != Kind::postedRoundTrip) return std::nullopt;
    pattern.kind = Kind::roundTrip;
    return roundTime(pattern, play(pattern, rounds, threads));
  };
  std::vector<Comparison> all{{"blocking_us", "Blocking (us)", "nonblocking over blocking", blocking}};
  if (!options.backlog) return all;
  all.push_back({"pending_us", "Pending (us)", "with a receive pending, over without",
                 withBacklog(Everyday::Backlog::pendingReceive), true});
  all.push_back({"unexpected_us", "Unexpected (us)", "with an unexpected message, over without",
                 withBacklog(Everyday::Backlog::unexpectedMessage), true});
  return all;
}

void measureCalls(const PlayEveryday& play, Everyday pattern, Series series, const Options& options,
                  Report& report) {
  using Call = Everyday::Call;
  const Rounds rounds = roundsOf(pattern, options);
  pattern.timedCall = Call::sync;
  const double sync = roundTime(pattern, play(pattern, rounds, series.threads));
  Ratios ratios;
  for (const auto& [call, name] :
       {std::pair{Call::irecv, "irecv"}, {Call::isend, "isend"}, {Call::toNoRank, "sendRecv with noRank"}}) {
    pattern.timedCall = call;
    series.variant = name;
    const Times times = play(pattern, rounds, series.threads);
    std::vector<Figure> row = rowOf(pattern, times);
    row.push_back({"sync_us", "sync() (us)", sync});
    report.add(series, row);
    ratios.add("a call over sync()", name, roundTime(pattern, times), sync);
  }
  ratios.print(report);
}

}  // namespace

double roundTime(const Everyday& pattern, const Times& times) {
  return (pattern.isOnTorus() ? times.mean() : times.percentile(50)) / legsOf(pattern);
}

Everyday everydayOf(const std::string& test, std::size_t bytes, int first, int last) {
  const auto kind =
      static_cast<Kind>(std::find(everydayTests.begin(), everydayTests.end(), test) - everydayTests.begin());
  const int ranks = last - first + 1;
  const int depth = kind == Kind::halo3d ? shortestSide(ranks, 3) : 1,
            height = shortestSide(ranks / depth, 2);
  return {kind, bytes, first, last, ranks / depth / height, height, depth};
}

std::vector<std::size_t> sweptSizes(const std::vector<std::size_t>& sizes) {
  std::vector<std::size_t> swept;
  for (const std::size_t bytes : sizes) {
    swept.push_back(bytes);
    const std::size_t between = bytes * 11 / 8;
    if (between > bytes && between < sizes.back()) swept.push_back(between);
  }
  return swept;
}

void sweep(const PlayEveryday& play, int ranks, int threads, const std::vector<Comparison>& baselines,
           const Test& test, const Options& options, Report& report) {
  if (threads > Everyday::mostThreads)
    throw Refusal(fmt::format("--threads can be at most {} for these patterns", Everyday::mostThreads));
  const Series series{test.name, "", threads};
  Everyday pattern = everydayOf(test.name, sizeof(Word), options.idleRanks, ranks - 1);
  if (pattern.kind == Kind::calls) return measureCalls(play, pattern, series, options, report);

  std::vector<Comparison> comparisons = variations(play, options);
  comparisons.insert(comparisons.begin(), baselines.begin(), baselines.end());
  const Rounds rounds = roundsOf(pattern, options);
  std::map<std::size_t, double> earlier;
  Ratios ratios;
  for (const std::size_t bytes : sweptSizes(test.sizes)) {
    pattern.bytes = bytes;
    const Times times = play(pattern, rounds, threads);
    const double own = roundTime(pattern, times);
    std::vector<Figure> row = rowOf(pattern, times);
    for (const Comparison& comparison : comparisons) {
      const std::optional<double> other = comparison.time(pattern, rounds, threads);
      if (!other) continue;
      row.push_back({comparison.key, comparison.heading, *other});
      ratios.add(comparison.ratio, fmt::format("{} B", bytes), comparison.isNumerator ? *other : own,
                 comparison.isNumerator ? own : *other);
    }
    report.add(series, row);
    if (const auto half = earlier.find(bytes / 2); bytes % 2 == 0 && half != earlier.end())
      ratios.add("over half the size", fmt::format("{} B", bytes), own, half->second);
    earlier[bytes] = own;
  }
  ratios.print(report);
}

}  // namespace bench

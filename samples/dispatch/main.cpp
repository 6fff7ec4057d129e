// Sets up, times and checks the mixture-of-experts layer, which is in dispatch.cu.
#include <fmt/format.h>

#include <algorithm>

#include "common/job.hpp"
#include "dispatch/dispatch.hpp"
#include "dispatch/routing.hpp"

namespace samples {
namespace {

constexpr int floatsInFeatures = sizeof(Features) / sizeof(float);

struct Problem {
  int tokens = 64;
  int width = 512;
  int rounds = 100;

  int tokenLength() const { return width / floatsInFeatures; }
  std::size_t length(int count) const { return static_cast<std::size_t>(count) * tokenLength(); }
};

std::vector<Features> firstTokens(int rank, const Problem& problem) {
  std::vector<Features> tokens(problem.length(problem.tokens));
  unsigned number = rank * 7919U;
  for (Features& features : tokens)
    for (float& value : features.values) value = static_cast<float>(++number % 1'000'003);
  return tokens;
}

/// How many tokens each expert gets. Collective.
std::vector<double> countArrivals(Job& job, const Problem& problem) {
  std::vector<double> counts(job.size());
  for (const int rank : job.localRanks())
    for (int token = 0; token < problem.tokens; ++token) ++counts[expertOf(rank, token, job.size())];
  return job.sum(counts);
}

DispatchTask makeTask(Job& job, int rank, const Problem& problem, int arrivals) {
  RankMemory& memory = job.memory();
  const Routing routing(rank, problem.tokens, job.size());
  const auto inFeatures = [&](const std::vector<int>& counts) {
    std::vector<std::size_t> lengths(counts.size());
    std::transform(counts.begin(), counts.end(), lengths.begin(),
                   [&](int count) { return problem.length(count); });
    return memory.upload(rank, lengths);
  };
  return {
      problem.rounds,
      problem.tokens,
      problem.tokenLength(),
      memory.allocate<Features>(rank, problem.length(problem.tokens)),
      memory.allocate<Features>(rank, problem.length(problem.tokens)),
      memory.upload(rank, routing.places),
      {inFeatures(routing.counts), inFeatures(routing.firsts)},
      {memory.allocate<std::size_t>(rank, job.size()), memory.allocate<std::size_t>(rank, job.size() + 1)},
      memory.allocate<Features>(rank, problem.length(arrivals)),
      nullptr,
      arrivals,
      false};
}

/// For a job whose ranks all share one memory.
void usePlainStores(Job& job, std::vector<DispatchTask>& tasks, const Problem& problem) {
  std::vector<int> filled(job.size());
  for (const int rank : job.localRanks()) {
    std::vector<Home> homes(problem.tokens);
    for (int token = 0; token < problem.tokens; ++token) {
      const int expert = expertOf(rank, token, job.size());
      homes[token].token = tasks[expert].arrived + problem.length(filled[expert]++);
    }
    tasks[rank].homes = job.memory().upload(rank, homes);
  }
}

/// Against a reference that sends nothing.
int countWrongValues(Job& job, int rank, const DispatchTask& task, const Problem& problem) {
  const std::vector<Features> first = firstTokens(rank, problem),
                              last = job.memory().read(rank, task.tokens, first.size());
  int wrong = 0;
  for (int token = 0; token < problem.tokens; ++token) {
    const int expert = expertOf(rank, token, job.size());
    for (std::size_t i = problem.length(token); i < problem.length(token + 1); ++i) {
      Features expected = first[i];
      for (int round = 0; round < problem.rounds; ++round)
        for (float& value : expected.values) value = combined(value, transformed(value, expert));
      for (int k = 0; k < floatsInFeatures; ++k) wrong += expected.values[k] != last[i].values[k] ? 1 : 0;
    }
  }
  return wrong;
}

int dispatch(Job& job) {
  Problem problem;
  bool verifies = false;
  CommandLine options("dispatch", "Routes each rank's tokens to random experts, and combines their answers.");
  options.number("--tokens", problem.tokens, 1, 1 << 16, "Tokens of each rank");
  options.number("--width", problem.width, floatsInFeatures, 1 << 14, "Floats in a token");
  options.number("--rounds", problem.rounds, 1, 1'000'000, "Times that the tokens pass the layer");
  options.flag("--verify", verifies, "Check every token against a reference");
  job.offerRuns(options);
  job.parse(options);
  if (problem.width % floatsInFeatures != 0)
    job.stopIf(
        Stop{fmt::format("--width must be a multiple of {}, not {}", floatsInFeatures, problem.width)});

  const std::vector<double> arrivals = countArrivals(job, problem);
  const double tokenBytes = problem.width * 1.0 * sizeof(float);
  job.requireHostMemory([&](int rank) { return (2.0 * problem.tokens + arrivals[rank]) * tokenBytes; },
                        2.0 * problem.tokens * tokenBytes);
  job.announce(
      fmt::format("{} of {} bytes for each rank", counted(problem.tokens, "token", "tokens"), tokenBytes));

  std::vector<DispatchTask> tasks;
  for (const int rank : job.localRanks())
    tasks.push_back(makeTask(job, rank, problem, static_cast<int>(arrivals[rank])));

  double wrong = 0;
  const auto secondsForRound = [&](bool onlySends) {
    for (DispatchTask& task : tasks) task.onlySends = onlySends;
    const double seconds = job.measure(tasks, [&] {
      for (std::size_t i = 0; i < tasks.size(); ++i)
        job.memory().write(job.localRanks()[i], tasks[i].tokens, firstTokens(job.localRanks()[i], problem));
    });
    for (std::size_t i = 0; verifies && !onlySends && i < tasks.size(); ++i)
      wrong += countWrongValues(job, job.localRanks()[i], tasks[i], problem);
    return seconds / problem.rounds;
  };
  const double seconds = secondsForRound(false);
  job.say(fmt::format("rate: {:.4g} million tokens/s ({:.1f} us a round)",
                      problem.tokens / seconds / 1e6 * job.size(), seconds * 1e6));
  if (job.processCount() == 1 && job.memory().isOneSpace(job.size())) {
    const double sending = secondsForRound(true);
    usePlainStores(job, tasks, problem);
    const double plain = secondsForRound(false), storing = secondsForRound(true);
    job.say(fmt::format("rate of plain stores: {:.1f} us a round; the collectives take {:.2f} times as long",
                        plain * 1e6, seconds / plain));
    job.say(fmt::format(
        "rate of the way to the experts: {:.1f} us by allToAllV, {:.2f} times that of plain stores",
        sending * 1e6, sending / storing));
  }
  return verifies ? job.verdict("values that differ from the reference", wrong, 0) : 0;
}

}  // namespace
}  // namespace samples

int main(int argc, char** argv) {
  return samples::Job::main(argc, argv, {/*cpuRanks=*/4, /*slotsPerGpu=*/64, /*thinsOut=*/true},
                            samples::dispatch);
}

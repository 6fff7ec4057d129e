#include "harness/job.hpp"

#include <fmt/format.h>

#include "common/host.hpp"

namespace bench {
namespace {

constexpr double patienceSeconds = 30;

int ranksOf(dcgn::Runtime& runtime) {
  int ranks = runtime.cpuRanks();
  for (const dcgn::Gpu& gpu : runtime.gpus()) ranks += gpu.slotCount();
  return ranks;
}

}  // namespace

int Job::main(int argc, char** argv, Usage usage, int slots, const Measure& measure) {
  dcgn::Config defaults;
  defaults.cpuRanks = dcgn::visibleGpus() > 0 ? 0 : 2;
  defaults.slotsPerGpu = slots;
  defaults.timeout = patienceSeconds;
  usage.takes |= takesThreads | takesRankKinds;
  usage.footer = "Ranks and communication:\n" + dcgn::flagsHelp();

  std::optional<dcgn::Runtime> runtime(std::in_place, argc, argv, defaults);
  const bool isFirst = runtime->process() == 0;
  try {
    const Options options = parse(usage, argc, argv);
    // The blocks of a lone grid still have one another to meet.
    if (runtime->size() < 2 && !options.blocks)
      throw Refusal("this takes two ranks or more; raise --cpu-ranks or --slots-per-gpu, or use mpirun");
    Report report(options, isFirst);
    {
      Job job(*runtime, options);
      job.requireFirstRanks(1);
      report.describe(job.facts());
      for (const Test& test : options.tests) measure(job, test, options, report);
    }
    runtime.reset();  // waits for the other processes, and so for their checks
    report.finish();
    return 0;
  } catch (const Refusal& refusal) {
    if (isFirst) refusal.print();
    return refusal.exitStatus;
  } catch (const std::exception& error) {
    samples::fail(error.what());
  }
}

Job::Job(dcgn::Runtime& runtime, const Options& options) : runtime_(runtime), options_(options) {
  const bool pins = !runtime.gpus().empty() && runtime.cpuRanks() > 0 && !options.pageable;
  seatings_.emplace_back(pins ? Memory::pinned : Memory::pageable, runtime.firstRank());
  for (const dcgn::Gpu& gpu : runtime.gpus()) seatings_.emplace_back(Memory::device, gpu.firstRank());
}

void Job::requireFirstRanks(int count) const {
  if (runtime_.process() == 0 && ranksOf(runtime_) < count) {
    throw std::runtime_error(
        fmt::format("the first process keeps the time, and needs {} ranks for that but has {}; give it more "
                    "or lower --pairs or --idle",
                    count, ranksOf(runtime_)));
  }
}

std::vector<int> Job::threadCounts() const {
  // Another process may have slots, and all must play the same number of times.
  if (runtime_.gpus().empty() && options_.threads.size() == 1) return {0};
  return options_.warps ? std::vector<int>{32} : options_.threads;
}

Facts Job::facts() const {
  Facts facts{{"processes", std::int64_t{runtime_.processCount()}},
              {"ranks", std::int64_t{size()}},
              {"cpu_ranks", std::int64_t{runtime_.cpuRanks()}},
              {"slots", std::int64_t{ranksOf(runtime_) - runtime_.cpuRanks()}}};
  if (runtime_.gpus().empty()) return facts;
  const dcgn::Gpu& gpu = runtime_.gpus().front();
  facts.emplace_back("slot", std::string(options_.warps ? "warp" : options_.grids ? "grid" : "block"));
  facts.emplace_back("direct", gpu.reachesDirectly(0) && gpu.reachesDirectly(size() - 1));
  facts.emplace_back("dmap", gpu.missingFor(dcgn::Transfer::dmap).empty());
  return facts;
}

std::vector<const Seat*> Job::arrange(const NeedsOf& needsOf, Rounds rounds) {
  std::vector<const Seat*> seats;
  const auto seat = [&](int firstRank, int count) {
    std::vector<Needs> needs(count);
    for (int i = 0; i < count; ++i) needs[i] = needsOf(firstRank + i);
    seats.push_back(count == 0 ? nullptr : seatings_[seats.size()].arrange(needs, rounds));
  };
  seat(runtime_.firstRank(), runtime_.cpuRanks());
  for (const dcgn::Gpu& gpu : runtime_.gpus()) {
    selectDevice(gpu.device());
    seat(gpu.firstRank(), gpu.slotCount());
  }
  return seats;
}

Times Job::collect() {
  runtime_.wait();
  Times times = runtime_.cpuRanks() > 0 ? seatings_.front().collect() : Times{};
  for (std::size_t i = 0; i < runtime_.gpus().size(); ++i) {
    selectDevice(runtime_.gpus()[i].device());
    times.add(seatings_[i + 1].collect());
  }
  return times;
}

}  // namespace bench

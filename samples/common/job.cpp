#include "common/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <numeric>

#include "common/arithmetic.hpp"
#include "common/host.hpp"

namespace samples {
namespace {

/// Unwinds to Job::main once all processes have agreed to stop.
struct Stopped : std::exception {
  explicit Stopped(int code) : exitCode(code) {}
  int exitCode;
};

/// What the user gave for one of the runtime's settings, which the defaults must fit around.
std::optional<std::string> userSetting(const std::vector<char*>& arguments, const std::string& flag,
                                       const char* variable) {
  std::optional<std::string> value;
  if (const char* text = std::getenv(variable); text != nullptr && *text != '\0') value = text;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string argument = arguments[i];
    if (argument == flag && i + 1 < arguments.size()) value = arguments[i + 1];
    if (argument.rfind(flag + '=', 0) == 0) value = argument.substr(flag.size() + 1);
  }
  return value;
}

}  // namespace

std::string counted(int count, const char* one, const char* several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

int Job::main(int argc, char** argv, Layout layout, const std::function<int(Job&)>& sample) {
  Job job(argc, argv);
  try {
    job.start(layout);
    return sample(job);
  } catch (const Stopped& stopped) {
    return stopped.exitCode;
  } catch (const std::bad_alloc&) {
    fail("out of host memory; try a smaller --size");
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void Job::start(Layout layout) {
  const bool usesGpu = userSetting(arguments_, "--gpus", "DCGN_GPUS") != "0" && dcgn::visibleGpus() > 0;
  dcgn::Config config;
  config.cpuRanks = usesGpu ? 0 : layout.cpuRanks;
  config.slotsPerGpu = layout.slotsPerGpu;

  ownArguments_ = arguments_;
  ownArguments_.push_back(nullptr);
  int argc = static_cast<int>(arguments_.size());
  char** argv = ownArguments_.data();
  memory_.reset();
  runtime_.emplace(argc, argv, config);
  memory_.emplace(*runtime_);
  ownArguments_.resize(argc);

  int ranks = runtime_->cpuRanks();
  for (dcgn::Gpu& gpu : runtime_->gpus()) ranks += gpu.slotCount();
  if (ranks == 0) fail("every process needs at least one rank; try --cpu-ranks 1");
  localRanks_.resize(ranks);
  std::iota(localRanks_.begin(), localRanks_.end(), runtime_->firstRank());

  const bool chosen = userSetting(arguments_, "--cpu-ranks", "DCGN_CPU_RANKS") ||
                      (usesGpu && userSetting(arguments_, "--slots-per-gpu", "DCGN_SLOTS_PER_GPU"));
  const std::vector<double> totals = sum({static_cast<double>(runtime_->cpuRanks()), chosen ? 1.0 : 0.0});
  cpuRanks_ = static_cast<int>(totals[0]);
  userChoseLayout_ = totals[1] > 0;
}

void Job::stopIf(const std::optional<Stop>& reason) {
  constexpr double carryOn = -1;
  const std::vector<double> codes = gather(reason ? reason->exitCode() : carryOn);
  const auto first = std::find_if(codes.begin(), codes.end(), [](double code) { return code != carryOn; });
  if (first == codes.end()) return;

  if (reason && first - codes.begin() == runtime_->process()) reason->print();
  throw Stopped(static_cast<int>(*first));
}

void Job::requireHostMemory(const std::function<double(int rank)>& bytesOfRank, double otherBytes) {
  constexpr double gibibyte = 1U << 30U;
  double needed = otherBytes;
  for (int i = 0; i < runtime_->cpuRanks(); ++i) needed += bytesOfRank(localRanks_[i]);
  const double share = hostMemoryShare();

  std::optional<Stop> refusal;
  if (needed > share) {
    refusal =
        Stop{fmt::format("process {} needs {:.1f} GiB of host memory but has {:.1f}; try a smaller --size",
                         runtime_->process(), needed / gibibyte, share / gibibyte)};
  }
  stopIf(refusal);
}

std::vector<double> Job::gather(double value) {
  std::vector<double> values(processCount());
  values[runtime_->process()] = value;
  return sum(values);
}

void Job::say(const std::string& line) const {
  if (isFirstProcess()) std::cout << line + '\n' << std::flush;
}

void Job::announce(const std::string& problem) const {
  say(fmt::format("{}: {} on {} and {} in {}", program_invocation_short_name, problem,
                  counted(cpuRanks(), "CPU rank", "CPU ranks"), counted(slots(), "slot", "slots"),
                  counted(processCount(), "process", "processes")));
}

int Job::verdict(const std::string& measure, double error, double tolerance) {
  const std::vector<double> errors = gather(error);
  const double worst = std::accumulate(errors.begin(), errors.end(), 0.0, worse);
  const bool passed = worst <= tolerance;
  say(fmt::format("verify: {}, error {:.3g} ({}; at most {:.3g} allowed)", passed ? "passed" : "FAILED",
                  worst, measure, tolerance));
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace samples

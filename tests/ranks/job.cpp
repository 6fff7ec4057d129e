#include "ranks/job.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <string>

#include "catch.hpp"

namespace ranks {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr std::size_t affordableBytes = 70'001;
#else
constexpr std::size_t affordableBytes = pastAllThresholds;
#endif

int hashOfHostName() {
  std::array<char, 256> name{};
  if (gethostname(name.data(), name.size() - 1) != 0) throw std::runtime_error("gethostname failed");
  return static_cast<int>(std::hash<std::string>{}(name.data()) % 1'000'000'007);
}

const char* nameOf(Case which) {
  static constexpr const char* names[] = {
#define RANK_CASE_TEXT(name) #name,
      RANK_CASES(RANK_CASE_TEXT)
#undef RANK_CASE_TEXT
  };
  return names[static_cast<int>(which)];
}

const Kind* chosenKind() {
  const char* name = std::getenv("DCGN_TEST_KIND");
  if (name == nullptr) return nullptr;
  for (const Kind& kind : kinds()) {
    if (std::string(name) == kind.name) return &kind;
  }
  throw std::runtime_error(std::string("this program has no kind of slot called ") + name);
}

dcgn::Config configFor(const JobOptions& options) {
  dcgn::Config config;
  config.kinds = hasSlots() ? dcgn::Kinds::both : dcgn::Kinds::cpuOnly;
  config.gpus = hasSlots() ? 1 : 0;
  config.cpuRanks = 2;
  config = options.layout.value_or(config);
  config.errors = options.errors;
  return config;
}

// Of thousands of ranks that fail alike, a few say enough.
Tally judge(const Task& task, const std::vector<Report>& reports) {
  Tally tally;
  int shown = 0;
  int passed = 0;
  for (int i = 0; i < task.rankCount; ++i) {
    const Report& report = reports[i];
    tally.add(report.tally);
    const int rank = task.firstRank + i;
    const bool ran = report.rank == rank && report.checks > 0 && report.threadsFinished == report.threads;
    if (ran && report.failures == 0) {
      ++passed;
    } else if (++shown > 3) {
      continue;
    } else if (report.failures != 0) {
      FAIL_CHECK("rank " << rank << ": " << report.where << "\ngot " << report.actual << ", expected "
                         << report.expected << " (note " << report.note << ", " << report.failures
                         << " failures)");
    } else {
      FAIL_CHECK("rank " << rank << " did not run the case: it called itself rank " << report.rank
                         << ", made " << report.checks << " checks, and " << report.threadsFinished << " of "
                         << report.threads << " threads finished");
    }
  }
  CHECK(passed == task.rankCount);
  return tally;
}

}  // namespace

bool hasSlots() { return chosenKind() != nullptr; }

std::size_t defaultMaxBytes() {
  return hasSlots() ? std::min(chosenKind()->maxBytes, affordableBytes) : affordableBytes;
}

std::uint32_t givenSeed() {
  const char* seed = std::getenv("DCGN_TEST_SEED");
  return seed != nullptr ? std::stoul(seed) : 2009;
}

Job::Job(const JobOptions& options) : runtime_(configFor(options)), maxBytes_(options.maxBytes) {
  REQUIRE(runtime_.size() >= 2);
  if (hasSlots()) useKind(*chosenKind());
  cpuTask_ = taskFor(nullptr, runtime_.firstRank(), runtime_.cpuRanks(), options);
  for (const dcgn::Gpu& gpu : runtime_.gpus()) {
    gpuTasks_.push_back(taskFor(&gpu, gpu.firstRank(), gpu.slotCount(), options));
  }
}

void Job::useKind(const Kind& kind) {
  kind_ = &kind;
  threads_ = kind.threads;
}

void Job::useForeign(const std::function<Region(const dcgn::Gpu*, int)>& make) {
  cpuTask_.foreign = make(nullptr, cpuTask_.rankCount);
  for (std::size_t g = 0; g < gpuTasks_.size(); ++g)
    gpuTasks_[g].foreign = make(&gpus()[g], gpuTasks_[g].rankCount);
}

void Job::run(Case which, Params params) { run(static_cast<int>(which), nameOf(which), params); }

void Job::run(int which, const char* name, Params params) {
  if (params.maxBytes == 0) params.maxBytes = maxBytes_;
  const std::string title = std::string(name) + ", distance " + std::to_string(params.distance) +
                            (kind_ != nullptr ? ", " + std::to_string(threads_) + " threads" : "");
  INFO(title);
  // A job that ends in the middle gives Catch2 no chance to say where it was.
  if (runtime_.process() == 0) std::fprintf(stderr, "running %s\n", title.c_str());

  std::vector<dcgn::Gpu>& gpus = runtime_.gpus();
  std::vector<std::vector<Report>> gpuReports;
  for (std::size_t g = 0; g < gpus.size(); ++g) {
    Task& task = gpuTasks_[g];
    task.which = which;
    task.params = params;
    gpuReports.emplace_back(task.rankCount);
    copy(gpus[g], task.reports, gpuReports[g].data(), task.rankCount * sizeof(Report));
  }
  std::vector<Report> cpuReports(cpuTask_.rankCount);
  cpuTask_.which = which;
  cpuTask_.params = params;
  cpuTask_.reports = cpuReports.data();

  launchOnCpuRanks(runtime_, cpuTask_);
  for (std::size_t g = 0; g < gpus.size(); ++g) kind_->launch(gpus[g], gpuTasks_[g], threads_);
  runtime_.wait();

  tally_.add(judge(cpuTask_, cpuReports));
  for (std::size_t g = 0; g < gpus.size(); ++g) {
    const Task& task = gpuTasks_[g];
    copy(gpus[g], gpuReports[g].data(), task.reports, task.rankCount * sizeof(Report));
    tally_.add(judge(task, gpuReports[g]));
  }
  std::fflush(stdout);
}

void Job::runOnRings(std::initializer_list<Case> cases, Params params) {
  for (const Case which : cases) {
    for (const int distance : std::set<int>{1, size() / 2, size() - 1}) {
      params.distance = distance;
      run(which, params);
    }
  }
}

Task Job::taskFor(const dcgn::Gpu* gpu, int firstRank, int rankCount, const JobOptions& options) {
  Task task;
  task.process = runtime_.process();
  task.node = hashOfHostName();
  task.firstRank = firstRank;
  task.rankCount = rankCount;
  if (rankCount == 0) return task;

  task.own = allocateRegion(gpu, Memory::device, rankCount, options.bytesPerRank);
  if (gpu != nullptr) {
    task.reports =
        reinterpret_cast<Report*>(allocateRegion(gpu, Memory::device, rankCount, sizeof(Report)).data);
  }
  if (options.foreign && !runtime_.gpus().empty()) {
    const std::size_t bytes = 2 * options.maxBytes + 1'000;
    task.foreign = gpu != nullptr
                       ? allocateRegion(gpu, *options.foreign, rankCount, bytes)
                       : allocateRegion(&runtime_.gpus().front(), Memory::device, rankCount, bytes);
  }
  return task;
}

// Without a GPU, it is plain host memory.
Region Job::allocateRegion(const dcgn::Gpu* gpu, Memory memory, int rankCount, std::size_t bytesEach) {
  bytesEach = (bytesEach + 15) / 16 * 16;
  const std::size_t bytes = bytesEach * rankCount;
  memory_.push_back(gpu != nullptr ? allocate(*gpu, memory, bytes)
                                   : std::shared_ptr<void>(new unsigned char[bytes],
                                                           std::default_delete<unsigned char[]>()));
  return {static_cast<unsigned char*>(memory_.back().get()), bytesEach};
}

}  // namespace ranks

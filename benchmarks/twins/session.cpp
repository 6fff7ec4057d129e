// A Job on plain MPI and CUDA, in place of samples/common/session.cpp: each process is one rank on one GPU.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "support/cuda_aware.hpp"
#include "twins/twin.hpp"

namespace samples {
namespace {

// In Way's order.
constexpr std::array wayNames{"staged", "overlapped", "pinned", "device", "device-overlapped"};
constexpr int trialRuns = 3;

struct Membership {
  int rank = 0;
  int size = 0;
};

Membership membershipOf(MPI_Comm comm) {
  Membership membership;
  checkMpi(MPI_Comm_rank(comm, &membership.rank), "MPI_Comm_rank");
  checkMpi(MPI_Comm_size(comm, &membership.size), "MPI_Comm_size");
  return membership;
}

Membership membershipOfNode() {
  MPI_Comm node = MPI_COMM_NULL;
  checkMpi(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
           "MPI_Comm_split_type");
  const Membership membership = membershipOf(node);
  checkMpi(MPI_Comm_free(&node), "MPI_Comm_free");
  return membership;
}

/// Process 0's seconds between two barriers, as in the samples.
double timeRun(Twin& twin, Way way) {
  twin.erase();
  check(cudaDeviceSynchronize(), "setting up the problem");
  checkMpi(MPI_Barrier(MPI_COMM_WORLD), "MPI_Barrier");
  const double start = MPI_Wtime();
  twin.run(way);
  checkMpi(MPI_Barrier(MPI_COMM_WORLD), "MPI_Barrier");
  double seconds = MPI_Wtime() - start;
  checkMpi(MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD), "MPI_Bcast");
  return seconds;
}

const char* nameOf(Way way) { return wayNames[static_cast<std::size_t>(way)]; }

std::vector<Way> possibleWays() {
  std::vector<Way> ways;
  for (std::size_t index = 0; index < wayNames.size(); ++index) {
    const auto way = static_cast<Way>(index);
    if (!givesMpiDeviceMemory(way) || mpiIsCudaAware()) ways.push_back(way);
  }
  return ways;
}

std::string wayChoices() { return fmt::format("fastest, {}", fmt::join(wayNames, ", ")); }

/// Adds the ways of a list with commas to `ways`, or says what is wrong with it.
std::optional<Stop> readWays(const std::string& list, std::vector<Way>& ways) {
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = list.find(',', start);
    const std::string name = list.substr(start, end - start);
    const auto* const named = std::find(wayNames.begin(), wayNames.end(), name);
    if (named == wayNames.end())
      return Stop{fmt::format("--way must be {}, or a list of those ways, not '{}'", wayChoices(), list)};
    ways.push_back(static_cast<Way>(named - wayNames.begin()));
    if (givesMpiDeviceMemory(ways.back()) && !mpiIsCudaAware())
      return Stop{fmt::format("--way {} needs a CUDA-aware MPI, and this one does not say that it is", name)};
  }
  return std::nullopt;
}

Way fastestWay(const Job& job, Twin& twin, const std::vector<Way>& ways, const std::function<void()>& reset) {
  Way fastest = ways.front();
  double least = HUGE_VAL;
  for (const Way way : ways) {
    if (!twin.isWorthTrying(way)) continue;
    double seconds = HUGE_VAL;
    for (int trial = 0; trial < trialRuns; ++trial) {
      reset();
      seconds = std::min(seconds, timeRun(twin, way));
    }
    job.say(fmt::format("trial: {} took {:.3f} ms, the fastest of {} runs", nameOf(way), seconds * 1e3,
                        trialRuns));
    if (seconds < least) {
      least = seconds;
      fastest = way;
    }
  }
  return fastest;
}

}  // namespace

std::string sessionHelp() {
  return "This twin uses plain MPI and CUDA. Each process of mpirun -np N is one rank.\n";
}

Job::Session::Session() {
  keepStreamsApart();
  checkMpi(MPI_Init(nullptr, nullptr), "MPI_Init");
  checkMpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
}

Job::Session::~Session() { checkMpi(MPI_Finalize(), "MPI_Finalize"); }

double Job::Session::measure(Job& job, Twin& twin, const std::function<void()>& reset) const {
  const Way chosen = ways.size() == 1 ? ways.front() : fastestWay(job, twin, ways, reset);
  job.say(fmt::format("way: {}", nameOf(chosen)));
  const double seconds = job.fastestRun(reset, [&] { return timeRun(twin, chosen); });
  twin.deliver();
  return seconds;
}

void Job::start(Layout /*layout*/) {
  session_ = std::make_shared<Session>();
  const Membership world = membershipOf(MPI_COMM_WORLD);
  const Membership node = membershipOfNode();
  ownArguments_ = arguments_;
  size_ = processCount_ = world.size;
  process_ = world.rank;
  localRanks_ = {world.rank};
  userChoseLayout_ = ranksAreProcesses_ = true;

  int devices = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&devices); result != cudaSuccess) {
    session_->missingGpu = cudaGetErrorString(result);  // reported after --help has had its chance
    return;
  }
  const int device = node.rank % devices;
  check(cudaSetDevice(device), "selecting a GPU");
  int multiprocessors = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
        "counting multiprocessors");
  session_->place = {world.rank, world.size, multiprocessors, (node.size - device + devices - 1) / devices};
  memory_.emplace(std::vector<GpuRanks>{{device, world.rank, 1}});
}

void Job::parse(CommandLine& options) {
  std::string list = "fastest";
  options.word("--way", list,
               fmt::format("How data reaches the kernels: {}, or a list to try (default fastest, by trial)",
                           wayChoices()));
  std::optional<Stop> stop = options.parse(ownArguments_);

  if (list == "fastest") {
    session_->ways = possibleWays();
  } else if (!stop) {
    stop = readWays(list, session_->ways);
  }
  if (!stop && !session_->missingGpu.empty()) {
    stop = Stop{fmt::format("a twin needs a GPU in each process ({}); only the sample itself runs on CPUs",
                            session_->missingGpu)};
  }
  stopIf(stop);
}

std::vector<double> Job::sum(const std::vector<double>& values) {
  std::vector<double> totals(values.size());
  checkMpi(MPI_Allreduce(values.data(), totals.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM,
                         MPI_COMM_WORLD),
           "MPI_Allreduce");
  return totals;
}

}  // namespace samples

// The cases of cases/, one Runtime to each. The library's variables give the layout.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>

#include "catch.hpp"
#include "endurance/case_list.hpp"
#include "endurance/edge_memory.hpp"
#include "endurance/resident_memory.hpp"
#include "ranks/job.hpp"

namespace ranks::endurance {
namespace {

constexpr long long mib = 1 << 20;

// ThreadSanitizer's own records grow, and take longer to reach their full size.
#ifdef __SANITIZE_THREAD__
constexpr long long residentSlack = 64 * mib;
constexpr int warmUp = 70'000;
#else
constexpr long long residentSlack = 4 * mib;
constexpr int warmUp = 20'000;
#endif

// DCGN_TEST_DIVISOR shortens a test, for ranks that are slow.
int scaled(int messages) {
  const char* divisor = std::getenv("DCGN_TEST_DIVISOR");
  return messages / (divisor != nullptr ? std::max(1, std::stoi(divisor)) : 1);
}

JobOptions withMemory(std::size_t bytesPerRank) {
  JobOptions options;
  options.bytesPerRank = bytesPerRank + 1'000;
  return options;
}

void run(Job& job, Case which, const Params& params) {
  static constexpr const char* names[] = {
#define ENDURANCE_CASE_TEXT(name, kinds) #name,
      ENDURANCE_CASES(ENDURANCE_CASE_TEXT)
#undef ENDURANCE_CASE_TEXT
  };
  // In a long case, a larger team would spend the time in its own barrier.
  if (isMockGpu() && which != Case::edges) job.useThreads(1);
  job.run(static_cast<int>(which), names[static_cast<int>(which)], params);
}

void stream(Job& job, Case which, int messages, bool backwards) {
  Params params;
  params.distance = job.size() / 2;
  params.count = messages;
  params.backwards = backwards;
  run(job, which, params);
}

void floodSleeper(bool backwards) {
  Job job(withMemory(0));
  REQUIRE(job.size() == 4);
  const auto freeOnDevice = [&] {
    return job.gpus().empty() ? std::nullopt : freeDeviceBytes(job.gpus()[0]);
  };

  // A lap of the longest ring touches all the memory that a stream of any length should need.
  stream(job, Case::flood, warmUp, backwards);
  const std::optional<std::size_t> freeBefore = freeOnDevice();
  const long long growth =
      residentGrowthDuring([&] { stream(job, Case::flood, scaled(1'000'000), backwards); });
  CHECK(growth < residentSlack);
  if (freeBefore) CHECK(*freeOnDevice() + 4 * mib > *freeBefore);
  std::printf("checked %lld messages in process %d, whose resident memory rose by %lld KiB\n",
              job.tally().verified, job.process(), growth / 1024);
}

void keepOrder(bool backwards) {
  Job job(withMemory(burst * (streamBytes + 100)));
  REQUIRE(job.size() == 2);
  stream(job, Case::smallAndLarge, scaled(200'000), backwards);
  stream(job, Case::zeroes, scaled(150'000), backwards);
}

}  // namespace

TEST_CASE("flood", "[.]") { floodSleeper(false); }
TEST_CASE("flood-back", "[.]") { floodSleeper(true); }
TEST_CASE("order", "[.]") { keepOrder(false); }
TEST_CASE("order-back", "[.]") { keepOrder(true); }

TEST_CASE("torrent", "[.]") {
  const int messages = scaled(100'000'000);
  constexpr int mostRanks = 4'224;
  Job job(withMemory(2 * burst * torrentBytes + 2 * mostRanks * sizeof(std::uint32_t)));
  REQUIRE(job.size() <= mostRanks);
  const int perRound = burst * job.size();
  Params params;
  params.seed = givenSeed();
  params.count = (messages + perRound - 1) / perRound;
  const std::int64_t start = dcgn::nanoseconds();
  run(job, Case::torrent, params);
  // The processes have equal shares.
  CHECK(job.tally().verified * job.processCount() >= messages);
  std::printf("checked %lld messages in process %d, in %.1f s\n", job.tally().verified, job.process(),
              static_cast<double>(dcgn::nanoseconds() - start) * 1e-9);
}

// Each kind of slot in turn. It leaves out variants, since a full grid may not be resident under memcheck.
TEST_CASE("edges", "[.]") {
  EdgeMemory memory;  // outlives the runtime
  Job job(withMemory(edgeSizes));
  job.useForeign([&](const dcgn::Gpu* gpu, int rankCount) { return memory.tablesFor(gpu, rankCount); });
  Params params;
  params.count = static_cast<int>(isMockGpu() ? EdgePass::count : EdgePass::fromPlain);
  for (const Kind& kind : kinds()) {
    if (std::string(kind.name).find('-') != std::string::npos) continue;
    INFO(kind.name);
    job.useKind(kind);
    run(job, Case::edges, params);
  }
}

}  // namespace ranks::endurance

// The cases of cases/, in groups that share a Runtime. Every process runs the same groups in the same order.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "catch.hpp"
#include "collectives/cases/operations.hpp"
#include "collectives/cases/script.hpp"
#include "collectives/layouts.hpp"
#include "collectives/oracle.hpp"
#include "ranks/job.hpp"
#include "ranks/soak.hpp"

namespace ranks::collectives {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr std::size_t longBytes = 70'001;
constexpr int communicatorsInTurn = 2'000;
#else
constexpr std::size_t longBytes = 3'300'001;
constexpr int communicatorsInTurn = 100'000;
#endif

// With nine ranks, each part of a gather can still pass 16 KiB.
constexpr std::size_t moderateBytes = std::min<std::size_t>(160'001, longBytes);
constexpr std::size_t shortBytes = 20'001;
constexpr int mostSoakedRanks = 1'000;

Params sized(std::size_t maxBytes, int count = 0, std::uint32_t seed = givenSeed()) {
  Params params;
  params.maxBytes = maxBytes;
  params.count = count;
  params.seed = seed;
  return params;
}

JobOptions optionsFor(const Layout& layout, std::size_t maxBytes, int workspaces = outstanding + 1) {
  JobOptions options;
  options.layout = layout.configOf(mpiWorld().rank());
  options.maxBytes = maxBytes;
  options.bytesPerRank =
      2 * maxBytes * workspaces + (tableBytes(layout.size()) + bufferOverhead) * (workspaces + 1) + 20'000;
  return options;
}

// The library's variables give the layout.
JobOptions soakOptions(std::size_t maxBytes) {
  JobOptions options;
  options.maxBytes = maxBytes;
  options.bytesPerRank = scriptWorkspaces * (2 * options.maxBytes + tableBytes(mostSoakedRanks)) + 20'000;
  return options;
}

void run(Job& job, Case which, const Params& params) {
  static constexpr const char* names[] = {
#define COLLECTIVE_CASE_TEXT(name, kinds) #name,
      COLLECTIVE_CASES(COLLECTIVE_CASE_TEXT)
#undef COLLECTIVE_CASE_TEXT
  };
  INFO("seed " << params.seed);
  job.run(static_cast<int>(which), names[static_cast<int>(which)], params);
}

// The script, and then a case about operations, first on MPI and then on as many ranks as there are
// processes.
void runBesideMpi(const Layout& layout, const Params& params, Case operations,
                  void (*operationsOnMpi)(Rank<MpiComm>&)) {
  REQUIRE(layout.size() == mpiWorld().size());
  const JobOptions options = optionsFor(layout, params.maxBytes, scriptWorkspaces);
  playOnMpi(script, params, options.bytesPerRank);
  playOnMpi(operationsOnMpi, params, options.bytesPerRank);
  Job job(options);
  run(job, Case::script, params);
  run(job, operations, params);
}

void runMemorySpaces(Job& job) {
  Params params = sized(stackBytes, 6);
  params.usesShared = true;
  run(job, Case::memorySpaces, params);
}

void runCrowdCases(Job& job, std::size_t maxBytes) {
  run(job, Case::smallValues, sized(maxBytes, hasSlots() ? 70 : 10));
  for (const Case which :
       {Case::sameBits, Case::localities, Case::manyOutstanding, Case::progressInsideRecv}) {
    run(job, which, sized(maxBytes));
  }
}

void runBehaviour(Job& job) {
  constexpr std::size_t maxBytes = moderateBytes;
  runCrowdCases(job, maxBytes);
  for (const Case which : {Case::trafficStaysApart, Case::outsidersNeedNotJoin, Case::releaseKeepsRequests,
                           Case::ibarrierWaits, Case::mostOutstanding}) {
    run(job, which, sized(maxBytes));
  }
  run(job, Case::rivalsForOutbox, sized(shortBytes, 20));
  run(job, Case::changingCompany, sized(maxBytes, 60));
  for (int call = 0; call < nonblockingCount; ++call) {
    Params unfinished = sized(maxBytes, call);
    unfinished.leavesWork = true;
    run(job, Case::leaveCollective, unfinished);
    run(job, Case::finishCollective, sized(maxBytes, call));
  }
}

void commit(Mistake mistake) {
  const Layout layout = givenLayout();
  JobOptions options = optionsFor(layout, mistakeBytes, 1);
  // Ranks that disagree end the job in either mode.
  options.errors = layout.size() == 2 ? dcgn::Errors::fatal : dcgn::Errors::returned;
  Params params = sized(mistakeBytes, static_cast<int>(mistake));
  params.leavesWork = true;
  Job job(options);
  run(job, Case::makeMistake, params);
}

}  // namespace

TEST_CASE("random layouts against MPI", "[.][random]") {
  for (std::uint32_t seed = givenSeed(); seed < givenSeed() + 3; ++seed) {
    const Layout layout = randomLayout(draw(seed, mpiWorld().size()), mpiWorld().size(), hasSlots());
    if (mpiWorld().rank() == 0) std::fprintf(stderr, "seed %u, layout %s\n", seed, layout.text().c_str());
    runBesideMpi(layout, sized(moderateBytes, lengthClasses, seed), Case::allOperations, allOperations);
  }
}

TEST_CASE("long buffers against MPI", "[.][oracle]") {
  runBesideMpi(givenLayout(), sized(longBytes, lengthClasses), Case::eachOperation, eachOperation);
}

TEST_CASE("behaviour", "[.][behaviour]") {
  JobOptions options = optionsFor(givenLayout(), moderateBytes);
  options.foreign = Memory::pinned;
  options.errors = dcgn::Errors::returned;
  Job job(options);
  runMemorySpaces(job);
  runBehaviour(job);
  run(job, Case::manyAlive, sized(shortBytes));
  run(job, Case::ownOperatorKeepsOrder, sized(shortBytes));
  run(job, Case::releasedCopies, sized(shortBytes));
  run(job, Case::badArguments, sized(shortBytes));
}

TEST_CASE("every root", "[.][roots]") {
  Job job(optionsFor(givenLayout(), moderateBytes));
  run(job, Case::everyRoot, sized(moderateBytes));
}

TEST_CASE("full batches", "[.][batches]") {
  const std::size_t ranks = givenLayout().size(), maxBytes = ranks * (ranks <= 16 ? 360'000 : 18'000);
  Job job(optionsFor(givenLayout(), maxBytes));
  run(job, Case::fullBatches, sized(maxBytes));
}

TEST_CASE("a crowd of ranks", "[.][crowd]") {
  Job job(optionsFor(givenLayout(), moderateBytes));
  run(job, Case::script, sized(moderateBytes, lengthClasses));
  runBehaviour(job);
}

// Half of the seeds reach the algorithms for long buffers.
TEST_CASE("the script with delays", "[.][soak]") {
  Job job(soakOptions(std::min(defaultMaxBytes(), draw(givenSeed(), 0) % 2 == 0 ? 700'001 : moderateBytes)));
  REQUIRE(job.size() <= mostSoakedRanks);
  soak(job, "collectives", lengthClasses, lengthClasses * callCount,
       [&](const Params& params) { run(job, Case::script, params); });
}

// For scripts/soak --collectives. The buffers and the delays are short, so that there is time for many.
TEST_CASE("a long script", "[.][long]") {
  const char* const wanted = std::getenv("DCGN_TEST_COLLECTIVES");
  REQUIRE(wanted != nullptr);
  Job job(soakOptions(shortBytes));
  REQUIRE(job.size() <= mostSoakedRanks);
  Params params = sized(shortBytes, std::stoi(wanted) / callCount + 1);
  params.delays.brief = 7;
  run(job, Case::script, params);
  std::printf("soaked collectives %lld pauses 0\n", job.tally().verified);
}

// A buffer has room for one Affine from each rank.
TEST_CASE("thousands of ranks", "[.][thousands]") {
  const Layout layout = givenLayout();
  const std::size_t maxBytes = layout.size() * sizeof(Affine);
  Job job(optionsFor(layout, maxBytes));
  run(job, Case::script, sized(maxBytes, 3));
  runCrowdCases(job, maxBytes);
}

// It leaves out the full grid, which is slow to synchronise. Packed threads have too little shared memory.
TEST_CASE("each kind of slot in turn", "[.][kinds]") {
  JobOptions options = optionsFor(givenLayout(), shortBytes);
  options.foreign = Memory::pinned;
  Job job(options);
  for (const Kind& kind : kinds()) {
    if (std::string(kind.name) == "full-grid") continue;
    INFO(kind.name);
    job.useKind(kind);
    run(job, Case::script, sized(shortBytes, 4));
    run(job, Case::smallValues, sized(shortBytes, 250));
    if (std::string(kind.name) != "packed-thread") runMemorySpaces(job);
  }
}

TEST_CASE("small values", "[.][rows]") {
  Job job(optionsFor(givenLayout(), stackBytes));
  run(job, Case::smallValues, sized(stackBytes, hasSlots() ? 250 : 5));
}

TEST_CASE("half and bfloat16", "[.][half]") {
  Job job(optionsFor(givenLayout(), operationBytes));
  run(job, Case::halfPrecision, sized(operationBytes));
}

TEST_CASE("communicators made and released in turn", "[.][turnover]") {
  Job job(optionsFor(givenLayout(), shortBytes));
  run(job, Case::manyInTurn, sized(shortBytes, communicatorsInTurn));
}

TEST_CASE("totals of over 2 GiB", "[.][large]") {
  const std::size_t bytes = (std::size_t{1} << 31) + 40'008;
  JobOptions options = optionsFor(givenLayout(), bytes);
  options.bytesPerRank = bytes + 1'000;
  Job job(options);
  REQUIRE(job.size() == 2);
  run(job, Case::hugeTotals, sized(bytes));
}

// These end the job, so CTest runs each alone and judges the message.
#define COLLECTIVE_MISTAKE_TEST(name) \
  TEST_CASE(#name, "[.][fatal]") { commit(Mistake::name); }
COLLECTIVE_MISTAKES(COLLECTIVE_MISTAKE_TEST)

}  // namespace ranks::collectives

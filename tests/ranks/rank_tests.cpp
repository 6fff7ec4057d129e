// The cases of cases/, in groups that share a Runtime. Every process runs the same groups in the same order.
#include <algorithm>
#include <stdexcept>
#include <string>

#include "catch.hpp"
#include "ranks/buffer.hpp"
#include "ranks/cases/traffic_model.hpp"
#include "ranks/job.hpp"
#include "ranks/soak.hpp"

namespace ranks {
namespace {

Params withShared() {
  Params params;
  params.usesShared = true;
  return params;
}

JobOptions sized(std::size_t maxBytes, std::size_t buffers) {
  JobOptions options;
  options.maxBytes = std::min(maxBytes, options.maxBytes);
  options.bytesPerRank = buffers * (options.maxBytes + bufferOverhead + 16);
  return options;
}

void playTraffic(Job& job, int rounds) {
  Params params;
  params.seed = givenSeed();
  params.count = rounds;
  INFO("seed " << params.seed);
  job.run(Case::randomTraffic, params);
}

void misbehave(Fault fault) {
  Params params;
  params.fault = fault;
  params.leavesWork = true;
  Job(sized(33'000, 2)).run(Case::misbehave, params);
}

}  // namespace

TEST_CASE("a rank's identity and threads", "[ranks]") {
  Job job;
  job.run(Case::identity);
  job.run(Case::combineValues);
  job.run(Case::syncOrdersMemory);
  for (const int threads : job.oddThreads()) {
    job.useThreads(threads);
    job.run(Case::combineValues);
    job.run(Case::syncOrdersMemory);
    job.run(Case::sendsToSelf);
    job.run(Case::unequalSendRecv);
    job.run(Case::barrierWaits);
  }
}

TEST_CASE("blocking calls", "[ranks]") {
  Job job;
  job.run(Case::sendsToSelf);
  job.run(Case::noRankCompletes);
  job.run(Case::unusualTypes);
  job.runOnRings({Case::typedValues, Case::ssendWaits, Case::issendWaits, Case::probing,
                  Case::unequalSendRecv, Case::replaceRing, Case::replaceAgainstSendThenRecv});
}

TEST_CASE("matching", "[ranks]") {
  Job job;
  job.run(Case::sourcesSelect);
  job.runOnRings({Case::orderAcrossSizes, Case::tagsSelect, Case::postingOrder, Case::allToOne,
                  Case::wildcardsIgnoreCollectives});
}

TEST_CASE("requests", "[ranks]") {
  Job job;
  job.run(Case::nullRequests);
  job.run(Case::cancelling);
  job.runOnRings({Case::waitingForAny, Case::waitAnyIsFair, Case::testing});
  job.runOnRings({Case::requestArrays}, withShared());

  Params unfinished;
  unfinished.leavesWork = true;
  job.run(Case::leaveRequests, unfinished);
  job.run(Case::finishRequests);
  job.run(Case::abandonSends, unfinished);
  job.run(Case::finishAbandonedSends);
}

TEST_CASE("flow control", "[ranks]") {
  Job job;
  Params promised;
  promised.count = hasSlots() ? 256 : 10'000;
  job.runOnRings({Case::manyReceives, Case::manySends}, promised);
  job.runOnRings({Case::floodedReceiver, Case::slowReceiver});
}

TEST_CASE("lengths and alignments", "[ranks]") { Job().runOnRings({Case::allLengths}); }

TEST_CASE("kinds of memory", "[ranks]") {
  JobOptions options;
  options.foreign = Memory::pinned;
  Job job(options);
  job.runOnRings({Case::betweenSpaces, Case::stridedMessages}, withShared());
  job.run(Case::collectivesInSpaces, withShared());
}

TEST_CASE("collectives", "[ranks]") {
  Job job;
  for (const Case which :
       {Case::barrierWaits, Case::barrierOrdersMemory, Case::broadcasts, Case::builtInOperations,
        Case::rankOrder, Case::sameBitsEverywhere, Case::collectivesBackToBack}) {
    job.run(which);
  }
}

TEST_CASE("errors that are returned", "[ranks]") {
  JobOptions options;
  options.errors = dcgn::Errors::returned;
  Job job(options);
  job.run(Case::badArgumentsReturn);
  job.run(Case::badStridesReturn);
  job.runOnRings({Case::truncationReturns});
}

TEST_CASE("random traffic", "[ranks][traffic]") {
  Job job(sized(300'000, 2 * waves));
  playTraffic(job, 60);
}

TEST_CASE("random traffic with delays", "[.][soak]") {
  constexpr int rounds = 30;
  Job job(sized(givenSeed() % 5 == 0 ? pastAllThresholds : 300'000, 2 * waves));
  soak(job, "messages", rounds, rounds, [&](const Params& params) { job.run(Case::randomTraffic, params); });
}

TEST_CASE("a crowd of ranks", "[.][crowd]") {
  Job job(sized(std::min<std::size_t>(20'000, defaultMaxBytes() / 8), 2 * waves));
  job.run(Case::identity);
  playTraffic(job, 20);
  for (const Case which : {Case::allToOne, Case::barrierWaits, Case::barrierOrdersMemory, Case::broadcasts,
                           Case::builtInOperations, Case::collectivesBackToBack}) {
    job.run(which);
  }
}

// Small enough for compute-sanitizer. It leaves out variants, since a full grid may not be resident there.
TEST_CASE("each kind of slot in turn", "[.][kinds]") {
  JobOptions options = sized(3'000, 2 * waves);
  options.foreign = Memory::pinned;
  Job job(options);
  for (const Kind& kind : kinds()) {
    if (std::string(kind.name).find('-') != std::string::npos) continue;
    INFO(kind.name);
    job.useKind(kind);
    job.run(Case::combineValues);
    job.run(Case::requestArrays, withShared());
    job.run(Case::betweenSpaces, withShared());
    job.run(Case::rankOrder);
    playTraffic(job, 6);
  }
}

TEST_CASE("managed memory", "[.][managed]") {
  JobOptions options = sized(21'000, 8);
  options.foreign = Memory::managed;
  Job job(options);
  job.run(Case::betweenSpaces, withShared());
  job.run(Case::collectivesInSpaces, withShared());
  Params unfinished;
  unfinished.leavesWork = true;
  job.run(Case::leaveForeignSend, unfinished);
}

TEST_CASE("a message of over 4 GiB", "[.][large]") {
  JobOptions options;
  options.maxBytes = (std::size_t{1} << 32) + 40'008;
  options.bytesPerRank = options.maxBytes + 1'000;
  Job job(options);
  REQUIRE(job.size() == 2);
  job.run(Case::hugeMessage);
}

// These end the job, so CTest runs each alone and judges the message.
TEST_CASE("bad-rank", "[.][fatal]") { misbehave(Fault::badRank); }
TEST_CASE("bad-tag", "[.][fatal]") { misbehave(Fault::badTag); }
TEST_CASE("bad-root", "[.][fatal]") { misbehave(Fault::badRoot); }
TEST_CASE("truncate-small", "[.][fatal]") { misbehave(Fault::truncateSmall); }
TEST_CASE("truncate-large", "[.][fatal]") { misbehave(Fault::truncateLarge); }
TEST_CASE("abort", "[.][fatal]") { misbehave(Fault::abort); }
TEST_CASE("timeout", "[.][fatal]") { misbehave(Fault::neverSend); }

TEST_CASE("exception", "[.][fatal]") {
  dcgn::Config config;
  config.kinds = dcgn::Kinds::cpuOnly;
  dcgn::Runtime runtime(config);
  runtime.launchCpu([](dcgn::CpuComm& world) {
    if (world.rank() == world.size() - 1) throw std::runtime_error("out of ideas");
    world.barrier();
  });
}

}  // namespace ranks

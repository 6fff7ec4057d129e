// What the host hands to the ranks that run a case, and what they hand back.
#pragma once

#include <cstddef>
#include <cstdint>

// Each name is a function template in cases/.
// clang-format off
#define RANK_CASES(X)                                                                            \
  X(identity) X(combineValues) X(syncOrdersMemory)                                               \
  X(typedValues) X(sendsToSelf) X(noRankCompletes) X(ssendWaits) X(issendWaits) X(probing)       \
  X(unequalSendRecv) X(replaceRing) X(replaceAgainstSendThenRecv)                                \
  X(orderAcrossSizes) X(tagsSelect) X(sourcesSelect) X(postingOrder) X(allToOne)                 \
  X(wildcardsIgnoreCollectives)                                                                  \
  X(nullRequests) X(waitingForAny) X(testing) X(cancelling) X(requestArrays)                     \
  X(manyReceives) X(manySends) X(floodedReceiver) X(slowReceiver) X(leaveRequests)               \
  X(finishRequests) X(abandonSends) X(finishAbandonedSends) X(leaveForeignSend) X(waitAnyIsFair) \
  X(unusualTypes) X(stridedMessages) X(badStridesReturn)                                         \
  X(allLengths) X(betweenSpaces) X(collectivesInSpaces) X(hugeMessage)                           \
  X(barrierWaits) X(barrierOrdersMemory) X(broadcasts) X(builtInOperations) X(rankOrder)         \
  X(sameBitsEverywhere) X(collectivesBackToBack)                                                 \
  X(badArgumentsReturn) X(truncationReturns) X(misbehave)                                        \
  X(randomTraffic)
// clang-format on

namespace ranks {

enum class Case {
#define RANK_CASE_NAME(name) name,
  RANK_CASES(RANK_CASE_NAME)
#undef RANK_CASE_NAME
};

// The ways in which `misbehave` ends a job.
enum class Fault { badRank, badTag, badRoot, truncateSmall, truncateLarge, abort, neverSend };

// What a soak injects wherever a case calls `dawdle`.
struct Delays {
  int brief = 0;        // unless 0, every rank stops now and then, for under 2^brief microseconds
  int pausedRank = -1;  // this one also stops once, for long
  int pausedStep = 0;
  int pauseMilliseconds = 0;
};

// The same in every process.
struct Params {
  int distance = 1;          // how far round the ring `next` lies
  std::size_t maxBytes = 0;  // the longest message that this kind of rank handles in good time
  int count = 0;             // of rounds or requests, where a case asks for it
  std::uint32_t seed = 0;
  Fault fault{};
  bool usesShared = false;  // the launch then has shared memory to spare
  bool leavesWork = false;  // messages are still under way when the case ends
  bool backwards = false;   // in a one-way case, the upper half of the ranks sends
  Delays delays;
};

// What ranks count for the totals of long runs.
struct Tally {
  long long verified = 0;  // messages, or a rank's parts in collectives
  long long pauses = 0;

  void add(const Tally& other) {
    verified += other.verified;
    pauses += other.pauses;
  }
};

// One for each rank. It holds the first check that failed in any of the rank's threads.
struct Report {
  int rank;
  int threads;
  int threadsFinished;
  int checks;
  int failures;
  long long actual;
  long long expected;
  long long note;
  Tally tally;
  char where[256];
};

// Memory of which each rank has an equal share.
struct Region {
  unsigned char* data = nullptr;
  std::size_t bytesEach = 0;
};

// For the CPU ranks of one process, or the slots of one GPU.
struct Task {
  int which = 0;  // the number of a case in the program's suite
  Params params;
  int process = 0;
  int node = 0;  // the same in processes with the same host name, and not negative
  int firstRank = 0;
  int rankCount = 0;
  Report* reports = nullptr;
  Region own;      // device memory for slots, host memory for CPU ranks
  Region foreign;  // pinned or managed memory for slots, device memory for CPU ranks
};

}  // namespace ranks

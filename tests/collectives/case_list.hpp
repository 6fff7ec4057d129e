// What the host and the ranks both know about the cases.
#pragma once

#include <cstddef>

// Each name is a function template in cases/, beside the kinds of rank that it is compiled for (suite.hpp).
// blocks.cu adds two for blocks.
// clang-format off
#define COLLECTIVE_CASES(X)                                                                        \
  X(script, all) X(memorySpaces, all) X(hugeTotals, all) X(smallValues, all)                       \
  X(allOperations, host) X(eachOperation, host) X(halfPrecision, host) X(sameBits, crowds)     \
  X(trafficStaysApart, blocks) X(outsidersNeedNotJoin, blocks) X(releaseKeepsRequests, blocks)     \
  X(localities, crowds) X(manyAlive, blocks) X(manyInTurn, blocks)                                 \
  X(manyOutstanding, crowds) X(progressInsideRecv, crowds) X(ibarrierWaits, blocks)                \
  X(leaveCollective, blocks) X(finishCollective, blocks) X(mostOutstanding, blocks)                \
  X(ownOperatorKeepsOrder, blocks) X(releasedCopies, blocks) X(everyRoot, blocks)                  \
  X(fullBatches, crowds) X(changingCompany, blocks) X(badArguments, blocks)                        \
  X(rivalsForOutbox, blocks) X(makeMistake, blocks)

// The ways in which `makeMistake` ends a job.
#define COLLECTIVE_MISTAKES(X)                                                                     \
  X(allAreRoot) X(noneIsRoot) X(reduceRoot) X(ibroadcastRoot)                                      \
  X(broadcastCount) X(broadcastZero) X(broadcastHuge) X(allReduceZero) X(allReduceHuge)            \
  X(allToAllCount) X(barrierAllReduce) X(scatterGather) X(order)                                   \
  X(gatherVZero) X(scatterVCount) X(allGatherVCount) X(allToAllVZero)                              \
  X(allToAllVLong) X(iallToAllVLong) X(allGatherLong)                                              \
  X(iallToAllVZero) X(iallGatherCount) X(elementSize) X(elementType)                               \
  X(operation) X(negativeColor) X(tooMany) X(tooManyForSetting) X(tooManyInProgress)
// clang-format on

namespace ranks::collectives {

enum class Case {
#define COLLECTIVE_CASE_NAME(name, kinds) name,
  COLLECTIVE_CASES(COLLECTIVE_CASE_NAME)
#undef COLLECTIVE_CASE_NAME
};

enum class Mistake {
#define COLLECTIVE_MISTAKE_NAME(name) name,
  COLLECTIVE_MISTAKES(COLLECTIVE_MISTAKE_NAME)
#undef COLLECTIVE_MISTAKE_NAME
};

// A workspace has two buffers of `Params::maxBytes`.
constexpr int scriptWorkspaces = 4;
constexpr int outstanding = 8;

constexpr std::size_t stackBytes = 1'100;
constexpr std::size_t mistakeBytes = 3 << 20;

}  // namespace ranks::collectives

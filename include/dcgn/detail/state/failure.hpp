// What a rank tells the comm thread about a call that failed or is waiting.
#pragma once

#include "dcgn/detail/platform/primitives.hpp"
#include "dcgn/types.hpp"

namespace dcgn::detail {

// clang-format off
#define DCGN_FOR_EACH_CALL(X) \
  X(communicator) X(send) X(ssend) X(recv) X(sendRecv) X(sendRecvReplace) X(isend) X(issend) X(irecv) \
  X(wait) X(waitAll) X(waitAny) X(test) X(testAll) X(testAny) X(cancel) X(probe) X(iprobe) \
  X(sync) X(combine) X(abort) X(release) X(cartesian) \
  X(startExchange) X(testExchange) X(waitExchange) X(put) X(get) X(putSignal) X(waitSignal) X(flush) \
  X(barrier) X(broadcast) X(reduce) X(allReduce) X(scan) X(exclusiveScan) X(reduceScatter) \
  X(gather) X(scatter) X(allGather) X(allToAll) X(gatherV) X(scatterV) X(allGatherV) X(allToAllV) \
  X(ibarrier) X(ibroadcast) X(ireduce) X(iallReduce) \
  X(igather) X(iscatter) X(iallGather) X(iallToAll) X(iallToAllV) X(split) X(duplicate) \
  X(exchange) X(window) X(fence)
// clang-format on

enum class Call : u8 {
#define DCGN_ENUMERATOR(name) name,
  DCGN_FOR_EACH_CALL(DCGN_ENUMERATOR)
#undef DCGN_ENUMERATOR
};

/// The first values are those of Error. Each names the numbers that go with it.
enum class Failure : u8 {
  none,
  truncated,  ///< message length, buffer length, source, tag
  badRank,    ///< rank, communicator size
  badTag,     ///< tag
  badBuffer,  ///< bytes, 0, 1 if it is in shared or local memory
  badCount,
  badRequest,
  badCommunicator,
  badStride,    ///< stride, block length
  badSubarray,  ///< its start if that is negative or else its end, the array's size, dimension
  badExtents,   ///< the product of those that are given or else a negative one, communicator size
  unpaired,
  overlap,  ///< the two receives' indices
  started,
  released,
  outsideWindow,  ///< the end in elements, the target's size, its rank
  badSignal,      ///< signal
  badColor,       ///< colour; where errors are returned, it gives a null communicator
  // These end the job in either error mode.
  tooManyRequests,     ///< limit
  tooManyUnmatched,    ///< limit
  tooManyCollectives,  ///< limit
  disagreement,        ///< this rank's value, the other's, the other rank, Aspect
  badSlot,             ///< index, slot count
  tooFewGroups,        ///< groups in the grid, slot count
  slotInUse,
  twoThreads,
  someThreads,
  noSlot,
  requestLeftBehind,
  userAbort,  ///< exit status
};
static_assert(static_cast<int>(Failure::badSignal) == static_cast<int>(Error::badSignal));

/// What ranks can disagree about.
enum class Aspect { collective, root, count, operation, locality, element, order };

/// The body of a failure cell.
struct FailureRecord {
  u64 a, b;
  int c, d;
  Failure what;
  Call call;
};

}  // namespace dcgn::detail

// A rank's own state, which no other rank touches.
//
// What a message's way through the engine stores here is whole words, which keeps it in the cache: see
// keepApart.
#pragma once

#include "dcgn/detail/state/laid_out.hpp"
#include "dcgn/detail/state/schedule_state.hpp"
#include "dcgn/detail/state/shared_memory.hpp"
#include "dcgn/types.hpp"

namespace dcgn::detail {

inline constexpr u32 firstScratchBytes = 1024;
/// The most copies that a rank's threads make at once, and the most requests that one wait retires.
inline constexpr u32 mostWorkItems = 8, requestsPerWait = 16;
/// A rank's first records are its window: each lane of the leader's warp matches for one of them.
inline constexpr u32 windowSize = 32;
/// Bounce memory is a word's worth of chunks. A payload takes one, or an aligned group.
inline constexpr u32 bounceChunks = 32, chunksInGroup = 4;
inline constexpr u32 contextLists = 32;

/// A context tells traffic apart: the communicator's id (creator, counter), then this bit.
inline constexpr u64 collectiveContext = 1;
inline constexpr u64 worldContext = 0;
/// With this bit, a message is an exchange's or a window's, and no rank matches it.
inline constexpr u64 oneSidedContext = u64{1} << 63;

/// The number of each launch that the program makes itself.
inline constexpr u32 ownLaunch = ~0U;
/// In Launch::stream.
inline constexpr u32 otherStream = 0;

/// What a kernel's slots know of its launch.
struct Launch {
  u32 number;
  u32 stream;       ///< which default stream it is on; see own_launch.hpp
  u64 helpedBytes;  ///< from this size, the comm thread has a payload moved within the GPU too
};

enum class RequestState : u32 {
  done,
  awaitsWord,      ///< such as a send, until its bit in Inbox::completionsOf flips; see awaitWord
  awaitsHost,      ///< the comm thread completes it with a cell
  awaitsSchedule,  ///< a nonblocking collective
  searching,       ///< a wait for some of a list
  posted,          ///< a receive that has not matched
  probing
};

/// Bits of RequestRecord::memory.
enum BufferMemory : u8 {
  sharedOrLocal = 1,
  tiedToKernel = 2  ///< see private_requests.hpp
};

struct alignas(64) RequestRecord {
  u64 context;
  int peer, tag;
  char* buffer;
  u64 bytes;
  RequestState state;
  Error error;
  Call call;
  u8 memory;
  bool isReceive;
  u32 handle;       ///< of the request that has it, or 0
  u32 awaitedBits;  ///< what those of `mask` are to become
  u32 next;         ///< in its source's queue, in the free stack, or among Endpoint::runningSchedules
  union {
    u32 nextKey;  ///< while it is in a queue
    u32 mask;     ///< while it awaits a word
    int origin;   ///< otherwise: the sender's rank in the communicator
  };
  u64 order;  ///< among the posted receives

  // For source_queues.hpp.
  DCGN_INLINE u32& nextQueue() { return nextKey; }
  DCGN_INLINE bool isFor(u64 itsContext, int source) const {
    return allOf(context == itsContext, peer == source);
  }
};
static_assert(sizeof(RequestRecord) == 64);

// Blocking calls have records of their own before those of the user's requests, and schedules after them.
inline constexpr u32 blockingSend = 1;
inline constexpr u32 blockingReceive = blockingSend + 1;
inline constexpr u32 firstUserRecord = blockingReceive + 1;

/// The record's bit in a set of the window's, or 0 if it lies past that.
DCGN_INLINE u32 windowBit(u32 index) { return index < windowSize ? 1U << index : 0; }

constexpr DCGN_INLINE u32 userRecordsInWindow(u32 mostRequests) {
  return mostRequests >= windowSize - firstUserRecord ? ~0U << firstUserRecord
                                                      : ((1U << mostRequests) - 1) << firstUserRecord;
}

/// A chunk is out while its bit differs between `taken` and `returned`. Its packets and its plain bytes lie
/// apart, so that no byte passes for an epoch.
struct alignas(16) BouncePool {
  u32 taken, returned;
  u32 chunkBytes;    ///< of payload
  u32 packetStride;  ///< of the chunks' packets, or 0 if they have none
  char* memory;      ///< where the plain bytes end, and the packets start
  u32 mostBytes;     ///< of payload in a group of chunks
  u32 stale;         ///< the chunks that may hold packets from before the epoch last wrapped

  DCGN_INLINE char* startOf(u32 chunks, bool packs) const {
    const auto first = static_cast<int>(lowestBit(chunks));
    return memory + (packs ? first * static_cast<int>(packetStride)
                           : (first - int{bounceChunks}) * static_cast<int>(chunkBytes));
  }
};

/// What matching compares. A receive's may have wildcards.
struct Key {
  u64 context;
  int source, tag;
};

/// One side of a point-to-point call.
struct Operation {
  u64 context;
  char* buffer;
  u64 bytes;
  int peer, tag;  ///< the peer is a world rank
  int origin;     ///< this rank in the communicator
};

/// The bits whose flip gives a neighbour its bounce memory back, or completes its request.
struct Receipt {
  u32* word;
  u32 bits;  ///< without a word, 1 if the comm thread is to be told of the item's cell in Endpoint::arrived
};

/// A copy for all of the rank's threads, and whom to tell of it.
struct alignas(16) WorkItem {
  char* to;
  const char* from;
  u64 bytes;
  u32 epoch = 0;  ///< of packets
  Receipt receipt = {};
};

/// How the call in progress waits.
struct alignas(16) Goal {
  Call call;
  u8 retires;  ///< the number of the program's requests that it is for; with 0, it is for the library's
               ///< record
  bool blocks;
  bool searches;    ///< see AwaitedRequests::search
  u32 drains;       ///< the rings are to be empty first
  u32 isSelective;  ///< see Progress::takeCells
  u32 passes;       ///< that have taken cells
  u32 spins;        ///< polls in vain since anything moved
  u32 shown;        ///< the record that a report names

  static DCGN_INLINE Goal of(Call call, u32 retires = 0, bool drains = false, bool searches = false) {
    const bool blocks = call != Call::test && call != Call::testAll && call != Call::testAny &&
                        call != Call::iprobe && call != Call::testExchange;
    const bool isSelective = allOf(blocks, !drains, !searches, call != Call::probe);
    return {call, static_cast<u8>(retires), blocks, searches, drains, isSelective, 0, 0, nil};
  }
};

/// A slot's requests on shared or local memory; see private_requests.hpp.
struct PrivateRequests {
  u32 count;
  bool everHad;
  u32* call;      ///< the Call that made the first, or 0; the slots of a GPU have these side by side
  u32* tellHost;  ///< in host memory: 1 once any slot of the GPU has had one
};

/// The queues and tickets of the ranks that hash to one place.
struct alignas(16) Bucket {
  u32 posted, unexpected;  ///< see source_queues.hpp
  struct alignas(8) Acquired {
    int destination;  ///< and the head of its inbox that the last acquire fence covers
    u32 head;
  } acquired;
};

/// Reasons to leave the usual path, in one word so that a call tests them at once.
enum Alert : u32 {
  hasFailed = 1,
  isTraced = 2,
  hasClaimed = 4,  ///< a receive has found an unexpected envelope, which is now the first of `arrived`
  owesTurn = 8     ///< the next poll is of both rings
};

/// What the leader's warp tells the rank's threads. The low bits say which of Endpoint::work is to be done.
enum Step : u32 {
  workItems = (1U << mostWorkItems) - 1,
  lastWorkItem = 1U << (mostWorkItems - 1),
  arrivalsShift = 8,
  arrivals = workItems << arrivalsShift,  ///< those of Endpoint::arrived that the leader has yet to serve
  needsWholeTile = 1U << 16,              ///< the threads take the items at once, and one after another
  answersHost = 1U << 17,                 ///< some item's receipt is for the comm thread
  runsSchedules = 1U << 18,               ///< a nonblocking collective can go on
  isOver = 1U << 20,                      ///< the wait ends with this step
  isReached = 1U << 21,                   ///< and what it was for has happened
  stopsRank = 1U << 22,
  needsLeader = 1U << 23,
  foundNothing = 1U << 24,
  hasSpun = 1U << 25,  ///< for Domain::spinLimit polls
  errorShift = 26      ///< of the first Error among the requests
};

/// As bits of a set.
enum Ring : u32 { fromInbox = 1, fromDownlink = 2, fromBoth = 3 };

struct StoredStatus {
  int source, tag;
  u64 bytes;
  u32 error;

  DCGN_INLINE CommStatus get() const { return {source, tag, bytes, static_cast<Error>(error)}; }
};

struct TraceBuffer;

/// Only the leader's warp writes it, apart from a few atomics. What a call reads together
/// lies together, so that it takes few loads.
struct alignas(128) Endpoint : GroupState {
  alignas(128) u32 alerts;
  u32 runningSchedules;  ///< the first in a list of records; see schedule.hpp
  u32 holds;             ///< while this is not 0, the comm thread has copies on their way and the call stays
  u32 window;            ///< the records there that are posted receives
  u32 inboxHead, downlinkHead;
  u32 inboxTaken;    ///< a bit for each cell from the head on that has been taken ahead of its turn
  u32 lastCameDown;  ///< 1 if the last cell came from the downlink
  u32 inboxReleased, downlinkReleased;  ///< the heads when cells were last given back
  u64 privateKernel;   ///< in which the open requests on shared or local memory were made, plus 1; or 0
  u32 queuedCount;     ///< the posted receives that are not in the window
  u32 unexpectedTags;  ///< the places of `tagCounts` that are not 0
  u32 freeInWindow;
  u32 credits;       ///< in hand
  u64 recordsTaken;  ///< and receives queued; gives each its order, and each handle its generation
  u32 epoch;         ///< of the last packets
  u32 relayedCount;  ///< requests that the comm thread will complete
  u32 freeRecords;   ///< the top of a stack of those past the window
  u32 freshRecords;
  u32 queuedWildcards;
  u32 waitSerial;
  u32 windowCount;       ///< the one-sided windows that it has not released
  u32 callsWithoutWait;  ///< see owesEngineTurn

  // These do not change during a kernel.
  alignas(128) Inbox* inbox;
  RequestRecord* records;
  const Downlink* downlink;
  Bucket* buckets;
  u32 bucketMask;
  int rank;
  u32 threads;  ///< of the group that last took the slot
  Domain domain;
  Launch launch;  ///< that last took the slot

  /// [1] is for neighbours, in the domain's memory; [0] is in host memory that the whole process can read.
  alignas(128) BouncePool bounces[2];
  Goal goal;
  Schedule* scheduled;  ///< the one that has last gone on

  u64 uplinkRoom;  ///< tickets below this are known to be free
  u64 uplinkTail;  ///< in place of the domain's, if this is its only rank
  u32 nearCreditsSeen, farCreditsSeen;
  int creditor;  ///< a rank that is no neighbour, and is owed some credits
  u32 creditsOwed;
  Report* report;
  TraceBuffer* traceBuffer;  ///< null unless somebody watches
  u64 launchKernel;          ///< the kernelId of `launch`
  Schedule* schedules;
  u32 freeSchedules, freshSchedules;   ///< the top of a stack, and how many have ever been used
  u32 outboxBytes, nextOutbox;         ///< the length of each, and the one for the next blocking collective
  u32 outboxReaders, outboxReadsSeen;  ///< the former may not have finished with that one
  const Member* outboxHolder;          ///< whose nonblocking collective has the outbox for those, or null
  void* answer;                        ///< of the last Kind::answer
  Member world;
  u32 freeEntries, freeEntryCount;
  u32 lender;       ///< the slot that last had a spare queue entry
  u32 entriesSeen;  ///< the last PoolGrowth::ready
  PoolGrowth* poolGrowth;
  QueueEntry* entriesForPeers;
  u32 streak, roundSeen, roundEchoed, fruitlessTests, polls;
  Call collective;    ///< the blocking one that the calls in progress serve, or Call::communicator
  int collectiveTag;  ///< its sequence number
  u64 hasMismatch;    ///< see PartCopies::noteMismatch
  Mismatch mismatch;
  u32 markedCopies;  ///< see ListedCopies::run
  u64 listedCopies;  ///< see CopyList
  u64 claimedBytes;  ///< in the messages of the current batch
  u64 siteBytes;     ///< of the memory that peers map, from Domain::inboxes on
  Scratch aside;     ///< for a long part of an allToAll in place
  u64 collectiveOn;  ///< its communicator's context
  FailureRecord failure;
  PrivateRequests privateRequests;
  u64 inUse;  ///< 1 while a CPU thread is in a call or a StreamComm's kernel has the slot; cpu_progress.cpp
              ///< has more

  Greeting own, heard;  ///< of a blocking collective
  Cell composed;        ///< for the uplink
  WorkItem work[mostWorkItems];
  Cell arrived[mostWorkItems];    ///< those that the leader or the work item needs
  u32 arrivedFor[mostWorkItems];  ///< the receive, or nil

  u32 result;                              ///< of the last call that has one
  StoredStatus statuses[requestsPerWait];  ///< of the last wait
  StoredCell leaving;                      ///< the cell that is overflowing
  u32 overflowed[ringCells];               ///< queue entries taken from Inbox::overflow
  u32 tagCounts[32];                       ///< of the unexpected envelopes, by their tags' low bits
  u32 unexpected[contextLists];            ///< see oldestUnexpected
  Scratch stages;   ///< holds a Scratch for each record's Stage, once the rank has used a layout
  u64 stageBytes;   ///< what the stage that has been found too small must hold
  Body packedBody;  ///< of a send with a layout that fits its envelope
  alignas(128) LaidOut outgoing;  ///< the buffers of the call in progress, if it has layouts
  alignas(128) LaidOut incoming;
};

}  // namespace dcgn::detail

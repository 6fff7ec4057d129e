// The protocol's memory. A domain is a set of ranks that share atomics: one GPU's slots, or one
// process's CPU ranks. docs/architecture.md says who reads and writes each part.
#pragma once

#include "dcgn/detail/platform/cell.hpp"
#include "dcgn/detail/state/schedule_state.hpp"
#include "dcgn/types.hpp"

namespace dcgn::detail {

inline constexpr u32 ringCells = 128;
/// A reader gives cells back this many at a time.
inline constexpr u32 ringBatch = ringCells / 2;
/// A sender can count on these. Credits beyond them may stay with a receiver, which returns them in batches.
inline constexpr u32 promisedCredits = 64;
inline constexpr u32 eagerCredits = 96, creditBatch = 8;
inline constexpr u32 uplinkCells = 1 << 14;
inline constexpr u32 bounceBuffers = 8;
inline constexpr u32 sourceBuckets = 64;
inline constexpr u32 cachedEntries = 32;
inline constexpr u32 firstScratchBytes = 1024;

// Counters start just short of their 32-bit wrap, so that every test crosses it. Positions are even laps.
inline constexpr u32 firstCount = 0U - 4 * ringCells;
inline constexpr u64 firstUplinkTicket = (u64{1} << 32) - 2 * uplinkCells;

/// A context tells traffic apart: the communicator's id (creator, counter), then this bit.
inline constexpr u64 collectiveContext = 1;
inline constexpr u64 worldContext = 0;
/// In a record: no message, but this process's part in a broadcast by MPI.
inline constexpr u64 bulkContext = ~u64{0};

/// Lists link records by index. Record 0 is never used, so zeroed memory is an empty list.
inline constexpr u32 nil = 0;
struct Links {
  u32 previous, next;
};
struct List {
  u32 first, last;
};

/// The lane that neighbours write: the ranks of the domain and of its peers.
struct alignas(128) Inbox {
  u64 headAndTail;  ///< high half: the next ticket; low half: the oldest cell not given back
  alignas(64) u32 creditsReturned;
  u32 bouncesReturned;
  u64 spareEntries;  ///< high half: version, against ABA; low half: top of a stack
  alignas(128) StoredCell cells[ringCells];
  u64 overflow[ringCells];  ///< for each cell, a stack of the queue entries that await it
};

/// The lane that the comm thread writes. The host only stores here and the rank only loads, so it
/// can lie in pinned memory or in device memory that the CPU maps.
struct alignas(128) Downlink {
  StoredCell cells[ringCells];
  u32 creditsReturned, bouncesReturned;
  u32 aborted;
  u32 round;  ///< of the search for deadlock; each rank has its own, since loads of one host line queue up
};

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

/// What a rank stores for the host to load.
struct alignas(64) Report {
  u32 downlinkHead;
  u32 waitSerial;  ///< odd while the fields below describe a call that has waited long
  u32 waitCall, waitPeer, waitTag;
  u32 unexpectedSource, unexpectedTag;  ///< a message that it has not received
  u32 streak;                           ///< counts its long runs of polls that found nothing
  u32 echo;                             ///< a Downlink::round that it saw, and has polled in vain since
  u32 launch;                           ///< the last in which it started
  u32 waitStream;                       ///< the Launch::stream of the kernel that waits
  u32 waitSequence;                     ///< of a blocking collective
  u64 waitContext;                      ///< the same, with collectiveContext; 0 in any other call
  u32 meeting;                          ///< odd while some of its blocks have waited long for the others
};

/// The ring from a domain's ranks up to the comm thread.
struct alignas(128) Uplink {
  StoredCell cells[uplinkCells];
};

/// Words that the domain's ranks update atomically.
struct alignas(128) Counters {
  u64 uplinkTail;
  u64 refused;  ///< 1 once a thread has taken Domain::refusal
  alignas(128) u64 freshEntries;
};

/// Of an envelope that found no room.
struct Parking {
  u32 ticket;
  int owner;  ///< the rank that gets the queue entry back
};

/// An envelope that arrived before its receive, or that found no room in an inbox.
struct alignas(16) QueueEntry {
  union {
    Cell cell;
    u64 stored[8];
  };
  union {
    Links links;  ///< in the order of arrival
    Parking parking;
  };
  u32 next;       ///< in a source's bucket, among a cell's overflow, or in a rank's cache
  u32 nextSpare;  ///< atomic: a rank that loses the race for a spare may still load it
};
static_assert(sizeof(QueueEntry) == 80);

enum RequestState : u32 { idle, posted, moving, done };

struct alignas(64) RequestRecord {
  u32 state;  ///< the receiver stores `done` here for a neighbour's send
  u32 generation;
  int peer, tag;
  u64 context;
  char* buffer;
  u64 bytes;
  Links links;  ///< in the posted receives; `next` in the free stack
  int origin;   ///< the sender's rank in the communicator
  Call call;
  Error error;
  bool isPrivate;  ///< the buffer is shared or local memory
  bool isReceive;
  bool needsKernel;  ///< see private_requests.hpp
};
static_assert(sizeof(RequestRecord) == 64);

// Blocking calls have records of their own before those of the user's requests, and schedules after them.
inline constexpr u32 blockingSend = 1;
inline constexpr u32 blockingReceive = blockingSend + 1;
inline constexpr u32 firstUserRecord = blockingReceive + 1;

/// Consecutive ranks and their inboxes, which are null where they are no neighbours.
struct alignas(16) InboxRange {
  int firstRank, rankCount;
  Inbox* inboxes;
  u64 shift;  ///< turns an address in the viewer's own mapping into the one that these ranks use

  DCGN_INLINE bool holds(int rank) const {
    return static_cast<u32>(rank) - static_cast<u32>(firstRank) < static_cast<u32>(rankCount);
  }
  DCGN_INLINE Inbox& inboxOf(int rank) const { return inboxes[rank - firstRank]; }
  DCGN_INLINE InboxRange range() const { return *this; }
};

/// The part of a domain that neighbours update, at the addresses that one domain has for it.
struct PeerMapping : InboxRange {
  RequestRecord* records;
  u32 recordsEach;
  u32 maxUnmatched, entryCount;  ///< the queue entries also fill the ranks' caches
  QueueEntry* entries;
  Counters* counters;
  u64* table;  ///< of the world's first rank in each domain, where all domains are one another's peers
};

struct Domain : PeerMapping {
  int worldSize;
  u32 plainRanks;  ///< the peers that the straight-line paths serve: all, or none with trace buffers or a
                   ///< failure
  int domainCount;
  int processFirst, processEnd;  ///< the ranks of its process
  u64 bulkBytes;                 ///< from this size, MPI broadcasts the world's data between processes
  int peerCount;
  const PeerMapping* peers;  ///< the GPUs that the direct route reaches
  Uplink* uplink;
  const u64* uplinkHead;  ///< written by the comm thread
  StoredCell* refusal;    ///< a Kind::failure from a thread that has no slot
  u32 mostRequests;
  u32 mostSchedules;   ///< nonblocking collectives in progress on a rank
  u32 pieceBytes;      ///< what a collective holds in scratch at a time; the same in the whole job
  u32 spinLimit;       ///< polls before a waiting rank slows down
  u32 longestSleepNs;  ///< grows with the slot count, since all slots poll over one bus
  bool sectorStrided;  ///< downlinks lie across the bus, so they are polled sparingly; see placeIn
  bool crowded;        ///< the host has fewer cores than busy threads
  bool errorsReturned;

  DCGN_INLINE bool inProcess(int rank) const { return rank >= processFirst && rank < processEnd; }

  /// Null for a rank that is no neighbour, which only the comm thread reaches.
  DCGN_INLINE const PeerMapping* mappingOf(int rank) const {
    if (holds(rank)) return this;
    return peerCount == 0 ? nullptr : peerWith(rank);
  }

  DCGN_INLINE const PeerMapping* peerWith(int rank) const {
    DCGN_NO_UNROLL
    for (int i = 0; i < peerCount; ++i)
      if (peers[i].holds(rank)) return peers + i;
    return nullptr;
  }
};

/// A rank's bounce buffers of one kind. A buffer is out while its bit differs between the two words.
struct Bounces {
  char* buffers;
  u32 bytes;   ///< of payload in each
  u32 stride;  ///< larger where payloads are marked
  u32 taken, returned;

  DCGN_INLINE bool areMarked() const { return stride != bytes; }

  /// bounceBuffers if all are out.
  DCGN_INLINE u32 firstFree() const { return lowestBit(~(taken ^ returned)); }
};

/// One side of a point-to-point call.
struct Operation {
  u64 context;
  char* buffer;
  u64 bytes;
  int peer, tag;   ///< the peer is a world rank
  int origin;      ///< this rank in the communicator
  bool isPrivate;  ///< the buffer is shared or local memory
};

/// A copy or a reduce that the leader hands to the rank's threads, and what it does afterwards.
struct Job {
  enum Then : u8 {
    none,
    goOn,
    completeReceive,
    acknowledge,
    postBounced,
    tellHost,
    reduceByCode,
    reduceInCall
  };
  char* to;
  const char* from;
  u64 bytes;
  u64 token;  ///< the sender's request below a payload's epoch, the comm thread's token, or a BuiltIn
  u32 request;
  Then then;  ///< `none` while there is no job
  u8 flags;

  DCGN_INLINE u32 epoch() const { return static_cast<u32>(token >> 32); }
};

/// What the call in progress has yet to start, and what it then waits for.
struct Goal {
  enum Until : u8 { nothing, pair, schedule, entry, joined, one, any, all, message };
  /// Done in this order.
  enum Start : u8 {
    check = 1,
    stageSend = 2,
    send = 4,
    receive = 8,
    cancel = 16,
    drain = 32,
    askScratch = 64
  };
  Until until;
  u8 starts;
  Call call;
  bool blocks;
  u32 value;           ///< nothing: the result; one: the handle; pair: the sides in progress; entry: a stamp
  int peer, tag;       ///< for the wait record
  u64 scratchBytes;    ///< nothing starts until the scratch is this large
  const u32* watched;  ///< the state of a send that a neighbour may complete, or an entry's stamp
  u32 passes;          ///< polls that a nonblocking call has made
  Error error;         ///< nothing: the result
};

/// What the leader tells the rank's threads.
struct alignas(8) Step {
  enum What : u8 { finished, job, applyOp, aborted };
  What what;
  Error error;
  u32 value;
  int source, tag;
  u64 bytes;

  static constexpr DCGN_INLINE Step finishedWith(u32 value) {
    return {finished, Error::none, value, anySource, anyTag, 0};
  }
  DCGN_INLINE CommStatus status() const { return {source, tag, bytes, error}; }
};

/// A slot's requests on shared or local memory; see private_requests.hpp.
struct PrivateRequests {
  u32 count;
  bool everHad;
  u64 kernel;     ///< in which they were made
  u32* call;      ///< the Call that made the first, or 0; the slots of a GPU have these side by side
  u32* tellHost;  ///< in host memory: 1 once any slot of the GPU has had one
};

struct TraceBuffer;

/// A rank's own state. Only its leader writes it, apart from `meeting`, `abandoned` and what reopenInbox
/// does.
struct alignas(128) Endpoint : GroupState {
  int rank;
  u32 credits;  ///< in hand
  u32 inboxHead, downlinkHead;
  List posted, unexpected;
  u32 relayedCount;  ///< requests that the comm thread will complete
  u32 activeSchedules;
  u32 holds;  ///< while this is not 0, the comm thread has copies on their way and the call stays
  u32 polls, idleSpins, fruitlessTests;
  u64 uplinkRoom;     ///< tickets below this are known to be free
  u64 uplinkTail;     ///< in place of the domain's, if this is its only rank
  InboxRange recent;  ///< around the last rank of another domain that it looked up
  u32 nearCreditsSeen, farCreditsSeen;
  int creditor;  ///< a rank that is no neighbour, and is owed some credits
  u32 creditsOwed;
  Inbox* inbox;
  const Downlink* downlink;
  RequestRecord* records;
  Domain domain;

  Report* report;
  TraceBuffer* traceBuffer;  ///< null unless somebody watches
  /// [1] is for neighbours, in the domain's memory; [0] is in host memory that the whole process can read.
  Bounces bounces[2];
  u32 epochs[bounceBuffers];  ///< that each of bounces[1] is to have next
  u32 largestMarked;          ///< of its payloads so far
  u32 abandoned;              ///< 1 if the job ended while a marked payload was arriving
  u32 threads;                ///< of the group that last took the slot
  Launch launch;              ///< that last took the slot
  u64 launchKernel;           ///< its kernelId
  Schedule* schedules;        ///< the first is for blocking calls
  Member* joined;
  Member world;
  u32 freeRecords, freshRecords;
  u32 freeEntries, freeEntryCount;
  u32 lender;  ///< the slot that last had a spare queue entry
  u32 waitSerial, streak, roundSeen, roundEchoed;
  bool lastCameDown;  ///< which lane a wildcard receive should favour
  bool failed;
  Call collective;   ///< the blocking one that the calls in progress serve, or Call::communicator
  u64 collectiveOn;  ///< its communicator's context
  Goal goal;
  Operation outgoing, incoming;  ///< the call's arguments
  const Request* requests;
  u64 requestCount;
  Job job;
  Step result;
  FailureRecord failure;
  alignas(16) Cell arrived;   ///< the cell being dealt with
  StoredCell leaving;         ///< the cell that is overflowing
  u32 overflowed[ringCells];  ///< queue entries taken from Inbox::overflow
  List bySource[sourceBuckets];
  PrivateRequests privateRequests;
  u64 inUse;  ///< 1 while a CPU thread is in a call, or a StreamComm's kernel has the slot
};

}  // namespace dcgn::detail

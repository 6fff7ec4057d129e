// The memory that ranks share with one another and with the comm thread. A domain is a set of ranks that
// share atomics: one GPU's slots, or one process's CPU ranks. docs/architecture.md follows a message
// through it.
#pragma once

#include "dcgn/detail/platform/cell.hpp"
#include "dcgn/detail/state/member.hpp"

namespace dcgn::detail {

inline constexpr u32 ringCells = 128;
/// A reader gives cells back this many at a time.
inline constexpr u32 ringBatch = ringCells / 2;
/// A sender can count on these. Credits beyond them may stay with a receiver, which returns them in batches.
inline constexpr u32 promisedCredits = 64;
inline constexpr u32 eagerCredits = 96, creditBatch = 8;
inline constexpr u32 uplinkCells = 1 << 14;
inline constexpr u32 cachedEntries = 32;

// Counters start just short of their 32-bit wrap, so that every test crosses it. Positions are even laps.
inline constexpr u32 firstCount = 0U - 4 * ringCells;
inline constexpr u64 firstUplinkTicket = (u64{1} << 32) - 2 * uplinkCells;

/// Lists link records by index. Record 0 is never used, so zeroed memory is an empty list.
inline constexpr u32 nil = 0;
struct Links {
  u32 previous, next;
};

/// The ring that neighbours write: the ranks of the domain and of its peers.
struct alignas(128) Inbox {
  u64 headAndTail;  ///< high half: the next ticket; low half: the oldest cell not given back
  alignas(64) u32 creditsReturned;
  u32 bouncesReturned;
  u32 outboxReads;
  /// Of the domain's own pool, and of that for peers. High half: version, against ABA; low half: top of a
  /// stack.
  u64 spareEntries[2];
  u64 outboxTags[outboxesEach];  ///< which communicator's parts each outbox has; see outbox.hpp
  alignas(128) StoredCell cells[ringCells];
  u64 overflow[ringCells];  ///< for each cell, a stack of the queue entries that await it

  /// A bit for each of the rank's request records follows the inbox. A receiver flips it to complete that
  /// send.
  DCGN_INLINE u32* completionsOf(u32 record) { return reinterpret_cast<u32*>(this + 1) + record / 32; }
};

/// The ring that the comm thread writes. The host only stores here and the rank only loads, so it
/// can lie in pinned memory or in device memory that the CPU maps.
struct alignas(128) Downlink {
  StoredCell cells[ringCells];
  u32 creditsReturned, bouncesReturned;
  u32 aborted;
  u32 round;  ///< of the search for deadlock; each rank has its own, since loads of one host line queue up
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
  u64 refused;                       ///< 1 once a thread has taken Domain::refusal
  alignas(128) u64 freshEntries[2];  ///< as in Inbox::spareEntries
};

/// How far a GPU's pool of queue entries has memory, in entries. It lies in host memory.
struct PoolGrowth {
  alignas(64) u32 wanted;  ///< one that a rank waits for
  alignas(64) u32 ready;
};

/// Of an envelope that found no room.
struct Parking {
  u32 ticket;
  int owner;  ///< the rank that gets the queue entry back
};

/// An unexpected envelope, or one that found no room in an inbox.
struct alignas(16) QueueEntry {
  union {
    Cell cell;
    u64 stored[8];
  };
  union {
    Links links;  ///< among its communicator's, in the order of arrival
    Parking parking;
  };
  u32 next;       ///< in its source's queue, among a cell's overflow, or in a rank's cache
  u32 nextSpare;  ///< atomic: a rank that loses the race for a spare may still load it

  // For source_queues.hpp. An envelope that has arrived has no more use for its destination.
  DCGN_INLINE u32& nextQueue() { return reinterpret_cast<u32&>(cell.destination); }
  DCGN_INLINE bool isFor(u64 context, int source) const {
    return allOf(cell.context == context, cell.source == source);
  }
};
static_assert(sizeof(QueueEntry) == 80);

struct TableStart;

/// The part of a domain that neighbours update, at the addresses that one domain has for it.
struct alignas(16) PeerMapping {
  int firstRank, rankCount;
  char* inboxes;
  u32 inboxStride;
  u32 maxUnmatched, entryCount;  ///< the queue entries also fill the ranks' caches
  QueueEntry* entries;           ///< a peer sees the pool for peers here
  Counters* counters;
  TableStart* table;  ///< of the world's first rank in each domain, where all domains are one another's peers
  u64 shift;          ///< turns an address in the viewer's own mapping into the one that these ranks use

  DCGN_INLINE bool holds(int rank) const {
    return static_cast<u32>(rank) - static_cast<u32>(firstRank) < static_cast<u32>(rankCount);
  }
  /// Any rank has an address here, but only those that it holds have an inbox.
  DCGN_INLINE Inbox* inboxAt(int rank) const {
    return reinterpret_cast<Inbox*>(inboxes + u64{inboxStride} *
                                                  (static_cast<u32>(rank) - static_cast<u32>(firstRank)));
  }
  DCGN_INLINE Inbox& inboxOf(int rank) const { return *inboxAt(rank); }
};

struct Domain : PeerMapping {
  int worldSize;
  int domainCount;
  int firstPeerRank;
  u32 peerRanks;
  Inbox* const* peerInboxes;     ///< of that range of ranks; null for one that is no neighbour
  int processFirst, processEnd;  ///< the ranks of its process
  u64 bulkBytes;                 ///< from this size, MPI broadcasts the world's data between processes
  int peerCount;
  const PeerMapping* peers;  ///< the GPUs that the direct route reaches
  Uplink* uplink;
  const u64* uplinkHead;  ///< written by the comm thread
  StoredCell* refusal;    ///< a Kind::failure from a thread that has no slot
  u32 recordsEach, mostRequests;
  u32 mostSchedules;   ///< nonblocking collectives in progress on a rank
  u32 pieceBytes;      ///< what a collective holds in scratch at a time; the same in the whole job
  u32 spinLimit;       ///< polls before a waiting rank slows down
  u32 longestSleepNs;  ///< grows with the slot count, since all slots poll over one bus
  bool sectorStrided;  ///< downlinks lie across the bus, so they are polled sparingly; see placeIn
  bool crowded;        ///< the host has fewer cores than busy threads
  bool errorsReturned;

  DCGN_INLINE bool inProcess(int rank) const { return rank >= processFirst && rank < processEnd; }

  /// Null for a rank that is no neighbour, which only the comm thread reaches.
  DCGN_INLINE Inbox* findInbox(int rank) const {
    // With no branch, all of the loads start at once.
    const u32 index = static_cast<u32>(rank) - static_cast<u32>(firstPeerRank);
    Inbox* const* const peer = peerInboxes + index;
    Inbox* const own = inboxAt(rank);
    Inbox* inbox = holds(rank) ? own : nullptr;
    if (allOf(!holds(rank), index < peerRanks)) inbox = *peer;
    return inbox;
  }

  /// For a neighbour.
  DCGN_INLINE const PeerMapping& mappingOf(int rank) const {
    const PeerMapping* mapping = this;
    DCGN_NO_UNROLL
    for (int i = 0; !mapping->holds(rank); ++i) mapping = peers + i;
    return *mapping;
  }
};

}  // namespace dcgn::detail

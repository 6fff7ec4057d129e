// The posted receives and the unexpected envelopes, in MPI's order, as the leader keeps them. A receive in
// the window is older than any in the queues that competes with it, and the blocking receive is the youngest.
#pragma once

#include "dcgn/detail/p2p/source_queues.hpp"
#include "dcgn/detail/ring/entry_pool.hpp"
#include "dcgn/detail/state/list.hpp"

namespace dcgn::detail {

DCGN_INLINE bool tagFits(int wanted, int tag) { return anyOf(wanted == anyTag, wanted == tag); }

/// What matching compares. A receive's may have wildcards.
struct Key {
  u64 context;
  int source, tag;
};

DCGN_INLINE Key keyOf(const Cell& envelope) { return {envelope.context, envelope.source, envelope.tag}; }
DCGN_INLINE Key keyOf(const RequestRecord& receive) { return {receive.context, receive.peer, receive.tag}; }
DCGN_INLINE Key keyOf(const Operation& receive) { return {receive.context, receive.peer, receive.tag}; }

DCGN_INLINE bool matches(const Key& envelope, const Key& receive) {
  return allOf(envelope.context == receive.context,
               anyOf(receive.source == anySource, receive.source == envelope.source),
               tagFits(receive.tag, envelope.tag));
}

/// Receives from anySource have a queue of their own.
DCGN_INLINE SourceQueue<RequestRecord> postedQueue(Endpoint& self, u64 context, int source) {
  return {self.buckets[bucketOf(self, context, source)].posted, self.records, context, source};
}

DCGN_INLINE void enqueuePosted(Endpoint& self, u32 index, u64 context, int source) {
  self.records[index].order = self.recordsTaken++;
  ++self.queuedCount;
  self.queuedWildcards += source == anySource ? 1 : 0;
  postedQueue(self, context, source).append(index);
}

/// Whether no receive in the queues competes for messages from that source.
DCGN_INLINE bool mayPassQueues(const Endpoint& self, u64 context, int source) {
  return DCGN_USUALLY(self.queuedCount == 0) ||
         allOf(source != anySource, self.queuedWildcards == 0,
               self.buckets[bucketOf(self, context, source)].posted == nil);
}

/// The oldest of those records of the window that takes the envelope, or nil.
DCGN_INLINE u32 oldestAmong(const Endpoint& self, u32 window, const Key& envelope) {
  u32 found = nil;
  u64 order = ~u64{0};
  DCGN_NO_UNROLL
  for (; window != 0; window &= window - 1) {
    const RequestRecord& receive = self.records[lowestBit(window)];
    if (!allOf(matches(envelope, keyOf(receive)), receive.order < order)) continue;
    found = lowestBit(window);
    order = receive.order;
  }
  return found;
}

DCGN_INLINE void withdrawPosted(Endpoint& self, u32 index) {
  self.records[index].state = RequestState::done;
  if (self.window & windowBit(index)) {
    self.window ^= windowBit(index);
    return;
  }
  const RequestRecord& receive = self.records[index];
  auto queue = postedQueue(self, receive.context, receive.peer);
  queue.remove(queue.find([&](u32 each) { return each == index; }));
  --self.queuedCount;
  self.queuedWildcards -= receive.peer == anySource ? 1 : 0;
}

DCGN_INLINE u32 postedCount(const Endpoint& self) { return bitCount(self.window) + self.queuedCount; }

/// Takes out the earliest queued receive that takes the envelope; or nil.
DCGN_INLINE u32 claimQueued(Endpoint& self, const Key& envelope) {
  const RequestRecord* records = self.records;
  const auto fits = [&](u32 index) { return tagFits(records[index].tag, envelope.tag); };
  auto queue = postedQueue(self, envelope.context, envelope.source);
  auto found = queue.find(fits);
  if (self.queuedWildcards != 0) {
    const auto wildcards = postedQueue(self, envelope.context, anySource);
    const auto wildcard = wildcards.find(fits);
    if (wildcard.index != nil &&
        (found.index == nil || records[wildcard.index].order < records[found.index].order)) {
      queue = wildcards;
      found = wildcard;
      --self.queuedWildcards;
    }
  }
  if (found.index == nil) return nil;
  queue.remove(found);
  --self.queuedCount;
  return found.index;
}

/// The earliest posted receive that takes the envelope in `self.arrived[0]`, which is then no longer posted;
/// or nil.
DCGN_OUTLINE u32 claimPosted(Endpoint& self) {
  const Key envelope = keyOf(self.arrived[0]);
  u32 index = oldestAmong(self, self.window, envelope);
  self.window &= ~(1U << index);
  if (index == nil && self.queuedCount != 0) index = claimQueued(self, envelope);
  const RequestRecord& blocking = self.records[blockingReceive];
  return allOf(index == nil, blocking.state == RequestState::posted, matches(envelope, keyOf(blocking)))
             ? blockingReceive
             : index;
}

DCGN_INLINE SourceQueue<QueueEntry> unexpectedQueue(Endpoint& self, u64 context, int source) {
  return {self.buckets[bucketOf(self, context, source)].unexpected, self.domain.entries, context, source};
}

/// For receives from anySource.
DCGN_INLINE List& unexpectedList(Endpoint& self, u64 context) {
  return self.unexpected[hashOf(context) * contextLists >> 16];
}

DCGN_INLINE void keepUnexpected(Endpoint& self, const Cell& envelope) {
  const u32 entry = takeEntry(self, self.domain, self.rank);
  if (entry == nil) return fail(self, currentCall(self), Failure::tooManyUnmatched, self.domain.maxUnmatched);
  self.domain.entries[entry].cell = envelope;
  append(unexpectedList(self, envelope.context), self.domain.entries, entry);
  unexpectedQueue(self, envelope.context, envelope.source).append(entry);
  ++self.unexpectedCount;
}

/// The earliest match, or nil.
DCGN_INLINE u32 findUnexpected(Endpoint& self, u64 context, int source, int tag) {
  const QueueEntry* entries = self.domain.entries;
  const auto fits = [&](u32 entry) { return matches(keyOf(entries[entry].cell), {context, source, tag}); };
  if (source != anySource) return unexpectedQueue(self, context, source).find(fits).index;
  u32 entry = unexpectedList(self, context).first;
  DCGN_NO_UNROLL
  while (entry != nil && !fits(entry)) entry = entries[entry].links.next;
  return entry;
}

/// Whether a new receive is for no unexpected envelope, and competes with no queued receive.
DCGN_OUTLINE bool passesQueues(Endpoint& self, Key receive) {
  return mayPassQueues(self, receive.context, receive.source) &&
         findUnexpected(self, receive.context, receive.source, receive.tag) == nil;
}

/// Moves the claimed envelope to `self.arrived[0]`. The walk of its source's queue passes only entries that
/// the search has passed.
DCGN_OUTLINE void takeUnexpected(Endpoint& self) {
  const u32 entry = self.claimedEntry;
  self.alerts &= ~hasClaimed;
  const Cell& envelope = self.arrived[0] = self.domain.entries[entry].cell;
  auto queue = unexpectedQueue(self, envelope.context, envelope.source);
  queue.remove(queue.find([&](u32 each) { return each == entry; }));
  unlink(unexpectedList(self, envelope.context), self.domain.entries, entry);
  --self.unexpectedCount;
  freeEntry(self, entry);
}

}  // namespace dcgn::detail

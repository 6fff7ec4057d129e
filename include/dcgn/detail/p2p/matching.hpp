// The posted receives and the unexpected envelopes, in MPI's order, as the leader keeps them. A receive in
// the window is older than any in the queues that competes with it.
#pragma once

#include "dcgn/detail/p2p/source_queues.hpp"
#include "dcgn/detail/ring/entry_pool.hpp"

namespace dcgn::detail {

DCGN_INLINE bool tagFits(int wanted, int tag) { return anyOf(wanted == anyTag, wanted == tag); }

DCGN_INLINE Key keyOf(const Cell& envelope) { return {envelope.context, envelope.source, envelope.tag}; }
DCGN_INLINE Key keyOf(const RequestRecord& receive) { return {receive.context, receive.peer, receive.tag}; }
DCGN_INLINE Key keyOf(const Operation& receive) { return {receive.context, receive.peer, receive.tag}; }

DCGN_INLINE bool matches(const Key& envelope, const Key& receive) {
  return allOf(envelope.context == receive.context,
               anyOf(receive.source == anySource, receive.source == envelope.source),
               tagFits(receive.tag, envelope.tag));
}

/// Whether some envelope matches both receives.
DCGN_INLINE bool overlap(const Key& one, const Key& other) {
  return matches({one.context, one.source == anySource ? other.source : one.source,
                  one.tag == anyTag ? other.tag : one.tag},
                 other);
}

/// Receives from anySource have a queue of their own.
DCGN_INLINE SourceQueue<RequestRecord> postedQueue(Endpoint& self, u64 context, int source) {
  return {self.buckets[bucketOf(self, context, source)].posted, self.records, context, source};
}

DCGN_INLINE void enqueuePosted(Endpoint& self, u32 index, const Key& key) {
  ++self.queuedCount;
  self.queuedWildcards += key.source == anySource ? 1 : 0;
  postedQueue(self, key.context, key.source).append(index);
}

/// Whether no receive in the queues competes with this one.
DCGN_INLINE bool mayPassQueues(const Endpoint& self, const Key& key) {
  return DCGN_USUALLY(self.queuedCount == 0) ||
         allOf(key.source != anySource, self.queuedWildcards == 0,
               self.buckets[bucketOf(self, key.context, key.source)].posted == nil);
}

/// The oldest receive there that takes the envelope, or nil.
DCGN_INLINE u32 oldestInWindow(const Endpoint& self, const Key& envelope) {
  u32 found = nil;
  u64 order = ~u64{0};
  DCGN_NO_UNROLL
  for (u32 window = self.window; window != 0; window &= window - 1) {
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

/// Takes out the earliest receive that takes the cell; or nil.
DCGN_INLINE u32 claimPosted(Endpoint& self, const Cell& cell) {
  if (cell.kind != Kind::message) return nil;
  const Key envelope = keyOf(cell);
  const u32 inWindow = oldestInWindow(self, envelope);
  self.window &= ~(1U << inWindow);
  if (anyOf(inWindow != nil, self.queuedCount == 0)) return inWindow;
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

DCGN_INLINE SourceQueue<QueueEntry> unexpectedQueue(Endpoint& self, u64 context, int source) {
  return {self.buckets[bucketOf(self, context, source)].unexpected, self.domain.entries, context, source};
}

/// The link to a communicator's oldest unexpected envelope, for receives from anySource. A list has each of
/// its communicators' envelopes together and in their order, and the oldest's `previous` is the newest.
DCGN_INLINE u32& oldestUnexpected(Endpoint& self, u64 context) {
  QueueEntry* const entries = self.domain.entries;
  u32* link = &self.unexpected[hashOf(context) * contextLists >> 16];
  DCGN_NO_UNROLL
  while (*link != nil && entries[*link].cell.context != context)
    link = &entries[entries[*link].links.previous].links.next;
  return *link;
}

DCGN_INLINE u32 bitOfTag(int tag) { return static_cast<u32>(tag) % 32; }

DCGN_INLINE void keepUnexpected(Endpoint& self, const Cell& envelope) {
  const u32 entry = takeEntry(self, self.domain, self.rank);
  if (entry == nil) return fail(self, currentCall(self), Failure::tooManyUnmatched, self.domain.maxUnmatched);
  QueueEntry* const entries = self.domain.entries;
  storeApart(entries[entry].cell, envelope);
  entries[entry].links = {entry, nil};
  if (u32& oldest = oldestUnexpected(self, envelope.context); oldest == nil) {
    oldest = entry;
  } else {
    const u32 newest = entries[oldest].links.previous;
    entries[entry].links = {newest, entries[newest].links.next};
    entries[newest].links.next = entries[oldest].links.previous = entry;
  }
  unexpectedQueue(self, envelope.context, envelope.source).append(entry);
  ++self.tagCounts[bitOfTag(envelope.tag)];
  self.unexpectedTags |= 1U << bitOfTag(envelope.tag);
}

/// Not 0 if a receive with that tag has unexpected envelopes to search. Others then cost it nothing.
DCGN_INLINE u32 unexpectedFor(const Endpoint& self, int tag) {
  return self.unexpectedTags & (tag == anyTag ? ~0U : 1U << bitOfTag(tag));
}

/// The earliest match, or nil.
DCGN_INLINE u32 findUnexpected(Endpoint& self, const Key& key) {
  const QueueEntry* entries = self.domain.entries;
  const auto fits = [&](u32 entry) { return tagFits(key.tag, entries[entry].cell.tag); };
  if (key.source != anySource) return unexpectedQueue(self, key.context, key.source).find(fits).index;
  DCGN_NO_UNROLL
  for (u32 entry = oldestUnexpected(self, key.context);
       entry != nil && entries[entry].cell.context == key.context; entry = entries[entry].links.next)
    if (fits(entry)) return entry;
  return nil;
}

/// Whether a new receive is for no unexpected envelope, and competes with no queued receive.
DCGN_OUTLINE bool passesQueues(Endpoint& self, Key receive) {
  return mayPassQueues(self, receive) && findUnexpected(self, receive) == nil;
}

/// The walk of its source's queue passes only entries that the search has passed.
DCGN_INLINE void removeUnexpected(Endpoint& self, u32 entry) {
  QueueEntry* const entries = self.domain.entries;
  const Key key = keyOf(entries[entry].cell);
  auto queue = unexpectedQueue(self, key.context, key.source);
  queue.remove(queue.find([&](u32 each) { return each == entry; }));
  u32& oldest = oldestUnexpected(self, key.context);
  const Links around = entries[entry].links;
  entries[entries[oldest].links.previous == entry ? oldest : around.next].links.previous = around.previous;
  (oldest == entry ? oldest : entries[around.previous].links.next) = around.next;
  if (--self.tagCounts[bitOfTag(key.tag)] == 0) self.unexpectedTags ^= 1U << bitOfTag(key.tag);
  freeEntry(self, entry);
}

}  // namespace dcgn::detail

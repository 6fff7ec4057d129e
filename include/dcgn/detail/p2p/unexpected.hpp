// Envelopes that wait for a receive: kept in arrival order, indexed by source, in queue entries from the
// domain's pool.
#pragma once

#include "dcgn/detail/ring/node_pool.hpp"
#include "dcgn/detail/ring/rings.hpp"
#include "dcgn/detail/state/list.hpp"

namespace dcgn::detail {

DCGN_INLINE bool matches(const Cell& envelope, u64 context, int source, int tag) {
  return envelope.context == context && (source == anySource || source == envelope.source) &&
         (tag == anyTag || tag == envelope.tag);
}

DCGN_INLINE List& bucketOf(Endpoint& self, int source) {
  return self.bySource[static_cast<u32>(source) % sourceBuckets];
}

DCGN_INLINE void keepUnexpected(Endpoint& self, const Cell& envelope) {
  const u32 entry = takeEntry(self, self.domain, self.rank);
  if (entry == nil) return fail(self, self.goal.call, Failure::tooManyUnmatched, self.domain.maxUnmatched);
  QueueEntry* entries = self.domain.entries;
  entries[entry].cell = envelope;
  entries[entry].next = nil;
  append(self.unexpected, entries, entry);
  List& bucket = bucketOf(self, envelope.source);
  (bucket.last == nil ? bucket.first : entries[bucket.last].next) = entry;
  bucket.last = entry;
}

struct Found {
  u32 entry;
  u32 before;  ///< in its bucket; nil if the search did not come that way
};

/// The earliest match; its queue entry is nil if there is none.
DCGN_INLINE Found findUnexpected(Endpoint& self, u64 context, int source, int tag) {
  const QueueEntry* entries = self.domain.entries;
  const bool anyone = source == anySource;
  Found at{anyone ? self.unexpected.first : bucketOf(self, source).first, nil};
  while (at.entry != nil && !matches(entries[at.entry].cell, context, source, tag))
    at = anyone ? Found{entries[at.entry].links.next, nil} : Found{entries[at.entry].next, at.entry};
  return at;
}

/// A bucket is linked one way, to keep queue entries small. The walk here passes only queue entries that the
/// search has passed.
DCGN_INLINE void dropUnexpected(Endpoint& self, Found found) {
  QueueEntry* entries = self.domain.entries;
  List& bucket = bucketOf(self, entries[found.entry].cell.source);
  u32* link = found.before == nil ? &bucket.first : &entries[found.before].next;
  DCGN_NO_UNROLL
  for (; *link != found.entry; link = &entries[found.before].next) found.before = *link;
  *link = entries[found.entry].next;
  if (bucket.last == found.entry) bucket.last = found.before;
  unlink(self.unexpected, entries, found.entry);
  freeEntry(self, found.entry);
}

}  // namespace dcgn::detail

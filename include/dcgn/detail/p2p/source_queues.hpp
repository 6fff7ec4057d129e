// A queue for each communicator and source, so that a search passes nothing from any other. Posted receives
// and unexpected envelopes are both kept so.
//
// A queue is a circle of records, and is named by its last. A bucket starts a chain of such queues.
#pragma once

#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {

/// Scatters the contexts of communicators that were made one after another.
DCGN_INLINE u32 hashOf(u64 context) { return static_cast<u32>(context) * 0x9e3779b1U >> 16; }

DCGN_INLINE u32 bucketOf(const Endpoint& self, u64 context, int source) {
  return (hashOf(context) + static_cast<u32>(source)) & self.bucketMask;
}

template <class Record>
class SourceQueue {
 public:
  /// Of a record in the queue.
  struct Position {
    u32 index, before;
  };

  DCGN_INLINE SourceQueue(u32& bucket, Record* records, u64 context, int source)
      : records_(records), link_(&bucket), last_(bucket) {
    DCGN_NO_UNROLL
    while (last_ != nil && DCGN_RARELY(!records[last_].isFor(context, source)))
      last_ = *(link_ = &records[last_].nextQueue());
  }

  DCGN_INLINE void append(u32 index) {
    Record& record = records_[index];
    if (last_ == nil) {
      record.next = index;
      record.nextQueue() = nil;
    } else {
      record.next = records_[last_].next;
      record.nextQueue() = records_[last_].nextQueue();
      records_[last_].next = index;
    }
    *link_ = index;
  }

  /// The earliest for whose index `fits` is true; its index is nil if there is none.
  template <class Fits>
  DCGN_INLINE Position find(Fits fits) const {
    if (last_ == nil) return {nil, nil};
    DCGN_NO_UNROLL
    for (u32 before = last_;;) {
      const u32 index = records_[before].next;
      if (DCGN_USUALLY(fits(index))) return {index, before};
      if (index == last_) return {nil, nil};
      before = index;
    }
  }

  DCGN_INLINE void remove(Position at) {
    Record& record = records_[at.index];
    if (at.index == at.before) {
      *link_ = record.nextQueue();
      return;
    }
    records_[at.before].next = record.next;
    if (at.index != last_) return;
    records_[at.before].nextQueue() = record.nextQueue();
    *link_ = at.before;
  }

 private:
  Record* records_;
  u32* link_;  ///< the word that names this queue
  u32 last_;
};

}  // namespace dcgn::detail

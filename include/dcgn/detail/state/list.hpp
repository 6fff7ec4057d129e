// Doubly linked lists threaded through an array of records.
#pragma once

#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {

template <class Record>
DCGN_INLINE void append(List& list, Record* records, u32 index) {
  const u32 last = list.last;
  records[index].links = {last, nil};
  (last == nil ? list.first : records[last].links.next) = index;
  list.last = index;
}

template <class Record>
DCGN_INLINE void unlink(List& list, Record* records, u32 index) {
  const Links around = records[index].links;
  (around.previous == nil ? list.first : records[around.previous].links.next) = around.next;
  (around.next == nil ? list.last : records[around.next].links.previous) = around.previous;
}

}  // namespace dcgn::detail

// Request records and the handles that name them.
#pragma once

#include "dcgn/detail/p2p/private_requests.hpp"

namespace dcgn::detail {

// A handle is a record's index and generation. A call that is over at once needs no record: its
// handle holds the outcome.
inline constexpr u32 indexBits = 20;
inline constexpr u32 indexMask = (1U << indexBits) - 1;
inline constexpr u32 settledBit = 1U << 31;
inline constexpr u32 generationMask = ~settledBit >> indexBits;
inline constexpr u32 fromNoRankBit = 1U << 8;

DCGN_INLINE u32 settledHandle(Error error) { return settledBit | static_cast<u32>(error); }

DCGN_INLINE u32 handleOf(const Endpoint& self, u32 index) {
  return self.records[index].generation << indexBits | index;
}

DCGN_INLINE u32 stateOf(const RequestRecord& record) { return load<Scope::system>(&record.state); }

/// Only the rank itself completes a receive, so that needs no trip past the cache.
DCGN_INLINE bool isDone(const RequestRecord& record) {
  return (record.isReceive ? record.state : stateOf(record)) == done;
}

DCGN_INLINE void setState(RequestRecord& record, RequestState state) {
  store<Scope::system>(&record.state, static_cast<u32>(state));
}

/// Null for a handle whose request has completed before, or that was never one.
DCGN_INLINE RequestRecord* recordOf(const Endpoint& self, u32 handle) {
  const u32 index = handle & indexMask;
  if (index < firstUserRecord || index >= firstUserRecord + self.freshRecords) return nullptr;
  return handleOf(self, index) == handle ? &self.records[index] : nullptr;
}

/// Nil at the limit.
DCGN_INLINE u32 spareRecord(Endpoint& self) {
  const u32 index = self.freeRecords;
  if (index == nil)
    return self.freshRecords < self.domain.mostRequests ? firstUserRecord + self.freshRecords++ : nil;
  self.freeRecords = self.records[index].links.next;
  return index;
}

/// Ends the job and returns nil at the limit.
DCGN_INLINE u32 takeRecord(Endpoint& self) {
  const u32 index = spareRecord(self);
  if (index == nil) fail(self, self.goal.call, Failure::tooManyRequests, self.domain.mostRequests);
  return index;
}

DCGN_INLINE void freeRecord(Endpoint& self, u32 index) {
  RequestRecord& record = self.records[index];
  if (record.needsKernel) untieFromKernel(self, record);
  record.generation = (record.generation + 1) & generationMask;
  record.links.next = self.freeRecords;
  self.freeRecords = index;
}

DCGN_INLINE void fill(RequestRecord& record, const Operation& operation, Call call, bool isReceive) {
  record.peer = operation.peer;
  record.tag = operation.tag;
  record.origin = operation.origin;
  record.context = operation.context;
  record.buffer = operation.buffer;
  record.bytes = operation.bytes;
  record.call = call;
  record.error = Error::none;
  record.isPrivate = operation.isPrivate;
  record.isReceive = isReceive;
}

/// For a request that has been filled, and whose buffer the library has yet to read or write.
DCGN_INLINE void tieIfPrivate(Endpoint& self, RequestRecord& record) {
  if (record.isPrivate && record.bytes != 0) tieToKernel(self, record);
}

}  // namespace dcgn::detail

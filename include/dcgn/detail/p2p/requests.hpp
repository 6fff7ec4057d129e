// Request records and the handles that name them.
#pragma once

#include "dcgn/detail/p2p/private_requests.hpp"

namespace dcgn::detail {

// A handle is a record's index and generation. A call that is over at once needs no record: its
// handle holds the outcome.
inline constexpr u32 indexBits = 20;
inline constexpr u32 indexMask = (1U << indexBits) - 1;
inline constexpr u32 settledBit = 1U << 31;
inline constexpr u32 fromNoRankBit = 1U << 8;

DCGN_INLINE u32 settledHandle(Error error) { return settledBit | static_cast<u32>(error); }

DCGN_INLINE Error errorOf(u32 settled) { return static_cast<Error>(settled & 0xff); }

DCGN_INLINE bool isDone(Endpoint& self, u32 index) {
  RequestRecord& record = self.records[index];
  if (DCGN_USUALLY(record.state != RequestState::awaitsWord)) return record.state == RequestState::done;
  const u32 word = load<Scope::system>(reinterpret_cast<const u32*>(record.buffer));
  if ((word & record.mask) != record.awaitedBits) return false;
  if (record.bytes > inlineBytes) acquire<Scope::system>();  // pairs with the release in sendReceipt
  record.state = RequestState::done;
  return true;
}

DCGN_INLINE bool namesRecord(u32 handle) { return static_cast<int>(handle) > 0; }

/// Nil for a handle that needs no record, whose request has completed before, or that was never one.
DCGN_INLINE u32 recordOf(const Endpoint& self, u32 handle) {
  const u32 named = handle & (indexMask | settledBit), index = named < self.domain.recordsEach ? named : nil;
  return self.records[index].handle == handle ? index : nil;
}

/// Gives a record that was free its handle, and its place in the order of receives.
DCGN_INLINE u32 claimRecord(Endpoint& self, u32 index) {
  RequestRecord& record = self.records[index];
  const u64 order = self.recordsTaken++;
  record.order = order;
  return record.handle = (static_cast<u32>(order) << indexBits | index) & ~settledBit;
}

/// Returns its handle. One must be free.
DCGN_INLINE u32 takeFromWindow(Endpoint& self) {
  const u32 free = self.freeInWindow, handle = claimRecord(self, lowestBit(free));
  self.freeInWindow = free & (free - 1);
  return handle;
}

/// The record that takeRecord will give, or nil. It leaves the window to receives for as long as it can.
DCGN_INLINE u32 nextRecord(const Endpoint& self) {
  if (DCGN_USUALLY(self.freeRecords != nil)) return self.freeRecords;
  const u32 fresh = windowSize + self.freshRecords;
  if (fresh < firstUserRecord + self.domain.mostRequests) return fresh;
  return self.freeInWindow != 0 ? lowestBit(self.freeInWindow) : nil;
}

/// Returns its handle. At the limit, it ends the job and returns 0.
DCGN_INLINE u32 takeRecord(Endpoint& self, Call call) {
  const u32 index = nextRecord(self);
  if (DCGN_RARELY(index == nil))
    return fail(self, call, Failure::tooManyRequests, self.domain.mostRequests), 0;
  if (DCGN_USUALLY(index == self.freeRecords))
    self.freeRecords = self.records[index].next;
  else
    index < windowSize ? self.freeInWindow ^= 1U << index : ++self.freshRecords;
  return claimRecord(self, index);
}

DCGN_INLINE void freeRecord(Endpoint& self, u32 index) {
  RequestRecord& record = self.records[index];
  if (record.memory & tiedToKernel) untieFromKernel(self);
  record.handle = 0;
  self.freeInWindow |= windowBit(index);
  if (index < windowSize) return;
  record.next = self.freeRecords;
  self.freeRecords = index;
}

DCGN_INLINE void fill(RequestRecord& record, const Operation& side, Call call, bool isReceive, u8 memory,
                      RequestState state) {
  record.context = side.context;
  keepApart();
  record.peer = side.peer;
  record.tag = side.tag;
  record.buffer = side.buffer;
  keepApart();
  record.bytes = side.bytes;
  record.origin = side.origin;
  record.state = state;
  record.error = Error::none;
  record.call = call;
  record.memory = memory;
  record.isReceive = isReceive;
}

/// The record is complete once the word equals the value in the bits of the mask.
DCGN_INLINE void awaitWord(RequestRecord& record, void* word, u32 mask, u32 value) {
  record.state = RequestState::awaitsWord;
  record.buffer = static_cast<char*>(word);
  record.mask = mask;
  record.awaitedBits = value & mask;
}

/// Readies blockingReceive for a call that waits for something other than a message.
DCGN_INLINE RequestRecord& expectAnswer(Endpoint& self, RequestState state, int peer = noRank) {
  fill(self.records[blockingReceive], {0, nullptr, 0, peer, anyTag, 0}, Call::communicator, false, 0, state);
  return self.records[blockingReceive];
}

DCGN_INLINE CommStatus withError(Error error) { return {anySource, anyTag, 0, error}; }

DCGN_INLINE CommStatus statusOf(const RequestRecord& receive) {
  return {receive.origin, receive.tag, receive.bytes, receive.error};
}

/// Of the request with that handle. One that needs no record has nil's.
DCGN_INLINE CommStatus statusOf(const RequestRecord& record, u32 handle) {
  const CommStatus received = statusOf(record);
  const int nobody = handle == (settledBit | fromNoRankBit) ? noRank : anySource;
  const bool receives = record.isReceive;
  return {receives ? received.source : nobody, receives ? received.tag : anyTag,
          receives ? received.bytes : 0, namesRecord(handle) ? received.error : errorOf(handle)};
}

}  // namespace dcgn::detail

// The requests that a wait is for, one to a lane.
#pragma once

#include "dcgn/detail/group/warp.hpp"
#include "dcgn/detail/p2p/requests.hpp"

namespace dcgn::detail {

template <class Group>
class AwaitedRequests {
  using Warp = typename Group::Warp;

 public:
  /// `value` is the number of requests in the list, at most one for each lane; with no list, the leader's
  /// handle.
  DCGN_INLINE AwaitedRequests(const Endpoint& self, const Warp& warp, const Request* list, u32 value)
      : count_(list != nullptr ? value : 1) {
    const RequestRecord* const records = self.records;
    const u32 window = self.window;
    loadHandles(warp, list, value);
    const u32 unusual = warp.vote(~0U, [&](u32 lane) {
      const u32 handle = handles_[lane], bit = windowBit(handle & (indexMask | settledBit));
      const RequestRecord& record = records[bit != 0 ? indexAt(lane) : nil];
      const bool isGood =
          anyOf((window & bit) != 0, allOf(record.state == RequestState::done, record.error == Error::none));
      const bool isOpen = allOf(record.handle == handle, isGood);
      return !anyOf(isOpen, (handle & (settledBit | 0xff)) == settledBit);
    });
    areUsual_ = allOf(unusual == 0, bitCount(named(warp)) == bitCount(inWindow_));
  }

  /// Their records in the window.
  DCGN_INLINE u32 inWindow() const { return inWindow_; }

  /// Whether each is complete with no error, or a receive of the window that is; and none is there twice.
  DCGN_INLINE bool areUsual() const { return areUsual_; }

  /// Frees the records of usual requests that are complete.
  DCGN_INLINE void retireUsual(Endpoint& self, const Warp& warp) {
    const u32 free = self.freeInWindow | inWindow_;
    const bool mayBeTied = self.privateKernel != 0;
    const u32 lanes = named(warp);
    warp.each(lanes, [&](u32 lane) { self.records[indexAt(lane)].handle = 0; });
    warp.set([&] { self.freeInWindow = free; });
    if (DCGN_USUALLY(!mayBeTied)) return;
    const u32 tied = warp.vote(lanes, [&](u32 lane) { return self.records[indexAt(lane)].needsKernel; });
    warp.set([&] { untieFromKernel(self, bitCount(tied)); });
  }

  /// For requests that are complete.
  DCGN_INLINE void writeStatuses(Endpoint& self, const Warp& warp, u32 bad) {
    warp.each(lanesBelow(count_), [&](u32 lane) {
      const u32 handle = handles_[lane];
      const bool owns = allOf(namesRecord(handle), (bad >> lane & 1) == 0);
      const RequestRecord& record = self.records[owns ? indexAt(lane) : nil];
      const CommStatus received = statusOf(record);
      const bool receives = record.isReceive;
      const Error error = owns ? received.error : namesRecord(handle) ? Error::badRequest : errorOf(handle);
      const int nobody = handle == (settledBit | fromNoRankBit) ? noRank : anySource;
      self.statuses[lane] = {receives ? received.source : nobody, receives ? received.tag : anyTag,
                             receives ? received.bytes : 0, error};
    });
  }

  /// The lanes whose handles name no open request, or one that an earlier lane names.
  DCGN_INLINE u32 findBad(const Endpoint& self, const Warp& warp) {
    u32 bad = warp.vote(named(warp), [&](u32 lane) { return recordOf(self, handles_[lane]) == nil; });
    DCGN_NO_UNROLL
    for (u32 later = named(warp); (later & (later - 1)) != 0;) {
      const u32 handle = warp.from(handles_, lowestBit(later));
      bad |= warp.vote(later &= later - 1, [&](u32 lane) { return handles_[lane] == handle; });
    }
    return bad;
  }

  /// The record of the first that is not complete, or nil.
  DCGN_INLINE u32 findPending(Endpoint& self, const Warp& warp, u32 bad) {
    const u32 pending = warp.vote(named(warp) & ~bad, [&](u32 lane) { return !isDone(self, indexAt(lane)); });
    return pending != 0 ? warp.from(handles_, lowestBit(pending)) & indexMask : nil;
  }

  /// Nil unless the wait is for one request, which has a record.
  DCGN_INLINE u32 soleRecord(const Warp& warp, u32 bad) {
    return allOf(count_ == 1, named(warp) > bad) ? warp.from(handles_, 0) & indexMask : nil;
  }

  /// Frees the records of any requests that are complete, once their statuses have been written. Returns the
  /// first error.
  DCGN_INLINE Error retire(Endpoint& self, const Warp& warp, Call call, u32 bad) {
    warp.join();
    const u32 failed =
        warp.vote(lanesBelow(count_), [&](u32 lane) { return self.statuses[lane].error != Error::none; });
    const Error error = failed != 0 ? self.statuses[lowestBit(failed)].error : Error::none;
    DCGN_NO_UNROLL
    for (u32 left = named(warp) & ~bad; left != 0; left &= left - 1) {
      const u32 index = warp.from(handles_, lowestBit(left)) & indexMask;
      warp.each(1, [&](u32) { freeRecord(self, index); });
    }
    // Any other error has been rejected before.
    if (bad != 0) warp.set([&] { reject(self, call, Error::badRequest); });
    return error;
  }

 private:
  /// The lanes whose handles need a record.
  DCGN_INLINE u32 named(const Warp& warp) {
    return warp.vote(~0U, [&](u32 lane) { return namesRecord(handles_[lane]); });
  }

  DCGN_INLINE u32 indexAt(u32 lane) { return handles_[lane] & indexMask; }

  /// Where each thread has a list of its own, the leader's counts.
  DCGN_INLINE void loadHandles(const Warp& warp, const Request* list, u32 value) {
    const auto note = [&](u32 place, u32 own) {
      const u32 handle = warp.first(own);
      inWindow_ |= windowBit(handle & (indexMask | settledBit));
      warp.each(1U << place, [&](u32 lane) { handles_[lane] = handle; });
    };
    if (list == nullptr) note(0, value);
    DCGN_NO_UNROLL
    for (u32 first = 0; list != nullptr && first < value; first += 4) {
      DCGN_UNROLL
      for (u32 i = first; i < first + 4; ++i) note(i, i < value ? list[i].handle : 0);
    }
    inWindow_ &= ~windowBit(nil);
  }

  typename Warp::template Each<u32> handles_{};
  u32 count_;
  u32 inWindow_ = 0;
  bool areUsual_ = false;
};

}  // namespace dcgn::detail

// The requests that a wait is for, one to a lane.
#pragma once

#include "dcgn/detail/group/warp.hpp"
#include "dcgn/detail/p2p/requests.hpp"
#include "dcgn/detail/ring/reader.hpp"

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
    const u32 recordCount = self.domain.recordsEach;
    loadHandles(warp, list, value);
    typename Warp::template Each<bool> isPosted{};
    const u32 unusual = warp.vote(~0U, [&](u32 lane) {
      const u32 handle = handles_[lane], index = handle & (indexMask | settledBit);
      const RequestRecord& record = records[index < recordCount ? index : nil];
      isPosted[lane] = allOf(record.handle == handle, record.state == RequestState::posted);
      const bool isGood =
          allOf(record.handle == handle, record.state == RequestState::done, record.error == Error::none);
      return !anyOf(isPosted[lane], isGood, (handle & (settledBit | 0xff)) == settledBit);
    });
    posted_ = warp.vote(~0U, [&](u32 lane) { return isPosted[lane]; });
    areUsual_ = allOf(unusual == 0, bitCount(named(warp)) == bitCount(inWindow_));
  }

  /// The lanes whose requests are receives that have not matched.
  DCGN_INLINE u32 posted() const { return posted_; }

  DCGN_INLINE void noticeMatches(const Endpoint& self, const Warp& warp) {
    posted_ = warp.vote(posted_, [&](u32 lane) { return at(self, lane).state == RequestState::posted; });
  }

  /// The rings by which the messages for those may come.
  DCGN_INLINE u32 rings(const Endpoint& self, const Warp& warp) {
    if (DCGN_USUALLY(self.domain.domainCount == 1)) return fromInbox;
    typename Warp::template Each<u32> rings{};
    warp.each(posted_, [&](u32 lane) { rings[lane] = ringsFrom(self.domain, at(self, lane).peer); });
    const auto ifUsed = [&](u32 ring) {
      return warp.vote(~0U, [&](u32 lane) { return (rings[lane] & ring) != 0; }) != 0 ? ring : 0;
    };
    return ifUsed(fromInbox) | ifUsed(fromDownlink);
  }

  /// The record of the first of those lanes, or nil.
  DCGN_INLINE u32 firstOf(const Warp& warp, u32 lanes) {
    return lanes != 0 ? warp.from(handles_, lowestBit(lanes)) & indexMask : nil;
  }

  /// Whether each is complete with no error, or a posted receive; and each record is there once, and in the
  /// window.
  DCGN_INLINE bool areUsual() const { return areUsual_; }

  /// Frees the records of usual requests that are complete.
  DCGN_INLINE void retireUsual(Endpoint& self, const Warp& warp) {
    const u32 free = self.freeInWindow | inWindow_;
    const bool mayBeTied = self.privateKernel != 0;
    const u32 lanes = named(warp);
    warp.each(lanes, [&](u32 lane) { at(self, lane).handle = 0; });
    warp.set([&] { self.freeInWindow = free; });
    if (DCGN_USUALLY(!mayBeTied)) return;
    const u32 tied = warp.vote(lanes, [&](u32 lane) { return at(self, lane).needsKernel; });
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
    return firstOf(warp,
                   warp.vote(named(warp) & ~bad, [&](u32 lane) { return !isDone(self, indexAt(lane)); }));
  }

  /// Nil unless the wait is for one request, which has a record.
  DCGN_INLINE u32 soleRecord(const Warp& warp, u32 bad) {
    return firstOf(warp, count_ == 1 ? named(warp) & ~bad : 0);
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
      const u32 index = firstOf(warp, left);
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
  DCGN_INLINE RequestRecord& at(const Endpoint& self, u32 lane) { return self.records[indexAt(lane)]; }

  /// Where each thread has a list of its own, the leader's counts.
  DCGN_INLINE void loadHandles(const Warp& warp, const Request* list, u32 value) {
    if (list == nullptr) warp.each(1, [&](u32 lane) { handles_[lane] = value; });
    DCGN_NO_UNROLL
    for (u32 first = 0; list != nullptr && first < value; first += 4) {
      DCGN_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        const u32 handle = warp.first(first + i < value ? list[first + i].handle : 0);
        warp.each(~0U, [&](u32 lane) { handles_[lane] = lane - first == i ? handle : handles_[lane]; });
      }
    }
    inWindow_ = warp.unite([&](u32 lane) { return windowBit(handles_[lane] & (indexMask | settledBit)); }) &
                ~windowBit(nil);
  }

  typename Warp::template Each<u32> handles_{};
  u32 count_;
  u32 inWindow_ = 0;  ///< a bit for each of their records there
  u32 posted_;
  bool areUsual_ = false;
};

}  // namespace dcgn::detail

// The requests that a call waits for, as the leader's warp holds them: one in each lane.
#pragma once

#include "dcgn/detail/p2p/requests.hpp"
#include "dcgn/detail/ring/reader.hpp"

namespace dcgn::detail {

/// Endpoint::result of a search where no request is open.
inline constexpr u32 allNull = ~0U;

/// A window's counter. Neighbours and the comm thread each have a word of it, since they share no atomics.
struct SignalSum {
  const u64 *near, *far;

  DCGN_INLINE u64 load() const {
    return detail::load<Scope::system>(near) + (far != nullptr ? detail::load<Scope::system>(far) : 0);
  }
};

template <class Group>
class AwaitedRequests {
  using Warp = typename Group::Warp;

 public:
  using Handles = typename Warp::template Each<u32>;

  /// For the first lane. It may be one of the library's records instead.
  static DCGN_INLINE Handles one(const Endpoint& self, u32 handle) {
    Handles handles{};
    Group::warpOf(self).each(1, [&](u32 lane) { handles[lane] = handle; });
    return handles;
  }

  /// The start of the leader's list. A request's second place there is complete with an error.
  static DCGN_INLINE Handles startOf(const Endpoint& self, const Request* list, u32 count) {
    Handles handles{};
    if (!Group::inWarp(self)) return handles;
    const Warp warp = Group::warpOf(self);
    warp.spread(handles, list, count, Group::isReplicated(list));
    warp.each(warp.repeats(handles), [&](u32 lane) {
      if (namesRecord(handles[lane])) handles[lane] = settledHandle(Error::badRequest);
    });
    return handles;
  }

  /// Completes the record blockingReceive if its list has a complete request, or for testAll no other. For
  /// waitSignal it names a SignalSum instead.
  DCGN_OUTLINE void search(Endpoint& self) {
    const Warp warp = Group::warpOf(self);
    RequestRecord& record = self.records[blockingReceive];
    if (record.call == Call::waitSignal)
      return warp.set([&] {
        const auto wordAt = [](const char* address) { return reinterpret_cast<const u64*>(address); };
        if (SignalSum{wordAt(record.buffer), wordAt(toAddress(record.context))}.load() < record.bytes) return;
        acquire<Scope::system>();  // as in WindowCalls::waitSignal
        record.state = RequestState::done;
      });
    const auto* const list = reinterpret_cast<const Request*>(record.buffer);
    u32 found = allNull, pending = 0;
    DCGN_NO_UNROLL
    for (u32 first = 0; found == allNull && first < record.bytes; first += warp.size()) {
      Handles handles{};
      warp.spread(handles, list + first, static_cast<u32>(record.bytes) - first, Group::isReplicated(list));
      const u32 own = warp.vote(~0U, [&](u32 lane) { return !isDone(self, recordOf(self, handles[lane])); });
      const u32 complete = warp.vote(~own, [&](u32 lane) { return handles[lane] != 0; });
      if (complete != 0 && record.call != Call::testAll) found = first + lowestBit(complete);
      pending |= own;
    }
    warp.set([&] {
      self.result = found;
      record.state = found != allNull || pending == 0 ? RequestState::done : RequestState::searching;
    });
  }

  /// A handle that names no open request is complete with an error.
  DCGN_INLINE AwaitedRequests(const Endpoint& self, const Warp& warp, const Handles& handles)
      : handles_(handles) {
    const bool areUsers = self.goal.retires != 0;
    warp.each(~0U, [&](u32 lane) {
      u32& handle = handles_[lane];
      handle = allOf(areUsers, namesRecord(handle), recordOf(self, handle) == nil)
                   ? settledHandle(Error::badRequest)
                   : handle;
    });
  }

  /// The lanes whose requests are not complete.
  DCGN_INLINE u32 findPending(Endpoint& self, const Warp& warp) {
    return warp.vote(~0U, [&](u32 lane) { return !isDone(self, indexAt(lane)); });
  }

  DCGN_INLINE u32 indexAt(u32 lane) { return namesRecord(handles_[lane]) ? handles_[lane] & indexMask : nil; }

  /// The rings by which the cells for them may come.
  DCGN_INLINE u32 rings(const Endpoint& self, const Warp& warp) {
    return warp.unite(~0U, [&](u32 lane) {
      const RequestRecord& record = self.records[indexAt(lane)];
      const u32 ofPeer = ringsFrom(self.domain, record.peer);
      return record.state >= RequestState::posted       ? ofPeer
             : record.state == RequestState::awaitsHost ? u32{fromDownlink}
                                                        : 0;
    });
  }

  /// Frees the program's records, and leaves their statuses in Endpoint::statuses. Returns the first error,
  /// as a Step has it.
  DCGN_INLINE u32 retire(Endpoint& self, const Warp& warp) {
    warp.each(~0U, [&](u32 lane) { handles_[lane] = unhoisted(handles_[lane]); });
    const u32 count = self.goal.retires, free = self.freeInWindow;
    if (count == 0) return 0;
    // These are bits of the window. That of nil stands for what the lanes cannot do side by side.
    const u32 freed = warp.unite(lanesBelow(count), [&](u32 lane) {
      const u32 index = indexAt(lane);
      RequestRecord& record = self.records[index];
      const CommStatus status = statusOf(record, handles_[lane]);
      const bool isUsual =
          allOf(status.error == Error::none, !(record.memory & tiedToKernel), index < windowSize);
      self.statuses[lane] = {status.source, status.tag, status.bytes, static_cast<u32>(status.error)};
      if (allOf(isUsual, index != nil)) record.handle = 0;
      return isUsual ? windowBit(index) & ~1U : 1U;
    });
    warp.set([&] { self.freeInWindow = free | (freed & ~1U); });
    u32 error = 0;
    DCGN_NO_UNROLL
    for (u32 lane = 0; DCGN_RARELY(freed & 1) && lane < count; ++lane) {
      const u32 handle = warp.from(handles_, lane);
      const Error own = self.statuses[lane].get().error;
      error = error != 0 ? error : static_cast<u32>(own);
      warp.set([&] {
        if (const u32 index = recordOf(self, handle)) freeRecord(self, index);
        if (own == Error::badRequest)
          reject(self, self.goal.call, own);  // any other has been rejected before
      });
    }
    return error << errorShift;
  }

 private:
  Handles handles_;
};

}  // namespace dcgn::detail

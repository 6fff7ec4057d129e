// What every call of a communicator starts and ends with: checking that the right threads make it.
#pragma once

#include <assert.h>
#include <initializer_list>

#include "dcgn/detail/ring/rings.hpp"

namespace dcgn::detail {

/// The ranks that a call names, in its communicator.
struct Peers {
  int destination = noRank, source = noRank;
};

/// Has a CPU rank's call follow the default stream's earlier work, if any of its buffers is a GPU's.
void beginCpuCall(Endpoint& self, const Member& member, Call call, Peers peers,
                  std::initializer_list<const void*> buffers);
void endCpuCall();
/// For a call that finds Endpoint::inUse set. Returns false if that is because of another thread's call.
bool takeFromProgressThread(Endpoint& self);
[[noreturn]] void refuseNullOnHost(Call call);

/// For a handle that has never had a rank, and so no way to the comm thread.
DCGN_INLINE void refuseNull([[maybe_unused]] Call call) {
#ifdef __CUDA_ARCH__
  // Unlike a printf before a trap, an assertion's text reaches the host. This one ignores NDEBUG.
  __assert_fail("dcgn: a call on a null communicator; make it from the kernel's Slots, or by split", __FILE__,
                __LINE__, "");
#else
  refuseNullOnHost(call);
#endif
}

/// The arguments that all of a rank's threads must share, in one word.
DCGN_INLINE u32 signatureOf(Peers peers, u32 tag, u64 count) {
  return (peers.destination + 3U * peers.source) * 0x9e3779b1U + tag * 0x85ebca6bU + static_cast<u32>(count);
}

/// In place of a CallScope, for a message that is part of a larger call. The threads have just synced.
template <class Group>
struct WithinCall {
  template <class Attempt>
  DCGN_INLINE bool tryFirst(bool tries, Attempt attempt) const {
    return tries && Group::tell(self, Group::threadRank(self) == 0 && attempt());
  }

  Endpoint& self;
};

/// Lasts as long as one call. It ends the job if only some of the rank's threads make that, or if another
/// thread is in a call of this rank. The call goes on with `meet` or `tryFirst`, which sync the threads.
template <class Group>
class CallScope {
 public:
  template <class... Buffers>
  DCGN_INLINE CallScope(Endpoint& self, [[maybe_unused]] const Member* member, Call call, Peers peers,
                        u32 tag, u64 count, [[maybe_unused]] Buffers... buffers)
      : self_(self),
        call_(call),
        signature_(2 * (signatureOf(peers, tag, count) * 67 + static_cast<u32>(call))) {
    if constexpr (Group::onHost && !onGpu) {
      if (compareExchange(&self.inUse, 0, 1) != 0 && !takeFromProgressThread(self)) refuse();
      beginCpuCall(self, member != nullptr ? *member : self.world, call, peers,
                   {static_cast<const void*>(buffers)...});
    }
  }

  DCGN_INLINE ~CallScope() {
    if constexpr (Group::onHost && !onGpu) {
      endCpuCall();
      store<Scope::domain>(&self_.inUse, u64{0});
    }
  }

  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  /// The call must have another sync after this.
  DCGN_INLINE void meet() const { compare<0>(false); }

  /// If `tries`, the leader runs `attempt` before the threads are compared, so a message that it posts does
  /// not wait for that. Returns whether it has succeeded; if not, this was a `meet`.
  template <class Attempt>
  DCGN_INLINE bool tryFirst(bool tries, Attempt attempt) const {
    if constexpr (Group::spansBlocks) {  // its sync takes far longer than comparing, and this saves registers
      meet();
      return WithinCall<Group>{self_}.tryFirst(tries, attempt);
    } else {
      if (!tries) return compare<0>(false);
      if (DCGN_RARELY(!Group::gather(self_, 2 * static_cast<u32>(call_)))) refuse();
      return compare<1>(Group::threadRank(self_) == 0 && attempt());
    }
  }

 private:
  /// Returns the leader's flag.
  template <int box>
  DCGN_INLINE bool compare(bool flag) const {
    const u32 difference = Group::template compare<box>(self_, signature_ | flag) ^ signature_;
    if (DCGN_RARELY(difference > 1)) refuse();
    return difference != 0;
  }

  [[noreturn]] DCGN_INLINE void refuse() const {
    refuseThread(self_, call_, Group::isOneThread ? Failure::twoThreads : Failure::someThreads);
  }

  Endpoint& self_;
  Call call_;
  u32 signature_;  ///< even
};

/// A CallScope that starts with `meet`.
template <class Group>
struct MetCallScope : CallScope<Group> {
  template <class... Arguments>
  DCGN_INLINE explicit MetCallScope(Endpoint& self, Arguments... arguments)
      : CallScope<Group>(self, arguments...) {
    this->meet();
  }
};

}  // namespace dcgn::detail

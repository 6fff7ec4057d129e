// How a rank waits: it slows down, notices when the job is ending, and in time says what it waits for.
#pragma once

#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {

inline constexpr u32 spinsPerCheck = 512;
/// A prime, so that a loop of several tests reports each of them in turn.
inline constexpr u32 testsPerCheck = 509;
/// A rank that never waits looks for an abort after reading this many cells.
inline constexpr u32 cellsPerCheck = 1024;

DCGN_INLINE void setFailed(Endpoint& self) { self.alerts |= hasFailed; }
DCGN_INLINE bool isFailed(const Endpoint& self) { return (self.alerts & hasFailed) != 0; }

DCGN_INLINE void noticeAbort(Endpoint& self) {
  if (isAborted(self)) setFailed(self);
}

DCGN_INLINE void sleepAfter([[maybe_unused]] const Domain& domain, u32 spins) {
#ifdef __CUDA_ARCH__
  if (spins > domain.spinLimit) __nanosleep(lesser(lesser(spins, 1U << 20) * 16, domain.longestSleepNs));
#else
  hostPause(spins, domain.crowded);
#endif
}

/// For a wait that another rank or the comm thread is bound to end soon, unless the job is ending.
class Backoff {
 public:
  /// Call after a poll that found nothing. False once the job is ending.
  DCGN_INLINE bool pause(const Endpoint& self) {
    sleepAfter(self.domain, ++spins_);
    return spins_ % spinsPerCheck != 0 || !isAborted(self);
  }

  DCGN_INLINE u32 spins() const { return spins_; }

  /// The same for a packet. Its sender stays in its call until it has stored that, so the wait is long only
  /// if the sender has died. It never gives up.
  DCGN_INLINE bool pauseForPacket(const Endpoint& self) {
    constexpr u32 mostSpinsWhenEnding = 1 << 20;
    if (!pause(self) && spins_ >= mostSpinsWhenEnding) stopKernel();
    return true;
  }

 private:
  u32 spins_ = 0;
};

/// The call that the program made.
DCGN_INLINE Call currentCall(const Endpoint& self) {
  return self.collective != Call::communicator ? self.collective : self.goal.call;
}

/// A message of the program's that no receive has taken, and if possible one from the peer that the call
/// awaits.
DCGN_INLINE void publishUnexpected(const Endpoint& self, int peer) {
  constexpr u32 mostSearched = 16;
  const QueueEntry* entries = self.domain.entries;
  int source = noRank, tag = anyTag;
  DCGN_NO_UNROLL
  for (u32 list = 0, searched = 0; self.unexpectedTags != 0 && list < contextLists; ++list) {
    DCGN_NO_UNROLL
    for (u32 entry = self.unexpected[list]; entry != nil && searched < mostSearched; ++searched) {
      const Cell& envelope = entries[entry].cell;
      if (!(envelope.context & collectiveContext) &&
          (source == noRank || (source != peer && envelope.source == peer))) {
        source = envelope.source;
        tag = envelope.tag;
      }
      entry = entries[entry].links.next;
    }
  }
  store<Scope::system>(&self.report->unexpectedSource, static_cast<u32>(source));
  store<Scope::system>(&self.report->unexpectedTag, static_cast<u32>(tag));
}

/// Tells the running kernel from those before it. A handle that an earlier kernel made does not check in, so
/// a GPU asks the hardware.
DCGN_INLINE u64 kernelId([[maybe_unused]] const Endpoint& self) {
#ifdef __CUDA_ARCH__
  u64 grid;
  asm volatile("mov.u64 %0, %%gridid;" : "=l"(grid));
  return grid;
#else
  return self.launch.number;
#endif
}

/// A group of threads takes the slot, and tells the host that it has started.
DCGN_INLINE void checkIn(Endpoint& self, const Launch& launch, int threads) {
  if (self.launch.number != launch.number) store<Scope::system>(&self.report->launch, launch.number);
  self.threads = static_cast<u32>(threads);
  self.launch = launch;
  self.launchKernel = kernelId(self);
}

DCGN_INLINE void publishAwaited(const Endpoint& self) {
  Report* report = self.report;
  const RequestRecord& awaited = self.records[self.goal.shown];
  const int peer = self.goal.shown != nil ? awaited.peer : noRank;
  const bool collective = self.collective != Call::communicator;
  store<Scope::system>(&report->waitStream,
                       self.launchKernel == kernelId(self) ? self.launch.stream : otherStream);
  store<Scope::system>(&report->waitCall, static_cast<u32>(currentCall(self)));
  store<Scope::system>(&report->waitPeer, static_cast<u32>(peer));
  store<Scope::system>(&report->waitTag,
                       static_cast<u32>(collective || self.goal.shown == nil ? anyTag : awaited.tag));
  store<Scope::system>(&report->waitSequence, static_cast<u32>(self.collectiveTag));
  store<Scope::system>(&report->waitContext, collective ? self.collectiveOn | collectiveContext : 0);
  publishUnexpected(self, peer);
}

/// Notices that the job is ending, publishes what the call is waiting for, and answers the comm thread's
/// question whether it still does.
DCGN_INLINE void reportWait(Endpoint& self, bool begins) {
  noticeAbort(self);
  Report* report = self.report;
  if (begins || self.roundEchoed != self.roundSeen) {
    publishAwaited(self);
    if (begins) store<Scope::system>(&report->streak, ++self.streak);
    release<Scope::system>();  // DomainChannel acquires the serial and the echo
    if (begins)
      store<Scope::system>(&report->waitSerial, self.waitSerial |= 1);
    else
      store<Scope::system>(&report->echo, self.roundEchoed = self.roundSeen);
  }
  self.roundSeen = load<Scope::system>(&self.downlink->round);
}

DCGN_INLINE void withdrawWaitRecord(Endpoint& self) {
  if (self.waitSerial & 1) store<Scope::system>(&self.report->waitSerial, ++self.waitSerial);
}

}  // namespace dcgn::detail

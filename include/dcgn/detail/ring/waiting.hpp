// The one way in which a rank's leader waits.
#pragma once

#include "dcgn/detail/state/endpoint.hpp"

namespace dcgn::detail {

inline constexpr u32 spinsPerCheck = 512;
/// A prime, so that a loop of several tests reports each of them in turn.
inline constexpr u32 testsPerCheck = 509;
/// A rank that never waits looks for an abort after reading this many cells.
inline constexpr u32 cellsPerCheck = 1024;

DCGN_INLINE void setFailed(Endpoint& self) {
  self.failed = true;
  self.domain.plainRanks = 0;
}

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

/// The call that the program made.
DCGN_INLINE Call currentCall(const Endpoint& self) {
  return self.collective != Call::communicator ? self.collective : self.goal.call;
}

/// The program's oldest message that no receive has taken, or better one from the peer that the call awaits.
DCGN_INLINE void publishUnexpected(const Endpoint& self) {
  constexpr u32 mostSearched = 16;
  const QueueEntry* entries = self.domain.entries;
  int source = noRank, tag = anyTag;
  DCGN_NO_UNROLL
  for (u32 entry = self.unexpected.first, searched = 0; entry != nil && searched < mostSearched; ++searched) {
    const Cell& envelope = entries[entry].cell;
    if (!(envelope.context & collectiveContext) &&
        (source == noRank || (source != self.goal.peer && envelope.source == self.goal.peer))) {
      source = envelope.source;
      tag = envelope.tag;
    }
    entry = entries[entry].links.next;
  }
  store<Scope::system>(&self.report->unexpectedSource, static_cast<u32>(source));
  store<Scope::system>(&self.report->unexpectedTag, static_cast<u32>(tag));
}

/// Tells the running kernel from those before it. A handle that an earlier kernel made does not check in, so
/// a GPU asks the hardware.
DCGN_INLINE u64 kernelId([[maybe_unused]] const Endpoint& self) {
#ifdef __CUDA_ARCH__
  u64 grid;
  asm("mov.u64 %0, %%gridid;" : "=l"(grid));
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
  const bool collective = self.collective != Call::communicator;
  store<Scope::system>(&report->waitStream,
                       self.launchKernel == kernelId(self) ? self.launch.stream : otherStream);
  store<Scope::system>(&report->waitCall, static_cast<u32>(currentCall(self)));
  store<Scope::system>(&report->waitPeer, static_cast<u32>(self.goal.peer));
  store<Scope::system>(&report->waitTag, static_cast<u32>(collective ? anyTag : self.goal.tag));
  store<Scope::system>(&report->waitSequence, static_cast<u32>(self.schedules->tag));
  store<Scope::system>(&report->waitContext, collective ? self.collectiveOn | collectiveContext : 0);
  publishUnexpected(self);
}

/// Notices that the job is ending, publishes what the call is waiting for, and answers the comm thread's
/// question whether it still does.
DCGN_OUTLINE void reportWait(Endpoint& self) {
  noticeAbort(self);
  Report* report = self.report;
  const bool begins = self.goal.blocks && self.idleSpins == spinsPerCheck;
  if (begins || self.roundEchoed != self.roundSeen) {
    publishAwaited(self);
    if (begins) store<Scope::system>(&report->streak, ++self.streak);
    release<Scope::system>();  // Port acquires the serial and the echo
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

/// Call after a poll that found nothing. The wait must end once `self.failed` is set.
DCGN_INLINE void backOff(Endpoint& self) {
  const u32 spins = ++self.idleSpins;
  sleepAfter(self.domain, spins);
  if (spins % spinsPerCheck == 0) reportWait(self);
}

/// The same for a nonblocking call, which the program may be spinning on.
DCGN_INLINE void giveWay(Endpoint& self) {
  if (!onGpu) sleepAfter(self.domain, 1);
  if (++self.fruitlessTests % testsPerCheck == 0) reportWait(self);
}

}  // namespace dcgn::detail

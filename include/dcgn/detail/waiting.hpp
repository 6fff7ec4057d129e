// The one way in which a rank's leader waits.
#pragma once

#include "dcgn/detail/state.hpp"

namespace dcgn::detail {

inline constexpr u32 spinsPerCheck = 512;
/// A rank that never waits looks for an abort after reading this many cells.
inline constexpr u32 cellsPerCheck = 1024;

DCGN_INLINE void noticeAbort(Endpoint& self) {
  if (load<Scope::system>(&self.downlink->aborted)) self.failed = true;
}

DCGN_INLINE void nap([[maybe_unused]] const Domain& domain, u32 spins) {
#ifdef __CUDA_ARCH__
  if (spins > domain.eagerSpins) __nanosleep(lesser(lesser(spins, 1U << 20) * 16, domain.longestNapNs));
#else
  hostPause(spins, domain.crowded);
#endif
}

/// The call that the program made.
DCGN_INLINE Call currentCall(const Endpoint& self) {
  return self.collective != Call::communicator ? self.collective : self.goal.call;
}

/// Notices that the job is ending, and publishes what the call is waiting for.
DCGN_OUTLINE void checkIn(Endpoint& self) {
  noticeAbort(self);
  if ((self.waitSerial & 1) || !self.goal.blocks) return;
  Report* report = self.report;
  store<Scope::system>(&report->waitCall, static_cast<u32>(currentCall(self)));
  store<Scope::system>(&report->waitPeer, static_cast<u32>(self.goal.peer));
  store<Scope::system>(&report->waitTag,
                       static_cast<u32>(self.collective != Call::communicator ? anyTag : self.goal.tag));
  release<Scope::system>();  // Port::waitRecord acquires the serial
  store<Scope::system>(&report->waitSerial, ++self.waitSerial);
}

DCGN_INLINE void withdrawWaitRecord(Endpoint& self) {
  if (self.waitSerial & 1) store<Scope::system>(&self.report->waitSerial, ++self.waitSerial);
}

/// Call after a poll that found nothing. The wait must end once `self.failed` is set.
DCGN_INLINE void backOff(Endpoint& self) {
  const u32 spins = ++self.idleSpins;
  nap(self.domain, spins);
  if (spins % spinsPerCheck == 0) checkIn(self);
}

/// The same for a nonblocking call, which the program may be spinning on.
DCGN_INLINE void giveWay(Endpoint& self) {
  if (!onGpu) nap(self.domain, 1);
  if (++self.fruitlessTests % spinsPerCheck == 0) checkIn(self);
}

}  // namespace dcgn::detail

#include "runtime/cpu_progress.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/drain.hpp"

namespace dcgn::detail {
namespace {

/// The values of a CPU rank's Endpoint::inUse. CallScope writes the first two.
enum Use : u64 {
  unused,
  inCall,
  draining,    ///< the progress thread has the rank
  callWaits,   ///< the same, and it is to hand the rank to a call
  stillUnused  ///< no call has been made since the progress thread looked
};

/// The pause between looks grows with the time since a rank last needed the thread. Within the first of these
/// there is none, since a sender's next message is often close behind.
constexpr std::chrono::microseconds eagerTime{200}, shortestPause{100}, longestPause{4000};
/// Some calls do not poll, so a rank that keeps making calls is taken too, after this many looks.
constexpr u32 mostMarksCleared = 16;
constexpr std::chrono::seconds exitGrace{2};

bool replace(Endpoint& self, u64 from, Use to) { return compareExchange(&self.inUse, from, to) == from; }

}  // namespace

bool takeFromProgressThread(Endpoint& self) {
  for (;;) {
    const u64 use = load<Scope::domain>(&self.inUse);
    if (use == inCall || use == callWaits) return false;
    if (!replace(self, use, use == draining ? callWaits : inCall)) continue;
    // Pairs with the store in CpuProgress::look.
    for (u32 spins = 0; load<Scope::domain>(&self.inUse) != inCall;) hostPause(++spins, true);
    return true;
  }
}

CpuProgress::CpuProgress(const DomainMemory& memory, const RankMap& ranks, CommThread& commThread,
                         LaunchState& launchState, std::function<void()> onStart)
    : memory_(memory),
      ranks_(ranks),
      commThread_(commThread),
      launchState_(launchState),
      states_(memory.rankCount()) {
  for (int index = 0; index < memory.rankCount(); ++index) launchState.progressBegan(index);
  thread_ = std::thread([this, start = std::move(onStart)] {
    start();
    run();
  });
}

void CpuProgress::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

void CpuProgress::stopForExit() {
  std::unique_lock lock(mutex_);
  stopping_ = leftToExit_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, exitGrace, [this] { return stopped_; });
}

void CpuProgress::run() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    lock.unlock();
    const Clock::time_point now = Clock::now();
    Clock::time_point next = now + longestPause;
    for (int index = 0; index < memory_.rankCount(); ++index) {
      if (states_[index].nextLook <= now) look(index, now);
      next = std::min(next, states_[index].nextLook);
    }
    if (next <= now) std::this_thread::yield();
    lock.lock();
    if (next > now) changed_.wait_until(lock, next, [this] { return stopping_; });
  }
  for (int index = 0; index < memory_.rankCount(); ++index) launchState_.progressEnded(index);
  stopped_ = true;
  changed_.notify_all();
  if (!leftToExit_) return;
  lock.unlock();
  hostPark();  // nobody will join it
}

void CpuProgress::look(int index, Clock::time_point now) {
  Endpoint& self = memory_.endpoints()[index];
  Rank& rank = states_[index];
  const u64 query = launchState_.progressQuery(), use = load<Scope::domain>(&self.inUse);
  const bool takes = use == stillUnused || (use == unused && ++rank.marksCleared > mostMarksCleared);
  rank.nextLook = now + std::clamp<Clock::duration>((now - rank.lastWork) / 8, shortestPause, longestPause);
  if (use == inCall) return launchState_.progressLooked(index, query, false);
  if (!replace(self, use, takes ? draining : stillUnused) || !takes) return;

  const bool worked = serve(self);
  // Pairs with the start of the rank's next call.
  if (!replace(self, draining, stillUnused)) store<Scope::domain>(&self.inUse, u64{inCall});
  launchState_.progressLooked(index, query, worked);
  rank.marksCleared = 0;
  if (use != stillUnused) return;  // the rank is making calls, so it gets no closer attention
  if (worked) rank.lastWork = Clock::now();
  if (now - rank.lastWork < eagerTime) rank.nextLook = now;
}

bool CpuProgress::serve(Endpoint& self) {
  if (!needsProgress(self) || !hasWorkWaiting(self)) return false;
  try {
    drain<CpuGroup>(self);
  } catch (const std::exception& error) {
    commThread_.fail(fmt::format("{}: completing a request: {}", ranks_.describe(self.rank), error.what()));
  }
  return true;
}

}  // namespace dcgn::detail

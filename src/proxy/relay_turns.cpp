#include "proxy/relay_turns.hpp"

#include <thread>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

/// The comm thread has a turn this often, for its monitors. Where it would need the rank's core, it sleeps in
/// between; elsewhere it looks whether the rank has left.
constexpr std::chrono::microseconds longestStandBy{1000}, lookPeriod{10};
/// The comm thread's pass may be a long one, and it then finds the cells itself.
constexpr int mostTriesToFlush = 64;
/// An answer from another core comes sooner than a yield returns.
constexpr u32 pollsBeforeYielding = 16;
/// A rank that only tests now and then needs the comm thread to move its transfers.
constexpr u32 visitsBeforeSleeping = 16;

}  // namespace

RelayTurns::RelayTurns(Relay& relay, LaunchState& launchState, bool crowded)
    : relay_(relay), launchState_(launchState), crowded_(crowded) {
  setCallersRelay(this);
}

RelayTurns::~RelayTurns() { setCallersRelay(nullptr); }

RelayTurns::Pass RelayTurns::makePass() {
  visits_.store(visits_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (isWantedBack_.load(std::memory_order_relaxed) || isTaken_.load(std::memory_order_relaxed) ||
      isTaken_.exchange(true, std::memory_order_acquire))
    return Pass::refused;
  Pass pass = Pass::refused;
  try {
    if (!failure_) pass = relay_.poll(1) ? Pass::moved : relay_.transferring() ? Pass::transfers : Pass::idle;
  } catch (...) {
    failure_ = std::current_exception();
    launchState_.wake();
  }
  isTaken_.store(false, std::memory_order_release);
  return pass;
}

bool RelayTurns::poll() {
  const Pass pass = makePass();
  fruitlessPolls_ = pass == Pass::moved ? 0 : fruitlessPolls_ + 1;
  if (crowded_ && (pass == Pass::refused || fruitlessPolls_ > pollsBeforeYielding)) std::this_thread::yield();
  return pass >= Pass::transfers;
}

void RelayTurns::flush(const Endpoint& self, Call call) {
  // A program starts several requests in a row, which travel together if the comm thread has a core.
  if ((self.uplinkTail == flushedTail_ && call != Call::startExchange) ||
      (!crowded_ && (call == Call::isend || call == Call::issend || call == Call::irecv)))
    return;
  flushedTail_ = self.uplinkTail;
  for (int tries = 0; tries < mostTriesToFlush && makePass() == Pass::refused; ++tries)
    std::this_thread::yield();
}

bool RelayTurns::rankHasCome() {
  const u32 visits = visits_.load(std::memory_order_relaxed);
  if (visits - visitsSeen_ < (crowded_ ? visitsBeforeSleeping : 1)) return false;
  visitsSeen_ = visits;
  return true;
}

void RelayTurns::standBy() {
  if (crowded_) return launchState_.sleepFor(longestStandBy);
  const Clock::time_point end = Clock::now() + longestStandBy;
  for (Clock::time_point look = Clock::now() + lookPeriod; look < end; look += lookPeriod) {
    while (Clock::now() < look) relaxCpu();
    if (!rankHasCome()) return;
  }
}

void RelayTurns::takeBack() {
  if (isTaken_.exchange(true, std::memory_order_acquire)) {
    isWantedBack_.store(true, std::memory_order_relaxed);
    for (u32 spins = 0; isTaken_.exchange(true, std::memory_order_acquire);) hostPause(++spins, crowded_);
    isWantedBack_.store(false, std::memory_order_relaxed);
  }
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace dcgn::detail

// The one timing method, for DCGN and for every baseline, on a CPU and in a kernel.
#pragma once

#include "harness/payloads.hpp"

namespace bench {

inline constexpr int checkedRounds = 3;
/// Some GPUs' timers step by a microsecond, which is then a five-hundredth.
inline constexpr std::int64_t leastCalibrationNs = 500'000;

/// A GPU's timer is too coarse for one round, so a kernel counts its multiprocessor's cycles.
DCGN_INLINE Ticks ticks() {
#ifdef __CUDA_ARCH__
  return clock64();
#else
  return dcgn::nanoseconds();
#endif
}

/// Compares the two clocks over the timed rounds themselves, since a GPU's frequency changes.
DCGN_INLINE void stopClock(Outcome& outcome) {
  std::int64_t now = outcome.endNs = dcgn::nanoseconds();
  while (now - outcome.beginNs < leastCalibrationNs) now = dcgn::nanoseconds();
  const Ticks elapsed = ticks() - outcome.beginTicks;
  outcome.nsPerTick = static_cast<double>(now - outcome.beginNs) / static_cast<double>(elapsed);
}

/// Plays `round(payloads)`: first checked, then to warm up, then timed. Where the ranks do not wait for each
/// other anyway, `meet` is a barrier, so that the whole time spans every rank's work. The rounds are
/// stamped by `clock`, which can leave out a part of each.
template <class Group, class Round, class Meet, class Clock>
DCGN_INLINE void repeat(const Group& group, const Seat& seat, const Round& round, const Meet& meet,
                        const Clock& clock) {
  DCGN_NO_UNROLL
  for (int i = 1; i <= checkedRounds; ++i) {
    round(Checked<Group>{group, i, seat.outcome});
    meet();
  }
  // The warm-up runs the same instructions, and its stamps are overwritten.
  DCGN_NO_UNROLL
  for (int pass = 0; pass < 2; ++pass) {
    Ticks* stamp = group.leader() ? seat.stamps : nullptr;
    if (stamp != nullptr) {
      seat.outcome->beginNs = dcgn::nanoseconds();
      seat.outcome->beginTicks = ticks();
    }
    meet();
    DCGN_NO_UNROLL
    for (int left = pass == 0 ? seat.rounds.warmup : seat.rounds.timed; left > 0; --left) {
      if (stamp != nullptr) *stamp++ = clock();
      round(Unchecked{});
    }
    if (stamp != nullptr) *stamp = clock();
    meet();
  }
  if (group.leader() && seat.stamps != nullptr) stopClock(*seat.outcome);
}

template <class Group, class Round, class Meet>
DCGN_INLINE void repeat(const Group& group, const Seat& seat, const Round& round, const Meet& meet) {
  repeat(group, seat, round, meet, [] { return ticks(); });
}

template <class Group, class Round>
DCGN_INLINE void repeat(const Group& group, const Seat& seat, const Round& round) {
  repeat(group, seat, round, [] {});
}

/// A group of one thread, for the baselines.
struct OneThread {
  DCGN_INLINE int threadRank() const { return 0; }
  DCGN_INLINE int threadCount() const { return 1; }
  DCGN_INLINE bool leader() const { return true; }
  DCGN_INLINE void sync() const {}
};

}  // namespace bench

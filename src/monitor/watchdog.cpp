#include "monitor/watchdog.hpp"

namespace dcgn::detail {

void Watchdog::check(Clock::time_point now) {
  Wait longest{};
  double seconds = 0;
  for (const DomainChannel& channel : router_.channels()) {
    for (int rank = channel.memory().firstRank(); channel.memory().peerMapping().holds(rank); ++rank) {
      std::optional<WaitRecord> record = channel.waitRecord(rank);
      if (const u32 meeting = channel.meetingOf(rank); !record && meeting != 0)
        record = {{rank, Call::sync, noRank, anyTag, noRank, anyTag}, meeting, 0};
      if (!record) continue;
      Sighting& sighting = sightings_[rank];
      if (sighting.serial != record->serial) sighting = {record->serial, now};
      const double waited = std::chrono::duration<double>(now - sighting.first).count();
      if (waited > seconds) longest = record->wait;
      seconds = std::max(seconds, waited);
    }
  }
  if (limits_.timeout != 0 && seconds >= limits_.timeout)
    return stateDump_.request({StateDump::Reason::timeout, static_cast<float>(limits_.timeout), longest});
  const bool stalled = limits_.stall != 0 && seconds >= limits_.stall;
  if (!std::exchange(stalled_, stalled) && stalled)
    stateDump_.request({StateDump::Reason::stall, static_cast<float>(limits_.stall), longest});
}

void Watchdog::checkEnding(Clock::time_point now) {
  const auto callRoll = [&](StateDump::Reason reason, double limit, std::optional<Clock::time_point>& last) {
    if (!last) last = now;
    if (limit == 0 || std::chrono::duration<double>(now - *last).count() < limit) return;
    last = now;
    stateDump_.request({reason, static_cast<float>(limit), {}});
  };
  callRoll(StateDump::Reason::endingTimeout, limits_.timeout, lastTimeoutRollCall_);
  callRoll(StateDump::Reason::endingStall, limits_.stall, lastStallRollCall_);
}

}  // namespace dcgn::detail

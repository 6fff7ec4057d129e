#include "watchdog.hpp"

#include <fmt/format.h>

#include "diagnostics.hpp"

namespace dcgn::detail {
namespace {

constexpr std::chrono::milliseconds scanPeriod{100};
constexpr int mostOthersNamed = 8;

}  // namespace

void Watchdog::check(Switchboard& switchboard) {
  if (timeout_.count() == 0) return;
  const Clock::time_point now = Clock::now();
  if (now < nextScan_) return;
  nextScan_ = now + scanPeriod;

  std::string overdue, others;
  int otherCount = 0;
  for (const Port& port : switchboard.ports()) {
    const int first = port.memory().firstRank();
    for (int rank = first; rank < first + port.memory().rankCount(); ++rank) {
      const std::optional<WaitRecord> wait = port.waitRecord(rank);
      if (!wait) continue;
      Sighting& sighting = sightings_[rank];
      if (sighting.serial != wait->serial) sighting = {wait->serial, now};
      const auto describe = [&] {
        return fmt::format("{}: {}", switchboard.ranks().describe(rank),
                           describeWait(wait->call, wait->peer, wait->tag));
      };
      if (overdue.empty() && now - sighting.first >= timeout_)
        overdue = describe();
      else if (otherCount++ < mostOthersNamed)
        others += "\n  also waiting: " + describe();
    }
  }
  if (overdue.empty()) return;
  if (otherCount > mostOthersNamed)
    others += fmt::format("\n  and {} more in this process", otherCount - mostOthersNamed);
  throw JobFailure(fmt::format("{}: timeout: the call has waited for the limit of {} s (--dcgn-timeout){}",
                               overdue, timeout_.count(), others),
                   1);
}

}  // namespace dcgn::detail

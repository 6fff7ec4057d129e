#include "monitor/trace_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

std::string microseconds(std::int64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

/// No call of the target's ends its arrow.
bool isPut(Call call, const TraceEvent& mark) {
  return (call == Call::put || call == Call::putSignal) && (mark.detail & oneSidedContext) != 0;
}

class Row {
 public:
  Row(int rank, const RankMap& ranks, const ClockMap& clock)
      : rank_(rank),
        clock_(clock),
        place_(fmt::format(R"("pid":{},"tid":{})", ranks.processOf(rank) + 1, rank + 1)) {
    text_ = fmt::format(
        ",\n"
        R"({{"ph":"M","name":"thread_name",{},"args":{{"name":"{}"}}}})",
        place_, ranks.describe(rank));
  }

  void add(const TraceEvent& event) {
    if (event.what != TraceEvent::called) return marks_.push_back(event);
    const std::int64_t start = next(event.time);
    std::string arguments;
    for (const TraceEvent& mark : marks_) {
      if (!isPut(event.call, mark)) addArrow(mark);
      if (event.call < Call::barrier && (mark.detail & (collectiveContext | oneSidedContext)) == 0)
        arguments = fmt::format(R"("peer":{},"tag":{})", mark.peer, mark.tag);
    }
    marks_.clear();
    const std::int64_t end = next(static_cast<std::int64_t>(event.detail));
    text_ += fmt::format(
        ",\n"
        R"({{"ph":"X","cat":"call","name":"{}",{},"ts":{},"dur":{},"args":{{{}}}}})",
        nameOf(event.call), place_, microseconds(start), microseconds(end - start), arguments);
  }

  std::string finish() { return std::move(text_); }

 private:
  /// A GPU's clock is coarse, and an arrow must lie strictly inside its call.
  std::int64_t next(std::int64_t time) { return now_ = std::max(now_ + 1, clock_(time)); }

  /// Messages with one envelope match in the order sent, so both ends arrive at the same number.
  void addArrow(const TraceEvent& mark) {
    const bool sent = mark.what == TraceEvent::sent;
    const auto envelope =
        std::tuple(sent ? rank_ : mark.peer, sent ? mark.peer : rank_, mark.detail, mark.tag);
    const u64 earlier = counts_[{envelope, sent}]++;
    text_ += fmt::format(
        ",\n"
        R"({{"ph":"{}","bp":"e","cat":"message","name":"message","id":"{}.{}.{:x}.{}.{}",{},"ts":{},"args":{{"bytes":{}}}}})",
        sent ? 's' : 'f', std::get<0>(envelope), std::get<1>(envelope), mark.detail, mark.tag, earlier,
        place_, microseconds(next(mark.time)), mark.bytes);
  }

  int rank_;
  const ClockMap& clock_;
  std::string place_, text_;
  std::vector<TraceEvent> marks_;
  std::int64_t now_ = 0;
  std::map<std::pair<std::tuple<int, int, u64, int>, bool>, u64> counts_;
};

}  // namespace

std::int64_t ClockMap::operator()(std::int64_t time) const {
  const double drift = last.time == first.time ? 0
                                               : static_cast<double>(last.offset - first.offset) /
                                                     static_cast<double>(last.time - first.time);
  return time + first.offset + static_cast<std::int64_t>(drift * static_cast<double>(time - first.time));
}

// Perfetto takes 0 for the idle process, so the numbers start at 1.
std::string processRow(int process) {
  return fmt::format(
      ",\n"
      R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"process {}"}}}})",
      process + 1, process);
}

std::string rankRow(int rank, const RankMap& ranks, const std::vector<TraceEvent>& events,
                    const ClockMap& clock) {
  Row row(rank, ranks, clock);
  for (const TraceEvent& event : events) row.add(event);
  return row.finish();
}

}  // namespace dcgn::detail

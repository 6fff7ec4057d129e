// The experiments on links: alone, under load, and two at once.
#include <fmt/format.h>

#include "transfer/link.hpp"
#include "transfer/load.hpp"
#include "transfer/real_time.hpp"

namespace bench {
namespace {

/// Every placement in both directions, under one condition after another.
class Comparison {
 public:
  Comparison(Session& session, const char* experiment, std::vector<std::size_t> sizes)
      : session_(session),
        experiment_(experiment),
        sizes_(std::move(sizes)),
        links_(makeLinks(session, sizes_.back())) {
    for (const Direction direction : directions)
      tables_.emplace_back(
          fmt::format("{}, {}: mean/worst us until all is read", experiment, nameOf(direction)));
  }

  void run(const std::string& condition, bool realTime) {
    for (std::size_t i = 0; i < directions.size(); ++i) {
      for (Link& link : links_) {
        Sweep sweep(session_.budget);
        for (const std::size_t bytes : sizes_) {
          const auto timing =
              sweep.at(bytes, [&] { return timeLink(session_, link, directions[i], bytes, realTime); });
          session_.csv.add({experiment_, condition, nameOf(directions[i]), link.name(), bytes}, timing);
          tables_[i].set(condition + (condition.empty() ? "" : ", ") + sizeText(bytes), link.name(),
                         meanAndWorst(timing));
        }
      }
    }
  }

  void print() const {
    for (const Table& table : tables_) table.print();
  }

 private:
  Session& session_;
  const char* experiment_;
  std::vector<std::size_t> sizes_;
  std::vector<Link> links_;
  std::vector<Table> tables_;
};

}  // namespace

void runPlacements(Session& session) {
  Comparison comparison(session, "placements", session.sizes());
  comparison.run("", false);
  comparison.print();
}

void runLoad(Session& session) {
  Comparison comparison(session, "load",
                        session.quick ? std::vector{leastBytes, 64 * kib} : sizesInStepsOf(64));
  const std::string refusal = RealTime::refusal();
  for (const Load::Kind kind : {Load::Kind::none, Load::Kind::cpu, Load::Kind::memory, Load::Kind::pipes}) {
    const Load load(kind);
    comparison.run(nameOf(kind), false);
    if (refusal.empty()) comparison.run(fmt::format("{} fifo", nameOf(kind)), true);
  }
  comparison.print();
  if (!refusal.empty())
    fmt::print("Real-time priority is left out ({}); it needs CAP_SYS_NICE or `ulimit -r 1`.\n", refusal);
}

void runStreams(Session& session) {
  const std::vector<std::size_t> sizes =
      session.quick ? std::vector{4 * kib, mib} : std::vector{leastBytes, 4 * kib, 64 * kib, mib, 16 * mib};
  std::vector<Link> firsts = makeLinks(session, sizes.back()), seconds = makeLinks(session, sizes.back());
  for (const Direction direction : directions) {
    Table table(fmt::format("streams, {}: mean/worst us for two transfers at once, each of this size",
                            nameOf(direction)));
    for (std::size_t i = 0; i < firsts.size(); ++i) {
      for (std::size_t j = i; j < seconds.size(); ++j) {
        const std::string pair = fmt::format("{}+{}", firsts[i].name(), seconds[j].name());
        Sweep sweep(session.budget);
        for (const std::size_t bytes : sizes) {
          const auto timing =
              sweep.at(bytes, [&] { return timeLinks(session, firsts[i], seconds[j], direction, bytes); });
          session.csv.add({"streams", "", nameOf(direction), pair, bytes}, timing);
          table.set(pair, sizeText(bytes), meanAndWorst(timing));
        }
      }
    }
    table.print();
  }
}

}  // namespace bench

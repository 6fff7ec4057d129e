#include "harness/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string_view>

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* method =
    "# Each row is measured once, and every timed round counts. Latencies and rates are means; P50 is the "
    "median.";

bool isTimed(const std::vector<Figure>& row) {
  return std::any_of(row.begin(), row.end(),
                     [](const Figure& figure) { return std::string_view(figure.key) == "rounds"; });
}

Figure whole(const char* key, const char* heading, double value) { return {key, heading, value, 0}; }

std::string titleOf(const Series& series) {
  std::string title = series.test;
  if (!series.variant.empty()) title += ", " + series.variant;
  if (series.threads != 0) title += fmt::format(", {} threads", series.threads);
  return title;
}

}  // namespace

Report::Report(const Options& options, bool isFirstProcess)
    : printsTables_(isFirstProcess && !options.json),
      printsJson_(isFirstProcess && options.json),
      path_(isFirstProcess ? options.jsonFile : "") {
  if (path_.empty()) return;
  file_.open(path_);
  if (!file_) throw std::runtime_error(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

void Report::describe(const Facts& facts) {
  facts_ = facts;
  if (!printsTables_) return;
  std::string line = fmt::format("# {}", program_invocation_short_name);
  for (const auto& [key, value] : facts)
    line += ", " + key + ": " + std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
  std::cout << line << std::endl;
}

void Report::add(const Series& series, const std::vector<Figure>& row) {
  rows_.emplace_back(series, row);
  if (!printsTables_) return;
  if (isTimed(row) && !std::exchange(saidMethod_, true)) std::cout << method << '\n';
  std::string headings, cells;
  for (const Figure& figure : row) {
    if (figure.heading == nullptr) continue;
    const std::string cell = fmt::format("{:.{}f}", figure.value, figure.decimals);
    headings +=
        cells.empty() ? fmt::format("# {:<10}", figure.heading) : fmt::format("{:>18}", figure.heading);
    cells += cells.empty() ? fmt::format("{:<12}", cell) : fmt::format("{:>18}", cell);
  }
  if (std::exchange(title_, titleOf(series)) != titleOf(series))
    std::cout << "\n# " << title_ << '\n' << headings << '\n';
  std::cout << cells << std::endl;
}

void Report::addLatency(const Series& series, std::size_t bytes, const Times& times, int legs) {
  add(series, {whole("bytes", "Size", static_cast<double>(bytes)),
               whole("rounds", nullptr, static_cast<double>(times.rounds.size())),
               {"mean_us", "Latency (us)", times.mean() / legs},
               {"p50_us", "P50 (us)", times.percentile(50) / legs},
               {"p99_us", "P99 (us)", times.percentile(99) / legs}});
}

void Report::addRate(const Series& series, std::size_t bytes, const Times& times, int window,
                     double messages) {
  const double perMicrosecond = times.rounds.empty() ? 0 : messages / times.mean();
  add(series, {whole("bytes", "Size", static_cast<double>(bytes)),
               whole("rounds", nullptr, static_cast<double>(times.rounds.size())),
               whole("window", nullptr, window),
               {"mb_per_s", "Bandwidth (MB/s)", perMicrosecond * static_cast<double>(bytes)},
               {"messages_per_s", "Messages/s", perMicrosecond * 1e6},
               {"p50_us", "P50 round (us)", times.percentile(50)},
               {"p99_us", "P99 round (us)", times.percentile(99)}});
}

void Report::remark(const std::string& text) const {
  if (printsTables_) std::cout << "# " << text << std::endl;
}

void Report::finish() {
  Json json{{"program", program_invocation_short_name}, {"job", Json::object()}, {"results", Json::array()}};
  for (const auto& fact : facts_)
    std::visit([&](const auto& held) { json["job"][fact.first] = held; }, fact.second);
  for (const auto& [series, row] : rows_) {
    Json result{{"test", series.test}, {"variant", series.variant}, {"threads", series.threads}};
    for (const Figure& figure : row)
      result[figure.key] = figure.decimals == 0 ? Json(std::llround(figure.value)) : Json(figure.value);
    json["results"].push_back(std::move(result));
  }
  const std::string text = json.dump(1, ' ', false, Json::error_handler_t::replace);
  if (printsJson_) std::cout << text << std::endl;
  if (!path_.empty() && !(file_ << text << std::endl)) throw std::runtime_error("cannot write " + path_);
}

}  // namespace bench

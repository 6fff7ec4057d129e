#include "transfer/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "transfer/payload.hpp"

namespace bench {

std::string sizeText(std::size_t bytes) {
  if (bytes >= mib) return fmt::format("{} MiB", bytes / mib);
  if (bytes >= kib) return fmt::format("{} KiB", bytes / kib);
  return fmt::format("{} B", bytes);
}

std::string timeText(double microseconds) {
  return fmt::format("{:.{}f}", microseconds, microseconds < 10 ? 2 : microseconds < 100 ? 1 : 0);
}

std::string meanAndWorst(const std::optional<Timing>& timing) {
  return timing ? timeText(timing->mean) + '/' + timeText(timing->worst) : leftOut;
}

void Table::set(const std::string& row, const std::string& column, const std::string& cell) {
  if (cells_.emplace(std::pair(row, ""), row).second) rows_.push_back(row);
  if (cells_.emplace(std::pair("", column), column).second) columns_.push_back(column);
  cells_[{row, column}] = cell;
}

void Table::print() const {
  std::vector<std::string> lines(rows_.size());
  for (const std::string& column : columns_) {
    std::vector<std::string> texts;
    std::size_t width = 0;
    for (const std::string& row : rows_) {
      const auto cell = cells_.find({row, column});
      width = std::max(width, texts.emplace_back(cell == cells_.end() ? "" : cell->second).size());
    }
    for (std::size_t i = 0; i < lines.size(); ++i)
      lines[i] +=
          column.empty() ? fmt::format("{:<{}}", texts[i], width) : fmt::format("  {:>{}}", texts[i], width);
  }
  std::cout << '\n' << title_ << '\n';
  for (const std::string& line : lines) std::cout << line << '\n';
  if (std::any_of(cells_.begin(), cells_.end(), [](const auto& cell) { return cell.second == leftOut; }))
    std::cout << leftOut << " is left out as too slow; a larger --milliseconds admits more\n";
  std::cout.flush();
}

Csv::Csv(std::string path) : path_(std::move(path)) {
  if (!path_.empty()) file_.open(path_);
  writeLine("experiment,condition,direction,method,bytes,rounds,best_us,median_us,mean_us,worst_us");
}

void Csv::add(const Point& point, const std::optional<Timing>& timing) {
  const std::string figures = timing ? fmt::format("{},{:.3f},{:.3f},{:.3f},{:.3f}", timing->rounds,
                                                   timing->best, timing->median, timing->mean, timing->worst)
                                     : "0,,,,";
  writeLine(fmt::format("{},{},{},{},{},{}", point.experiment, point.condition, point.direction, point.method,
                        point.bytes, figures));
}

// Flushed, so that a run that fails keeps its earlier points.
void Csv::writeLine(const std::string& line) {
  if (!path_.empty() && !(file_ << line << '\n' << std::flush))
    throw std::runtime_error("cannot write " + path_);
}

}  // namespace bench

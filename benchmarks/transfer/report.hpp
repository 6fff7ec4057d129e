// Short tables for the terminal, and every figure for a CSV file.
#pragma once

#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "transfer/timing.hpp"

namespace bench {

/// A cell for a point that Sweep left out.
constexpr const char* leftOut = "-";

std::string sizeText(std::size_t bytes);
std::string timeText(double microseconds);
std::string meanAndWorst(const std::optional<Timing>& timing);

/// Rows and columns appear in the order of their first cells.
class Table {
 public:
  explicit Table(std::string title) : title_(std::move(title)) {}

  void set(const std::string& row, const std::string& column, const std::string& cell);
  void print() const;

 private:
  std::string title_;
  std::vector<std::string> rows_{""}, columns_{""};  // the first of each holds the other's names
  std::map<std::pair<std::string, std::string>, std::string> cells_;
};

struct Point {
  std::string experiment, condition, direction, method;
  std::size_t bytes;
};

class Csv {
 public:
  /// With no path it writes nothing. Throws if the file cannot be written.
  explicit Csv(std::string path);

  /// A point that was left out has 0 rounds and no times.
  void add(const Point& point, const std::optional<Timing>& timing);

 private:
  void writeLine(const std::string& line);

  std::string path_;
  std::ofstream file_;
};

}  // namespace bench

// Results, as tables in the style of the OSU micro-benchmarks and as JSON.
#pragma once

#include <fstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "harness/options.hpp"
#include "harness/seating.hpp"

namespace bench {

using Value = std::variant<bool, std::int64_t, std::string>;
using Facts = std::vector<std::pair<std::string, Value>>;

/// What the rows of one table have in common.
struct Series {
  std::string test;
  std::string variant = {};
  int threads = 0;  ///< of a rank on a GPU
};

struct Figure {
  const char* key;
  const char* heading;  ///< null for a figure that only the JSON has
  double value;
  int decimals = 2;
};

class Report {
 public:
  /// Only the report of the first process says anything. Throws if the JSON file cannot be written.
  Report(const Options& options, bool isFirstProcess);

  /// Facts about the whole job, before any row.
  void describe(const Facts& facts);
  void add(const Series& series, const std::vector<Figure>& row);
  /// A round is `legs` operations, one after another.
  void addLatency(const Series& series, std::size_t bytes, const Times& times, int legs);
  /// A round moves `messages` in all.
  void addRate(const Series& series, std::size_t bytes, const Times& times, int window, double messages);
  /// A line under a table. The JSON does not have it.
  void remark(const std::string& text) const;
  /// Writes the JSON. Call it once every process is known to have passed its checks.
  void finish();

 private:
  bool printsTables_, printsJson_, saidMethod_ = false;
  std::string path_, title_;
  std::ofstream file_;
  Facts facts_;
  std::vector<std::pair<Series, std::vector<Figure>>> rows_;
};

}  // namespace bench

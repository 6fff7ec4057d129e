#include "harness/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <functional>
#include <iostream>

namespace bench {
namespace {

constexpr std::size_t largeBytes = 8192, windowBytes = std::size_t{256} << 20U, mostBytes = 1U << 30U;
constexpr int mostIterations = 10'000'000;

struct Range {
  std::size_t least, most;
};

// CLI11's own conversion would read 0100 as octal.
int numberIn(const std::string& text, const char* option, int least, int most) {
  int value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end || value < least || value > most)
    throw Refusal(
        fmt::format("{} must be a whole number from {} to {}, not '{}'", option, least, most, text));
  return value;
}

std::size_t sizeIn(const std::string& text) {
  std::size_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  const std::string unit(stop, end);
  const unsigned shift = unit == "K" ? 10 : unit == "M" ? 20 : unit == "G" ? 30 : 0;
  if (error != std::errc{} || (shift == 0 && !unit.empty()) || value > mostBytes >> shift)
    throw Refusal(fmt::format("a size must be from 0 to 1G bytes, such as 8, 4K or 16M, not '{}'", text));
  return value << shift;
}

Range rangeIn(const std::string& text, Range usual) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) return {std::min(usual.least, sizeIn(text)), sizeIn(text)};
  const std::string least = text.substr(0, colon), most = text.substr(colon + 1);
  const Range range{least.empty() ? usual.least : sizeIn(least), most.empty() ? usual.most : sizeIn(most)};
  if (range.least > range.most)
    throw Refusal(
        fmt::format("the sizes '{}' run from {} down to {}; give MIN:MAX", text, range.least, range.most));
  return range;
}

std::string choiceIn(const std::string& text, const char* option, const std::vector<std::string>& choices) {
  if (!isAmong(text, choices))
    throw Refusal(fmt::format("{} must be one of {}, not '{}'", option, fmt::join(choices, ", "), text));
  return text;
}

Test testIn(const std::string& text, const Usage& usage, Range range) {
  const std::size_t equals = text.find('=');
  Test test{choiceIn(text.substr(0, equals), "--test", usage.tests), {}};
  if (equals != std::string::npos) range = rangeIn(text.substr(equals + 1), range);
  for (std::size_t bytes = range.least; bytes <= range.most; bytes = std::max<std::size_t>(1, 2 * bytes))
    test.sizes.push_back(bytes);
  return test;
}

/// What `read` makes of each part of a list with commas.
template <class Read>
auto listIn(const std::string& text, const Read& read) {
  std::vector<decltype(read(text))> items;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find(',', start);
    items.push_back(read(text.substr(start, end - start)));
  }
  return items;
}

}  // namespace

bool isAmong(const std::string& name, const std::vector<std::string>& names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void Refusal::print() const {
  if (exitStatus == 0)
    std::cout << what() << std::flush;
  else
    std::cerr << fmt::format("{}: {}\n", program_invocation_short_name, what());
}

Rounds Options::rounds(std::size_t bytes, Rounds usual) const {
  const int divisor = bytes > largeBytes ? 5 : 1;
  return {warmup.value_or(usual.warmup / divisor), iterations.value_or(usual.timed / divisor)};
}

int Options::windowAt(std::size_t bytes) const {
  return static_cast<int>(std::clamp<std::size_t>(windowBytes / std::max<std::size_t>(bytes, 1), 1, window));
}

Options parse(const Usage& usage, int argc, char** argv) {
  Options options;
  Range range{usage.leastBytes, usage.mostBytes};
  const bool sweeps = (usage.takes & takesSweeps) != 0;
  std::string tests = sweeps ? fmt::format("{}", fmt::join(usage.tests, ",")) : usage.tests.front();
  if (sweeps) options.threads = {128};
  options.backlog = sweeps;
  CLI::App app(usage.summary, program_invocation_short_name);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  using Text = const std::string&;
  const auto add = [&](const char* name, const char* form, Text help,
                       const std::function<void(Text)>& store) {
    return app.add_option_function<std::string>(name, store, help)->type_name(form);
  };

  add("-t,--test", "NAME[=SIZES],...",
      fmt::format("{} (default {})", fmt::join(usage.tests, ", "), sweeps ? "all" : tests),
      [&](Text text) { tests = text; });
  if ((usage.takes & takesRankCounts) != 0) {
    add("--ranks", "N,...", "the numbers of ranks to measure at", [&](Text text) {
      options.ranks = listIn(text, [](Text item) { return numberIn(item, "--ranks", 1, 1 << 20); });
    });
  } else {
    add("-m,--message-size", "[MIN:]MAX",
        fmt::format("bytes, doubling; K, M and G serve (default {}:{})", range.least, range.most),
        [&](Text text) { range = rangeIn(text, range); });
    add("-i,--iterations", "N", "timed rounds at each size",
        [&](Text text) { options.iterations = numberIn(text, "--iterations", 1, mostIterations); });
    add("-x,--warmup", "N", "rounds before those",
        [&](Text text) { options.warmup = numberIn(text, "--warmup", 0, mostIterations); });
  }
  if ((usage.takes & takesWindow) != 0) {
    add("-W,--window-size", "N", "messages in a round (default 64)",
        [&](Text text) { options.window = numberIn(text, "--window-size", 1, 16384); });
  }
  if ((usage.takes & takesCalls) != 0) {
    add("--calls", "KIND,...", "nonblocking, blocking (default nonblocking)", [&](Text text) {
      options.calls = listIn(text, [](Text item) {
        return choiceIn(item, "--calls", {"nonblocking", "blocking"});
      });
    });
  }
  if ((usage.takes & takesPairs) != 0) {
    add("-p,--pairs", "N", "pairs that take turns (default up to 8 within one GPU, else 1)",
        [&](Text text) { options.pairs = numberIn(text, "--pairs", 1, 1 << 20); });
  }
  if ((usage.takes & takesThreads) != 0) {
    add("--threads", "N,...", fmt::format("threads in a block (default {})", options.threads.front()),
        [&](Text text) {
          options.threads = listIn(text, [](Text item) { return numberIn(item, "--threads", 1, 1024); });
        });
  }
  if ((usage.takes & takesRankKinds) != 0) {
    app.add_flag("--warps", options.warps, "a slot is a warp, not a block")->excludes("--threads");
    app.add_flag("--pageable", options.pageable, "do not pin the buffers of CPU ranks beside a GPU");
  }
  if ((usage.takes & takesCommunicators) != 0) {
    add("--split", "N", "in N communicators at once, each of every Nth rank",
        [&](Text text) { options.colors = numberIn(text, "--split", 1, 1 << 20); });
    app.add_flag("--pending", options.pending, "each rank has a receive pending in the world")
        ->needs("--split");
  }
  if ((usage.takes & takesBlocks) != 0) {
    add("--blocks", "N", "a slot is a grid of N blocks", [&](Text text) {
      options.blocks = numberIn(text, "--blocks", 1, 1 << 16);
      options.grids = true;
    })->excludes("--warps");
  } else if (sweeps) {
    app.add_flag("--grids", options.grids, "a slot is an equal part of a grid that fills the GPU")
        ->excludes("--warps");
    add("--idle", "N", "the first N ranks take no part",
        [&](Text text) { options.idleRanks = numberIn(text, "--idle", 0, 1 << 20); });
  }
  if (sweeps) {
    app.add_flag_callback(
        "--no-backlog", [&] { options.backlog = false; },
        "do not repeat with a receive pending and with an unexpected message");
  }
  app.add_flag("--json", options.json, "print JSON in place of the tables");
  add("--json-file", "FILE", "write that JSON to a file as well", [&](Text text) {
    if (text.empty()) throw Refusal("--json-file needs a file's name");
    options.jsonFile = text;
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    throw Refusal(app.help() + usage.footer, 0);
  } catch (const CLI::ParseError& error) {
    throw Refusal(fmt::format("{}; see --help", error.what()));
  }
  options.tests = listIn(tests, [&](Text item) { return testIn(item, usage, range); });
  return options;
}

}  // namespace bench

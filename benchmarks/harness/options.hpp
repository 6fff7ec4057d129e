// The options of every benchmark and baseline, spelt as in the OSU micro-benchmarks where those have them.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/seat.hpp"

namespace bench {

/// Ends a program in good order. Every process meets the same one, and the first prints it.
struct Refusal : std::runtime_error {
  explicit Refusal(const std::string& message, int status = 2) : runtime_error(message), exitStatus(status) {}
  void print() const;

  int exitStatus;  ///< 0 after --help
};

struct Test {
  std::string name;
  std::vector<std::size_t> sizes;
};

struct Options {
  std::vector<Test> tests;
  std::optional<int> iterations, warmup, pairs;
  int window = 64, idleRanks = 0;
  std::optional<int> colors;  ///< of the communicators in which collectives run, in place of the world
  std::optional<int> blocks;  ///< of each grid, in place of an equal part of the GPU
  std::vector<std::string> calls{"nonblocking"};
  std::vector<int> threads{256};
  std::vector<int> ranks;
  bool warps = false, grids = false, pageable = false, pending = false, json = false;
  bool backlog = false;  ///< whether a sweep is repeated with a receive pending and with a message queued
  std::string jsonFile;

  /// `usual` holds unless the user chose, and above 8 KiB a fraction of it.
  Rounds rounds(std::size_t bytes, Rounds usual) const;
  /// The window, or as much of it as fits in 256 MiB.
  int windowAt(std::size_t bytes) const;
};

/// The groups of options that a program can take.
enum Takes : unsigned {
  takesWindow = 1,
  takesCalls = 2,
  takesPairs = 4,
  takesThreads = 8,
  takesRankKinds = 16,
  takesRankCounts = 32,  ///< in place of sizes and iterations
  takesSweeps = 64,      ///< and runs all of its tests by default
  takesCommunicators = 128,
  takesBlocks = 256,  ///< in place of a sweep's --grids and --idle
};

struct Usage {
  std::string summary;
  std::vector<std::string> tests;  ///< the first is the default
  std::size_t leastBytes, mostBytes;
  unsigned takes = 0;
  std::string footer = {};
};

bool isAmong(const std::string& name, const std::vector<std::string>& names);

/// Throws a Refusal for --help and for a bad option.
Options parse(const Usage& usage, int argc, char** argv);

}  // namespace bench

// What the experiments share, and the experiments.
#pragma once

#include <dcgn/dcgn.hpp>
#include <optional>
#include <vector>

#include "transfer/payload.hpp"
#include "transfer/report.hpp"
#include "transfer/timing.hpp"

namespace bench {

/// One runtime at a time, each with the user's flags, one CPU rank (rank 0) and one GPU if there is any.
class Runtimes {
 public:
  explicit Runtimes(std::vector<char*> arguments) : arguments_(std::move(arguments)) {}

  /// Replaces the current runtime unless it has these settings.
  dcgn::Runtime& with(dcgn::Transfer transfer = dcgn::Transfer::automatic, int slots = 1);

  /// The arguments that a runtime leaves for the program.
  const std::vector<char*>& ownArguments() const { return ownArguments_; }

 private:
  std::vector<char*> arguments_, ownArguments_;
  dcgn::Config config_;
  std::optional<dcgn::Runtime> runtime_;
};

/// From leastBytes to mostBytes, both included.
std::vector<std::size_t> sizesInStepsOf(std::size_t factor);

struct Session {
  Runtimes& runtimes;
  bool quick;
  Budget budget;
  std::vector<dcgn::Transfer> methods;  ///< of the four, those that this GPU offers
  Csv csv;
  Payloads payloads;

  std::vector<std::size_t> sizes() const { return sizesInStepsOf(quick ? 16 : 4); }
};

void runPlacements(Session& session);
void runLoad(Session& session);
void runStreams(Session& session);
void runMatrices(Session& session);
void runMessages(Session& session);
void runCrowd(Session& session);

}  // namespace bench

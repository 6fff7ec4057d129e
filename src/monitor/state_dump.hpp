#pragma once

#include <optional>
#include <set>

#include "base/launch_state.hpp"
#include "monitor/posted_receives.hpp"
#include "transport/router.hpp"

namespace dcgn::detail {

/// Reports the state of every rank in the job. Any process may request a dump; process 0 queries all
/// processes, gathers their replies and prints one report.
class StateDump {
 public:
  /// In rising severity. The last two end the job. The first two are a roll call by a process that has
  /// finished, which reports only if some process does not answer.
  enum class Reason : int { endingStall, endingTimeout, signal, stall, timeout, deadlock };

  struct Request {
    Reason reason;
    float seconds;  ///< the limit that was passed
    Wait wait;      ///< the call that passed it
  };

  StateDump(const Communicator& world, Router& router, const LaunchState& launchState)
      : world_(world), router_(router), launchState_(launchState) {}

  // Each of these throws JobFailure with a report that ends the job.
  void request(const Request& request);
  /// A Kind::stateQuery from any process.
  void handle(const Cell& cell, int process);
  /// Every tenth of a second or so: it stops waiting for processes that do not answer.
  void step(Clock::time_point now);

  /// Whole lines, about this process's ranks alone.
  std::string describeOwnRanks() const;

 private:
  /// In a cell's `request`.
  enum MessageType : u32 { ask, noted, query, waiting, outside, unstarted, postedReceive, replied };

  struct Pending {
    Request request;
    Clock::time_point deadline;
  };

  void send(int process, MessageType type, int number, const void* body = nullptr, std::size_t bytes = 0);
  RankStates ownRanks() const;
  /// Those of the slots that are in no long wait, and that the progress kernel does not serve.
  std::vector<Wait> unservedReceives();
  void open(const Request& request);
  void reply(int number);
  void report(const Request& request, RankStates ranks, const std::string& silent);
  void close();

  const Communicator& world_;
  Router& router_;
  const LaunchState& launchState_;
  std::optional<Pending> asked_;
  std::map<Reason, Clock::time_point> lastQuery_;
  PostedReceives postedReceives_;
  bool warnedOfEnding_ = false;

  // Used only by process 0.
  std::optional<Pending> open_;
  int number_ = 0;
  std::set<int> silent_;
  RankStates heard_;
};

}  // namespace dcgn::detail

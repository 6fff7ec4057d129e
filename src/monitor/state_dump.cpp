#include "monitor/state_dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

/// How long process 0 waits for the next answer, and the others for process 0.
constexpr std::chrono::seconds replyTimeout{2}, reportTimeout{5};

template <class T>
T bodyOf(const Cell& cell) {
  static_assert(sizeof(T) <= sizeof cell.body);
  T value;
  std::memcpy(static_cast<void*>(&value), cell.body, sizeof value);
  return value;
}

struct ReplyTrailer {
  bool hostMayBlock;
  char host[sizeof(Cell::body) - 1];
};

}  // namespace

void StateDump::send(int process, MessageType type, int number, const void* body, std::size_t bytes) {
  Cell cell = makeCell(Kind::stateQuery, 0, 0);
  cell.request = type;
  cell.tag = number;
  if (bytes != 0) std::memcpy(cell.body, body, bytes);
  process == world_.rank() ? handle(cell, process) : router_.transport().post(process, cell);
}

RankStates StateDump::ownRanks() const {
  RankStates own;
  bool slotsWait = false, hostIsOutside = !launchState_.programWaits();
  for (const DomainChannel& channel : router_.channels()) {
    const DomainMemory& memory = channel.memory();
    for (int slot = 0, rank = memory.firstRank(); slot < memory.rankCount(); ++slot, ++rank) {
      if (const std::optional<WaitRecord> record = channel.waitRecord(rank)) {
        own.waits.push_back(record->wait);
        slotsWait = slotsWait || memory.onGpu();
      } else if (memory.isUserLaunched() || launchState_.isLaunched(memory.workerOf(rank))) {
        (memory.onGpu() && !memory.hasStarted(slot) ? own.unstarted : own.outside).push_back(rank);
        hostIsOutside = hostIsOutside || !memory.onGpu();
      }
    }
  }
  own.hosts[world_.rank()] = thisHost();
  own.hostMayBlock = slotsWait && hostIsOutside;
  return own;
}

std::vector<Wait> StateDump::unservedReceives() {
  std::vector<const DomainMemory*> gpus;
  std::set<int> idle;
  for (const DomainChannel& channel : router_.channels()) {
    const DomainMemory& memory = channel.memory();
    if (!memory.onGpu() || launchState_.hasProgress(memory.workerOf(memory.firstRank()))) continue;
    const std::size_t before = idle.size();
    for (int slot = 0, rank = memory.firstRank(); slot < memory.rankCount(); ++slot, ++rank)
      if (memory.launchOf(slot) != 0 && !channel.waitRecord(rank)) idle.insert(rank);
    if (idle.size() != before) gpus.push_back(&memory);
  }
  std::vector<Wait> receives = postedReceives_.find(std::move(gpus));
  const auto isServed = [&](const Wait& receive) { return idle.count(receive.rank) == 0; };
  receives.erase(std::remove_if(receives.begin(), receives.end(), isServed), receives.end());
  return receives;
}

std::string StateDump::describeOwnRanks() const { return describeStall(ownRanks(), router_.ranks()); }

void StateDump::request(const Request& request) {
  const Clock::time_point now = Clock::now();
  // Processes stall, and get mpirun's signal, at about the same time, and one report serves them all.
  const std::chrono::duration<float> fresh(request.reason == Reason::signal ? 1 : request.seconds / 2);
  const auto last = lastQuery_.find(request.reason);
  if (request.reason < Reason::timeout && last != lastQuery_.end() && now - last->second < fresh) return;
  if (asked_ && asked_->request.reason >= request.reason) return;
  asked_ = {request, now + reportTimeout};
  send(0, ask, 0, &request, sizeof request);
}

void StateDump::open(const Request& request) {
  if (open_) {
    if (request.reason > open_->request.reason) open_->request = request;
    return;
  }
  open_ = {request, Clock::now() + replyTimeout};
  ++number_;
  for (int process = 0; process < world_.size(); ++process) silent_.insert(process);
  for (int process = 0; process < world_.size(); ++process)
    send(process, query, number_, &request, sizeof request);
}

void StateDump::reply(int number) {
  const RankStates own = ownRanks();
  for (const Wait& wait : own.waits) send(0, waiting, number, &wait, sizeof wait);
  for (const int rank : own.outside) send(0, outside, number, &rank, sizeof rank);
  for (const int rank : own.unstarted) send(0, unstarted, number, &rank, sizeof rank);
  for (const Wait& receive : unservedReceives()) send(0, postedReceive, number, &receive, sizeof receive);
  ReplyTrailer trailer{own.hostMayBlock, {}};
  own.hosts.at(world_.rank()).copy(trailer.host, sizeof trailer.host - 1);
  send(0, replied, number, &trailer, sizeof trailer);
}

void StateDump::handle(const Cell& cell, int process) {
  if (cell.request == ask) {
    send(process, noted, 0);
    return open(bodyOf<Request>(cell));
  }
  if (cell.request == noted) {
    // A job that is to end must do so even if process 0 gets no further.
    if (asked_ && asked_->request.reason < Reason::timeout) asked_.reset();
    return;
  }
  if (cell.request == query) {
    lastQuery_[bodyOf<Request>(cell).reason] = Clock::now();
    return reply(cell.tag);
  }
  if (!open_ || cell.tag != number_) return;
  if (cell.request == waiting) return heard_.waits.push_back(bodyOf<Wait>(cell));
  if (cell.request == postedReceive) return heard_.postedReceives.push_back(bodyOf<Wait>(cell));
  if (cell.request != replied)
    return (cell.request == outside ? heard_.outside : heard_.unstarted).push_back(bodyOf<int>(cell));
  const auto trailer = bodyOf<ReplyTrailer>(cell);
  heard_.hosts[process] = trailer.host;
  heard_.hostMayBlock = heard_.hostMayBlock || trailer.hostMayBlock;
  open_->deadline = Clock::now() + replyTimeout;
  silent_.erase(process);
  if (silent_.empty()) close();
}

void StateDump::close() {
  const Request request = std::exchange(open_, std::nullopt)->request;
  const std::vector<int> silent(silent_.begin(), silent_.end());
  silent_.clear();
  report(request, std::exchange(heard_, {}), silent.empty() ? "" : nameProcesses(silent));
}

void StateDump::step(Clock::time_point now) {
  if (open_ && now >= open_->deadline) close();
  if (!open_ && asked_ && now >= asked_->deadline)
    report(std::exchange(asked_, std::nullopt)->request, ownRanks(), nameProcesses({0}));
}

void StateDump::report(const Request& request, RankStates ranks, const std::string& silent) {
  const auto byRank = [](const Wait& a, const Wait& b) { return a.rank < b.rank; };
  std::sort(ranks.waits.begin(), ranks.waits.end(), byRank);
  std::sort(ranks.postedReceives.begin(), ranks.postedReceives.end(), byRank);
  std::sort(ranks.outside.begin(), ranks.outside.end());
  std::sort(ranks.unstarted.begin(), ranks.unstarted.end());
  const RankMap& map = router_.ranks();
  std::string text =
      request.reason == Reason::deadlock ? describeDeadlock(ranks, map) : describeStall(ranks, map);
  if (!silent.empty()) text += fmt::format("\n  no answer from {}: stopped, stuck or cut off", silent);
  const auto call = [&] {
    const Wait& wait = request.wait;
    return fmt::format("{}: {}", map.describe(wait.rank), describeWait(wait.call, wait.peer, wait.tag));
  };
  const auto ending = [&](const char* kind, const char* outcome) {
    return fmt::format("~Runtime: {0}: a process has waited for the others for over {1} s (--dcgn-{0}){2}{3}",
                       kind, request.seconds, outcome, text);
  };
  switch (request.reason) {
    case Reason::endingStall:
      if (!silent.empty() && !std::exchange(warnedOfEnding_, true))
        warn(ending("stall", ", and the job goes on"));
      return;
    case Reason::endingTimeout:
      if (!silent.empty()) throw JobFailure(ending("timeout", ""), 1);
      return;
    case Reason::signal: return printError("the ranks, on SIGUSR1:" + text);
    case Reason::stall:
      return warn(fmt::format("{}: stall: the call has waited for {} s (--dcgn-stall), and the job goes on{}",
                              call(), request.seconds, text));
    case Reason::timeout:
      throw JobFailure(
          fmt::format("{}: timeout: the call has waited for the limit of {} s (--dcgn-timeout){}", call(),
                      request.seconds, text),
          1);
    case Reason::deadlock:
      throw JobFailure(
          "deadlock: every rank that has not finished is blocked, and nothing is in flight" + text, 1);
  }
}

}  // namespace dcgn::detail

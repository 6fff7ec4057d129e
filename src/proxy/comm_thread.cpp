#include "proxy/comm_thread.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "monitor/finalize_check.hpp"

namespace dcgn::detail {
namespace {

constexpr u32 passesPerChore = 32;
constexpr u32 passesBeforeDozing = 2000;
constexpr std::chrono::microseconds doze{200}, longestDoze{2000};
constexpr std::chrono::milliseconds scanPeriod{100};
/// Nobody says when the program's own kernels run, so traffic is expected for this long after the last.
constexpr std::chrono::milliseconds vigil{250};
/// How long it takes a GPU-kernel thread to notice that its kernel has failed, with room to spare.
constexpr std::chrono::milliseconds inquiry{500};
/// How long a failing job gives its kernels to leave their waits.
constexpr std::chrono::seconds grace{2};

}  // namespace

CommThread::CommThread(const Communicator& world, Relay& relay, Activity& activity, Options options)
    : world_(world),
      relay_(relay),
      activity_(activity),
      options_(std::move(options)),
      inquest_(world, relay.switchboard(), activity),
      watchdog_(options_.limits, relay.switchboard(), inquest_),
      census_(world, relay.switchboard(), relay.transfers(), activity, inquest_),
      pulse_(std::in_place, options_.limits, activity, world.rank()),
      thread_([this] { run(); }) {}

void CommThread::close() {
  if (closed_) return;
  command([this] {
    relay_.switchboard().wire().meet();
    closing_ = true;
  });
  thread_.join();
  closed_ = true;
  pulse_.reset();
  signals_.reset();
}

void CommThread::refuseIfClosed() const {
  if (isClosed())
    throw std::runtime_error(
        "the program is exiting, and the runtime had to end before CUDA did; make this call before main "
        "returns");
}

void CommThread::stopForExit(const std::string& message, int status) {
  if (std::this_thread::get_id() == threadId_ || closed_) return;
  exitStatus_ = status;
  exitingThread_ = std::this_thread::get_id();
  command([this, message, status] {
    leftToExit_ = true;
    throw JobFailure(message, status);
  });
  stopped_.get_future().wait_for(3 * grace);  // a job that was failing already ends meanwhile
}

void CommThread::command(std::function<void()> action) {
  commands_.give(std::move(action));
  activity_.rouse();
}

void CommThread::catchUp(const std::function<void(Relay&, Census&)>& action) {
  if (isClosed()) return;
  const auto caughtUp = std::make_shared<std::promise<void>>();
  std::future<void> done = caughtUp->get_future();
  command([this, caughtUp, action] {
    relay_.drainUplinks();
    if (action) action(relay_, census_);
    caughtUp->set_value();
  });
  done.wait();
}

void CommThread::endJobSoon(const std::string& message, int status) {
  command([message, status] { throw JobFailure(message, status); });
}

void CommThread::fail(const std::string& message) {
  if (isClosed()) {
    printError(message);
    exitJob(exitStatus_ != 0 ? exitStatus_.load() : EXIT_FAILURE);
  }
  if (!hasCause_.exchange(true)) cause_.set_value(message);
  endJobSoon(message, EXIT_FAILURE);
  hostPark();
}

bool CommThread::expectsTraffic(u32 idle) {
  const bool lent = activity_.slotsLent;
  if (lent && idle == 1) idleSince_ = Clock::now();
  return relay_.transferring() || (options_.hasTraffic && activity_.hasLaunches()) ||
         (lent && Clock::now() - idleSince_ < vigil);
}

void CommThread::rest(u32 idle) {
  const bool wanted = expectsTraffic(idle);
  if (wanted || idle < passesBeforeDozing)
    hostPause(idle, options_.crowded || !wanted);
  else
    activity_.doze(std::min<std::chrono::microseconds>(
        longestDoze, doze + std::chrono::microseconds(idle - passesBeforeDozing) * 10));
}

void CommThread::scan() {
  if (Signals::askedToEnd() != 0) endOnSignal();
  relay_.checkRefusals();
  for (const auto& [cell, process] : relay_.takeInquiries())
    cell.kind == Kind::census ? census_.hear(cell) : inquest_.hear(cell, process);
  const Clock::time_point now = Clock::now();
  if (now < nextScan_) return;
  nextScan_ = now + scanPeriod;
  pulse_->beat();
  if (Signals::takeReportRequest()) inquest_.request({Inquest::Reason::signal, 0, {}});
  watchdog_.check(now);
  inquest_.step(now);
  census_.step(now, closing_, relay_.cellsRead());
}

void CommThread::relayUntilClosed() {
  for (u32 pass = 0, idle = 0;; ++pass) {
    idle = relay_.poll() ? 0 : idle + 1;
    if (!relay_.aborters().empty()) endJob(relay_.abortStatus(), false);
    if (pass % passesPerChore == 0 || idle >= passesBeforeDozing) {
      while (const auto command = commands_.take()) (*command)();
      if (closing_ && relay_.switchboard().wire().met()) return;
      scan();
    }
    if (idle != 0) rest(idle);
  }
}

void CommThread::run() {
  threadId_ = std::this_thread::get_id();
  try {
    options_.onStart();
    relayUntilClosed();
    Switchboard& switchboard = relay_.switchboard();
    switchboard.wire().close([&](const Cell& cell, const char*, int) {
      if (cell.kind == Kind::message) switchboard.forward(cell);
    });
    reportLeftovers(switchboard);
  } catch (const JobFailure& failure) {
    printError(failure.what());
    endJob(failure.status, true);
  } catch (const std::exception& error) {
    // A kernel that fails also fails the copies in progress, and its own thread can name the ranks.
    std::future<std::string> cause = cause_.get_future();
    const bool known = activity_.hasLaunches() && cause.wait_for(inquiry) == std::future_status::ready;
    printError(known ? cause.get() : fmt::format("process {}: {}", world_.rank(), error.what()));
    endJob(1, true);
  }
}

void CommThread::stopRanks() {
  activity_.ending = true;
  stoppedAt_ = Clock::now();
  for (Port& port : relay_.switchboard().ports()) {
    try {
      port.stopRanks();
    } catch (const std::runtime_error&) {
      // Only a GPU that has failed refuses the copy, and its kernel has ended.
    }
  }
}

bool CommThread::kernelsStopped() const {
  const std::vector<Port>& ports = relay_.switchboard().ports();
  if (activity_.slotsLent && Clock::now() - stoppedAt_ < vigil) return false;
  return activity_.kernelsRunning <= 0 && std::none_of(ports.begin(), ports.end(), [](const Port& port) {
           return port.memory().onGpu() && port.memory().helper()->mayRun();
         });
}

// The launcher sends the other processes their own signal, and may have ended some, so this calls no MPI.
void CommThread::endOnSignal() {
  printError(fmt::format("process {}: ended by {}{}", world_.rank(),
                         Signals::askedToEnd() == SIGINT ? "SIGINT" : "SIGTERM",
                         world_.rank() == 0 ? inquest_.describeOwnRanks() : ""));
  stopRanks();
  for (const auto end = Clock::now() + grace; !kernelsStopped() && Clock::now() < end;)
    std::this_thread::sleep_for(doze);
  Signals::obey();
}

// Killing a process while its kernel runs can wedge an MPS server, so the failing process first has
// every process stop its kernels and answer. An abort cell's `request` is 1 in an answer.
void CommThread::endJob(int status, bool tellOthers) {
  stopRanks();
  Wire& wire = relay_.switchboard().wire();
  try {
    Cell notice = makeCell(Kind::abort, 0, 0);
    notice.tag = status;
    for (int process = 0; tellOthers && process < world_.size(); ++process)
      if (process != world_.rank()) wire.post(process, notice);
    std::vector<int> unanswered = relay_.aborters();
    int answers = 0;
    std::vector<u32> ignored;
    notice.request = 1;
    for (const auto end = Clock::now() + (tellOthers ? grace : 2 * grace); Clock::now() < end;) {
      const bool stopped = kernelsStopped();
      if (stopped && Signals::askedToEnd() != 0) Signals::obey();
      for (; stopped && !unanswered.empty(); unanswered.pop_back()) wire.post(unanswered.back(), notice);
      wire.flush();
      wire.pollChunks(ignored);
      if (stopped && tellOthers && answers == world_.size() - 1) break;
      const bool heard = wire.receive([&](const Cell& cell, const char*, int process) {
        if (cell.kind == Kind::abort && cell.request == 1) ++answers;
        if (cell.kind == Kind::abort && cell.request == 0) unanswered.push_back(process);
      });
      if (!heard) std::this_thread::sleep_for(doze);
    }
  } catch (const std::exception& error) {
    printError(fmt::format("process {}: while ending the job: {}", world_.rank(), error.what()));
  }
  if (!leftToExit_) exitJob(status);
  pulse_.reset();
  signals_.reset();
  stopped_.set_value();
  hostPark();
}

}  // namespace dcgn::detail

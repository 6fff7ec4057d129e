#include "proxy/comm_thread.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "monitor/finalize_check.hpp"

namespace dcgn::detail {
namespace {

constexpr u32 passesPerScan = 32;
constexpr u32 passesBeforeSleeping = 2000;
constexpr std::chrono::microseconds shortestSleep{200}, longestSleep{2000};
constexpr std::chrono::milliseconds scanPeriod{100};
/// The library cannot see when user-launched kernels run, so the comm thread keeps spinning for this long
/// after any traffic.
constexpr std::chrono::milliseconds idleSpinTime{250};
/// How long it takes a GPU-kernel thread to notice that its kernel has failed, with room to spare.
constexpr std::chrono::milliseconds kernelFailureDelay{500};
/// How long a failing job gives its kernels to leave their waits.
constexpr std::chrono::seconds grace{2};

}  // namespace

CommThread::CommThread(const Communicator& world, Relay& relay, LaunchState& launchState, Options options)
    : world_(world),
      relay_(relay),
      launchState_(launchState),
      options_(std::move(options)),
      stateDump_(world, relay.router(), launchState),
      watchdog_(options_.limits, relay.router(), stateDump_),
      deadlockDetector_(world, relay.router(), relay.pipeline(), launchState, stateDump_),
      heartbeat_(std::in_place, options_.limits, launchState, world.rank()),
      turns_(options_.takesTurns ? std::make_unique<RelayTurns>(relay, launchState, options_.crowded)
                                 : nullptr),
      thread_([this] { run(); }) {}

void CommThread::close() {
  if (closed_) return;
  command([this] {
    relay_.router().transport().startBarrier();
    closing_ = true;
  });
  thread_.join();
  closed_ = true;
  heartbeat_.reset();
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
  launchState_.wake();
}

void CommThread::catchUp(const std::function<void(Relay&, DeadlockDetector&)>& action) {
  if (isClosed()) return;
  const auto caughtUp = std::make_shared<std::promise<void>>();
  std::future<void> done = caughtUp->get_future();
  command([this, caughtUp, action] {
    relay_.drainUplinks();
    if (action) action(relay_, deadlockDetector_);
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
  const bool userLaunched = launchState_.userLaunched;
  if (userLaunched && idle == 1) idleSince_ = Clock::now();
  return relay_.transferring() || (options_.hasTraffic && launchState_.hasLaunches()) ||
         (userLaunched && Clock::now() - idleSince_ < idleSpinTime);
}

void CommThread::backOff(u32 idle, bool wanted) {
  if (wanted || idle < passesBeforeSleeping)
    hostPause(idle, options_.crowded || !wanted);
  else
    launchState_.sleepFor(std::min<std::chrono::microseconds>(
        longestSleep, shortestSleep + std::chrono::microseconds(idle - passesBeforeSleeping) * 10));
}

void CommThread::scan() {
  if (Signals::askedToEnd() != 0) endOnSignal();
  relay_.checkRefusals();
  for (const auto& [cell, process] : relay_.takeMonitorCells())
    cell.kind == Kind::deadlockQuery ? deadlockDetector_.handle(cell) : stateDump_.handle(cell, process);
  const Clock::time_point now = Clock::now();
  if (now < nextScan_) return;
  nextScan_ = now + scanPeriod;
  heartbeat_->beat();
  if (Signals::takeReportRequest()) stateDump_.request({StateDump::Reason::signal, 0, {}});
  watchdog_.check(now);
  if (closing_) watchdog_.checkEnding(now);
  stateDump_.step(now);
  relay_.readDoorbells();  // all of them, so that no run is unseen in both of the detector's rounds
  deadlockDetector_.step(now, closing_, relay_.cellsRead());
}

void CommThread::relayUntilClosed() {
  bool hasStoodBy = false;
  for (u32 pass = 0, idle = 0;; ++pass) {
    idle = relay_.poll() || hasStoodBy || (idle >= passesBeforeSleeping && relay_.readDoorbells()) ? 0
                                                                                                   : idle + 1;
    if (!relay_.aborters().empty()) endJob(relay_.abortStatus(), false);
    if (pass % passesPerScan == 0 || idle >= passesBeforeSleeping || hasStoodBy) {
      while (const auto command = commands_.take()) (*command)();
      if (closing_ && relay_.router().transport().barrierDone()) return;
      scan();
    }
    const bool spins = idle != 0 && expectsTraffic(idle);
    const auto wait = [&] {
      if (idle != 0) backOff(idle, spins);
    };
    turns_ ? void(hasStoodBy = turns_->pause(wait)) : wait();
  }
}

void CommThread::run() {
  threadId_ = std::this_thread::get_id();
  try {
    options_.onStart();
    relayUntilClosed();
    relay_.close();
    checkAtFinalize(relay_.router());
  } catch (const JobFailure& failure) {
    printError(failure.what());
    endJob(failure.status, true);
  } catch (const std::exception& error) {
    // A kernel that fails also fails the copies in progress, and its own thread can name the ranks.
    std::future<std::string> cause = cause_.get_future();
    const bool known =
        launchState_.hasLaunches() && cause.wait_for(kernelFailureDelay) == std::future_status::ready;
    printError(known ? cause.get() : fmt::format("process {}: {}", world_.rank(), error.what()));
    endJob(1, true);
  }
}

void CommThread::stopRanks() {
  launchState_.ending = true;
  stoppedAt_ = Clock::now();
  for (DomainChannel& channel : relay_.router().channels()) {
    try {
      channel.stopRanks();
    } catch (const std::runtime_error&) {
      // Only a GPU that has failed refuses the copy, and its kernel has ended.
    }
  }
}

bool CommThread::kernelsStopped() const {
  const std::vector<DomainChannel>& channels = relay_.router().channels();
  if (launchState_.userLaunched && Clock::now() - stoppedAt_ < idleSpinTime) return false;
  return launchState_.kernelsRunning <= 0 &&
         std::none_of(channels.begin(), channels.end(), [](const DomainChannel& channel) {
           return channel.memory().onGpu() && channel.memory().copyKernel()->mayRun();
         });
}

// The launcher sends the other processes their own signal, and may have ended some, so this calls no MPI.
void CommThread::endOnSignal() {
  printError(fmt::format("process {}: ended by {}{}", world_.rank(),
                         Signals::askedToEnd() == SIGINT ? "SIGINT" : "SIGTERM",
                         world_.rank() == 0 ? stateDump_.describeOwnRanks() : ""));
  stopRanks();
  for (const auto end = Clock::now() + grace; !kernelsStopped() && Clock::now() < end;)
    std::this_thread::sleep_for(shortestSleep);
  Signals::obey();
}

// Killing a process while its kernel runs can wedge an MPS server, so the failing process first has
// every process stop its kernels and answer. An abort cell's `request` is 1 in an answer.
void CommThread::endJob(int status, bool tellOthers) {
  stopRanks();
  MpiTransport& transport = relay_.router().transport();
  try {
    Cell notice = makeCell(Kind::abort, 0, 0);
    notice.tag = status;
    for (int process = 0; tellOthers && process < world_.size(); ++process)
      if (process != world_.rank()) transport.post(process, notice);
    std::vector<int> unanswered = relay_.aborters();
    int answers = 0;
    std::vector<u32> ignored;
    notice.request = 1;
    for (const auto end = Clock::now() + (tellOthers ? grace : 2 * grace); Clock::now() < end;) {
      const bool stopped = kernelsStopped();
      if (stopped && Signals::askedToEnd() != 0) Signals::obey();
      for (; stopped && !unanswered.empty(); unanswered.pop_back()) transport.post(unanswered.back(), notice);
      transport.flush();
      transport.pollChunks(ignored);
      if (stopped && tellOthers && answers == world_.size() - 1) break;
      const bool heard = transport.receive([&](const Cell& cell, const char*, int process) {
        if (cell.kind == Kind::abort && cell.request == 1) ++answers;
        if (cell.kind == Kind::abort && cell.request == 0) unanswered.push_back(process);
      });
      if (!heard) std::this_thread::sleep_for(shortestSleep);
    }
  } catch (const std::exception& error) {
    printError(fmt::format("process {}: while ending the job: {}", world_.rank(), error.what()));
  }
  if (!leftToExit_) exitJob(status);
  heartbeat_.reset();
  signals_.reset();
  stopped_.set_value();
  hostPark();
}

}  // namespace dcgn::detail

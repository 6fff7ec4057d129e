#include "runtime/exiting.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/log.hpp"
#include "runtime/process.hpp"

namespace dcgn::detail {
namespace {

std::atomic<std::unique_ptr<Process>*> watched{nullptr};
std::atomic<Process*> running{nullptr};
std::atomic<pid_t> maker{0}, exitingThread{0};
/// Set once exit has ended the job.
std::atomic<bool> abandoned{false};
std::atomic<int> exitStatus{-1};
std::atomic<int> mostThreads{0};
std::atomic<bool> outruns{false};

/// Only these two threads can be expected to have finished with the ranks.
bool ownsRuntime() { return (gettid() == getpid() || gettid() == maker) && watched != nullptr; }

void onExit(int status, void* /*unused*/) {
  Process* const process = running;
  if (isForkedChild() || process == nullptr) return;
  if (pid_t first = 0; !exitingThread.compare_exchange_strong(first, gettid())) {
    if (first == gettid()) return;
    // The first may be waiting for this thread's rank.
    while (exitStatus < 0) std::this_thread::yield();
    if (exitStatus == 0) process->endOnExit(status & 0xff);
    hostPark();
  }
  exitStatus = status & 0xff;
  abandoned = !process->prepareForExit(status & 0xff, ownsRuntime());
}

/// An orderly exit leaves the runtime to the destructors that come before onExit.
void onEarlyExit(int status, void* /*unused*/) {
  if (status != 0 || !ownsRuntime()) onExit(status, nullptr);
}

/// exit first destroys its thread's own variables, so a handler that is added then runs before all others.
struct ExitWatch {
  ~ExitWatch() {
    if (running != nullptr) addExitHandlers(onEarlyExit, 1);
  }
};

/// Another thread that is in exit ends the process, and may be using the runtime.
void yieldToExit() {
  if (const pid_t exiting = exitingThread; !isForkedChild() && exiting != 0 && exiting != gettid())
    hostPark();
}

/// This runs after all exit handlers and global destructors. So a Runtime that is still there is a local
/// variable, or was never to be deleted.
__attribute__((destructor)) void afterExit() {
  if (isForkedChild() || exitingThread == 0) return;
  // The launcher would take a process that leaves without MPI_Finalize for one that has failed.
  if (abandoned && exitStatus == 0 && running.load()->world().size() > 1) {
    static_cast<void>(std::fflush(nullptr));
    exitJob(0);
  }
  if (std::unique_ptr<Process>* const owner = watched) destroyUnlessGone(*owner);
}

}  // namespace

void watchForExit(std::unique_ptr<Process>& owner, int threads) {
  maker = gettid();
  running = owner.get();
  watched = &owner;
  mostThreads = threads;
  outruns = false;
  setRuntimeEnd(
      [](int status) {
        onExit(status, nullptr);
        return abandoned.load();
      },
      threads);
  addExitHandlers(onExit, threads);
  watchThisThread();
}

void watchThisThread() { thread_local const ExitWatch watch; }

void outrunDestructors() {
  if (running != nullptr && !outruns.exchange(true)) addExitHandlers(onEarlyExit, mostThreads);
}

void destroyUnlessGone(std::unique_ptr<Process>& owner) {
  yieldToExit();
  watched = nullptr;
  if (isForkedChild() || abandoned) return static_cast<void>(owner.release());
  owner->close();  // a rank can still call exit meanwhile
  yieldToExit();
  running = nullptr;
  owner.reset();
}

Process* runningProcess() { return running; }

}  // namespace dcgn::detail

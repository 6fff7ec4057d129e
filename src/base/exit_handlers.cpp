#include "base/exit_handlers.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/log.hpp"

namespace dcgn::detail {
namespace {

std::atomic<bool (*)(int)> runtimeEnd{nullptr};
std::atomic<int> mostThreads{1};
std::atomic<pid_t> closingThread{0};
bool forked = false;

void watchForks() {
  static const int result = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  if (result != 0) throw std::runtime_error("no room for a fork handler");
}

/// Other threads may still be writing to a mapped Buffer, whose memory is about to go. They stop there, so
/// that the process ends with exit's status.
void stopThreadsThatFault() {
  closingThread = gettid();
  struct sigaction action {};
  action.sa_handler = [](int number) {
    while (gettid() != closingThread) pause();
    static_cast<void>(signal(number, SIG_DFL));
  };
  for (const int number : {SIGSEGV, SIGBUS}) sigaction(number, &action, nullptr);
}

void onClose(int status, void* close) {
  if (forked) {
    static_cast<void>(std::fflush(nullptr));
    std::_Exit(status);
  }
  if (const auto end = runtimeEnd.load(); end != nullptr && end(status)) stopThreadsThatFault();
  reinterpret_cast<void (*)()>(close)();
}

}  // namespace

void addExitHandlers(void (*handler)(int, void*), int threads, void* argument) {
  watchForks();
  for (int thread = 0; thread < threads; ++thread)
    if (on_exit(handler, argument) != 0) return warn("no room for an exit handler");
}

void setRuntimeEnd(bool (*end)(int), int threads) {
  runtimeEnd = end;
  mostThreads = threads;
}

void closeAtExit(void (*close)()) { addExitHandlers(onClose, mostThreads, reinterpret_cast<void*>(close)); }

bool isForkedChild() { return forked; }

}  // namespace dcgn::detail

#include "transfer/load.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

#include "common/host.hpp"

namespace bench {
namespace {

constexpr double mostChurnedBytes = 1 << 30;
constexpr std::size_t fillStep = 1 << 20;
constexpr int mostPipes = 256;  // two descriptors each, within the usual limit of 1,024
constexpr std::chrono::milliseconds settlingTime{20};

using Message = std::array<char, 100>;

void require(bool succeeded, const char* call) {
  if (!succeeded) samples::fail(std::string("making load: ") + call + ": " + std::strerror(errno));
}

int usableCpus() {
  cpu_set_t cpus;
  require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "sched_getaffinity");
  return CPU_COUNT(&cpus);
}

}  // namespace

Load::Load(Kind kind) {
  const int cpus = usableCpus();
  switch (kind) {
    case Kind::none: return;
    case Kind::cpu:
      for (int i = 0; i < 2 * cpus; ++i) {
        start([this] {
          while (!ending_) continue;
        });
      }
      break;
    case Kind::memory: {
      const auto bytes =
          static_cast<std::size_t>(std::min(mostChurnedBytes, samples::hostMemoryShare() / 4) / cpus);
      for (int i = 0; i < cpus; ++i) start([this, bytes] { churnMemory(bytes); });
      break;
    }
    case Kind::pipes:
      for (int i = 0; i < std::min(2 * cpus, mostPipes); ++i) startPipe();
      break;
  }
  std::this_thread::sleep_for(settlingTime);
}

Load::~Load() {
  ending_ = true;
  for (std::thread& thread : threads_) thread.join();
}

void Load::start(std::function<void()> work) {
  try {
    threads_.emplace_back(std::move(work));
  } catch (const std::system_error& error) {
    samples::fail(std::string("making load: starting a thread: ") + error.what());
  }
}

void Load::churnMemory(std::size_t bytes) const {
  while (!ending_) {
    void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    // In steps, since faulting all of it in can take seconds.
    for (std::size_t at = 0; at < bytes && !ending_; at += fillStep)
      std::memset(static_cast<char*>(memory) + at, 1, std::min(fillStep, bytes - at));
    require(munmap(memory, bytes) == 0, "munmap");
  }
}

// The reader stays until the writer has closed its end, so neither can block for ever.
void Load::startPipe() {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0, "pipe");
  start([from = ends[0]] {
    Message message{};
    while (const ssize_t got = read(from, message.data(), message.size()))
      require(got > 0 || errno == EINTR, "read");
    require(close(from) == 0, "close");
  });
  start([this, to = ends[1]] {
    const Message message{};
    while (!ending_) require(write(to, message.data(), message.size()) > 0 || errno == EINTR, "write");
    require(close(to) == 0, "close");
  });
}

const char* nameOf(Load::Kind kind) {
  constexpr std::array names{"idle", "cpu", "memory", "pipes"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace bench

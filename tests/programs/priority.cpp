// Usage: test_priority permitted|forbidden --dcgn-priority N. It exits with 77 where it cannot test that.
#include <linux/capability.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <dcgn/dcgn.hpp>
#include <string>
#include <thread>

namespace {

constexpr int skipped = 77, asked = 7;

bool mayUseRealTime() {
  bool allowed = false;
  std::thread([&] {
    const sched_param parameters{asked};
    allowed = pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameters) == 0;
  }).join();
  return allowed;
}

/// Threads that start later inherit this.
bool giveUpRealTime() {
  const rlimit none{0, 0};
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3]{};
  if (setrlimit(RLIMIT_RTPRIO, &none) != 0 || syscall(SYS_capget, &header, capabilities) != 0) return false;
  capabilities[CAP_TO_INDEX(CAP_SYS_NICE)].effective &= ~CAP_TO_MASK(CAP_SYS_NICE);
  return syscall(SYS_capset, &header, capabilities) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const bool permitted = argc > 1 && std::string(argv[1]) == "permitted";
  if (!(permitted ? mayUseRealTime() : giveUpRealTime())) {
    std::printf("skipped: this process cannot %s real-time scheduling\n", permitted ? "use" : "give up");
    return skipped;
  }
  dcgn::Runtime runtime(argc, argv);
  int policy = -1;
  sched_param parameters{-1};
  runtime.launchCpu([&](dcgn::CpuComm&) { pthread_getschedparam(pthread_self(), &policy, &parameters); });
  runtime.wait();
  std::printf("the rank ran at priority %d\n", parameters.sched_priority);
  return (policy == SCHED_FIFO && parameters.sched_priority == asked) == permitted ? 0 : 1;
}

#include "memory/copy_kernel.hpp"

#include <thread>
#include <utility>

#include "base/log.hpp"
#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

/// cudaFree, and a kernel that needs the whole GPU, wait this long for an idle copy kernel.
constexpr std::chrono::microseconds linger{500};
/// A copy kernel that has not started after this long is blocked by the program's own work.
constexpr std::chrono::milliseconds startTimeout{2};

}  // namespace

CopyKernel::CopyKernel(GpuDevice& gpu)
    : gpu_(gpu),
      mailbox_(allocateHost(sizeof(CopyKernelMailbox), gpu.number())),
      queue_(gpu.allocate(sizeof(CopyKernelQueue))) {}

CopyKernelLaunch CopyKernel::launchOf(u32 blocks, u32 threads, std::chrono::nanoseconds wait) const {
  return {&mailbox(), reinterpret_cast<CopyKernelQueue*>(queue_.get()), blocks, threads, wait.count()};
}

void CopyKernel::launchOnRequest(std::chrono::nanoseconds longest) {
  std::unique_lock lock(mutex_);
  if (!wake_.wait_for(lock, longest, [this] { return wanted_ && slotGroup().leavesRoom; })) return;
  wanted_ = false;
  lock.unlock();
  launched_ = true;
  try {
    if (gpu_.launchCopyKernel(launchOf(gpu_.multiprocessors(), blockThreads, linger))) return;
  } catch (const std::runtime_error& error) {
    // The state stays `requested`, so this warns only once. If the GPU has failed, the slots' kernel reports
    // that.
    launched_ = false;
    return warn(error.what());
  }
  launched_ = false;
  std::this_thread::sleep_for(longest);  // the previous copy kernel is still running
  lock.lock();
  wanted_ = true;
}

void CopyKernel::requestLaunch(Clock::time_point now) {
  if (state_ != State::stopped || !slotGroup().leavesRoom) return;
  state_ = State::requested;
  requestedAt_ = now;
  const std::lock_guard lock(mutex_);
  wanted_ = true;
  wake_.notify_one();
}

bool CopyKernel::expected(Clock::time_point now) const {
  return state_ == State::running || (state_ == State::requested && now - requestedAt_ < startTimeout);
}

void CopyKernel::post(char* to, const char* from, u64 bytes, u32 token) {
  const Cell job = copyCell(0, to, from, bytes, token);
  storeCell<Scope::system>(placeIn(mailbox(), firstUnfinished_ + static_cast<u32>(tokens_.size())), job);
  tokens_.push_back(token);
}

void CopyKernel::reset() {
  mailbox() = {};
  tokens_.clear();
  firstUnfinished_ = 0;
  launched_ = false;
  state_ = State::stopped;
}

void CopyKernel::poll(std::vector<u32>& finished, std::vector<u32>& left) {
  if (state_ == State::stopped || load<Scope::system>(&mailbox().started) == 0) return;
  state_ = State::running;
  for (; load<Scope::system>(&mailbox().finished[firstUnfinished_ % copyKernelJobs]) == firstUnfinished_ + 1;
       ++firstUnfinished_) {
    finished.push_back(tokens_.front());
    tokens_.pop_front();
  }
  if (load<Scope::system>(&mailbox().firstNotTaken) != firstUnfinished_ + 1) return;
  left.insert(left.end(), tokens_.begin(), tokens_.end());
  reset();
}

Clock::duration CopyKernel::timeJobs(u32 blocks, u32 threads) {
  const Clock::time_point start = Clock::now();
  gpu_.launchCopyKernel(launchOf(blocks, threads, {}));
  gpu_.awaitCopyKernel();
  const Clock::duration time = Clock::now() - start;
  reset();
  return time;
}

}  // namespace dcgn::detail

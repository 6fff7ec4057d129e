#include "memory/copy_kernel.hpp"

#include <thread>
#include <utility>

#include "base/log.hpp"
#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

/// cudaFree, and a kernel that needs the whole GPU, wait this long for an idle helper.
constexpr std::chrono::microseconds linger{500};
/// A helper that has not started by now is held up by the program's own work.
constexpr std::chrono::milliseconds patience{2};

}  // namespace

Helper::Helper(GpuDevice& gpu)
    : gpu_(gpu),
      mail_(allocateHost(sizeof(HelperMail), gpu.number())),
      board_(gpu.allocate(sizeof(HelperBoard))) {}

HelperLaunch Helper::launchOf(u32 blocks, u32 threads, std::chrono::nanoseconds wait) const {
  return {&mail(), reinterpret_cast<HelperBoard*>(board_.get()), blocks, threads, wait.count()};
}

void Helper::standBy(std::chrono::nanoseconds longest) {
  std::unique_lock lock(mutex_);
  if (!wake_.wait_for(lock, longest, [this] { return wanted_ && crew().leavesRoom; })) return;
  wanted_ = false;
  lock.unlock();
  launched_ = true;
  try {
    if (gpu_.launchHelper(launchOf(gpu_.multiprocessors(), blockThreads, linger))) return;
  } catch (const std::runtime_error& error) {
    // It stays called, so this is said once. If the GPU has failed, the slots' kernel reports that.
    launched_ = false;
    return warn(error.what());
  }
  launched_ = false;
  std::this_thread::sleep_for(longest);  // the last one has yet to end
  lock.lock();
  wanted_ = true;
}

void Helper::call(Clock::time_point now) {
  if (state_ != State::away || !crew().leavesRoom) return;
  state_ = State::called;
  calledAt_ = now;
  const std::lock_guard lock(mutex_);
  wanted_ = true;
  wake_.notify_one();
}

bool Helper::expected(Clock::time_point now) const {
  return state_ == State::running || (state_ == State::called && now - calledAt_ < patience);
}

void Helper::post(char* to, const char* from, u64 bytes, u32 token) {
  const Cell job = copyCell(0, to, from, bytes, token);
  storeCell<Scope::system>(placeIn(mail(), firstUnfinished_ + static_cast<u32>(tokens_.size())), job);
  tokens_.push_back(token);
}

void Helper::reset() {
  mail() = {};
  tokens_.clear();
  firstUnfinished_ = 0;
  launched_ = false;
  state_ = State::away;
}

void Helper::poll(std::vector<u32>& finished, std::vector<u32>& left) {
  if (state_ == State::away || load<Scope::system>(&mail().started) == 0) return;
  state_ = State::running;
  for (; load<Scope::system>(&mail().finished[firstUnfinished_ % helperJobs]) == firstUnfinished_ + 1;
       ++firstUnfinished_) {
    finished.push_back(tokens_.front());
    tokens_.pop_front();
  }
  if (load<Scope::system>(&mail().firstNotTaken) != firstUnfinished_ + 1) return;
  left.insert(left.end(), tokens_.begin(), tokens_.end());
  reset();
}

Clock::duration Helper::timeJobs(u32 blocks, u32 threads) {
  const Clock::time_point start = Clock::now();
  gpu_.launchHelper(launchOf(blocks, threads, {}));
  gpu_.awaitHelper();
  const Clock::duration time = Clock::now() - start;
  reset();
  return time;
}

}  // namespace dcgn::detail

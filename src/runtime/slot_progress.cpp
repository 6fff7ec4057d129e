#include "runtime/slot_progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/log.hpp"
#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

/// Only a run can tell whether a kernel has left a request open. So that a series of short launches does not
/// pay for one each, the first run waits for `firstPause` unless there has been none for `longGap`.
constexpr std::chrono::microseconds firstPause{1000}, longGap{10'000};
/// The pause between runs grows with the time since one had work, up to this.
constexpr std::chrono::microseconds longestPause{4000};
/// A run with little to do ends within this, which is less than a sleep would take.
constexpr std::chrono::microseconds shortRun{50};
/// CUDA is asked only about a run that has taken this long, since the program may be resetting the device.
constexpr std::chrono::microseconds longRun{10'000};

}  // namespace

SlotProgress::SlotProgress(const GpuShare& gpu, const DomainMemory& memory, LaunchState& launchState)
    : gpu_(gpu),
      memory_(memory),
      launchState_(launchState),
      worker_(memory.workerOf(memory.firstRank())),
      mailbox_(allocateHost(sizeof(ProgressMailbox), gpu.device)),
      blocks_(std::min(
          {static_cast<u32>(memory.rankCount()), gpu.handle->multiprocessors(), mostProgressBlocks})) {}

SlotProgress::~SlotProgress() {
  end();
  if (run_ != 0) gpu_.handle->awaitProgressKernel();  // even a run without a permit writes to the mailbox
}

void SlotProgress::begin(u32 launch) {
  if (memory_.domainCount() == 1) return;  // all ranks of the job are these slots, so none can be waiting
  const std::lock_guard lock(mutex_);
  if (gpu_.launches->latest != launch || memory_.isUserLaunched()) return;
  active_ = true;
  sawTraffic_ = false;
  launchState_.progressBegan(worker_);
  lastWork_ = Clock::now();
  nextRun_ = lastWork_ + firstPause;
  if (lastWork_ - lastRun_ >= longGap) startRun(lastWork_);
}

std::optional<std::chrono::nanoseconds> SlotProgress::step() {
  const std::lock_guard lock(mutex_);
  if (!active_) return std::nullopt;
  const Clock::time_point now = Clock::now();
  if (running_) followRun(now);
  if (active_ && !running_ && now >= nextRun_) startRun(now);
  if (!active_) return std::nullopt;
  if (!running_) return nextRun_ - now;
  if (sawTraffic_ && now - lastRun_ < shortRun) return std::chrono::nanoseconds{0};
  return std::clamp<std::chrono::nanoseconds>((now - lastRun_) / 8, shortRun, longestPause);
}

void SlotProgress::startFirstRun() {
  const std::lock_guard lock(mutex_);
  if (active_ && !running_ && !sawTraffic_) startRun(Clock::now());
}

void SlotProgress::end() {
  const std::lock_guard lock(mutex_);
  if (active_) deactivate();
}

u32 SlotProgress::bitsOf(u32 block) const {
  const u64 word = __atomic_load_n(&mailbox().blocks[block], __ATOMIC_SEQ_CST);
  return word >> 32 == run_ ? static_cast<u32>(word) : 0;
}

void SlotProgress::startRun(Clock::time_point now) {
  run_ = std::max(run_ + 1, 1U);
  query_ = launchState_.progressQuery();
  lastRun_ = now;
  __atomic_store_n(&mailbox().permit, u64{run_}, __ATOMIC_SEQ_CST);
  running_ = true;
  // Counted before `ending` is read, so that a failing job either sees this kernel or stops it.
  ++launchState_.kernelsRunning;
  if (launchState_.ending || gpu_.handle->wasReset()) return deactivate();
  try {
    gpu_.handle->launchProgressKernel(
        {&mailbox(), memory_.endpoints(), static_cast<u32>(memory_.rankCount()), blocks_, run_});
  } catch (const std::runtime_error& error) {
    // With no request known to be open, a device that has failed is for the program to discover.
    if (sawTraffic_ && !gpu_.handle->wasReset())
      warn(fmt::format("device {}: {}", gpu_.device, error.what()));
    deactivate();
  }
}

void SlotProgress::followRun(Clock::time_point now) {
  const bool gone = kernelIsGone(now);  // first, so that the bits are no older
  u32 ofAny = 0, ofAll = ~0U;
  for (u32 block = 0; block < blocks_; ++block) {
    const u32 bits = bitsOf(block);
    ofAny |= bits;
    ofAll &= bits;
  }
  if ((ofAll & blockLeft) == 0) {
    if (gone) deactivate();  // the job is ending, or the device has failed or been reset
    return;
  }
  endRun();
  const bool worked = (ofAny & blockDrained) != 0;
  launchState_.progressLooked(worker_, query_, worked);
  if ((ofAny & blockSawTraffic) == 0) return deactivate();
  sawTraffic_ = true;
  if (worked) lastWork_ = now;
  nextRun_ = now + std::min<Clock::duration>((now - lastWork_) / 8, longestPause);
}

bool SlotProgress::kernelIsGone(Clock::time_point now) {
  if (now - lastRun_ < longRun) return false;
  u32 block = 0;
  while (block < blocks_ && (bitsOf(block) & blockLeft) != 0) ++block;
  try {
    return block == blocks_ || gpu_.handle->hasProgressKernelEnded();
  } catch (const std::runtime_error& error) {
    if (!gpu_.handle->wasReset()) warn(fmt::format("device {}: {}", gpu_.device, error.what()));
    return true;
  }
}

// Pairs with enterProgressBlock.
void SlotProgress::endRun() {
  __atomic_store_n(&mailbox().permit, u64{0}, __ATOMIC_SEQ_CST);
  bool gone = false;
  for (u32 block = 0, spins = 0; block < blocks_ && !gone; ++block)
    while (bitsOf(block) == blockEntered && !(gone = kernelIsGone(Clock::now()))) hostPause(++spins, true);
  running_ = false;
  --launchState_.kernelsRunning;
}

void SlotProgress::deactivate() {
  if (running_) endRun();
  active_ = false;
  launchState_.progressEnded(worker_);
}

}  // namespace dcgn::detail

#include "memory/deferred_free.hpp"

#include <algorithm>

namespace dcgn::detail {
namespace {

/// Of one kind and size, how much is kept back beside a kernel with slots that runs on.
constexpr std::size_t mostKeptBytes = 64 << 20, mostKeptWindows = 64;

}  // namespace

RetiredWindows& RetiredWindows::instance() {
  static auto* const retired = new RetiredWindows;
  return *retired;
}

bool RetiredWindows::haveEnded(const Launches& launches) {
  return std::all_of(launches.begin(), launches.end(),
                     [&](const auto& gpu) { return ended_[gpu.first] >= gpu.second; });
}

bool RetiredWindows::libraryIsIdle() {
  return std::all_of(queued_.begin(), queued_.end(),
                     [&](const auto& gpu) { return gpu.first == this || ended_[gpu.first] >= gpu.second; });
}

u64 RetiredWindows::firstInUse(int device) {
  Mark& mark = marks_[device];
  // One mark at a time, and none behind the library's launches: work that is queued behind a waiting kernel
  // can hold up the copies that it waits for.
  for (int look = 0; look < 2; ++look) {
    if (!mark.hasEnded && mark.passed != retired_ && libraryIsIdle())
      mark = {gpuSystem().markAllStreams(device), retired_, queued_[this], mark.passed};
    if (!mark.hasEnded || !mark.hasEnded()) break;
    mark.hasEnded = nullptr;
    mark.passed = mark.retired;
    ended_[this] = std::max(ended_[this], mark.ownLaunches);
  }
  return mark.passed;
}

// Windows are freed under the lock, so that no launch starts meanwhile.

void RetiredWindows::launchQueued(const void* gpu) {
  const std::lock_guard lock(mutex_);
  ++queued_[gpu];
}

void RetiredWindows::launchEnded(const void* gpu) {
  const std::lock_guard lock(mutex_);
  ++ended_[gpu];
  if (lent_ == 0 && libraryIsIdle()) windows_.clear();
}

void RetiredWindows::lendingBegan() {
  const std::lock_guard lock(mutex_);
  ++lent_;
}

void RetiredWindows::lendingEnded() {
  const std::lock_guard lock(mutex_);
  if (--lent_ == 0 && libraryIsIdle()) windows_.clear();
}

void RetiredWindows::ownKernelsEnded() {
  const std::lock_guard lock(mutex_);
  if (libraryIsIdle()) windows_.clear();
}

RetiredWindows::Launches RetiredWindows::queued() {
  const std::lock_guard lock(mutex_);
  return queued_;
}

void RetiredWindows::retire(Window window, const Launches& queuedBefore) {
  const std::lock_guard lock(mutex_);
  Retired& retired = windows_.emplace_back(Retired{std::move(window), {}, retired_++});
  for (const auto& [gpu, count] : queued_)
    if (const auto before = queuedBefore.find(gpu); before == queuedBefore.end() || before->second != count)
      retired.users[gpu] = count;
  if (lent_ == 0 && libraryIsIdle()) windows_.clear();
}

RetiredWindows::Offer RetiredWindows::reuse(int device, Transfer method, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  Offer offer{std::nullopt, bytes};
  std::vector<std::list<Retired>::iterator> fitting;
  for (auto retired = windows_.begin(); retired != windows_.end(); ++retired) {
    const Window& window = retired->window;
    if (!window.reusable() || window.deviceNumber() != device || window.method() != method ||
        window.bytes() / 2 > bytes)
      continue;
    // Doubling, as a vector does, keeps buffers that grow from leaving more behind than their last size.
    if (window.bytes() < bytes)
      offer.bytes = std::max(offer.bytes, 2 * window.bytes());
    else
      fitting.push_back(retired);
  }
  if (fitting.empty()) return offer;
  Retired& oldest = *fitting.front();
  const bool isUnused = oldest.number < firstInUse(device);
  const bool areMany =
      fitting.size() > mostKeptWindows || (fitting.size() - 1) * oldest.window.bytes() >= mostKeptBytes;
  if (haveEnded(oldest.users) &&
      (isUnused || (areMany && !haveEnded(queued_) && !gpuSystem().markDefaultStream(device)))) {
    offer.window = std::move(oldest.window);
    windows_.erase(fitting.front());
  }
  return offer;
}

}  // namespace dcgn::detail

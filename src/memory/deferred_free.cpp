#include "memory/deferred_free.hpp"

#include <algorithm>
#include <thread>

namespace dcgn::detail {
namespace {

/// While a kernel with slots keeps running, at most this much memory of one kind and size is withheld from
/// reuse.
constexpr std::size_t mostKeptBytes = 64 << 20, mostKeptBuffers = 64;
/// Work that takes longer than this may be a kernel that waits for the program.
constexpr std::chrono::seconds patience{1};

}  // namespace

DeferredFree& DeferredFree::instance() {
  static auto* const retired = new DeferredFree;
  return *retired;
}

bool DeferredFree::haveEnded(const Launches& launches) {
  return std::all_of(launches.begin(), launches.end(),
                     [&](const auto& gpu) { return ended_[gpu.first] >= gpu.second; });
}

bool DeferredFree::libraryIsIdle() {
  return std::all_of(queued_.begin(), queued_.end(),
                     [&](const auto& gpu) { return gpu.first == this || ended_[gpu.first] >= gpu.second; });
}

u64 DeferredFree::firstInUse(int device) {
  Mark& mark = marks_[device];
  // Work that is queued behind a waiting kernel can block the copies that the kernel waits for. So only one
  // mark is pending at a time, and none is queued behind the library's launches.
  for (int look = 0; look < 2; ++look) {
    if (!mark.hasEnded && mark.passed != retired_ && libraryIsIdle())
      mark = {gpuSystem().markAllStreams(device), retired_, queued_[this], mark.passed,
              std::chrono::steady_clock::now()};
    if (!mark.hasEnded || !mark.hasEnded()) break;
    mark.hasEnded = nullptr;
    mark.passed = mark.retired;
    ended_[this] = std::max(ended_[this], mark.userLaunches);
  }
  return mark.passed;
}

// Buffers are freed under the lock, so that no launch starts meanwhile.

void DeferredFree::launchQueued(const void* gpu) {
  const std::lock_guard lock(mutex_);
  ++queued_[gpu];
}

void DeferredFree::launchEnded(const void* gpu) {
  const std::lock_guard lock(mutex_);
  ++ended_[gpu];
  if (userLaunchedGpus_ == 0 && libraryIsIdle()) buffers_.clear();
}

void DeferredFree::userLaunchesBegan() {
  const std::lock_guard lock(mutex_);
  ++userLaunchedGpus_;
}

void DeferredFree::userLaunchesEnded() {
  const std::lock_guard lock(mutex_);
  if (--userLaunchedGpus_ == 0 && libraryIsIdle()) buffers_.clear();
}

void DeferredFree::userKernelsEnded() {
  const std::lock_guard lock(mutex_);
  if (libraryIsIdle()) buffers_.clear();
}

DeferredFree::Launches DeferredFree::queued() {
  const std::lock_guard lock(mutex_);
  return queued_;
}

void DeferredFree::retire(MappedBuffer buffer, const Launches& queuedBefore) {
  const std::lock_guard lock(mutex_);
  Retired& retired = buffers_.emplace_back(Retired{std::move(buffer), {}, retired_++});
  for (const auto& [gpu, count] : queued_)
    if (const auto before = queuedBefore.find(gpu); before == queuedBefore.end() || before->second != count)
      retired.users[gpu] = count;
  if (userLaunchedGpus_ == 0 && libraryIsIdle()) buffers_.clear();
}

DeferredFree::Offer DeferredFree::reuse(int device, Transfer method, std::size_t bytes) {
  for (;; std::this_thread::sleep_for(std::chrono::microseconds(100)))
    if (std::optional<Offer> offer = tryReuse(device, method, bytes)) return std::move(*offer);
}

std::optional<DeferredFree::Offer> DeferredFree::tryReuse(int device, Transfer method, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  Offer offer{std::nullopt, bytes};
  std::vector<std::list<Retired>::iterator> fitting;
  for (auto retired = buffers_.begin(); retired != buffers_.end(); ++retired) {
    const MappedBuffer& buffer = retired->buffer;
    if (!buffer.reusable() || buffer.deviceNumber() != device || buffer.method() != method ||
        buffer.bytes() / 2 > bytes)
      continue;
    // Doubling, as a vector does, keeps buffers that grow from leaving more behind than their last size.
    if (buffer.bytes() < bytes)
      offer.bytes = std::max(offer.bytes, 2 * buffer.bytes());
    else
      fitting.push_back(retired);
  }
  if (fitting.empty()) return offer;
  Retired& oldest = *fitting.front();
  const bool isUnused = oldest.number < firstInUse(device);
  const bool areMany =
      fitting.size() > mostKeptBuffers || (fitting.size() - 1) * oldest.buffer.bytes() >= mostKeptBytes;
  if (!haveEnded(oldest.users)) return offer;
  if (!isUnused) {
    if (!areMany || haveEnded(queued_) || gpuSystem().markDefaultStream(device)) return offer;
    if (const Mark& mark = marks_[device];
        mark.hasEnded && std::chrono::steady_clock::now() < mark.made + patience)
      return std::nullopt;
  }
  offer.buffer = std::move(oldest.buffer);
  buffers_.erase(fitting.front());
  return offer;
}

}  // namespace dcgn::detail

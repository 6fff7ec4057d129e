#include "rendezvous/copy_scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace dcgn::detail {
namespace {

using Offer = DmaThread::Offer;

// The tokens of two empty copies. The first asks a slot to stay in its current call, and the second lets it
// return.
constexpr u32 holdToken = ~0U, releaseToken = ~0U - 1;

/// About what it takes to launch the copy kernel, in microseconds.
constexpr double startTime = 60;
/// A slot that is inside a call answers a hold request sooner than this.
constexpr std::chrono::microseconds answerTime{200};
constexpr std::chrono::microseconds copyingTime{20'000};

CopyRequest emptyRequest(int rank, u32 token) {
  return {nullptr, nullptr, 0, Way::within, CopyRequest::Owner::privateMemory, rank, -1, token};
}

}  // namespace

CopyScheduler::CopyScheduler(DomainChannel& channel, Results& results, std::function<void()> onThreadStart)
    : channel_(channel),
      results_(results),
      costModel_(channel.memory().methods().costModel),
      copyKernel_(channel.memory().copyKernel()),
      slots_(channel.memory().rankCount()),
      dmaThread_(channel.memory().gpu(), std::move(onThreadStart)) {}

CopyScheduler::~CopyScheduler() {
  for (const Waiting& waiting : waiting_)
    if (waiting.offer) waiting.offer->withdraw();
  if (copyKernel_ != nullptr) copyKernel_->awaitEnd();
}

void CopyScheduler::count(std::atomic<u64> Tally::*backend, const CopyRequest& request) const {
  Tally* const tally = channel_.memory().tally();
  if (tally == nullptr) return;
  (tally->*backend).fetch_add(request.bytes, std::memory_order_relaxed);
  if (request.way != Way::within || backend == &Tally::byEngines)
    tally->throughHost.fetch_add(request.bytes, std::memory_order_relaxed);
}

void CopyScheduler::askRank(const CopyRequest& request, int hold) {
  Cell copy = copyCell(request.rank, request.to, request.from, request.bytes, request.token);
  copy.tag = hold;
  channel_.post(copy);
  if (request.token >= releaseToken) return;
  ++withRanks_;
  if (request.owner != CopyRequest::Owner::privateMemory) count(&Tally::bySlots, request);
  ++slotOf(request.rank).copies;
}

/// A slot can still copy what the engines refuse, such as memory from malloc in a kernel.
void CopyScheduler::refused(const CopyRequest& request) {
  if (request.owner == CopyRequest::Owner::cpuRank)
    throw std::runtime_error(fmt::format("rank {}: {}", request.rank, CopyRefused().what()));
  results_.parked.push_back(request.token);
  askRank(request);
}

bool CopyScheduler::usesEnginesOnly(const CopyRequest& request) const {
  const TransferMethods& methods = channel_.memory().methods();
  return request.way != Way::within &&
         (request.way == Way::up ? methods.payloadUp : methods.payloadDown) == Transfer::dma;
}

void CopyScheduler::start(const CopyRequest& request) {
  if (request.owner == CopyRequest::Owner::privateMemory) return askRank(request);
  if (usesEnginesOnly(request)) {
    if (!copier_) copier_ = gpuSystem().makeCopier();
    if (!copier_->start(request.to, request.from, request.bytes, request.device, request.way == Way::down,
                        request.token))
      return refused(request);
    return count(&Tally::byEngines, request);
  }
  Waiting waiting{request, nullptr};
  if (request.owner == CopyRequest::Owner::cpuRank) waiting.offer = dmaThread_.offer(request);
  if (!place(waiting, Clock::now())) waiting_.push_back(std::move(waiting));
}

/// Returns whether the DMA thread has completed or refused the request.
bool CopyScheduler::followOffer(Waiting& waiting) {
  const Offer::State state = waiting.offer->state;
  if (state == Offer::failed) throw std::runtime_error(waiting.offer->error);
  if (state == Offer::refused) refused(waiting.request);
  if (state != Offer::copied) return state == Offer::refused;
  count(&Tally::byEngines, waiting.request);
  results_.ended.push_back(waiting.request.token);
  return true;
}

/// Tries to assign the request to a backend. Returns false if it must keep waiting.
bool CopyScheduler::place(Waiting& waiting, Clock::time_point now) {
  const CopyRequest& request = waiting.request;
  if (waiting.offer && (waiting.offer->state != Offer::open || copyKernel_ == nullptr))
    return followOffer(waiting);
  const SlotGroup slotGroup = copyKernel_->slotGroup();
  const bool blocking = request.owner == CopyRequest::Owner::blocking;
  const auto bytes = static_cast<double>(request.bytes);
  const bool copyKernelPays = costModel_.copyKernelPays(request.way, bytes, slotGroup);
  if ((copyKernelPays || !blocking) && copyKernel_->takesJobs() &&
      (!waiting.offer || waiting.offer->withdraw())) {
    copyKernel_->post(request.to, request.from, request.bytes, request.token);
    withCopyKernel_.emplace(request.token, request);
    return true;
  }
  const bool away = waiting.awaitsHold && isAway(slotOf(request.rank), now);
  if (copyKernelPays || away) copyKernel_->requestLaunch(now);
  const double gain =
      costModel_.slotTime(request.way, bytes, slotGroup) - costModel_.copyKernelTime(request.way, bytes);
  if ((gain > startTime || away) && copyKernel_->expected(now)) return false;
  if (blocking) {
    askRank(request);
    return true;
  }
  requestHold(waiting, now);
  if (away && !waiting.offer && dmaThread_.takesOffers()) waiting.offer = dmaThread_.offer(request);
  return false;
}

/// Whether the slot seems to be outside the library. One with copies to make gets longer, since it may only
/// be busy with them.
bool CopyScheduler::isAway(const Slot& slot, Clock::time_point now) {
  return now - slot.lastHeard > (slot.copies == 0 ? answerTime : copyingTime);
}

void CopyScheduler::requestHold(Waiting& waiting, Clock::time_point now) {
  waiting.awaitsHold = true;
  Slot& slot = slotOf(waiting.request.rank);
  if (std::exchange(slot.holdRequested, true)) return;
  slot.lastHeard = now;
  askRank(emptyRequest(waiting.request.rank, holdToken), 1);
}

/// The slot has answered the hold request, so it is inside a call. It stays there until it has made the last
/// of these copies.
void CopyScheduler::assignHeldCopies(int rank) {
  slotOf(rank).holdRequested = false;
  const auto its = std::stable_partition(waiting_.begin(), waiting_.end(), [&](const Waiting& waiting) {
    return waiting.request.rank != rank || !waiting.awaitsHold ||
           (waiting.offer && !waiting.offer->withdraw());
  });
  if (its == waiting_.end()) askRank(emptyRequest(rank, releaseToken), -1);
  for (auto next = its; next != waiting_.end(); ++next)
    askRank(next->request, next + 1 == waiting_.end() ? -1 : 0);
  waiting_.erase(its, waiting_.end());
}

void CopyScheduler::handle(const Cell& cell) {
  const auto token = static_cast<u32>(cell.body[0]);
  if (token == holdToken) assignHeldCopies(cell.source);
  if (token >= releaseToken) return;
  Slot& slot = slotOf(cell.source);
  --slot.copies;
  --withRanks_;
  if (slot.holdRequested) slot.lastHeard = Clock::now();
  results_.ended.push_back(token);
}

void CopyScheduler::poll() {
  if (copier_) copier_->poll(results_.ended);
  if (copyKernel_ != nullptr) copyKernel_->poll(finished_, left_);
  for (const u32 token : finished_) {
    count(&Tally::byHelper, withCopyKernel_.extract(token).mapped());
    results_.ended.push_back(token);
  }
  for (const u32 token : left_) start(withCopyKernel_.extract(token).mapped());
  finished_.clear();
  left_.clear();
  if (waiting_.empty()) return;
  const Clock::time_point now = Clock::now();
  std::size_t kept = 0;
  for (Waiting& waiting : waiting_)
    if (!place(waiting, now)) std::swap(waiting_[kept++], waiting);
  waiting_.resize(kept);
}

}  // namespace dcgn::detail

#include "rendezvous/copy_scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace dcgn::detail {
namespace {

using Offer = EngineThread::Offer;

// The tokens of two empty copies. The first holds a rank in its call, and the second lets it go.
constexpr u32 summons = ~0U, dismissal = ~0U - 1;

/// About what it takes to launch the helper, in microseconds.
constexpr double startTime = 60;
/// A slot that is inside a call answers a summons sooner than this.
constexpr std::chrono::microseconds answerTime{200};
constexpr std::chrono::microseconds copyingTime{20'000};

Move emptyMove(int rank, u32 token) {
  return {nullptr, nullptr, 0, Way::within, Move::Rank::alone, rank, -1, token};
}

}  // namespace

Movers::Movers(Port& port, News& news, std::function<void()> onThreadStart)
    : port_(port),
      news_(news),
      rates_(port.memory().methods().rates),
      helper_(port.memory().helper()),
      slots_(port.memory().rankCount()),
      engines_(port.memory().gpu(), std::move(onThreadStart)) {}

Movers::~Movers() {
  for (const Waiting& waiting : waiting_)
    if (waiting.offer) waiting.offer->withdraw();
  if (helper_ != nullptr) helper_->awaitEnd();
}

void Movers::count(std::atomic<u64> Tally::*mover, const Move& move) const {
  Tally* const tally = port_.memory().tally();
  if (tally == nullptr) return;
  (tally->*mover).fetch_add(move.bytes, std::memory_order_relaxed);
  if (move.way != Way::within || mover == &Tally::byEngines)
    tally->throughHost.fetch_add(move.bytes, std::memory_order_relaxed);
}

void Movers::askRank(const Move& move, int hold) {
  Cell copy = copyCell(move.rank, move.to, move.from, move.bytes, move.token);
  copy.tag = hold;
  port_.post(copy);
  if (move.token >= dismissal) return;
  ++withRanks_;
  if (move.copier != Move::Rank::alone) count(&Tally::bySlots, move);
  ++slotOf(move.rank).copies;
}

/// A slot can still copy what the engines refuse, such as memory from malloc in a kernel.
void Movers::refused(const Move& move) {
  if (move.copier == Move::Rank::never)
    throw std::runtime_error(fmt::format("rank {}: {}", move.rank, CopyRefused().what()));
  news_.parked.push_back(move.token);
  askRank(move);
}

bool Movers::usesEnginesOnly(const Move& move) const {
  const Methods& methods = port_.memory().methods();
  return move.way != Way::within &&
         (move.way == Way::up ? methods.payloadUp : methods.payloadDown) == Transfer::dma;
}

void Movers::start(const Move& move) {
  if (move.copier == Move::Rank::alone) return askRank(move);
  if (usesEnginesOnly(move)) {
    if (!copier_) copier_ = gpuSystem().makeCopier();
    if (!copier_->start(move.to, move.from, move.bytes, move.device, move.way == Way::down, move.token))
      return refused(move);
    return count(&Tally::byEngines, move);
  }
  Waiting waiting{move, nullptr};
  if (move.copier == Move::Rank::never) waiting.offer = engines_.offer(move);
  if (!place(waiting, Clock::now())) waiting_.push_back(std::move(waiting));
}

/// Returns whether the engines have disposed of the move.
bool Movers::followOffer(Waiting& waiting) {
  const Offer::State state = waiting.offer->state;
  if (state == Offer::failed) throw std::runtime_error(waiting.offer->error);
  if (state == Offer::refused) refused(waiting.move);
  if (state != Offer::copied) return state == Offer::refused;
  count(&Tally::byEngines, waiting.move);
  news_.ended.push_back(waiting.move.token);
  return true;
}

/// Returns whether the move has stopped waiting.
bool Movers::place(Waiting& waiting, Clock::time_point now) {
  const Move& move = waiting.move;
  if (waiting.offer && (waiting.offer->state != Offer::open || helper_ == nullptr))
    return followOffer(waiting);
  const SlotCrew crew = helper_->crew();
  const bool attended = move.copier == Move::Rank::waits;
  const auto bytes = static_cast<double>(move.bytes);
  const bool helperPays = rates_.helperPays(move.way, bytes, crew);
  if ((helperPays || !attended) && helper_->takesJobs() && (!waiting.offer || waiting.offer->withdraw())) {
    helper_->post(move.to, move.from, move.bytes, move.token);
    withHelper_.emplace(move.token, move);
    return true;
  }
  const bool away = waiting.rankSummoned && isAway(slotOf(move.rank), now);
  if (helperPays || away) helper_->call(now);
  const double gain = rates_.slotTime(move.way, bytes, crew) - rates_.helperTime(move.way, bytes);
  if ((gain > startTime || away) && helper_->expected(now)) return false;
  if (attended) {
    askRank(move);
    return true;
  }
  summon(waiting, now);
  if (away && !waiting.offer && engines_.takesOffers()) waiting.offer = engines_.offer(move);
  return false;
}

/// A slot with copies to make may only be busy with them.
bool Movers::isAway(const Slot& slot, Clock::time_point now) {
  return now - slot.lastHeard > (slot.copies == 0 ? answerTime : copyingTime);
}

void Movers::summon(Waiting& waiting, Clock::time_point now) {
  waiting.rankSummoned = true;
  Slot& slot = slotOf(waiting.move.rank);
  if (std::exchange(slot.summoned, true)) return;
  slot.lastHeard = now;
  askRank(emptyMove(waiting.move.rank, summons), 1);
}

/// The rank has answered its summons, and stays until the last of these copies lets it go.
void Movers::briefRank(int rank) {
  slotOf(rank).summoned = false;
  const auto its = std::stable_partition(waiting_.begin(), waiting_.end(), [&](const Waiting& waiting) {
    return waiting.move.rank != rank || !waiting.rankSummoned ||
           (waiting.offer && !waiting.offer->withdraw());
  });
  if (its == waiting_.end()) askRank(emptyMove(rank, dismissal), -1);
  for (auto next = its; next != waiting_.end(); ++next)
    askRank(next->move, next + 1 == waiting_.end() ? -1 : 0);
  waiting_.erase(its, waiting_.end());
}

void Movers::hear(const Cell& cell) {
  const auto token = static_cast<u32>(cell.body[0]);
  if (token == summons) briefRank(cell.source);
  if (token >= dismissal) return;
  Slot& slot = slotOf(cell.source);
  --slot.copies;
  --withRanks_;
  if (slot.summoned) slot.lastHeard = Clock::now();
  news_.ended.push_back(token);
}

void Movers::poll() {
  if (copier_) copier_->poll(news_.ended);
  if (helper_ != nullptr) helper_->poll(finished_, left_);
  for (const u32 token : finished_) {
    count(&Tally::byHelper, withHelper_.extract(token).mapped());
    news_.ended.push_back(token);
  }
  for (const u32 token : left_) start(withHelper_.extract(token).mapped());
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

#include "monitor/deadlock_detector.hpp"

#include <cstring>

namespace dcgn::detail {
namespace {

/// Process 0 queries the others after it has been quiescent this long. Shorter pauses are common, and
/// querying would only add traffic.
constexpr std::chrono::milliseconds quietTime{1000};

}  // namespace

void DeadlockDetector::send(int process, MessageType type, const Sums& sums) {
  Cell cell = makeCell(Kind::deadlockQuery, 0, 0);
  cell.request = type;
  static_assert(sizeof sums <= sizeof cell.body);
  std::memcpy(cell.body, &sums, sizeof sums);
  process == world_.rank() ? handle(cell) : router_.transport().post(process, cell);
}

bool DeadlockDetector::snapshot(const DomainChannel& channel, bool closing, Snapshot& result) const {
  const DomainMemory& memory = channel.memory();
  // A CPU rank may have queued a kernel of the program's own since the wait began.
  const bool programWaits = closing || (launchState_.programWaits() && !memory.isUserLaunched());
  result.echoed = result.echoed && channel.settled(round_);
  for (int rank = memory.firstRank(); memory.peerMapping().holds(rank); ++rank) {
    const std::optional<WaitRecord> record = channel.waitRecord(rank);
    result.sums.signature += channel.streakOf(rank);  // after the echo, so that it is no older
    if (!record && (!programWaits || launchState_.isLaunched(memory.workerOf(rank)))) return false;
    if (!record) continue;
    ++result.sums.waiting;
    result.echoed = result.echoed && channel.isEchoed(*record);
  }
  return true;
}

// Every counter in the signature only grows, so equal sums mean that none has changed.
std::optional<DeadlockDetector::Snapshot> DeadlockDetector::snapshot(bool closing, u64 cellsRead) const {
  const u64 changes = launchState_.changes();
  const MpiTransport& transport = router_.transport();
  if (pipeline_.busy() || transport.movesPayloads()) return std::nullopt;
  Snapshot result;
  result.echoed = launchState_.progressHasAnswered();
  result.sums.signature = cellsRead + changes + transport.cellsSent() + transport.cellsReceived();
  result.sums.inFlight = transport.cellsSent() - transport.cellsReceived();
  for (const DomainChannel& channel : router_.channels())
    if (!snapshot(channel, closing, result)) return std::nullopt;
  // A launch that ended during the snapshot may have left a message for a rank that was already counted.
  if (launchState_.changes() != changes) return std::nullopt;
  return result;
}

void DeadlockDetector::answer(const std::optional<Snapshot>& own) {
  if (own && !own->echoed) {
    for (DomainChannel& channel : router_.channels()) channel.askRanks(round_);
    return;
  }
  unanswered_ = false;
  send(0, own ? quiescent : running, own ? own->sums : Sums{});
}

void DeadlockDetector::step(Clock::time_point now, bool closing, u64 cellsRead) {
  if (unanswered_) return answer(snapshot(closing, cellsRead));
  if (world_.rank() != 0 || awaited_ != 0) return;
  const std::optional<Snapshot> own = snapshot(closing, cellsRead);
  if (!own || std::exchange(ownSignature_, own->sums.signature) != own->sums.signature)
    nextQuery_ = now + quietTime;
  if (now < nextQuery_) return;
  sums_ = Sums{};
  awaited_ = world_.size();
  for (int process = 0; process < world_.size(); ++process) send(process, query, {});
}

void DeadlockDetector::count(const Cell& answer) {
  if (answer.request == running) sums_.reset();
  if (sums_)
    *sums_ = {sums_->signature + answer.body[0], sums_->waiting + answer.body[1],
              sums_->inFlight + answer.body[2]};
  if (--awaited_ != 0) return;
  if (sums_ && (sums_->waiting == 0 || sums_->inFlight != 0)) sums_.reset();
  const bool certain = sums_ && earlierSums_ && sums_->signature == earlierSums_->signature &&
                       sums_->waiting == earlierSums_->waiting;
  earlierSums_ = sums_;
  if (!sums_) nextQuery_ = Clock::now() + quietTime;
  if (certain) stateDump_.request({StateDump::Reason::deadlock, 0, {}});
}

void DeadlockDetector::handle(const Cell& cell) {
  if (cell.request == running || cell.request == quiescent) return count(cell);
  unanswered_ = true;
  ++round_;
  launchState_.askProgress();
}

}  // namespace dcgn::detail

#include "monitor/deadlock_detector.hpp"

#include <cstring>

namespace dcgn::detail {
namespace {

/// Shorter standstills are common, and asking about them would only add traffic.
constexpr std::chrono::milliseconds patience{1000};

}  // namespace

void Census::tell(int process, Word word, const Sums& sums) {
  Cell cell = makeCell(Kind::census, 0, 0);
  cell.request = word;
  static_assert(sizeof sums <= sizeof cell.body);
  std::memcpy(cell.body, &sums, sizeof sums);
  process == world_.rank() ? hear(cell) : switchboard_.wire().post(process, cell);
}

bool Census::survey(const Port& port, bool closing, Survey& result) const {
  const DomainMemory& memory = port.memory();
  // A CPU rank may have queued a kernel of the program's own since the wait began.
  const bool programWaits = closing || (activity_.programWaits() && !memory.isLent());
  result.echoed = result.echoed && port.settled(round_);
  for (int rank = memory.firstRank(); memory.site().holds(rank); ++rank) {
    const std::optional<WaitRecord> record = port.waitRecord(rank);
    result.sums.signature += port.streakOf(rank);  // after the echo, so that it is no older
    if (!record && (!programWaits || activity_.isLaunched(memory.workerOf(rank)))) return false;
    if (!record) continue;
    ++result.sums.waiting;
    result.echoed = result.echoed && port.isEchoed(*record);
  }
  return true;
}

// Every counter in the signature only grows, so equal sums mean that none has changed.
std::optional<Census::Survey> Census::survey(bool closing, u64 cellsRead) const {
  const u64 changes = activity_.changes();
  const Wire& wire = switchboard_.wire();
  if (transfers_.busy()) return std::nullopt;
  Survey result;
  result.sums.signature = cellsRead + changes + wire.cellsSent() + wire.cellsReceived();
  result.sums.inFlight = wire.cellsSent() - wire.cellsReceived();
  for (const Port& port : switchboard_.ports())
    if (!survey(port, closing, result)) return std::nullopt;
  // A launch that ended during the survey may have left a message for a rank that had been counted.
  if (activity_.changes() != changes) return std::nullopt;
  return result;
}

void Census::answer(const std::optional<Survey>& own) {
  if (own && !own->echoed) {
    for (Port& port : switchboard_.ports()) port.askRanks(round_);
    return;
  }
  unanswered_ = false;
  tell(0, own ? standstill : running, own ? own->sums : Sums{});
}

void Census::step(Clock::time_point now, bool closing, u64 cellsRead) {
  if (unanswered_) return answer(survey(closing, cellsRead));
  if (world_.rank() != 0 || awaited_ != 0) return;
  const std::optional<Survey> own = survey(closing, cellsRead);
  if (!own || std::exchange(ownSignature_, own->sums.signature) != own->sums.signature)
    nextQuestion_ = now + patience;
  if (now < nextQuestion_) return;
  sums_ = Sums{};
  awaited_ = world_.size();
  for (int process = 0; process < world_.size(); ++process) tell(process, question, {});
}

void Census::count(const Cell& answer) {
  if (answer.request == running) sums_.reset();
  if (sums_)
    *sums_ = {sums_->signature + answer.body[0], sums_->waiting + answer.body[1],
              sums_->inFlight + answer.body[2]};
  if (--awaited_ != 0) return;
  if (sums_ && (sums_->waiting == 0 || sums_->inFlight != 0)) sums_.reset();
  const bool certain = sums_ && earlierSums_ && sums_->signature == earlierSums_->signature &&
                       sums_->waiting == earlierSums_->waiting;
  earlierSums_ = sums_;
  if (!sums_) nextQuestion_ = Clock::now() + patience;
  if (certain) inquest_.request({Inquest::Reason::deadlock, 0, {}});
}

void Census::hear(const Cell& cell) {
  if (cell.request == running || cell.request == standstill) return count(cell);
  unanswered_ = true;
  ++round_;
}

}  // namespace dcgn::detail

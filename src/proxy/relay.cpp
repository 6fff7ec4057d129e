#include "proxy/relay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "device/host_memory.hpp"

namespace dcgn::detail {
namespace {

constexpr std::size_t stagingSlabBytes = 32 << 20;
constexpr int uplinkCellsPerPass = 256;
constexpr std::size_t doorbellPagesPerPass = 1;
/// What a rank has written is not in this core's cache. Taking several cells first lets the misses overlap.
constexpr int cellsAtOnce = 16;

/// The processor fetches ahead by itself in a longer one.
void prefetchPayload(const Cell& cell) {
  constexpr u64 lineBytes = 64, mostBytes = 1024;
  if (cell.kind != Kind::message || (cell.flags & bounced) == 0) return;
  for (u64 at = 0; at < std::min(cell.body[0], mostBytes); at += lineBytes)
    __builtin_prefetch(toAddress(cell.body[1] + at));
}

/// Or a flush.
bool isPut(const Cell& envelope) { return (envelope.context & oneSidedContext) != 0; }

bool isOneSided(Kind kind) { return kind >= Kind::describe && kind <= Kind::flush; }

int exitStatusOf(const FailureRecord& failure) {
  const int code = failure.what == Failure::userAbort ? static_cast<int>(failure.a & 0xff) : 0;
  return code != 0 ? code : 1;
}

}  // namespace

Relay::Relay(const Communicator& world, const RankMap& ranks,
             const std::vector<std::unique_ptr<DomainMemory>>& domains, std::optional<int> pinnedFor,
             const CudaAwareMpi& cudaAware, const std::function<void()>& onThreadStart)
    : router_(world, ranks, domains),
      staging_(stagingSlabBytes, [pinnedFor](std::size_t bytes) { return allocateHost(bytes, pinnedFor); }),
      held_(ranks.firstRank(world.rank()), ranks.firstRank(world.rank() + 1) - ranks.firstRank(world.rank())),
      pipeline_(router_, staging_, cudaAware, onThreadStart),
      commSplit_(router_, staging_, world),
      receiver_([this](const Cell& cell, const char* payload, int process) {
        fromProcess(cell, payload, process);
      }),
      alone_(world.size() == 1) {}

void Relay::deliver(DomainChannel& to, const Cell& envelope) {
  if (staged_.empty() && (envelope.flags & landed) == 0) return to.post(envelope);
  staged_.push_back(envelope);
}

// The envelopes follow all of the payloads, which so need one fence.
void Relay::deliverStaged() {
  for (const Cell& envelope : staged_) router_.forward(envelope);
  staged_.clear();
  oneSided_.flush();
}

void Relay::passOn(Cell envelope) {
  DomainChannel* to = isPut(envelope) ? nullptr : router_.channelOf(envelope.destination);
  if ((envelope.flags & bounced) != 0) {
    if (to != nullptr)
      eagerStaging_.offer(*to, envelope, Payload::of(envelope), CopyCostModel::Source::bounce);
  } else if ((envelope.flags & (inlined | privateFrom)) == 0) {
    const MemoryKind kind = gpuSystem().locate(toAddress(envelope.body[1])).kind;
    const bool fromSlot = router_.channelOf(envelope.source)->memory().onGpu();
    // What CUDA does not know, only the slot itself can read.
    if (fromSlot && kind == MemoryKind::host) envelope.flags |= privateFrom;
    if (!fromSlot && kind != MemoryKind::device && to != nullptr)
      eagerStaging_.offer(
          *to, envelope, Payload::of(envelope),
          kind == MemoryKind::pinned ? CopyCostModel::Source::pinned : CopyCostModel::Source::pageable);
  }
  if (isPut(envelope)) return oneSided_.windows().send(envelope);
  to != nullptr ? deliver(*to, envelope) : router_.forward(envelope);
}

void Relay::grantScratch(DomainChannel& channel, const Cell& cell) {
  try {
    channel.grantScratch(cell);
  } catch (const std::runtime_error& error) {
    throw JobFailure(
        fmt::format("{}: {}: no room for {} bytes of scratch memory: {}",
                    router_.ranks().describe(cell.source),
                    describeWait(static_cast<Call>(cell.flags), noRank, anyTag), cell.body[0], error.what()),
        1);
  }
}

void Relay::growPool(const DomainMemory& memory) {
  try {
    memory.entryMemory().grow();
  } catch (const std::runtime_error& error) {
    throw JobFailure(
        fmt::format("{}: no room for more than {} messages that no receive has matched: {}; post the "
                    "receives sooner, "
                    "or leave more of the GPU's memory free",
                    router_.ranks().describe(memory.firstRank(), memory.firstRank() + memory.rankCount() - 1),
                    memory.entryMemory().ready(), error.what()),
        1);
  }
}

void Relay::fromRank(DomainChannel& channel, const Cell& cell) {
  switch (cell.kind) {
    case Kind::message: return held_.holds(cell) ? void() : passOn(cell);
    case Kind::complete:
      if ((cell.flags & landed) != 0) eagerStaging_.release(channel, toAddress(cell.body[0]));
      return router_.forward(cell);
    case Kind::fetch: return pipeline_.fetch(cell);
    case Kind::bulk: return pipeline_.broadcast(cell);
    case Kind::copied:
      return (cell.body[0] & CommSplit::tableToken) != 0 ? commSplit_.filled(cell.body[0])
                                                         : pipeline_.copied(cell);
    case Kind::split: return commSplit_.ask(cell);
    case Kind::leave: return commSplit_.leave(channel, cell);
    case Kind::scratch: return grantScratch(channel, cell);
    case Kind::failure: {
      FailureRecord failure{};
      std::memcpy(&failure, cell.body, sizeof failure);
      throw JobFailure(fmt::format("{}: {}", router_.ranks().describe(cell.source),
                                   explain(failure, cell.source, channel.memory().onGpu())),
                       exitStatusOf(failure));
    }
    default: return isOneSided(cell.kind) ? oneSided_.fromRank(channel, cell) : router_.forward(cell);
  }
}

void Relay::fromProcess(Cell cell, const char* payload, int process) {
  if (cell.kind == Kind::chunk) return pipeline_.serve(cell, process);
  if (cell.kind == Kind::copied) return pipeline_.handle(cell);
  if (cell.kind == Kind::split) return commSplit_.collect(cell);
  if (cell.kind == Kind::roster) return commSplit_.handle(cell, process);
  if (cell.kind == Kind::deadlockQuery || cell.kind == Kind::stateQuery) {
    monitorCells_.emplace_back(cell, process);
    return;
  }
  if (cell.kind == Kind::abort) {
    aborters_.push_back(process);
    abortStatus_ = cell.tag;
    return;
  }
  if (isOneSided(cell.kind)) return oneSided_.fromProcess(cell, payload, process);
  if (cell.kind != Kind::message) return router_.forward(cell);
  if (isPut(cell)) return oneSided_.windows().take(cell, {payload, cell.body[0], false});
  DomainChannel& to = *router_.channelOf(cell.destination);
  if ((cell.flags & bounced) != 0)
    eagerStaging_.offer(to, cell, {payload, cell.body[0], false}, CopyCostModel::Source::pageable);
  if ((cell.flags & (inlined | bounced)) == 0 && to.memory().onGpu()) pipeline_.prefetch(cell);
  deliver(to, cell);
}

bool Relay::readTransport(int mostBatches) {
  int count = 0;
  for (; count < mostBatches && router_.transport().receive(receiver_); ++count) {
    deliverStaged();
    for (DomainChannel& channel : router_.channels()) channel.flush();
  }
  return count != 0;
}

bool Relay::releaseHeld() {
  const std::size_t count = held_.release([this](const Cell& envelope) { passOn(envelope); });
  deliverStaged();
  cellsRead_ += count;
  return count != 0;
}

bool Relay::readUplink(DomainChannel& channel, int most) {
  int count = 0;
  for (int taken = cellsAtOnce; taken == cellsAtOnce && count < most; count += taken) {
    std::array<Cell, cellsAtOnce> cells;
    for (taken = 0; taken < cellsAtOnce && channel.uplink().take(cells[taken]); ++taken)
      prefetchPayload(cells[taken]);
    for (int i = 0; i < taken; ++i) fromRank(channel, cells[i]);
  }
  deliverStaged();
  cellsRead_ += count;
  return count != 0;
}

bool Relay::readDoorbells(std::size_t mostPages) {
  const std::size_t runs = oneSided_.exchanges().sendStartedRuns(mostPages);
  cellsRead_ += runs;
  return runs != 0;
}

void Relay::checkRefusals() {
  for (DomainChannel& channel : router_.channels())
    if (Cell cell; channel.memory().readRefusal(cell)) fromRank(channel, cell);
}

void Relay::drainUplinks() {
  checkRefusals();
  for (DomainChannel& channel : router_.channels()) {
    channel.uplink().catchUp();
    readUplink(channel, uplinkCells);
  }
  readDoorbells();
  releaseHeld();
}

bool Relay::poll(int mostBatches) {
  bool moved = false;
  for (DomainChannel& channel : router_.channels()) {
    moved |= readUplink(channel, uplinkCellsPerPass);
    moved |= channel.postBacklogs();
    if (channel.memory().entryMemory().isAwaited()) growPool(channel.memory());
  }
  moved |= readDoorbells(doorbellPagesPerPass);
  if (!held_.empty()) moved |= releaseHeld();
  if (!alone_) {
    router_.transport().flush();
    moved |= readTransport(mostBatches);
  }
  for (DomainChannel& channel : router_.channels()) channel.flush();
  moved |= pipeline_.poll();
  oneSided_.flush();
  return moved;
}

// A run's payload is on its way already, and its sender cannot end until it has been received.
void Relay::close() {
  router_.transport().close([this](const Cell& cell, const char* payload, int process) {
    if (cell.kind == Kind::run) oneSided_.fromProcess(cell, payload, process);
    if (cell.kind == Kind::message && !isPut(cell)) router_.forward(cell);
  });
}

}  // namespace dcgn::detail
